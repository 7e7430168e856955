package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/text/phrase"
)

const (
	// unwatchedTermination paces the wait for objects to go where no watch is allowed.
	unwatchedTermination = 5 * time.Second
	// handover is how long receivers get to take over the objects of a deleted app that has no parent, or holds its parent up.
	handover = 15 * time.Second
)

// Finalize returns nil once the objects of a deleted app are gone, or are to stay.
func (a *App) Finalize(ctx context.Context, backend Backend) error {
	a.backend = backend
	a.InGracePeriod(&a.Memory.deletedAt, depgraph.DeletionWindow)
	if !a.Spec.DeletesObjects {
		return nil
	}
	if a.suspended {
		return a.abandon("it is suspended")
	}
	// Later on, a dependant that is being deleted may be our own child, and that wait has a bound.
	if !a.Memory.deleting {
		if err := a.Graph.AwaitDependants(ctx, a.Watches, a.dependant(), a.Memory.deletedAt, a.started); err != nil {
			return err
		}
	}
	if stored := a.Status.Inventory; a.Spec.Release == "" && (stored == nil || len(stored.Entries) == 0) {
		return nil
	}

	switch err := a.findPlace(ctx); {
	case errors.Is(err, refs.ErrNotFound):
		return a.abandon("its kubeconfig is gone")
	case err != nil:
		return err
	case IsRetargeted(a.Status, a.Cluster):
		return a.abandon("they are in " + a.recordedCluster() + ", to which it no longer applies")
	}
	err := a.loadInventory(ctx)
	if err == nil {
		err = a.backend.Remove(ctx)
	}
	if _, class := errclass.Of(err); err != nil && class == errclass.Retryable && a.Target.AccountIsGone(ctx) {
		return a.abandon("its ServiceAccount is gone")
	}
	return err
}

// abandon reports what stays behind.
func (a *App) abandon(cause string) error {
	left := []string{lifecycle.ListInventory(a.Status)}
	if a.Spec.Release != "" {
		left = slices.Insert(left, 0, "release "+a.Spec.Release)
	}
	if list := strings.TrimSuffix(strings.Join(left, ", "), ", "); list != "" {
		a.sendOnce(a.Warn, fmt.Sprintf("Deleted without its objects, because %s. Left behind: %s", cause, list))
	}
	return nil
}

// sendOnce reports orphans. The last pass is repeated if the finalizer could not be removed.
func (a *App) sendOnce(send func(reason, message string), message string) {
	if a.Memory.sentEvents == nil {
		a.Memory.sentEvents = map[string]bool{}
	}
	if !a.Memory.sentEvents[message] {
		a.Memory.sentEvents[message] = true
		send(core.OrphanedReason, message)
	}
}

// DeleteAll deletes the objects of the inventory, but for those that are protected, suspended or moving.
func (a *App) DeleteAll(ctx context.Context) error {
	delete(a.Inventory, a.self())
	leftovers, unexamined := a.Pruner().Survey(ctx, a.Inventory)
	// Nobody would be left to lift a hold.
	for i := range leftovers {
		if leftovers[i].Fate == prune.Held {
			leftovers[i].Fate = prune.Kept
		}
	}
	if err := a.spareMoving(ctx, leftovers, "", a.fateOfMoving); err != nil {
		return err
	}
	prune.SpareContainers(leftovers)

	a.Memory.deleting = true
	if err := errors.Join(a.delete(ctx, leftovers), unexamined); err != nil {
		return err
	}
	if waits := cmp.Or(a.describeWaits(leftovers, prune.Held), a.describeWaits(leftovers, prune.Deferred)); waits != "" {
		return errclass.Wait(core.PruneWaitingReason, errors.New(waits))
	}
	if err := a.awaitTermination(ctx, phrase.Strings(prune.WithFate(leftovers, prune.Terminating))); err != nil {
		return err
	}
	if protected := prune.WithFate(slices.DeleteFunc(slices.Clone(leftovers), prune.Leftover.IsMoving), prune.Kept); len(protected) > 0 {
		a.sendOnce(a.Event, "Left in place, as protected: "+listIDs(protected))
	}
	moving := slices.DeleteFunc(leftovers, func(leftover prune.Leftover) bool { return !leftover.IsMoving() })
	if unclaimed := prune.WithFate(moving, prune.Kept); len(unclaimed) > 0 {
		a.sendOnce(a.Warn, "Left for another app that has not taken them over yet. Until it does, nothing prunes: "+
			phrase.List(phrase.Strings(unclaimed), ", ", 5*report.ItemsToShow))
	}
	return nil
}

// fateOfMoving holds the deletion for a receiver, since what it has not taken over is on nobody's record once we are gone.
func (a *App) fateOfMoving(claim ownership.Claim) prune.Fate {
	parent := tracker.KustomizationLabels.OwnerIn(a.Object.GetLabels())
	switch {
	case claim.By == a.id():
		// Our namesake cannot be created while we exist.
		return prune.Kept
	case parent.Name != "" && parent.Install == "" && !claim.Redeclared, a.InGracePeriod(&a.Memory.handoverSince, handover):
		return prune.Held
	}
	return prune.Kept
}

// awaitTermination waits for deleted objects to go, if the policy or a dependency asks for that, until the timeout.
func (a *App) awaitTermination(ctx context.Context, terminating []string) error {
	if len(terminating) == 0 {
		return nil
	}
	if !a.Spec.AwaitsTermination {
		needed, err := a.Graph.HoldsUpDependency(ctx, a.Watches, a.dependant(), a.Memory.deletedAt, a.started)
		if err != nil || !needed {
			return err
		}
	}
	list := phrase.List(terminating, ", ", report.ItemsToShow)
	if !a.InGracePeriod(&a.Memory.deletedAt, a.Spec.Timeout) {
		a.sendOnce(a.Warn, fmt.Sprintf("Still terminating after %s: %s", a.Spec.Timeout, list))
		return nil
	}
	a.WakeAt(a.Now().Add(unwatchedTermination))
	return errclass.Wait(meta.ProgressingReason, errors.New("waiting for the termination of "+list))
}
