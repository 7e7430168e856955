package reconciler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// No event tells when a kind that healthChecks names is installed.
const unknownKindRetry = 3 * time.Second

// checkHealth sets status.health, and returns the health of what Ready waits for.
// cause is nil if the source is in place, so that the wait for it may begin. It is
// handed back, unless the cluster turns out to be unreachable.
func (r *run) checkHealth(ctx context.Context, report converge.Report, cause error) (health.Summary, error) {
	status, applied := &r.ks.Status, cause == nil
	if errors.Is(cause, cluster.ErrUnreachable) {
		return r.duringOutage(cause)
	}
	if len(report.Outcomes) == 0 && len(r.inventory) == 0 && !applied {
		return health.Summary{}, cause
	}
	if r.changed || r.Requested || r.newSpec {
		status.HealthDeadline = nil
	}
	found := r.judge(ctx, r.roster(ctx, report, applied), applied || status.HealthDeadline != nil)
	if found.Outage != nil {
		return r.duringOutage(found.Outage)
	}
	r.recordFailedJobs(found.FailedJobs)

	switch {
	case found.Gating.State == core.Healthy:
		status.HealthDeadline = nil
	case status.HealthDeadline == nil && applied:
		// The status keeps whole seconds, and rounding down could end the wait early.
		status.HealthDeadline = new(metav1.NewTime(r.Now().Add(r.ks.HealthTimeout() + time.Second - 1).Truncate(time.Second)))
	}
	if status.HealthDeadline != nil && !r.isOverdue() {
		r.WakeAt(status.HealthDeadline.Time)
	}
	r.ObserveHealth(found.All, found.Gating.Failed || r.isOverdue())
	return found.Gating, cause
}

// judge looks again before the interval only while Ready is waiting.
func (r *run) judge(ctx context.Context, list *roster, waiting bool) health.Report {
	if err := list.outage.Err(); err != nil {
		return health.Report{Outage: err}
	}
	check := health.Check{
		Target: r.target, Watches: r.Watches, Subjects: list.subjects,
		Now: r.Now(), Interval: r.ks.Spec.Interval.Duration, Overdue: r.isOverdue(), Unhurried: !waiting,
	}
	if set := r.State.set; set != nil {
		check.Secrets = set.Secrets
	} else {
		check.Terse = desired.UsesSecrets(r.ks)
	}
	found := r.State.monitor.Check(ctx, check)
	r.WakeAt(found.WakeAt)
	for _, problem := range list.unlocated {
		found.AddPending(problem, r.isOverdue())
		if waiting && !r.isOverdue() {
			r.WakeAt(r.Now().Add(unknownKindRetry))
		}
	}
	return found
}

func (r *run) recordFailedJobs(jobs map[manifest.ID]bool) {
	for id, failed := range jobs {
		if entry, found := r.inventory[id]; found && entry.Failed != failed {
			entry.Failed = failed
			r.inventory[id] = entry
			r.storeInventory()
		}
	}
}

// duringOutage gives an outage one reason, whichever step has met it.
func (r *run) duringOutage(cause error) (health.Summary, error) {
	r.LoseSight()
	return health.Summary{}, &errclass.Error{Reason: delivery.ReasonClusterUnavailable, Class: errclass.Retryable, Err: cause}
}

func (r *run) isOverdue() bool {
	deadline := r.ks.Status.HealthDeadline
	return deadline != nil && !r.started.Before(deadline.Time)
}

// healthFailure returns an error once the wait for gating is lost.
func (r *run) healthFailure(gating health.Summary) error {
	switch problems := phrase.List(gating.Problems, "; ", delivery.ItemsToShow); {
	case gating.Failed:
		return errclass.Retry(meta.HealthCheckFailedReason, fmt.Errorf("health check failed: %s", problems))
	case gating.State != core.Healthy && r.isOverdue():
		return errclass.Retry(meta.HealthCheckFailedReason, fmt.Errorf("health check failed, timeout after %s: %s", r.ks.HealthTimeout(), problems))
	}
	return nil
}

// awaitHealth decides on Ready once set is applied.
func (r *run) awaitHealth(set *desired.Set, gating health.Summary) (lifecycle.Result, error) {
	status, artifact := &r.ks.Status, set.Source.Artifact
	switch err := r.healthFailure(gating); {
	case err != nil:
		return lifecycle.Result{}, err
	case gating.State == core.Healthy:
		status.LastAppliedRevision, status.LastAppliedArtifactDigest = artifact.Revision, artifact.Digest
		status.LastAppliedOriginRevision = artifact.Metadata["org.opencontainers.image.revision"]
	case r.changed || !r.wasReady || r.isRollingOut():
		return lifecycle.Result{Progressing: true, Message: fmt.Sprintf("Waiting for revision %s to become healthy: %s",
			artifact.Revision, phrase.List(gating.Problems, "; ", delivery.ItemsToShow))}, nil
	}
	// What has passed once stays Ready through a hiccup, until the timeout.
	return r.readyAsApplied(), nil
}

func (r *run) readyAsApplied() lifecycle.Result {
	message := "Applied revision: " + r.ks.Status.LastAppliedRevision
	if held := delivery.DescribeHeld(r.ks.Status.Translation); held != "" {
		message += ", but " + held
	}
	return lifecycle.Result{Reason: meta.ReconciliationSucceededReason, Message: message}
}
