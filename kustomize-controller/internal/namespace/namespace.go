// Package namespace serves spec.createNamespace. The namespace gets no labels and stays
// out of the inventory, so that it can be shared and is never pruned.
package namespace

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
)

// Creator remembers the namespace that was last seen to exist, for an account that may not watch it. The zero value is ready for use.
type Creator struct {
	seen   string
	seenAt time.Time
}

// Wanted returns the namespace to create, or "" if the spec does not ask for that, or objects bring it.
func Wanted(spec *kustomizev1.KustomizationSpec, objects []manifest.Object) string {
	id := locate(spec.TargetNamespace).ID
	if !spec.CreateNamespace || slices.ContainsFunc(objects, func(obj manifest.Object) bool { return obj.ID == id }) {
		return ""
	}
	return id.Name
}

func locate(name string) cluster.Location {
	return cluster.Location{ID: manifest.ID{Kind: "Namespace", Name: name}, Resource: corev1.SchemeGroupVersion.WithResource("namespaces")}
}

// Exists reports whether a namespace is known to exist.
func (c *Creator) Exists(ctx context.Context, target *cluster.Target, sub *watch.Subscriber, name string) bool {
	at := locate(name)
	view, _ := target.Tracker.Named(ctx, sub, at.Resource, at.ID)
	return view.Found || c.seen == name
}

// Ensure creates a namespace that is missing. Where no watch is allowed, it looks again once it last did so maxAge ago.
func (c *Creator) Ensure(ctx context.Context, target *cluster.Target, sub *watch.Subscriber, name string, now time.Time, maxAge time.Duration) error {
	at := locate(name)
	view, err := target.Tracker.Named(ctx, sub, at.Resource, at.ID)
	if view.Found || err != nil && c.seen == name && now.Sub(c.seenAt) < maxAge {
		return nil
	}
	var live *unstructured.Unstructured
	if err != nil {
		// An account that may not create the namespace may still see it.
		live, _ = target.Read(ctx, at)
	}
	if live == nil {
		namespace := &unstructured.Unstructured{}
		namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(at.Kind))
		namespace.SetName(name)
		_, err = target.Endpoint(at).Create(ctx, namespace, metav1.CreateOptions{FieldManager: core.KustomizeFieldManager})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("createNamespace: %w", err)
		}
	}
	c.seen, c.seenAt = name, now
	return nil
}
