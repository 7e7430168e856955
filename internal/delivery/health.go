package delivery

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/delivery/subjects"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
)

// No event tells when a kind that healthChecks names is installed.
const unknownKindRetry = 3 * time.Second

// verifyHealth waits for all that Ready waits for.
func (a *App) verifyHealth(ctx context.Context, admitted *rollout.Revision) Progress {
	progress := a.AwaitHealth(ctx, admitted, nil)
	if progress.ofHealth = true; progress.Outcome == rollout.Done {
		a.Status.HealthDeadline = nil
	}
	return progress
}

// AwaitHealth waits for the objects that inWave picks or, if that is nil, for all that Ready waits for.
func (a *App) AwaitHealth(ctx context.Context, admitted *rollout.Revision, inWave func(manifest.Object) bool) Progress {
	if err := a.checkHealth(ctx, admitted, inWave, true); err != nil {
		return ProgressOf(err)
	}
	gating := a.health.Gating
	if gating.State == core.Healthy {
		return Progress{Outcome: rollout.Done}
	}
	if a.Status.HealthDeadline == nil {
		// The status keeps whole seconds, and rounding down could end the wait early.
		a.Status.HealthDeadline = new(metav1.NewTime(a.Now().Add(a.Spec.Timeout + time.Second - 1).Truncate(time.Second)))
	}
	problems := phrase.List(gating.Problems, "; ", report.ItemsToShow)
	timeout := errclass.Retry(meta.HealthCheckFailedReason, fmt.Errorf("health check failed, timeout after %s: %s", a.Spec.Timeout, problems))
	switch {
	case gating.Failed:
		return Progress{Outcome: rollout.Failed, Err: errclass.Retry(meta.HealthCheckFailedReason, fmt.Errorf("health check failed: %s", problems))}
	case !a.isOverdue():
		return Progress{Outcome: rollout.Running, Message: problems}
	case gating.Unobserved != nil:
		return ProgressOf(timeout)
	}
	return Progress{Outcome: rollout.Failed, Err: timeout}
}

func (a *App) isOverdue() bool {
	deadline := a.Status.HealthDeadline
	return deadline != nil && !a.started.Before(deadline.Time)
}

// followHealth sets status.health. Without a revision it goes by the inventory. It fails only if the cluster cannot be reached.
func (a *App) followHealth(ctx context.Context, admitted *rollout.Revision) error {
	if a.health == nil {
		// Helm's inventory also has what failed revisions have left, and a job reports on its own work.
		if admitted == nil && a.Spec.Atomic || len(a.Inventory) == 0 && len(a.LastRound().Outcomes) == 0 {
			return nil
		}
		if err := a.checkHealth(ctx, admitted, nil, a.Status.HealthDeadline != nil); err != nil {
			return err
		}
		if a.health.Gating.State == core.Healthy {
			a.Status.HealthDeadline = nil
		}
	}
	if deadline := a.Status.HealthDeadline; deadline != nil && !a.isOverdue() {
		a.WakeAt(deadline.Time)
	}
	a.ObserveHealth(a.health.All, a.health.Gating.Failed || a.isOverdue() || admitted != nil && admitted.Failed)
	return nil
}

// subjectsOf leaves the revision out if no round has reported on its objects.
func (a *App) subjectsOf(admitted *rollout.Revision, inWave func(manifest.Object) bool) subjects.Request {
	request := subjects.Request{
		Kinds: a.Target.Kinds, Owner: a.Owner(), Inventory: a.Inventory, Self: a.self(), Atomic: a.Spec.Atomic,
		Wait: a.Spec.Wait, HealthChecks: a.Spec.HealthChecks, Namespace: cmp.Or(a.Spec.TargetNamespace, a.Name.Namespace),
	}
	if outcomes := a.LastRound().Outcomes; admitted != nil && (len(outcomes) > 0 || len(admitted.Objects) == 0) {
		request.Revision = &subjects.Revision{
			Outcomes: outcomes, Unchecked: admitted.Unchecked, Withheld: admitted.Withheld, Wait: admitted.Wait || admitted.Failed, InWave: inWave,
		}
	}
	return request
}

// RecordJobs puts into the inventory how far Jobs were seen to get.
func (a *App) RecordJobs(states map[manifest.ID]inventory.JobState) {
	if a.Inventory.RecordJobs(states) {
		a.StoreInventory()
		a.mustSave = true
	}
}

// checkHealth sets a.health, unless the cluster cannot be reached. It looks again before the interval only while Ready is waiting.
func (a *App) checkHealth(ctx context.Context, admitted *rollout.Revision, inWave func(manifest.Object) bool, waiting bool) error {
	if err := a.repairDrift(ctx, admitted); err != nil {
		return err
	}
	list, err := subjects.List(ctx, a.subjectsOf(admitted, inWave))
	if err != nil {
		return err
	}
	check := health.Check{
		Target: a.Target, Watches: a.Watches, Subjects: list.Subjects, Now: a.Now(), Interval: a.Spec.Interval,
		Overdue: a.isOverdue(), NotWaiting: !waiting, OmitMessages: admitted == nil && a.Spec.UsesSecrets,
	}
	if admitted != nil {
		check.Secrets, check.Overdue = admitted.Secrets, check.Overdue || admitted.Failed
	}
	found := a.Memory.Monitor.Check(ctx, check)
	if a.WakeAt(found.WakeAt); found.Outage != nil {
		return found.Outage
	}
	for _, problem := range list.Unlocated {
		if found.AddPending(problem, check.Overdue); waiting && !check.Overdue {
			a.WakeAt(a.Now().Add(unknownKindRetry))
		}
	}
	// A TTL starts only once it is saved how the Job has ended, which the end of this pass does at the latest.
	if a.RecordJobs(found.Jobs); found.TTLsDue && a.mustSave {
		a.WakeAt(a.Now())
	} else if found.TTLsDue {
		a.WakeAt(a.Memory.Monitor.StartTTLs(ctx, check))
	}
	a.health = &found
	return nil
}
