package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
)

// prune follows a full apply. It deletes what has left the source, unless that is moving elsewhere or needs
// approval, and settles the inventory. An approval also lets it recreate objects.
func (a *App) prune(ctx context.Context, admitted *rollout.Revision) error {
	if err := a.repairDrift(ctx, admitted); err != nil {
		return err
	}
	planner := a.planner(admitted, a.LastRound().Outcomes)
	defer a.StoreInventory()
	if !a.Spec.Prune {
		maps.DeleteFunc(a.Inventory, func(id manifest.ID, _ inventory.Entry) bool { return !planner.Keeps(id) })
	}
	leftovers, unexamined := planner.Leftovers(ctx, a.Inventory)
	if leftovers == nil && unexamined != nil {
		return unexamined
	}
	if len(leftovers) == 0 && !a.askedReceivers {
		// What the others said about an earlier deletion does not hold for the next one. But a candidate may be waiting for them.
		a.Memory.moves = ownership.Memory{}
	}
	// An object that is surely moving is the receiver's business.
	if waits := a.describeWaits(slices.DeleteFunc(slices.Clone(leftovers), prune.Leftover.IsMoving), prune.Held); waits != "" {
		a.HoldBack(core.PruneWaitingReason, waits)
	}

	var recreations []plan.Step
	recreate := map[types.UID]bool{}
	for _, outcome := range a.LastRound().Outcomes {
		if outcome.Verdict == converge.NeedsRecreate && !a.Spec.Atomic {
			recreations = append(recreations, plan.Step{ID: outcome.Item.ID, Action: core.PlanRecreate, UID: outcome.UID})
			recreate[outcome.UID] = true
		}
	}
	proposal, err := a.proposeDeletions(ctx, admitted, planner, leftovers, recreations)
	if err != nil {
		return err
	}
	if a.Status.Phase.IsRollback() {
		proposal.Barrier = plan.Barrier{}
	}
	proceed := a.gate(proposal)
	// Save the approval before deleting, so that it also covers what a crash or a refusal leaves of the plan.
	if a.mustSave = a.mustSave || a.approvedPlan() != ""; proceed && len(recreate) > 0 {
		if err := a.Apply(ctx, admitted, Round{recreate: recreate}); err != nil {
			return err
		}
	}
	if proceed && len(leftovers) > 0 {
		err = admitted.Secrets.Error(a.delete(ctx, leftovers))
	}
	a.settle(leftovers, proceed && err == nil)
	return errors.Join(err, unexamined)
}

// notePruningWaits says so if something is left to prune once the revision is verified.
func (a *App) notePruningWaits(admitted *rollout.Revision) {
	if !a.Spec.Prune || !a.Spec.RollsBack || a.Spec.Atomic || !a.Status.Phase.IsRollout() {
		return
	}
	planner := a.planner(admitted, nil)
	if a.Status.Plan != nil || slices.ContainsFunc(a.Inventory.IDs(), func(id manifest.ID) bool { return !planner.Keeps(id) }) {
		a.Note(core.PruneWaitingReason, "pruning waits until the revision is healthy")
	}
}

// Pruner deletes as the app.
func (a *App) Pruner() prune.Pruner {
	pruner := prune.Pruner{Target: a.Target, Owner: a.Owner(), Watches: a.Watches, Now: a.Now(), Patience: a.Spec.Timeout, Self: a.self()}
	if a.IsLocal() {
		pruner.InstallNamespace = a.Process.Namespace
	}
	return pruner
}

// Leftovers finds the fate of the recorded objects that a revision does not keep, for a backend that deletes them itself.
func (a *App) Leftovers(ctx context.Context, revision *rollout.Revision) ([]prune.Leftover, error) {
	return a.planner(revision, nil).Leftovers(ctx, a.Inventory)
}

// planner takes the outcomes of the revision's Objects.
func (a *App) planner(revision *rollout.Revision, outcomes []converge.Outcome) prune.Planner {
	planner := prune.NewPlanner(a.Pruner(), revision, outcomes, a.Inventory, a.Spec.TargetNamespace)
	planner.Guarded, planner.Spare = a.Spec.Guarded, planner.SpareMovingFromChild(a.Index, a.question())
	planner.Hold = func(ctx context.Context, leftovers []prune.Leftover) error {
		if err := prune.HoldSpared(ctx, leftovers, revision); err != nil || revision.IsRollback {
			return err
		}
		return a.spareMoving(ctx, leftovers, revision.Digest, func(ownership.Claim) prune.Fate { return prune.Held })
	}
	return planner
}

// describeWaits words the leftovers with a fate that means waiting, and arranges the next look at them.
func (a *App) describeWaits(leftovers []prune.Leftover, fate prune.Fate) string {
	var waits []string
	for _, leftover := range leftovers {
		if leftover.Fate == fate {
			waits = append(waits, fmt.Sprintf("the deletion of %s waits: %s", leftover.ID, leftover.Note))
			a.WakeAt(leftover.Until)
		}
	}
	return phrase.List(waits, "; ", report.ItemsToShow)
}

// delete deletes the leftovers that are to go, and says so in an event.
func (a *App) delete(ctx context.Context, leftovers []prune.Leftover) error {
	if err := a.saveIfDue(ctx); err != nil {
		return err
	}
	before := slices.Clone(leftovers)
	err := a.Pruner().Delete(ctx, leftovers)
	var deleted []manifest.ID
	for i, leftover := range leftovers {
		if before[i].Fate == prune.ToDelete && leftover.Fate == prune.Terminating {
			deleted = append(deleted, leftover.ID)
		}
	}
	a.wrote = a.wrote || len(deleted) > 0
	a.AnnounceDeleted(deleted)
	return err
}

// AnnounceDeleted tells of objects that were pruned.
func (a *App) AnnounceDeleted(ids []manifest.ID) {
	if len(ids) > 0 {
		a.Event(core.PrunedReason, "Deleted "+listIDs(ids))
	}
}

func listIDs(ids []manifest.ID) string {
	return phrase.List(phrase.Strings(ids), ", ", 2*report.ItemsToShow)
}

// settle keeps on record what is still to be deleted, waited for or taken over.
func (a *App) settle(leftovers []prune.Leftover, deleted bool) {
	deferred := a.describeWaits(leftovers, prune.Deferred)
	if deferred != "" {
		a.Note(core.PruneWaitingReason, deferred)
	}
	orphans, pending := prune.Settle(a.Inventory, leftovers)
	if len(orphans) > 0 {
		a.Event(core.OrphanedReason, "No longer managed, and protected from pruning: "+listIDs(orphans))
	}
	if prune.SparesInstall(leftovers) {
		a.Warn(core.OrphanedReason, prune.InstallNote)
	}
	carriedOut := deleted && deferred == ""
	if carriedOut {
		plan.End(a.Status)
	}
	// What a rollback restores may come from the old source and path, and a change of those has yet to be approved.
	if pending == 0 && !a.Status.Phase.IsRollback() {
		a.Status.PruneBaseline = a.baseline()
	} else if baseline := a.Status.PruneBaseline; carriedOut && baseline != nil {
		// The old source and path stay, since they may be why a held object has left.
		baseline.Objects = plan.NextSize(baseline.Objects, len(a.Inventory), pending)
	}
}

func (a *App) baseline() *core.PruneBaseline {
	return &core.PruneBaseline{Source: a.Spec.Source, Path: a.Spec.Path, Objects: len(a.Inventory)}
}
