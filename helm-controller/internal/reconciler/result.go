package reconciler

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/helm-controller/internal/record"
	"fairlead.dev/internal/delivery/history"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/internal/worker"
)

// maxTransientFailures is bounded because a chart can cause them too, as by breaking its own admission webhook.
const maxTransientFailures = 6

// backoff keeps a job from being started again and again to the same end.
type backoff struct {
	// err is returned until retryAt.
	err     error
	retryAt time.Time
	repeats int
}

// attempt is what jobs have found out about the candidate with some inputs.
type attempt struct {
	inputs string
	backoff
	// pauseUntil follows a revision that has failed. The remediation does not wait for it.
	pauseUntil        time.Time
	transientFailures int
	// rendered is a proposal that has to wait, and checked one that was rendered beside the running job.
	rendered *rendered
	checked  *helm.Proposal
	// renamed says that the chart has another name than the release's.
	renamed *helm.ChartRenamedError
}

// rendered holds while the release's storage stays the same.
type rendered struct {
	*helm.Proposal
	revisions []helm.Revision
	isTrial   bool
}

func (b *backend) isBackingOff(pause backoff) bool {
	return pause.err != nil && b.wakeIfAhead(pause.retryAt)
}

func (b *backend) wakeIfAhead(t time.Time) bool {
	if b.Now().Before(t) {
		b.WakeAt(t)
	}
	return b.Now().Before(t)
}

// attemptOf returns one to throw away if the inputs have changed since the job began.
func (b *backend) attemptOf(job *job) *attempt {
	if job.want == nil || job.want.InputsID != b.state.attempt.inputs {
		return &attempt{}
	}
	return &b.state.attempt
}

func (b *backend) recordCheckResult(check *job, outcome *helm.Outcome) {
	if renamed, isRenamed := errors.AsType[*helm.ChartRenamedError](outcome.Err); isRenamed {
		b.attemptOf(check).renamed = renamed
	} else if b.attemptOf(check).checked = outcome.Proposal; outcome.Err != nil {
		_ = b.backOffAfterError(check, outcome.Err) // Render reports it.
	}
}

// recordJobResult puts the outcome of a job into the status. It may be repeated.
func (b *backend) recordJobResult(job *job, outcome *helm.Outcome) {
	if outcome.Monitor != nil && len(b.Spec.HealthCheckExprs) == 0 {
		b.Memory.Monitor = outcome.Monitor
	}
	if outcome.Admitted && outcome.LookedUpOnly {
		b.state.lookedUp = job.admitted
	}
	b.RecordJobs(outcome.Jobs)
	if b.AnnounceDeleted(outcome.Pruned); len(outcome.Pruned) > 0 {
		maps.DeleteFunc(b.Inventory, func(id manifest.ID, _ inventory.Entry) bool { return slices.Contains(outcome.Pruned, id) })
		b.StoreInventory()
	}
	for _, id := range outcome.Deferred {
		if deferred := &b.hr.Status.DeferredObjects; !slices.Contains(*deferred, id.Encode()) {
			*deferred = append(*deferred, id.Encode())
		}
	}
	renamed, isRenamed := errors.AsType[*helm.ChartRenamedError](outcome.Err)
	switch {
	case outcome.Cancelled:
		history.Supersede(b.Status, b.Now())
	case errors.Is(outcome.Err, helm.ErrRefused):
		if outcome.Proposal != nil {
			b.attemptOf(job).rendered = &rendered{Proposal: outcome.Proposal, revisions: job.stored.Revisions, isTrial: true}
		}
	case isRenamed:
		b.attemptOf(job).renamed = renamed
	case outcome.Admitted && job.step == decide.Rollback:
		b.recordRollback(job, outcome)
	case outcome.Admitted:
		b.recordRelease(job, outcome)
	case job.step == decide.Test && b.record().Newest() != nil && (outcome.Err == nil || record.TestState(&helmv1.Snapshot{TestHooks: &outcome.Tests}) == decide.TestsFailed):
		b.recordTests(job, outcome)
	case outcome.Err != nil:
		_ = b.backOffAfterError(job, outcome.Err) // The step that would start it again reports it.
	case job.step == decide.Adopt:
		b.recordAdoption(job, outcome)
	case job.step == decide.HandBack:
		b.recordHandBack()
	case job.step == decide.Uninstall:
		b.recordUninstall(job, outcome.Retained)
	}
}

// backOffAfterError notes and returns an error that has left the release as it was. It uses up no retry.
func (b *backend) backOffAfterError(job *job, err error) error {
	reason, cause := job.step.Failed(), fmt.Errorf("%s of release %s failed: %w", job.step, b.stored.Name(), err)
	if job.tentative {
		reason, cause = decide.Install.Failed(), fmt.Errorf("release %s stays, because %w", b.stored.Name(), err)
	}
	if errors.Is(err, helm.ErrOtherInstall) {
		reason = core.OwnershipConflictReason
	}
	state := &b.state.upkeep
	if job.isForCandidate() {
		state = &b.attemptOf(job).backoff
	}
	wait := min(record.Pause(state.repeats), b.Spec.Interval)
	// It would only use up a worker again, unless a lookup has a different answer by then.
	if errors.Is(err, worker.ErrRefused) {
		wait = record.LongestPause
	}
	if artifact.IsOutage(err) {
		wait = min(wait, artifact.OutageRetry)
	}
	*state = backoff{err: errclass.Retry(reason, cause), retryAt: b.Now().Add(wait), repeats: state.repeats + 1}
	return state.err
}

// observeOutcome sets the condition that tells how an action went.
func (b *backend) observeOutcome(condition string, job *job, what string, err error) {
	if err != nil {
		b.Observe(condition, metav1.ConditionFalse, job.step.Failed(), fmt.Sprintf("%s failed: %v", what, err))
		return
	}
	message := what + " passed"
	if job.admitted != nil {
		message = fmt.Sprintf("%s succeeded, as revision %d", what, job.admitted.Version)
	}
	b.Observe(condition, metav1.ConditionTrue, job.step.Succeeded(), message)
	b.Event(job.step.Succeeded(), message)
}

func (b *backend) recordRelease(job *job, outcome *helm.Outcome) {
	what := fmt.Sprintf("%s of release %s with chart %s", job.step, b.stored.Name(), record.ChartOf(*job.admitted))
	b.observeOutcome(helmv1.ReleasedCondition, job, what, outcome.Err)
	switch attempt := b.attemptOf(job); {
	case outcome.Err == nil:
	case outcome.Transient && attempt.transientFailures < maxTransientFailures:
		attempt.pauseUntil = b.Now().Add(record.Pause(attempt.transientFailures))
		attempt.transientFailures++
	default:
		b.attemptOf(job).pauseUntil = b.Now().Add(b.record().CountFailure(job.failuresBefore))
	}
}

func (b *backend) recordRollback(job *job, outcome *helm.Outcome) {
	if outcome.Err != nil && outcome.Transient && b.state.upkeep.repeats < maxTransientFailures {
		_ = b.backOffAfterError(job, outcome.Err) // Advance reports it.
		return
	}
	b.observeOutcome(helmv1.RemediatedCondition, job, fmt.Sprintf("Rollback of release %s to revision %d", b.stored.Name(), job.target), outcome.Err)
	if b.state.upkeep = (backoff{}); outcome.Err != nil {
		b.hr.Status.Failures = job.failuresBefore.All + 1
	} else {
		b.Status.Phase = core.PhaseRolledBack
	}
}

func (b *backend) recordTests(job *job, outcome *helm.Outcome) {
	snapshot := b.record().Newest()
	snapshot.TestHooks = &outcome.Tests
	what := fmt.Sprintf("Tests of release %s with chart %s", b.stored.Name(), record.ChartOf(*snapshot))
	switch b.observeOutcome(helmv1.TestSuccessCondition, job, what, outcome.Err); {
	case outcome.Err == nil:
	case decide.PolicyFor(&b.hr.Spec, b.hr.Status.LastAttemptedReleaseAction).IgnoreTests:
		b.Warn(job.step.Failed(), fmt.Sprintf("%s failed: %v", what, outcome.Err))
	default:
		b.attemptOf(job).pauseUntil = b.Now().Add(b.record().CountFailure(job.failuresBefore))
	}
}

func (b *backend) recordAdoption(job *job, outcome *helm.Outcome) {
	snapshot := job.stored.Newest.Snapshot
	message := fmt.Sprintf("Adopted revision %d of release %s with chart %s", snapshot.Version, b.stored.Name(), record.ChartOf(snapshot))
	if outcome.Tests != nil {
		snapshot.TestHooks = &outcome.Tests
	}
	if outcome.Unchanged {
		snapshot.BuildDigest = job.want.BuildDigest
		b.Observe(helmv1.ReleasedCondition, metav1.ConditionTrue, record.AdoptedReason, message)
	}
	b.recordRevision(job.stored.Identity, job.stored.Newest, snapshot)
	b.Event(record.AdoptedReason, message)
}

func (b *backend) recordUninstall(job *job, retained []manifest.ID) {
	message := "Uninstalled release " + b.stored.Name()
	if retained = slices.Concat(retained, job.reserved); len(retained) > 0 {
		message += ", but for what could hold data or is not the release's own: " + phrase.List(phrase.Strings(retained), ", ", report.ItemsToShow)
	}
	if job.remedy {
		b.Observe(helmv1.RemediatedCondition, metav1.ConditionTrue, job.step.Succeeded(), message)
		b.Status.Phase = core.PhaseRolledBack
	}
	b.Event(job.step.Succeeded(), message)
	maps.DeleteFunc(b.Inventory, func(id manifest.ID, _ inventory.Entry) bool { return !slices.Contains(retained, id) })
	b.ReplaceInventory(b.Inventory)
	b.state.upkeep, b.state.attempt.renamed, b.hr.Status.DeferredObjects = backoff{}, nil, nil
}
