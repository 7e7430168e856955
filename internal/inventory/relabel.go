package inventory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/tracker"
	"fairlead.dev/internal/watch"
)

const parallelRequests = 8

// Relabeller keeps an owner's objects in a remote cluster its own when the install's id changes, or is first recorded.
type Relabeller struct {
	Target       *cluster.Target
	Watches      *watch.Subscriber
	Owner        tracker.Owner
	FieldManager string
}

// NeedsRelabel reports whether an inventory's objects carry another install id than owner has now.
func NeedsRelabel(stored *core.Inventory, owner tracker.Owner) bool {
	return stored != nil && stored.Cluster != nil && stored.Cluster.Install != owner.Install
}

// Relabel gives the owner's id to the objects of stored and more that have the recorded one, and then records it.
func (r Relabeller) Relabel(ctx context.Context, stored *core.Inventory, more Set) error {
	if !NeedsRelabel(stored, r.Owner) {
		return nil
	}
	entries, err := Decode(stored)
	if err != nil {
		return err
	}
	before := tracker.Owner{NamespacedName: r.Owner.NamespacedName, Install: stored.Cluster.Install}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, set := range []Set{entries, more} {
		for id, entry := range set {
			group.Go(func() error {
				if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.relabel(ctx, id, entry, before) }); err != nil {
					return fmt.Errorf("labelling %s with the install's id: %w", id, err)
				}
				return nil
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	stored.Cluster.Install = r.Owner.Install
	return nil
}

func (r Relabeller) relabel(ctx context.Context, id manifest.ID, entry Entry, before tracker.Owner) error {
	mapping, err := r.Target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion(entry.Version))
	if errors.Is(err, cluster.ErrUnknownKind) || err == nil && mapping.Namespaced && id.Namespace == "" {
		return nil
	} else if err != nil {
		return err
	}
	at := mapping.Locate(id)
	live, err := r.Target.Read(ctx, at)
	if apierrors.IsForbidden(err) {
		// It may be on record although the account has never had the right to write it.
		if view, watchErr := r.Target.Tracker.Owned(ctx, r.Watches, at.Resource, at.ID); watchErr == nil && !view.Found {
			return nil
		}
	}
	if live == nil || r.Target.Tracker.Stamp(live).Owner != before {
		return err
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": live.GetResourceVersion(), "labels": r.Target.Tracker.Labels().For(r.Owner),
	}})
	if err == nil {
		_, err = r.Target.Endpoint(at).Patch(ctx, at.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: r.FieldManager})
	}
	return err
}
