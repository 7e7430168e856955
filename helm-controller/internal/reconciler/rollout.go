package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"helm.sh/helm/v4/pkg/release/common"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
)

const (
	defaultMaxHistory = 5
	historyRetry      = 15 * time.Second
)

// Admitted implements delivery.Backend. It is the newest revision in Helm's storage, or none if a failed install has been undone.
func (b *backend) Admitted(ctx context.Context) (*delivery.Revision, error) {
	if !b.isOurs || b.state.job != nil || b.newestSnapshot() == nil && b.stored.Exists() || !b.stored.Exists() && *b.failures() == 0 {
		return nil, nil
	}
	if b.admitted != nil {
		return b.admitted, nil
	}
	if b.admitted = (&delivery.Revision{Written: true, Secrets: b.state.secrets}); !b.stored.Exists() {
		return b.admitted, nil
	}
	newest, status := b.stored.Newest, b.stored.Revisions[0].Status
	if b.state.converged != newest {
		b.state.converged, b.Memory.Objects = newest, converge.Memory{}
	}
	b.admitted.Withheld, b.admitted.Failed = newest.Withheld, status == common.StatusFailed
	// Only while the release is right for the source is it known which revision that is.
	if b.isCurrent && (b.step == decide.InSync || b.step == decide.Test) {
		b.admitted.Name, b.admitted.Digest = cmp.Or(b.want.Chart.Revision, newest.Snapshot.ChartVersion), b.want.Chart.Artifact.Digest
	}
	mode := driftMode(&b.hr.Spec)
	detects := mode == helmv1.DriftDetectionEnabled || mode == helmv1.DriftDetectionWarn
	for _, item := range newest.Items {
		if status == common.StatusDeployed && !item.Resource.Empty() && (detects && !newest.MayDrift[item.ID] || b.isOrWasSuspended(ctx, item)) {
			b.admitted.Objects = append(b.admitted.Objects, item.Manifest)
		} else {
			b.admitted.Unchecked = append(b.admitted.Unchecked, item)
		}
	}
	return b.admitted, nil
}

// isOrWasSuspended picks the objects that need looking after even without drift detection.
func (b *backend) isOrWasSuspended(ctx context.Context, item apply.Item) bool {
	live, err := b.Target.Lookup(ctx, b.Watches, item.Location, b.Spec.Interval)
	if err != nil {
		b.Note(core.DriftDetectedReason, fmt.Sprintf("whether %s is suspended is unknown: %v", item, err))
	}
	hold := converge.HoldOf(item.ID, live, b.Now())
	return hold.Active || hold.Lapsed || slices.Contains(b.hr.Status.DeferredObjects, item.Encode())
}

// admittedStep is what the newest revision needs, whatever a candidate that waits or is broken would.
func (b *backend) admittedStep() decide.Step {
	if b.isCurrent {
		return b.step
	}
	state := b.releaseState()
	// An upgrade that was interrupted is made again. If its inputs are gone it cannot be, and is rolled back as if it had failed.
	inputsAreGone := b.want != nil && b.want.InputsID != b.hr.Status.LastAttemptedInputs
	if inputsAreGone && state.MadeBy == helmv1.ActionUpgrade || b.Status.Phase == core.PhaseRollingBack {
		interrupted := state
		if interrupted.Failures = max(state.Failures, 1); decide.Next(interrupted, &b.hr.Spec) == decide.Rollback {
			return decide.Rollback
		}
	}
	return decide.Next(state, &b.hr.Spec)
}

// Advance implements delivery.Backend. Helm has run the hooks, written and waited by the time that its job has ended.
func (b *backend) Advance(ctx context.Context, step rollout.Step) delivery.Progress {
	needed, goesBack := b.admittedStep(), b.Status.Phase.IsRollback()
	switch {
	case step == rollout.Verify:
		// A revision that is about to be replaced is tested only as the end of its own rollout.
		if needed == decide.Test && (b.isCurrent || b.phaseBefore == core.PhaseApplying || b.phaseBefore == core.PhaseVerifying) {
			return b.startUpkeep(needed, helm.Test, nil)
		}
		return delivery.ProgressOf(nil)
	case needed == decide.Rollback && goesBack:
		return b.startUpkeep(needed, helm.Rollback(b.rollbackTarget()), nil)
	case needed == decide.Uninstall && (goesBack || *b.failures() == 0):
		removal := b.removal()
		if goesBack {
			removal.Spare, removal.IsRollback = b.spareTakenOver, true
		}
		leftovers, err := b.Leftovers(ctx, removal)
		if err != nil {
			return delivery.ProgressOf(errclass.Retry(failed(needed), err))
		}
		return b.startUpkeep(needed, helm.Undo, leftovers)
	case goesBack && (!b.stored.Exists() || b.stored.Revisions[0].Status == common.StatusDeployed && b.newestSnapshot().Action == helmv1.ActionRollback),
		!goesBack && b.stored.Exists() && (needed == decide.InSync || needed == decide.Test):
		return delivery.ProgressOf(nil)
	case *b.failures() > 0, !b.isCurrent && (b.want != nil || b.phaseBefore == core.PhaseFailed):
		return delivery.Progress{Outcome: rollout.Failed, Err: b.standingFailure()}
	}
	// The attempt was interrupted, or the API server failed it, so it is made again.
	return delivery.ProgressOf(b.standingFailure())
}

func (b *backend) startUpkeep(step decide.Step, work helm.Work, leftovers []prune.Leftover) delivery.Progress {
	if b.isBackingOff(b.state.upkeep) {
		return delivery.ProgressOf(b.state.upkeep.err)
	}
	b.start(step, work, leftovers).remedy = b.Status.Phase.IsRollback() && step != decide.HandBack && b.hr.DeletionTimestamp == nil
	return delivery.Progress{Outcome: rollout.Running}
}

// RollBack implements delivery.Backend. The remediation that the spec asks for then starts in Advance.
func (b *backend) RollBack(context.Context, error) (bool, error) {
	// A failure that was left as it is does not fall under the remediation of a later spec.
	step, isSettled := b.admittedStep(), b.phaseBefore == core.PhaseFailed && !b.isCurrent
	return !isSettled && (step == decide.Rollback || step == decide.Uninstall), nil
}

// Conclude implements delivery.Backend.
func (b *backend) Conclude(ctx context.Context, verdict delivery.Verdict) (lifecycle.Result, error) {
	if b.answer != nil {
		b.answer.deferred = !b.answer.accepted && delivery.IsUnanswered(verdict.Cause)
	}
	if job := b.state.job; job != nil {
		return b.describeJob(job)
	}
	if !b.isOurs {
		return verdict.Result, verdict.Err
	}
	if !b.stored.Exists() {
		b.ForgetHealth()
		b.Status.Translation = nil
	} else if verdict.Admitted != nil {
		b.tidyUp(ctx)
	}
	phase := b.Status.Phase
	switch {
	case b.isCurrent && b.step == decide.GiveUp:
		b.SpendApproval()
		reason, _ := errclass.Of(b.standingFailure())
		return lifecycle.Result{}, errclass.Terminal(reason, fmt.Errorf("%s. No retries are left: change the chart or the values, or set the annotation %s to a new value",
			b.standingFailure().Error(), helmv1.ResetRetriesAnnotation))
	case phase == core.PhaseRolledBack:
		return lifecycle.Result{}, b.standingFailure()
	case verdict.Err != nil || verdict.Admitted == nil:
		return lifecycle.Result{Undecided: verdict.Err == nil}, verdict.Err
	}
	result := b.describeDeployed()
	if b.isCurrent && verdict.Verified {
		b.recordInSync(result)
	}
	return result, nil
}

func (b *backend) recordInSync(result lifecycle.Result) {
	status := &b.hr.Status
	status.LastAppliedSourceRevision, status.LastAttemptedRevision = b.want.Chart.Revision, b.stored.Newest.Snapshot.ChartVersion
	b.state.attempt, b.state.upkeep, b.state.settled = attempt{inputs: b.want.InputsID}, backoff{}, b.stored.Revisions[0].UID
	// After a rollback and a revert, the failure that these tell of is no longer wanted.
	b.Observe(helmv1.ReleasedCondition, metav1.ConditionTrue, result.Reason, result.Message)
	b.Forget(helmv1.RemediatedCondition)
	hasPassed := testState(b.newestSnapshot()) == decide.TestsPassed
	if !b.hr.Spec.Test.Enable || hasPassed && apimeta.IsStatusConditionFalse(status.Conditions, helmv1.TestSuccessCondition) {
		b.Forget(helmv1.TestSuccessCondition)
	}
}

// tidyUp follows every pass over a release of ours in which no job runs.
func (b *backend) tidyUp(ctx context.Context) {
	b.NoteTranslation(flux.StatusOf(b.stored.Newest.Notes, b.state.secrets))
	// A release that was taken over has passed no check.
	if err := b.confine(ctx, b.stored.Newest); err != nil {
		b.Note(core.AccessDeniedReason, err.Error())
	}
	b.hr.Status.DeferredObjects = slices.DeleteFunc(b.hr.Status.DeferredObjects, func(id string) bool {
		isWritten := func(outcome converge.Outcome) bool {
			return outcome.Item.Encode() == id && outcome.Verdict == converge.InSync
		}
		return slices.ContainsFunc(b.LastRound().Outcomes, isWritten) ||
			!slices.ContainsFunc(b.stored.Newest.Items, func(item apply.Item) bool { return item.Encode() == id })
	})
	limit := *cmp.Or(b.hr.Spec.MaxHistory, new(defaultMaxHistory))
	if err := errors.Join(b.connection.Supersede(ctx, b.stored), b.connection.TrimHistory(ctx, b.stored, limit)); err != nil {
		b.HoldBack(meta.PruneFailedReason, "old revisions cannot be retired: "+err.Error())
		b.RetryAt(b.Now().Add(min(b.Spec.Interval, historyRetry)))
	}
}

func (b *backend) describeDeployed() lifecycle.Result {
	newest, reason := b.stored.Newest.Snapshot, reasonAdopted
	if action := b.newestSnapshot().Action; action != "" {
		reason = succeeded(map[helmv1.Action]decide.Step{
			helmv1.ActionInstall: decide.Install, helmv1.ActionUpgrade: decide.Upgrade, helmv1.ActionRollback: decide.Rollback,
		}[action])
	}
	message := fmt.Sprintf("Release %s is at revision %d with chart %s", b.releaseName(), newest.Version, chartOf(newest))
	return lifecycle.Result{Reason: reason, Message: b.DescribeReady(message)}
}

// standingFailure words the last failure that the conditions have, and what was done about it.
func (b *backend) standingFailure() error {
	conditions := b.hr.Status.Conditions
	failure := apimeta.FindStatusCondition(conditions, helmv1.ReleasedCondition)
	if failure == nil || failure.Status != metav1.ConditionFalse {
		failure = apimeta.FindStatusCondition(conditions, helmv1.TestSuccessCondition)
	}
	if failure == nil || failure.Status != metav1.ConditionFalse {
		return errors.New("the last revision of the release has failed")
	}
	message := failure.Message
	if remedy := apimeta.FindStatusCondition(conditions, helmv1.RemediatedCondition); remedy != nil {
		message += ". " + remedy.Message
	}
	return errclass.Retry(failure.Reason, errors.New(message))
}
