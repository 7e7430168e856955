package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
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

// ErrRelabelRefused says that an object cannot get the new id, and that all still have the recorded one.
var ErrRelabelRefused = errors.New("the objects keep their labels for now")

// Relabel gives the owner's id to the objects of stored and more that have the recorded one, and then records it.
// A dry run comes first, since an owner cannot work with objects of two ids.
func (r Relabeller) Relabel(ctx context.Context, stored *core.Inventory, more Set) error {
	if !NeedsRelabel(stored, r.Owner) {
		return nil
	}
	entries, err := Decode(stored)
	if err != nil {
		return err
	}
	maps.Copy(entries, more)
	before := tracker.Owner{NamespacedName: r.Owner.NamespacedName, Install: stored.Cluster.Install}
	begun, err := r.relabelAll(ctx, entries, before, []string{metav1.DryRunAll})
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused && !begun {
		return fmt.Errorf("%w; %w", err, ErrRelabelRefused)
	}
	if err == nil {
		_, err = r.relabelAll(ctx, entries, before, nil)
	}
	if err == nil {
		stored.Cluster.Install = r.Owner.Install
	}
	return err
}

// relabelAll goes on after a refusal, to tell whether any object has had the new id already.
func (r Relabeller) relabelAll(ctx context.Context, entries Set, before tracker.Owner, dryRun []string) (begun bool, err error) {
	var group errgroup.Group
	var outage cluster.Outage
	var found atomic.Bool
	group.SetLimit(parallelRequests)
	for id, entry := range entries {
		group.Go(func() error {
			if outage.Err() != nil {
				return nil
			}
			err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
				at, live, err := r.read(ctx, id, entry)
				if live == nil {
					return err
				}
				switch r.Target.Tracker.Stamp(live).Owner {
				case r.Owner:
					found.Store(true)
				case before:
					return r.label(ctx, at, live.GetResourceVersion(), dryRun)
				}
				return nil
			})
			if outage.Note(ctx, err); err != nil {
				return fmt.Errorf("adding the install's id to a %s: %w", id.Kind, withoutText(err))
			}
			return nil
		})
	}
	err = group.Wait()
	return found.Load(), cmp.Or(outage.Err(), err)
}

// withoutText drops the words of a refusal. Nothing has been built yet, so secrets in names and values could not be masked.
func withoutText(err error) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return err
	}
	status := refusal.ErrStatus
	message := fmt.Sprintf("the server answered %d %s", status.Code, http.StatusText(int(status.Code)))
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: status.Code, Reason: status.Reason, Message: message}}
}

// read returns nil if there is no such object.
func (r Relabeller) read(ctx context.Context, id manifest.ID, entry Entry) (at cluster.Location, live *unstructured.Unstructured, err error) {
	mapping, err := r.Target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion(entry.Version))
	if errors.Is(err, cluster.ErrUnknownKind) || err == nil && mapping.Namespaced && id.Namespace == "" {
		return at, nil, nil
	} else if err != nil {
		return at, nil, err
	}
	at = mapping.Locate(id)
	if live, err = r.Target.Read(ctx, at); apierrors.IsForbidden(err) {
		// It may be on record although the account has never had the right to write it.
		if view, watchErr := r.Target.Tracker.Owned(ctx, r.Watches, at.Resource, at.ID); watchErr == nil && !view.Found {
			return at, nil, nil
		}
	}
	return at, live, err
}

func (r Relabeller) label(ctx context.Context, at cluster.Location, version string, dryRun []string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": version, "labels": r.Target.Tracker.Labels().For(r.Owner),
	}})
	if err == nil {
		options := metav1.PatchOptions{FieldManager: r.FieldManager, DryRun: dryRun}
		_, err = r.Target.Endpoint(at).Patch(ctx, at.Name, types.MergePatchType, patch, options)
	}
	return err
}
