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
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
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
	// mishapsToForgive is bounded because a chart can cause them too, as by breaking its own admission webhook.
	mishapsToForgive = 6
)

func succeeded(step decide.Step) string { return string(step) + "Succeeded" }
func failed(step decide.Step) string    { return string(step) + "Failed" }

// harvest puts the outcome of a job on record.
func (r *run) harvest(job *job, outcome *helm.Outcome) {
	if outcome.Monitor != nil && len(r.hr.Spec.HealthCheckExprs) == 0 {
		r.State.monitor = outcome.Monitor
	}
	if len(outcome.Pruned) > 0 {
		r.Event(delivery.ReasonPruned, "Deleted "+phrase.List(phrase.Strings(outcome.Pruned), ", ", 2*delivery.ItemsToShow))
	}
	for _, id := range outcome.Pruned {
		delete(r.inventory, id)
		r.saveInventory(r.inventory)
	}
	for _, id := range outcome.Deferred {
		if deferred := &r.hr.Status.DeferredObjects; !slices.Contains(*deferred, id.Encode()) {
			*deferred = append(*deferred, id.Encode())
		}
	}
	renamed, isRenamed := errors.AsType[*helm.ChartRenamedError](outcome.Err)
	switch {
	case outcome.Cancelled:
		r.EndChange(core.ChangeSuperseded, core.ChangeProgressing)
	case errors.Is(outcome.Err, helm.ErrRefused):
		if outcome.Proposal != nil {
			r.State.obstacle.foreseen = &foreseen{outcome.Proposal, job.stored.Revisions}
		}
	case isRenamed:
		r.State.obstacle.renamed = renamed
	case outcome.Admitted:
		r.harvestRevision(job, outcome)
	case job.step == decide.Test:
		r.harvestTests(job, outcome)
	case outcome.Err != nil:
		r.stumble(job, outcome.Err)
	case job.step == decide.Adopt:
		r.harvestAdoption(job, outcome)
	case job.step == decide.HandBack:
		r.harvestHandBack()
	case job.step == decide.Uninstall:
		r.harvestUninstall(job, outcome.Retained)
	}
}

// stumble notes an error that has left the release as it was. It uses up no retry.
func (r *run) stumble(job *job, err error) {
	o := &r.State.obstacle
	reason, cause := failed(job.step), fmt.Errorf("%s of release %s failed: %w", job.step, r.releaseName(), err)
	if job.tentative {
		reason, cause = failed(decide.Install), fmt.Errorf("release %s stays, because %w", r.releaseName(), err)
	}
	if errors.Is(err, helm.ErrOtherInstall) {
		reason = delivery.ReasonOwnershipConflict
	}
	o.err = errclass.Retry(reason, cause)
	wait := min(pause(o.repeats), r.hr.Spec.Interval.Duration)
	// It would only use up a worker again, unless a lookup has a different answer by then.
	if errors.Is(err, worker.ErrRefused) {
		wait = longestPause
	}
	if artifact.IsOutage(err) {
		wait = min(wait, artifact.OutageRetry)
	}
	o.retryAt = r.Now().Add(wait)
	o.repeats++
}

func pause(repeats int) time.Duration { return min(firstPause<<min(repeats, 16), longestPause) }

func (r *run) harvestRevision(job *job, outcome *helm.Outcome) {
	err := outcome.Err
	r.State.obstacle.err = nil
	what := fmt.Sprintf("%s of release %s with chart %s", job.step, r.releaseName(), chartOf(*job.admitted))
	condition := helmv1.ReleasedCondition
	if job.step == decide.Rollback {
		what, condition = fmt.Sprintf("Rollback of release %s to revision %d", r.releaseName(), job.target), helmv1.RemediatedCondition
	}
	if err == nil {
		message := fmt.Sprintf("%s succeeded, as revision %d", what, job.admitted.Version)
		r.Observe(condition, metav1.ConditionTrue, succeeded(job.step), message)
		r.Event(succeeded(job.step), message)
		if job.step == decide.Rollback {
			r.EndChange(core.ChangeRolledBack, core.ChangeFailed)
		}
		return
	}
	r.Observe(condition, metav1.ConditionFalse, failed(job.step), fmt.Sprintf("%s failed: %v", what, err))
	switch obstacle := &r.State.obstacle; {
	case job.step == decide.Rollback:
		r.hr.Status.Failures++
	case outcome.Mishap && obstacle.mishaps < mishapsToForgive:
		obstacle.retryAt = r.Now().Add(pause(obstacle.mishaps))
		obstacle.mishaps++
	default:
		r.countFailure()
	}
}

// countFailure also sets the pause before the next attempt. The remedy does not wait for it.
func (r *run) countFailure() {
	r.EndChange(core.ChangeFailed, core.ChangeProgressing)
	wait := pause(*r.failures())
	*r.failures()++
	r.hr.Status.Failures++
	strategy := r.hr.Spec.Upgrade.Strategy
	if r.hr.Status.LastAttemptedReleaseAction == helmv1.ActionInstall {
		strategy = r.hr.Spec.Install.Strategy
	}
	if strategy.Name == helmv1.StrategyRetryOnFailure {
		wait = core.DurationOr(strategy.RetryInterval, defaultRetryInterval)
	}
	r.State.obstacle.retryAt = r.Now().Add(wait)
}

func (r *run) harvestTests(job *job, outcome *helm.Outcome) {
	snapshot := r.newestSnapshot()
	tested := helmv1.Snapshot{TestHooks: &outcome.Tests}
	if outcome.Err != nil && testState(&tested) != decide.TestsFailed || snapshot == nil {
		r.stumble(job, outcome.Err)
		return
	}
	snapshot.TestHooks = tested.TestHooks
	what := fmt.Sprintf("Tests of release %s with chart %s", r.releaseName(), chartOf(*snapshot))
	if outcome.Err == nil {
		r.Observe(helmv1.TestSuccessCondition, metav1.ConditionTrue, succeeded(job.step), what+" passed")
		r.Event(succeeded(job.step), what+" passed")
		return
	}
	message := fmt.Sprintf("%s failed: %v", what, outcome.Err)
	r.Observe(helmv1.TestSuccessCondition, metav1.ConditionFalse, failed(job.step), message)
	if decide.PolicyFor(&r.hr.Spec, r.hr.Status.LastAttemptedReleaseAction).IgnoreTests {
		r.Warn(failed(job.step), message)
	} else {
		r.countFailure()
	}
}

func (r *run) harvestAdoption(job *job, outcome *helm.Outcome) {
	snapshot := job.stored.Newest.Snapshot
	message := fmt.Sprintf("Adopted revision %d of release %s with chart %s", snapshot.Version, r.releaseName(), chartOf(snapshot))
	if outcome.Tests != nil {
		snapshot.TestHooks = &outcome.Tests
	}
	if outcome.Unchanged {
		snapshot.BuildDigest = job.want.buildDigest
		r.Observe(helmv1.ReleasedCondition, metav1.ConditionTrue, reasonAdopted, message)
	}
	r.State.obstacle.err = nil
	r.record(job.stored.Identity, job.stored.Newest, snapshot)
	r.Event(reasonAdopted, message)
}

func (r *run) harvestUninstall(job *job, retained []manifest.ID) {
	message := fmt.Sprintf("Uninstalled release %s", r.releaseName())
	if len(retained) > 0 {
		message += ", but for what could hold data: " + phrase.List(phrase.Strings(retained), ", ", delivery.ItemsToShow)
	}
	if job.remedy {
		r.Observe(helmv1.RemediatedCondition, metav1.ConditionTrue, succeeded(job.step), message)
	}
	r.Event(succeeded(job.step), message)
	maps.DeleteFunc(r.inventory, func(id manifest.ID, _ inventory.Entry) bool { return !slices.Contains(retained, id) })
	r.saveInventory(r.inventory)
	plan.End(&r.hr.Status.DeliveryStatus)
	r.State.obstacle.err, r.State.obstacle.renamed, r.hr.Status.DeferredObjects = nil, nil, nil
}
