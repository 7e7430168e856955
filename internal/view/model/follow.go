package model

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
)

// Scope is the objects of one type in one namespace.
type Scope struct {
	Resource  schema.GroupVersionResource
	Namespace string
}

// Scopes returns where a change could alter the tree, including the objects that workloads have yet to create.
func (n Node) Scopes() map[Scope]bool {
	scopes := map[Scope]bool{}
	n.addScopes(scopes)
	return scopes
}

func (n Node) addScopes(scopes map[Scope]bool) {
	if !n.Resource.Empty() {
		scopes[Scope{n.Resource, n.Namespace}] = true
		if resource, found := offspring[n.Kind+"."+n.Group]; found {
			scopes[Scope{resource, n.Namespace}] = true
		}
	}
	for _, child := range n.Children {
		child.addScopes(scopes)
	}
}

// Follow calls changed whenever an object in scope may have changed, until ctx ends. It reads only metadata.
func (c *Client) Follow(ctx context.Context, scope Scope, changed func()) {
	follow(ctx, c.metadata.Resource(scope.Resource).Namespace(scope.Namespace), metav1.ListOptions{}, changed)
}

// FollowObject is Follow for one of Fairlead's objects.
func (c *Client) FollowObject(ctx context.Context, kind Kind, ref Ref, changed func()) {
	follow(ctx, c.metadata.Resource(kind.Resource).Namespace(ref.Namespace), metav1.SingleObject(metav1.ObjectMeta{Name: ref.Name}), changed)
}

// FollowEvents is Follow for an object's events.
func (c *Client) FollowEvents(ctx context.Context, ref Ref, changed func()) {
	follow(ctx, c.metadata.Resource(eventResource).Namespace(ref.Namespace), eventsOf(ref), changed)
}

func follow(ctx context.Context, resource metadata.ResourceInterface, options metav1.ListOptions, changed func()) {
	// Without a version the server waits for its cache to catch up with etcd, which an older etcd lets fail after three seconds.
	options.ResourceVersion = "0"
	for pause := time.Second; ; pause = min(2*pause, 30*time.Second) {
		if watcher, err := resource.Watch(ctx, options); err == nil {
			pause = time.Second
			// Whatever happened while there was no watch must be seen too.
			changed()
			for range watcher.ResultChan() {
				changed()
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
