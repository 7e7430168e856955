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
	"fairlead.dev/internal/delivery/history"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/internal/worker"
)

// Reasons of this kind's own. A step's name with Succeeded or Failed is one too.
const (
	reasonAdopted  = "Adopted"
	reasonUnlocked = "Unlocked"
)

const (
	firstPause, longestPause = time.Second, 5 * time.Minute
	// defaultRetryInterval is for the strategy RetryOnFailure.
	defaultRetryInterval = 5 * time.Minute
	// maxTransientFailures is bounded because a chart can cause them too, as by breaking its own admission webhook.
	maxTransientFailures = 6
)

func succeeded(step decide.Step) string { return string(step) + "Succeeded" }
func failed(step decide.Step) string    { return string(step) + "Failed" }

func pause(repeats int) time.Duration { return min(firstPause<<min(repeats, 16), longestPause) }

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
	case job.step == decide.Test && b.newestSnapshot() != nil && (outcome.Err == nil || testState(&helmv1.Snapshot{TestHooks: &outcome.Tests}) == decide.TestsFailed):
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
	reason, cause := failed(job.step), fmt.Errorf("%s of release %s failed: %w", job.step, b.releaseName(), err)
	if job.tentative {
		reason, cause = failed(decide.Install), fmt.Errorf("release %s stays, because %w", b.releaseName(), err)
	}
	if errors.Is(err, helm.ErrOtherInstall) {
		reason = core.OwnershipConflictReason
	}
	state := &b.state.upkeep
	if job.isForCandidate() {
		state = &b.attemptOf(job).backoff
	}
	wait := min(pause(state.repeats), b.Spec.Interval)
	// It would only use up a worker again, unless a lookup has a different answer by then.
	if errors.Is(err, worker.ErrRefused) {
		wait = longestPause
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
		b.Observe(condition, metav1.ConditionFalse, failed(job.step), fmt.Sprintf("%s failed: %v", what, err))
		return
	}
	message := what + " passed"
	if job.admitted != nil {
		message = fmt.Sprintf("%s succeeded, as revision %d", what, job.admitted.Version)
	}
	b.Observe(condition, metav1.ConditionTrue, succeeded(job.step), message)
	b.Event(succeeded(job.step), message)
}

func (b *backend) recordRelease(job *job, outcome *helm.Outcome) {
	what := fmt.Sprintf("%s of release %s with chart %s", job.step, b.releaseName(), chartOf(*job.admitted))
	b.observeOutcome(helmv1.ReleasedCondition, job, what, outcome.Err)
	switch attempt := b.attemptOf(job); {
	case outcome.Err == nil:
	case outcome.Transient && attempt.transientFailures < maxTransientFailures:
		attempt.pauseUntil = b.Now().Add(pause(attempt.transientFailures))
		attempt.transientFailures++
	default:
		b.countFailure(job)
	}
}

func (b *backend) recordRollback(job *job, outcome *helm.Outcome) {
	if outcome.Err != nil && outcome.Transient && b.state.upkeep.repeats < maxTransientFailures {
		_ = b.backOffAfterError(job, outcome.Err) // Advance reports it.
		return
	}
	b.observeOutcome(helmv1.RemediatedCondition, job, fmt.Sprintf("Rollback of release %s to revision %d", b.releaseName(), job.target), outcome.Err)
	if b.state.upkeep = (backoff{}); outcome.Err != nil {
		b.hr.Status.Failures = job.failuresBefore.all + 1
	} else {
		b.Status.Phase = core.PhaseRolledBack
	}
}

func (b *backend) recordTests(job *job, outcome *helm.Outcome) {
	snapshot := b.newestSnapshot()
	snapshot.TestHooks = &outcome.Tests
	what := fmt.Sprintf("Tests of release %s with chart %s", b.releaseName(), chartOf(*snapshot))
	switch b.observeOutcome(helmv1.TestSuccessCondition, job, what, outcome.Err); {
	case outcome.Err == nil:
	case decide.PolicyFor(&b.hr.Spec, b.hr.Status.LastAttemptedReleaseAction).IgnoreTests:
		b.Warn(failed(job.step), fmt.Sprintf("%s failed: %v", what, outcome.Err))
	default:
		b.countFailure(job)
	}
}

func (b *backend) recordAdoption(job *job, outcome *helm.Outcome) {
	snapshot := job.stored.Newest.Snapshot
	message := fmt.Sprintf("Adopted revision %d of release %s with chart %s", snapshot.Version, b.releaseName(), chartOf(snapshot))
	if outcome.Tests != nil {
		snapshot.TestHooks = &outcome.Tests
	}
	if outcome.Unchanged {
		snapshot.BuildDigest = job.want.BuildDigest
		b.Observe(helmv1.ReleasedCondition, metav1.ConditionTrue, reasonAdopted, message)
	}
	b.record(job.stored.Identity, job.stored.Newest, snapshot)
	b.Event(reasonAdopted, message)
}

func (b *backend) recordUninstall(job *job, retained []manifest.ID) {
	message := "Uninstalled release " + b.releaseName()
	if retained = slices.Concat(retained, job.reserved); len(retained) > 0 {
		message += ", but for what could hold data or is not the release's own: " + phrase.List(phrase.Strings(retained), ", ", report.ItemsToShow)
	}
	if job.remedy {
		b.Observe(helmv1.RemediatedCondition, metav1.ConditionTrue, succeeded(job.step), message)
		b.Status.Phase = core.PhaseRolledBack
	}
	b.Event(succeeded(job.step), message)
	maps.DeleteFunc(b.Inventory, func(id manifest.ID, _ inventory.Entry) bool { return !slices.Contains(retained, id) })
	b.ReplaceInventory(b.Inventory)
	b.state.upkeep, b.state.attempt.renamed, b.hr.Status.DeferredObjects = backoff{}, nil, nil
}

type failureCounts struct{ ofAction, all int }

func (b *backend) failureCounts() failureCounts {
	return failureCounts{*b.failures(), b.hr.Status.Failures}
}

// failures points at the count for the last install or upgrade.
func (b *backend) failures() *int {
	if b.hr.Status.LastAttemptedReleaseAction == helmv1.ActionInstall {
		return &b.hr.Status.InstallFailures
	}
	return &b.hr.Status.UpgradeFailures
}

// countFailure also sets the pause before the next attempt.
func (b *backend) countFailure(job *job) {
	before, strategy := job.failuresBefore, b.hr.Spec.Upgrade.Strategy
	*b.failures(), b.hr.Status.Failures = before.ofAction+1, before.all+1
	if b.hr.Status.LastAttemptedReleaseAction == helmv1.ActionInstall {
		strategy = b.hr.Spec.Install.Strategy
	}
	wait := pause(before.ofAction)
	if strategy.Name == helmv1.StrategyRetryOnFailure {
		wait = core.DurationOr(strategy.RetryInterval, defaultRetryInterval)
	}
	b.attemptOf(job).pauseUntil = b.Now().Add(wait)
}

func (b *backend) forgetFailures() {
	status := &b.hr.Status
	status.InstallFailures, status.UpgradeFailures, status.Failures = 0, 0, 0
}
