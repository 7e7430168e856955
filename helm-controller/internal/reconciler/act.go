package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"helm.sh/helm/v4/pkg/release/common"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/errclass"
)

// othersTurn is how long a revision that someone else has begun may stay pending.
const othersTurn = 15 * time.Second

// act takes the one step that the release needs.
func (r *run) act(ctx context.Context) (lifecycle.Result, error) {
	step := decide.Next(r.releaseState(), &r.hr.Spec)
	uninstallBegun := step == decide.Uninstall && r.stored.Revisions[0].Status == common.StatusUninstalling
	if step != decide.Unlock && !uninstallBegun {
		r.State.pendingSince = time.Time{}
	}
	switch obstacle, wanted := r.State.obstacle, r.hr.WantedRelease(); {
	case step == decide.Unlock:
		return r.unlock()
	case obstacle.err != nil && r.Now().Before(obstacle.retryAt):
		r.WakeAt(obstacle.retryAt)
		return r.holdSteady(ctx, obstacle.err)
	case uninstallBegun && obstacle.err == nil && r.IsBrief(&r.State.pendingSince, min(othersTurn, r.hr.Spec.TimeoutOr(nil))):
		// A second uninstall would make the first fail.
		return r.awaitOthers()
	case r.stored.Identity != wanted:
		return r.reinstall(ctx, describeMove(r.stored.Identity, wanted))
	case obstacle.renamed != nil && r.stored.Exists():
		return r.reinstall(ctx, obstacle.renamed.Error())
	}

	switch step {
	case decide.InSync:
		return r.settle(ctx)
	case decide.GiveUp:
		r.spendApproval()
		reason, _ := errclass.Of(r.standingFailure())
		return r.holdSteady(ctx, errclass.Terminal(reason, fmt.Errorf("%s. No retries are left: change the chart or the values, or set the annotation %s to a new value",
			r.standingFailure().Error(), helmv1.ResetRetriesAnnotation)))
	case decide.Install, decide.Upgrade:
		return r.release(ctx, step)
	case decide.Adopt:
		r.start(step, helm.Adopt(r.build(), r.fluxVouches))
	case decide.Test:
		r.start(step, helm.Test)
	case decide.Rollback:
		r.start(step, helm.Rollback(r.rollbackTarget())).target = r.rollbackTarget()
	default:
		r.start(step, helm.Undo)
	}
	return r.whileRunning(nil)
}

// release starts an install or upgrade, unless something has to happen first.
func (r *run) release(ctx context.Context, step decide.Step) (lifecycle.Result, error) {
	obstacle := r.State.obstacle
	if r.Now().Before(obstacle.retryAt) && r.forceRequest() == "" {
		r.WakeAt(obstacle.retryAt)
		return r.holdSteady(ctx, r.standingFailure())
	}
	if err := r.awaitDependencies(ctx); err != nil {
		return r.holdSteady(ctx, err)
	}
	work := helm.Upgrade(r.build())
	if step == decide.Install {
		work = helm.Install(r.build())
	}
	r.State.waitingSince = time.Time{}
	changesNothing := false
	if !r.barrier().Admits(r.hr.Status.Admitted, r.want.content) {
		if obstacle.foreseen == nil || !slices.Equal(obstacle.foreseen.revisions, r.stored.Revisions) {
			r.start(step, helm.Trial(work))
			return r.whileRunning(nil)
		}
		proposal, err := r.proposeChange(ctx, obstacle.foreseen.Proposal)
		if err != nil {
			return r.holdSteady(ctx, err)
		}
		if changesNothing = len(proposal.Steps) == 0; !r.gate(proposal) {
			return r.whileHeld(ctx)
		}
	} else if obstacle.held != nil && !r.gate(*obstacle.held) {
		return r.whileHeld(ctx)
	}
	r.admit(changesNothing)
	r.start(step, work)
	return r.whileRunning(nil)
}

// unlock ends a revision that is pending although no job of ours runs.
func (r *run) unlock() (lifecycle.Result, error) {
	patience := r.hr.Spec.TimeoutOr(r.hr.Spec.Upgrade.Timeout)
	// Flux sees an action through although it is suspended meanwhile.
	if r.fluxOrigin().Name == "" {
		patience = min(othersTurn, r.hr.Spec.TimeoutOr(nil))
	}
	if r.newestSnapshot() == nil && r.IsBrief(&r.State.pendingSince, patience) {
		return r.awaitOthers()
	}
	if err := r.connection.Unlock(r.stored); err != nil {
		return r.NotSynced(fmt.Errorf("unlocking release %s: %w", r.releaseName(), err))
	}
	r.Event(reasonUnlocked, fmt.Sprintf("Revision %d of release %s was left %s, and now counts as failed", r.stored.Revisions[0].Version, r.releaseName(), r.stored.Revisions[0].Status))
	r.State.stored = nil
	r.WakeAt(r.Now())
	return lifecycle.Result{Undecided: true}, nil
}

func (r *run) awaitOthers() (lifecycle.Result, error) {
	newest := r.stored.Revisions[0]
	return r.NotSynced(errclass.Wait(meta.ProgressingReason, fmt.Errorf(
		"someone else has left revision %d of release %s %s; waiting a moment for them to finish", newest.Version, r.releaseName(), newest.Status)))
}

// standingFailure words the last failure that the conditions have, and what was done about it.
func (r *run) standingFailure() error {
	conditions := r.hr.Status.Conditions
	failed := apimeta.FindStatusCondition(conditions, helmv1.ReleasedCondition)
	if failed == nil || failed.Status != metav1.ConditionFalse {
		failed = apimeta.FindStatusCondition(conditions, helmv1.TestSuccessCondition)
	}
	if failed == nil || failed.Status != metav1.ConditionFalse {
		return errors.New("the last revision of the release has failed")
	}
	message := failed.Message
	if remedy := apimeta.FindStatusCondition(conditions, helmv1.RemediatedCondition); remedy != nil {
		message += ". " + remedy.Message
	}
	return errclass.Retry(failed.Reason, errors.New(message))
}

func describeMove(from, to helmv1.ReleaseIdentity) string {
	switch {
	case from.TargetNamespace != to.TargetNamespace:
		return fmt.Sprintf("targetNamespace changed from %s to %s", from.TargetNamespace, to.TargetNamespace)
	case from.StorageNamespace != to.StorageNamespace:
		return fmt.Sprintf("storageNamespace changed from %s to %s", from.StorageNamespace, to.StorageNamespace)
	}
	return fmt.Sprintf("releaseName changed from %s to %s", from.ReleaseName, to.ReleaseName)
}
