package tracker

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
)

// Lineage says with whom the garbage collector deletes an object.
type Lineage struct {
	UID types.UID
	// Owners are its owner references. They have no namespace, and are in the object's own unless they are cluster-scoped.
	Owners []Reference
}

// Reference is one owner reference.
type Reference struct {
	schema.GroupVersionKind
	Name string
}

func lineageOf(obj metav1.Object) Lineage {
	lineage := Lineage{UID: obj.GetUID()}
	for _, owner := range obj.GetOwnerReferences() {
		lineage.Owners = append(lineage.Owners, Reference{schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind), owner.Name})
	}
	return lineage
}

func newLineagePool(clients watch.Clients) *watch.Pool[Lineage] {
	return watch.NewMetadataPool(clients, lineageOf, func(before, after Lineage) (bool, time.Duration) {
		return before.UID != after.UID || !slices.Equal(before.Owners, after.Owners), 0
	})
}

func newDeletionPolicyPool(clients watch.Clients) *watch.Pool[bool] {
	return watch.NewPool(clients, DeletesData, func(before, after bool) (bool, time.Duration) { return before != after, 0 })
}

// Lineages looks up all objects of a resource, whoever made them, in a namespace or in all.
func (t *Tracker) Lineages(ctx context.Context, sub *watch.Subscriber, resource schema.GroupVersionResource, namespace string) (map[types.NamespacedName]Lineage, error) {
	return t.lineages.Feed(ctx, sub, watch.Scope{Resource: resource, Namespace: namespace}).All(sub)
}

// DeletesData looks up what the function of that name says of a live object.
func (t *Tracker) DeletesData(ctx context.Context, sub *watch.Subscriber, resource schema.GroupVersionResource, id manifest.ID) (bool, error) {
	feed := t.deletionPolicies.Feed(ctx, sub, watch.Scope{Resource: resource, Namespace: id.Namespace})
	view, err := feed.Get(sub, types.NamespacedName{Namespace: id.Namespace, Name: id.Name})
	return view.Item, err
}

// DeletesData reports whether an object's own spec says that its claims, or what it stands for outside the cluster, go with it.
func DeletesData(obj *unstructured.Unstructured) bool {
	if policy, _, _ := unstructured.NestedString(obj.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"); policy == "Delete" {
		return true
	}
	// Only a finalizer gives an operator the chance to act on such a policy.
	spec, _ := obj.Object["spec"].(map[string]any)
	for field, value := range spec {
		policy, _ := value.(string)
		field = strings.ToLower(field)
		isPolicy := strings.HasSuffix(field, "deletionpolicy") || strings.HasSuffix(field, "reclaimpolicy")
		if isPolicy && (strings.EqualFold(policy, "Delete") || policy == "WipeOut") && len(obj.GetFinalizers()) > 0 {
			return true
		}
	}
	return false
}
