package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/kustomize-controller/internal/desired"
)

const reasonRolledBack = "RolledBack"

// applyGrace is how long an apply may fail before the rollout has. A CRD
// that has just changed is over it by then.
const applyGrace = 3 * time.Second

func (r *run) rollsBack() bool { return r.ks.Spec.Sync.Rollback == kustomizev1.RollbackOnFailure }

// failsRollout tells the failure of a change from a wait, an outage and trouble with pruning.
func (r *run) failsRollout(err error) bool {
	reason, class := errclass.Of(err)
	if err == nil || class == errclass.Waiting || reason != meta.ReconciliationFailedReason {
		r.State.refusedSince = time.Time{}
		return err != nil && (reason == meta.HealthCheckFailedReason || reason == reasonHookFailed)
	}
	grace := applyGrace
	// A webhook that does not answer says nothing about the revision, and may be starting as part of it.
	if strings.Contains(err.Error(), "failed calling webhook") {
		grace = max(grace, r.ks.HealthTimeout())
	}
	return !r.IsBrief(&r.State.refusedSince, grace)
}

// afterDelivery runs the SyncFail hooks of a rollout that has failed, and rolls it back.
func (r *run) afterDelivery(ctx context.Context, result lifecycle.Result, cause error) (lifecycle.Result, error) {
	status, set := &r.ks.Status, r.State.set
	if status.Rollout == nil || status.RolledBack != nil {
		return result, cause
	}
	failed := r.isRollingOut() && r.failsRollout(cause)
	status.Rollout.Failed = status.Rollout.Failed || failed
	if err := r.runSyncFail(ctx, set); err != nil && cause != nil {
		cause = fmt.Errorf("%w; and %s", cause, err.Error())
	}
	if !failed || !r.rollsBack() {
		return result, cause
	}
	healthy, err := r.healthySet(ctx)
	if err != nil {
		// A replaced artifact that is gone does not come back, but a server that is away does.
		if artifact.IsOutage(err) && !errors.Is(err, artifact.ErrNotFound) {
			r.WakeAt(r.Now().Add(artifact.OutageRetry))
		}
		return result, fmt.Errorf("%w. It was not rolled back: %s", cause, err.Error())
	}
	r.EndChange(core.ChangeRolledBack, core.ChangeFailed)
	status.RolledBack = &kustomizev1.RolledBack{
		Revision: set.Source.Artifact.Revision, Content: status.Admitted.Content, Created: status.Rollout.Created,
		Message: r.Mask.Text(cause.Error()),
	}
	status.Admitted, status.HealthDeadline, status.AppliedInputs = &core.Admission{Content: status.LastHealthy.Content}, nil, ""
	status.Rollout.Artifact, status.Rollout.Done = healthy.Source.Artifact, true
	r.adopt(healthy)
	r.heldAtWave, r.State.refusedSince = nil, time.Time{}
	// Unless this is on record first, a restart would apply the failed revision again.
	if err := r.Save(ctx); err != nil {
		return r.notSynced(err)
	}
	return r.stayRolledBack(ctx)
}

// runSyncFail returns only what keeps a hook from being run. The failure of one is an event.
func (r *run) runSyncFail(ctx context.Context, failed *desired.Set) error {
	if !r.ks.Status.Rollout.Failed {
		return nil
	}
	err := r.runHooks(ctx, failed, hooks.SyncFail, failed.In(hooks.SyncFail))
	if _, running := errors.AsType[underWay](err); running || errors.Is(err, hooks.ErrFailed) {
		return nil
	}
	return err
}

func (r *run) healthySet(ctx context.Context) (*desired.Set, error) {
	healthy := r.ks.Status.LastHealthy
	switch {
	case healthy == nil || healthy.Content == r.ks.Status.Admitted.Content:
		return nil, errors.New("no other revision has been healthy")
	case r.State.healthy != nil:
		return r.State.healthy, nil
	}
	return r.rebuild(ctx, healthy.Artifact, healthy.Content)
}

// stayRolledBack keeps the cluster at the last healthy build. Its hooks and waves are not run again.
func (r *run) stayRolledBack(ctx context.Context) (lifecycle.Result, error) {
	status := &r.ks.Status
	given := status.RolledBack
	cause := fmt.Errorf("revision %s failed, and was rolled back to %s until git changes: %s", given.Revision, status.Rollout.Artifact.Revision, given.Message)
	if r.restoreAdmitted(ctx); r.State.set == nil {
		return r.holdSteady(ctx, errclass.Terminal(reasonRolledBack, cause))
	}
	_, err := r.deliver(ctx, r.State.set)
	if given.Content == r.contentOf(r.latest) {
		err = errors.Join(err, r.runSyncFail(ctx, r.latest))
	}
	r.Note(reasonRolledBack, "revision "+given.Revision+" was rolled back")
	r.ObserveSync("")
	if _, class := errclass.Of(err); err != nil && class != errclass.Waiting {
		return lifecycle.Result{}, errclass.Retry(reasonRolledBack, fmt.Errorf("%w. The rollback is in trouble too: %s", cause, err.Error()))
	}
	return lifecycle.Result{}, errclass.Terminal(reasonRolledBack, cause)
}

// noteCreated remembers what a rollback may delete.
func (r *run) noteCreated(report converge.Report) {
	if !r.rollsBack() || !r.isRollingOut() {
		return
	}
	for _, outcome := range report.Outcomes {
		if outcome.Written == apply.Create && r.tentative[outcome.Item.ID] {
			r.ks.Status.Rollout.Created = append(r.ks.Status.Rollout.Created, outcome.Item.Encode())
		}
	}
}

// spareTakenOver holds, during a rollback, what the failed revision did not create:
// an object that it took over is still in git, and was there before.
func (r *run) spareTakenOver(leftovers []prune.Leftover) {
	given := r.ks.Status.RolledBack
	for i, leftover := range leftovers {
		if given != nil && leftover.Fate == prune.Doomed && !slices.Contains(given.Created, leftover.Encode()) {
			leftovers[i].Fate, leftovers[i].Note = prune.Held, "a rollback deletes only what the failed revision created"
		}
	}
}
