package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// underWay ends a pass in the middle of a rollout that has not failed.
type underWay string

func (u underWay) Error() string { return string(u) }

// deliver takes set as far as it can go now, and deals with a failure.
func (r *run) deliver(ctx context.Context, set *desired.Set) (lifecycle.Result, error) {
	if err := r.confine(ctx, set); err != nil {
		return r.holdSteady(ctx, set.Secrets.Error(err))
	}
	if r.isRollingOut() {
		r.approvedPlan = cmp.Or(r.approvedPlan, r.ks.Status.Admitted.Plan)
	}
	result, err := r.advance(ctx, set)
	if progress, paused := errors.AsType[underWay](err); paused {
		result, err = lifecycle.Result{Progressing: true, Message: fmt.Sprintf("Rolling out revision %s: waiting for %s", set.Source.Artifact.Revision, progress)}, nil
		if !r.HoldsBack() {
			r.ObserveUnapplied(meta.ProgressingReason, "")
		} else {
			r.ObserveSync("")
		}
	}
	r.recordChange(set, result, err)
	return r.afterDelivery(ctx, result, err)
}

func (r *run) advance(ctx context.Context, set *desired.Set) (lifecycle.Result, error) {
	report, err := r.rollOut(ctx, set)
	prunesLast := r.rollsBack() && r.isRollingOut()
	if err == nil && r.heldAtWave == nil {
		report, err = r.afterApply(ctx, set, report, !prunesLast)
	}
	gating, err := r.checkHealth(ctx, report, err)
	if err == nil && r.heldAtWave != nil {
		err = cmp.Or[error](r.healthFailure(gating), underWay(fmt.Sprintf("wave %d: %s", *r.heldAtWave, phrase.List(gating.Problems, "; ", delivery.ItemsToShow))))
	}
	if err == nil && r.isRollingOut() && gating.State == core.Healthy {
		if err = r.runHooks(ctx, set, hooks.PostSync, set.In(hooks.PostSync)); err == nil {
			r.finishRollout(set)
		}
		if err == nil && prunesLast {
			_, err = r.afterApply(ctx, set, report, true)
		}
	}
	if err != nil {
		return r.notSynced(err)
	}
	return r.concludeDelivery(set, gating)
}

// afterApply follows a full apply.
func (r *run) afterApply(ctx context.Context, set *desired.Set, report converge.Report, mayPrune bool) (_ converge.Report, err error) {
	// While a plan waits, it has the say on deletions.
	if mayPrune && !r.waiting {
		report, err = r.prune(ctx, set, report)
	} else {
		r.recordApplied(set, report)
		r.storeInventory()
		// A change that waits to be recreated must not be taken for drift.
		if slices.ContainsFunc(report.Outcomes, func(outcome converge.Outcome) bool { return outcome.Verdict == converge.NeedsRecreate }) {
			r.ks.Status.AppliedInputs = ""
		}
	}
	if admitted := r.ks.Status.Admitted; admitted != nil {
		admitted.Applied = r.ks.Status.AppliedInputs != ""
	}
	return report, err
}

func (r *run) concludeDelivery(set *desired.Set, gating health.Summary) (lifecycle.Result, error) {
	if r.rollsBack() && r.isRollingOut() && r.ks.Spec.Prune && (r.ks.Status.Plan != nil || len(r.inventory) > len(set.Objects)+len(r.recordedHooks())+len(r.recordedWithheld(set))) {
		r.Note(delivery.ReasonPruneWaiting, "pruning waits until the revision is healthy")
	}
	// An unrelated commit has the same content, in an artifact that will be kept for longer.
	if rollout := r.ks.Status.Rollout; rollout != nil && rollout.Done {
		r.finishRollout(set)
	}
	r.ObserveSync("revision " + set.Source.Artifact.Revision)
	return r.awaitHealth(set, gating)
}

// recordChange keeps status.changes. A rollback is the outcome of a change, and not one itself.
func (r *run) recordChange(set *desired.Set, result lifecycle.Result, err error) {
	if r.ks.Status.RolledBack != nil {
		return
	}
	_, class := errclass.Of(err)
	failed, revision := err != nil && class != errclass.Waiting, set.Source.Artifact.Revision
	newest := r.NewestChange()
	again := newest != nil && newest.Revision == revision && newest.Outcome == core.ChangeFailed
	if r.wrote || failed && !again && !r.isApplied(set) {
		r.BeginChange(revision, r.approvedPlan, r.started)
	}
	switch {
	case failed:
		r.EndChange(core.ChangeFailed, core.ChangeProgressing)
	case err == nil && !result.Progressing:
		r.EndChange(core.ChangeSucceeded, core.ChangeProgressing)
		if again {
			r.EndChange(core.ChangeSucceeded, core.ChangeFailed)
		}
	}
}
