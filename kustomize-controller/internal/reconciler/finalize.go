package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/kustomize-controller/internal/claims"
)

const (
	// unwatchedTermination paces the wait for objects to go where no watch is allowed.
	unwatchedTermination = 5 * time.Second
	// handover is how long receivers get to take over the objects of a deleted Kustomization that has no parent, or holds its parent up.
	handover = 15 * time.Second
)

// Finalize implements lifecycle.Finalizer.
func (r *reconciler) Finalize(ctx context.Context, p *pass) error {
	return p.State.secretNames.Error(errclass.Retry(meta.PruneFailedReason, r.newRun(p).finalize(ctx)))
}

func (r *run) finalize(ctx context.Context) error {
	r.IsBrief(&r.State.deletedAt, depgraph.Together)
	if r.Suspended || !r.ks.Spec.DeletesObjects() {
		if r.Suspended && r.ks.Spec.DeletesObjects() {
			r.abandon("it is suspended")
		}
		return nil
	}
	// Later on, a dependant that is being deleted may be our own child, and that wait has a bound.
	if !r.State.deleting {
		if err := r.graph.AwaitDependants(ctx, r.Watches, r.dependant(), r.State.deletedAt, r.started); err != nil {
			return err
		}
	}
	if stored := r.ks.Status.Inventory; stored == nil || len(stored.Entries) == 0 {
		return nil
	}

	switch err := r.connect(ctx); {
	case errors.Is(err, refs.ErrNotFound):
		r.abandon("its kubeconfig is gone")
		return nil
	case err != nil:
		return err
	case delivery.IsRetargeted(r.ks.Delivery(), r.identity):
		r.abandon("they are in " + delivery.RecordedCluster(r.ks.Delivery()) + ", to which it no longer applies")
		return nil
	}
	err := r.deleteAll(ctx)
	if _, class := errclass.Of(err); err != nil && class == errclass.Retryable && r.target.AccountIsGone(ctx) {
		r.abandon("its ServiceAccount is gone")
		return nil
	}
	return err
}

// abandon reports the objects that stay behind.
func (r *run) abandon(cause string) {
	if left := lifecycle.ListInventory(r.ks.Delivery()); left != "" {
		r.sayOnce(r.Warn, fmt.Sprintf("Deleted without its objects, because %s. Left behind: %s", cause, left))
	}
}

// sayOnce reports orphans. The last pass is repeated if the finalizer could not be removed.
func (r *run) sayOnce(say func(reason, message string), message string) {
	if r.State.farewells == nil {
		r.State.farewells = map[string]bool{}
	}
	if !r.State.farewells[message] {
		r.State.farewells[message] = true
		say(delivery.ReasonOrphaned, message)
	}
}

func (r *run) deleteAll(ctx context.Context) error {
	if err := r.relabel(ctx); err != nil {
		return err
	}
	if err := r.loadInventory(); err != nil {
		return err
	}
	if err := r.awaitEarlierHooks(ctx); err != nil {
		return err
	}
	delete(r.inventory, r.self())
	leftovers, unexamined := r.pruner().Survey(ctx, r.inventory)
	// Nobody would be left to lift a hold.
	for i := range leftovers {
		if leftovers[i].Fate == prune.Held {
			leftovers[i].Fate = prune.Kept
		}
	}
	moving, err := r.spareClaimed(ctx, leftovers, nil, r.fateOfMoving)
	if err != nil {
		return err
	}

	r.State.deleting = true
	err = r.delete(ctx, leftovers)
	if set := r.State.set; set != nil {
		err = set.Secrets.Error(err)
	}
	if err := errors.Join(err, unexamined); err != nil {
		return err
	}
	if waits := cmp.Or(r.waitFor(leftovers, prune.Held), r.waitFor(leftovers, prune.Deferred)); waits != "" {
		return errclass.Wait(delivery.ReasonPruneWaiting, errors.New(waits))
	}
	if err := r.awaitTermination(ctx, phrase.Strings(withFate(leftovers, prune.Terminating))); err != nil {
		return err
	}
	r.reportKept(withFate(leftovers, prune.Kept), moving)
	return nil
}

// fateOfMoving holds the deletion for a receiver, since what it has not taken over is on nobody's record once we are gone.
func (r *run) fateOfMoving(claim claims.Claim) prune.Fate {
	switch {
	case claim.By == r.name:
		// Our namesake cannot be created while we exist.
		return prune.Kept
	case claims.ParentOf(r.ks).Name != "" && !claim.Redeclared, r.IsBrief(&r.State.handoverSince, handover):
		return prune.Held
	}
	return prune.Kept
}

func (r *run) reportKept(kept []manifest.ID, moving map[manifest.ID]bool) {
	var protected, unclaimed []string
	for _, id := range kept {
		if moving[id] {
			unclaimed = append(unclaimed, id.String())
		} else {
			protected = append(protected, id.String())
		}
	}
	if len(protected) > 0 {
		r.sayOnce(r.Event, "Left in place, as protected: "+phrase.List(protected, ", ", 2*delivery.ItemsToShow))
	}
	if len(unclaimed) > 0 {
		r.sayOnce(r.Warn, "Left for another Kustomization that has not taken them over yet. Until it does, nothing prunes: "+
			phrase.List(unclaimed, ", ", 5*delivery.ItemsToShow))
	}
}

// awaitTermination waits for deleted objects to go, if the policy or a dependency asks for that, until the timeout.
func (r *run) awaitTermination(ctx context.Context, terminating []string) error {
	if len(terminating) == 0 {
		return nil
	}
	if r.ks.Spec.DeletionPolicy != kustomizev1.DeletionPolicyWaitForTermination {
		needed, err := r.graph.HoldsUpDependency(ctx, r.Watches, r.dependant(), r.State.deletedAt, r.started)
		if err != nil || !needed {
			return err
		}
	}
	list := phrase.List(terminating, ", ", delivery.ItemsToShow)
	if !r.IsBrief(&r.State.deletedAt, r.ks.HealthTimeout()) {
		r.sayOnce(r.Warn, fmt.Sprintf("Still terminating after %s: %s", r.ks.HealthTimeout(), list))
		return nil
	}
	r.WakeAt(r.Now().Add(unwatchedTermination))
	return errclass.Wait(meta.ProgressingReason, errors.New("waiting for the termination of "+list))
}
