// Package tracker keeps metadata-only watches on applied objects. It says that
// an object has changed, never how; drift, health and pruning then read that
// one object with the rights of whoever applied it.
package tracker

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
)

// statusDelay lets a burst of status updates wake a reader once.
const statusDelay = 15 * time.Millisecond

// Stamp is what is remembered of one version of a live object.
type Stamp struct {
	UID     types.UID
	Version string
	// Owner is empty if the object has no owner labels.
	Owner       Owner
	Terminating bool
	// DeletedAt is when a Terminating object was deleted.
	CreatedAt, DeletedAt time.Time
	// Shared says that an owner of another kind has taken the object over, or declares it too.
	Shared bool
	// PartOfFairlead says that the object belongs to an install of Fairlead.
	PartOfFairlead bool
	// Directives are read from the live labels and annotations.
	Directives manifest.Directives
	// Annotations holds only those that speak to Fairlead.
	Annotations map[string]string

	fingerprint uint64
}

// SameIntent reports whether the object is unchanged, its status aside.
func (s Stamp) SameIntent(other Stamp) bool {
	return s.UID == other.UID && (s.Version == other.Version || s.fingerprint == other.fingerprint)
}

// Tracker follows the objects of one kind of owner in one cluster.
type Tracker struct {
	labels OwnerLabels
	seed   maphash.Seed
	pool   *watch.Pool[Stamp]
	// These two serve the prune guard, and run only while a deletion is judged.
	lineages         *watch.Pool[Lineage]
	deletionPolicies *watch.Pool[bool]
}

// New returns a Tracker. It starts a watch only when asked about an object.
func New(clients watch.Clients, labels OwnerLabels) *Tracker {
	t := &Tracker{labels: labels, seed: maphash.MakeSeed(), lineages: newLineagePool(clients), deletionPolicies: newDeletionPolicyPool(clients)}
	t.pool = watch.NewMetadataPool(clients, t.Stamp, func(before, after Stamp) (bool, time.Duration) {
		if !before.SameIntent(after) {
			return true, 0
		}
		return before.Version != after.Version, statusDelay
	})
	return t
}

// Labels returns the keys that t follows.
func (t *Tracker) Labels() OwnerLabels { return t.labels }

// Owned looks up an object that carries owner labels, and wakes sub when it
// changes. One that has lost them is not found, just like a deleted one.
func (t *Tracker) Owned(ctx context.Context, sub *watch.Subscriber, resource schema.GroupVersionResource, id manifest.ID) (watch.View[Stamp], error) {
	return t.look(ctx, sub, watch.Scope{Resource: resource, LabelSelector: t.labels.Name}, id)
}

// Named is like Owned for any object, at the price of a watch of its own.
func (t *Tracker) Named(ctx context.Context, sub *watch.Subscriber, resource schema.GroupVersionResource, id manifest.ID) (watch.View[Stamp], error) {
	return t.look(ctx, sub, watch.Scope{Resource: resource, Namespace: id.Namespace, Name: id.Name}, id)
}

func (t *Tracker) look(ctx context.Context, sub *watch.Subscriber, scope watch.Scope, id manifest.ID) (watch.View[Stamp], error) {
	return t.pool.Feed(ctx, sub, scope).Get(sub, types.NamespacedName{Namespace: id.Namespace, Name: id.Name})
}

// Stamp sums obj up.
func (t *Tracker) Stamp(obj metav1.Object) Stamp {
	labels, annotations := obj.GetLabels(), obj.GetAnnotations()
	stamp := Stamp{
		UID: obj.GetUID(), Version: obj.GetResourceVersion(), CreatedAt: obj.GetCreationTimestamp().Time,
		Owner:       t.labels.OwnerIn(labels),
		Terminating: obj.GetDeletionTimestamp() != nil,
		fingerprint: t.fingerprint(obj),
	}
	if stamp.Terminating {
		stamp.DeletedAt = obj.GetDeletionTimestamp().Time
	}
	stamp.Shared = labels[kustomizev1.NameLabel] != "" && labels[helmv1.NameLabel] != ""
	stamp.PartOfFairlead = labels[core.PartOfLabel] == core.PartOfFairlead
	// A value that cannot be read already errs on the side of keeping the object.
	stamp.Directives, _ = manifest.ReadDirectives(labels, annotations)
	for key, value := range annotations {
		if manifest.IsControlKey(key) {
			if stamp.Annotations == nil {
				stamp.Annotations = map[string]string{}
			}
			stamp.Annotations[key] = value
		}
	}
	return stamp
}

// fingerprint changes with everything but the status. The generation alone
// would miss metadata, and some kinds never raise it; but whoever changes a
// field also changes managedFields.
func (t *Tracker) fingerprint(obj metav1.Object) uint64 {
	entries := obj.GetManagedFields()
	if obj.GetGeneration() == 0 || len(entries) == 0 {
		return maphash.String(t.seed, obj.GetResourceVersion())
	}
	text := fmt.Append(nil, obj.GetGeneration(), obj.GetDeletionTimestamp() != nil, obj.GetLabels())
	annotations := obj.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if manifest.IsControlKey(key) {
			text = fmt.Append(text, key, annotations[key])
		}
	}
	sum := maphash.Bytes(t.seed, text)
	for _, entry := range entries {
		if entry.Subresource != "status" && entry.FieldsV1 != nil {
			// Their count and time stand in for the fields, whose JSON is ordered
			// differently in a watch and in a decoded answer.
			sum += maphash.Bytes(t.seed, fmt.Append(nil, entry.Manager, entry.Operation, unixOf(entry.Time), countFields(entry)))
		}
	}
	return sum
}

func unixOf(t *metav1.Time) int64 {
	if t == nil {
		return 0
	}
	return t.Unix()
}

func countFields(entry metav1.ManagedFieldsEntry) int {
	count := 0
	for _, c := range entry.FieldsV1.GetRawBytes() {
		if c == '{' {
			count++
		}
	}
	return count
}
