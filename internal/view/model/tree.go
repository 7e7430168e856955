package model

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/manifest/suspension"
)

const parallelReads = 16

// What a Node's Health can be, beside the values of status.health.
const (
	Missing core.HealthState = "Missing"
	Unknown core.HealthState = "Unknown"
)

// Node is one live object in a resource tree.
type Node struct {
	Ref
	Group  string           `json:"group,omitempty"`
	Health core.HealthState `json:"health"`
	// Message says why the object is not healthy.
	Message    string `json:"message,omitempty"`
	Suspension string `json:"suspension,omitempty"`
	Children   []Node `json:"children,omitempty"`
	// Resource is where the object was read. It is empty for an object that could not be looked for.
	Resource schema.GroupVersionResource `json:"-"`
}

// Tree returns an object with what it has applied, down through child apps and workloads to the pods.
func (c *Client) Tree(ctx context.Context, ref Ref) (Node, error) {
	obj, err := c.Get(ctx, ref)
	if err != nil {
		return Node{}, err
	}
	walk := &treeWalk{client: c, slots: make(chan struct{}, parallelReads)}
	return walk.describe(ctx, obj), ctx.Err()
}

type treeWalk struct {
	client *Client
	slots  chan struct{}
	// expanded holds the apps that have been opened. An app often applies itself.
	expanded sync.Map
	refresh  sync.Once
}

func (w *treeWalk) describe(ctx context.Context, obj *unstructured.Unstructured) Node {
	node := judge(obj)
	if !core.IsFairleadGroup(node.Group) {
		node.Children = w.owned(ctx, obj)
		return node
	}
	node.Suspension = suspensionOf(obj)
	if _, seen := w.expanded.LoadOrStore(node.Ref, true); seen {
		return node
	}
	if node.Kind == sourcev1.ArtifactGeneratorKind {
		node.Children = w.generated(ctx, obj)
		return node
	}
	stored := StatusOf(obj).Inventory
	entries, err := inventory.Decode(stored)
	if err != nil {
		node.Health, node.Message = Unknown, err.Error()
		return node
	}
	ids := entries.IDs()
	node.Children = make([]Node, len(ids))
	var group sync.WaitGroup
	for i, id := range ids {
		if inventory.ClusterOf(stored) != (core.ClusterIdentity{}) {
			node.Children[i] = unread(id, Unknown, "it is in another cluster")
			continue
		}
		group.Go(func() { node.Children[i] = w.visit(ctx, id, entries[id].Version) })
	}
	group.Wait()
	return node
}

func (w *treeWalk) visit(ctx context.Context, id manifest.ID, version string) Node {
	mapping, err := w.client.mapper.RESTMapping(id.GroupKind(), version)
	if apimeta.IsNoMatchError(err) {
		// The CRD may be newer than the client, or no longer serve that version.
		w.refresh.Do(w.client.mapper.Reset)
		mapping, err = w.client.mapper.RESTMapping(id.GroupKind())
	}
	if err != nil {
		return unread(id, Unknown, err.Error())
	}
	var node Node
	switch obj, err := w.read(ctx, mapping, id); {
	case apierrors.IsNotFound(err):
		node = unread(id, Missing, "it does not exist")
	case apierrors.IsForbidden(err):
		return unread(id, Unknown, "you may not read it")
	case err != nil:
		node = unread(id, Unknown, err.Error())
	default:
		node = w.describe(ctx, obj)
	}
	node.Resource = mapping.Resource
	return node
}

func (w *treeWalk) read(ctx context.Context, mapping *apimeta.RESTMapping, id manifest.ID) (*unstructured.Unstructured, error) {
	w.slots <- struct{}{}
	defer func() { <-w.slots }()
	if id.Group != "" || id.Kind != "Secret" {
		return w.client.dynamic.Resource(mapping.Resource).Namespace(id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
	}
	partial, err := w.client.metadata.Resource(mapping.Resource).Namespace(id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(mapping.GroupVersionKind)
	obj.SetNamespace(id.Namespace)
	obj.SetName(id.Name)
	obj.SetAnnotations(partial.Annotations)
	obj.SetDeletionTimestamp(partial.DeletionTimestamp)
	return obj, nil
}

var (
	pods        = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	replicaSets = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "replicasets"}
	jobs        = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}

	// offspring says what each workload's controller creates.
	offspring = map[string]schema.GroupVersionResource{
		"Deployment.apps": replicaSets, "ReplicaSet.apps": pods, "StatefulSet.apps": pods, "DaemonSet.apps": pods,
		"CronJob.batch": jobs, "Job.batch": pods,
	}
)

// owned returns what a workload has created. It only adds detail, so what cannot be read is left out.
func (w *treeWalk) owned(ctx context.Context, owner *unstructured.Unstructured) []Node {
	resource, found := offspring[owner.GroupVersionKind().GroupKind().String()]
	if !found {
		return nil
	}
	labels, _, _ := unstructured.NestedStringMap(owner.Object, "spec", "selector", "matchLabels")
	options := metav1.ListOptions{}
	if len(labels) > 0 {
		options.LabelSelector = metav1.FormatLabelSelector(&metav1.LabelSelector{MatchLabels: labels})
	}
	w.slots <- struct{}{}
	list, err := w.client.dynamic.Resource(resource).Namespace(owner.GetNamespace()).List(ctx, options)
	<-w.slots
	if err != nil {
		return nil
	}
	var nodes []Node
	for i := range list.Items {
		if obj := &list.Items[i]; metav1.IsControlledBy(obj, owner) && !isRetired(obj) {
			node := w.describe(ctx, obj)
			node.Resource = resource
			nodes = append(nodes, node)
		}
	}
	slices.SortFunc(nodes, func(a, b Node) int { return a.Compare(b.Ref) })
	return nodes
}

// isRetired reports whether obj is a ReplicaSet that is only kept for a rollback.
func isRetired(obj *unstructured.Unstructured) bool {
	wanted, _, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
	running, _, _ := unstructured.NestedInt64(obj.Object, "status", "replicas")
	return obj.GetKind() == "ReplicaSet" && wanted == 0 && running == 0
}

func judge(obj *unstructured.Unstructured) Node {
	verdict := health.Assess(obj, nil)
	node := Node{Ref: RefOf(obj), Group: obj.GroupVersionKind().Group, Health: core.Degraded, Message: verdict.Message}
	switch verdict.Phase {
	case health.Ready:
		node.Health = core.Healthy
	case health.RollingOut:
		node.Health = core.Progressing
	}
	if state := suspension.Read(obj.GetAnnotations(), time.Now()); state.Active {
		node.Suspension = state.Reason
	}
	return node
}

func unread(id manifest.ID, state core.HealthState, why string) Node {
	return Node{Ref: Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}, Group: id.Group, Health: state, Message: why}
}
