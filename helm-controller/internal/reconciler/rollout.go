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
	"fairlead.dev/helm-controller/internal/record"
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
func (b *backend) Admitted(ctx context.Context) (*rollout.Revision, error) {
	if !b.isOurs || b.state.job != nil || b.record().Newest() == nil && b.stored.Exists() || !b.stored.Exists() && b.record().Failures().OfAction == 0 {
		return nil, nil
	}
	if b.admitted != nil {
		return b.admitted, nil
	}
	if b.admitted = (&rollout.Revision{Written: true, Secrets: b.state.secrets}); !b.stored.Exists() {
		return b.admitted, nil
	}
	newest, status := b.stored.Newest, b.stored.Revisions[0].Status
	if b.state.converged != newest {
		b.state.converged, b.Memory.Objects = newest, converge.Memory{}
	}
	b.admitted.Withheld, b.admitted.Failed = newest.Withheld, status == common.StatusFailed
	snapshot := b.record().Newest()
	if b.isInSync() {
		snapshot.SourceRevision, snapshot.ChartDigest = b.want.Chart.Revision, b.want.Chart.Artifact.Digest
	}
	// Of an adopted revision it may not be known which source it has.
	if b.admitted.Digest = snapshot.ChartDigest; snapshot.ChartDigest != "" {
		b.admitted.Name = cmp.Or(snapshot.SourceRevision, snapshot.ChartVersion)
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

// isInSync reports whether the newest revision is right for the source.
func (b *backend) isInSync() bool {
	return b.isCurrent && (b.step == decide.InSync || b.step == decide.Test)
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
	return b.record().StepWithout(b.want)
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
		return b.startUpkeep(needed, helm.Rollback(b.record().RollbackTarget()), nil)
	case needed == decide.Uninstall && (goesBack || b.record().Failures().OfAction == 0):
		removal := b.removal()
		if goesBack {
			removal.Spare, removal.IsRollback = b.spareTakenOver, true
		}
		leftovers, err := b.Leftovers(ctx, removal)
		if err != nil {
			return delivery.ProgressOf(errclass.Retry(needed.Failed(), err))
		}
		return b.startUpkeep(needed, helm.Undo, leftovers)
	case goesBack && (!b.stored.Exists() || b.stored.Revisions[0].Status == common.StatusDeployed && b.record().Newest().Action == helmv1.ActionRollback),
		!goesBack && b.stored.Exists() && (needed == decide.InSync || needed == decide.Test):
		return delivery.ProgressOf(nil)
	case b.record().Failures().OfAction > 0, !b.isCurrent && (b.want != nil || b.phaseBefore == core.PhaseFailed):
		return delivery.Progress{Outcome: rollout.Failed, Err: b.record().StandingFailure()}
	}
	// The attempt was interrupted, or the API server failed it, so it is made again.
	return delivery.ProgressOf(b.record().StandingFailure())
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
	// The remedy's outcome may have been lost in a restart, or with a status write.
	if phase == core.PhaseRolledBack && apimeta.FindStatusCondition(b.hr.Status.Conditions, helmv1.RemediatedCondition) == nil {
		reason, message := b.record().DescribeRemedy()
		b.Observe(helmv1.RemediatedCondition, metav1.ConditionTrue, reason, message)
	}
	switch {
	case b.isCurrent && b.step == decide.GiveUp:
		b.SpendApproval()
		reason, _ := errclass.Of(b.record().StandingFailure())
		return lifecycle.Result{}, errclass.Terminal(reason, fmt.Errorf("%s. No retries are left: change the chart or the values, or set the annotation %s to a new value",
			b.record().StandingFailure().Error(), helmv1.ResetRetriesAnnotation))
	case phase == core.PhaseRolledBack:
		return lifecycle.Result{}, b.record().StandingFailure()
	case verdict.Err != nil || verdict.Admitted == nil:
		return lifecycle.Result{Undecided: verdict.Err == nil}, verdict.Err
	}
	reason, message := b.record().DescribeDeployed()
	result := lifecycle.Result{Reason: reason, Message: b.DescribeReady(message)}
	if verdict.Verified && verdict.Admitted.Name != "" {
		b.hr.Status.LastAppliedSourceRevision = b.record().Newest().SourceRevision
	}
	if b.isCurrent && verdict.Verified {
		b.recordInSync(result)
	}
	return result, nil
}

func (b *backend) recordInSync(result lifecycle.Result) {
	status := &b.hr.Status
	status.LastAttemptedRevision = b.stored.Newest.Snapshot.ChartVersion
	b.state.attempt, b.state.upkeep, b.state.settled = attempt{inputs: b.want.InputsID}, backoff{}, b.stored.Revisions[0].UID
	// After a rollback and a revert, the failure that these tell of is no longer wanted.
	b.Observe(helmv1.ReleasedCondition, metav1.ConditionTrue, result.Reason, result.Message)
	b.Forget(helmv1.RemediatedCondition)
	hasPassed := record.TestState(b.record().Newest()) == decide.TestsPassed
	if !b.hr.Spec.Test.Enable || hasPassed && apimeta.IsStatusConditionFalse(status.Conditions, helmv1.TestSuccessCondition) {
		b.Forget(helmv1.TestSuccessCondition)
	}
}

// tidyUp follows every pass over a release of ours in which no job runs.
func (b *backend) tidyUp(ctx context.Context) {
	b.NoteTranslation(flux.StatusOf(b.stored.Newest.Notes, b.state.secrets))
	// A release that was taken over has passed no check.
	if err := b.limits().Confine(ctx, b.stored.Newest); err != nil {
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
