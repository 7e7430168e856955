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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

const (
	defaultMaxHistory = 5
	// quietWait is how long a wait goes unreported. Most for a chart or a dependency are over sooner.
	quietWait = time.Second
)

// settle ends a pass that has found the release as it should be.
func (r *run) settle(ctx context.Context) (lifecycle.Result, error) {
	status := &r.hr.Status
	status.InstallFailures, status.UpgradeFailures, status.Failures = 0, 0, 0
	status.LastAppliedSourceRevision, status.LastAttemptedRevision = r.want.chart.revision, r.stored.Newest.Snapshot.ChartVersion
	r.State.obstacle, r.State.waitingSince = obstacle{}, time.Time{}
	// After a rollback and a revert, the failure that these tell of is no longer wanted.
	result := r.deployed()
	r.Observe(helmv1.ReleasedCondition, metav1.ConditionTrue, result.Reason, result.Message)
	r.Forget(helmv1.RemediatedCondition)
	if !r.hr.Spec.Test.Enable || testState(r.newestSnapshot()) == decide.TestsPassed && apimeta.IsStatusConditionFalse(status.Conditions, helmv1.TestSuccessCondition) {
		r.Forget(helmv1.TestSuccessCondition)
	}

	r.admit(true)
	r.State.settled = r.stored.Revisions[0].UID
	r.EndChange(core.ChangeSucceeded, core.ChangeProgressing)

	err := r.pruneLeftovers(ctx)
	r.watchOver(ctx)
	if err != nil {
		return r.NotSynced(errclass.Retry(meta.PruneFailedReason, err))
	}
	r.ObserveSync(fmt.Sprintf("revision %d of the release", r.stored.Revisions[0].Version))
	return result, nil
}

// deployed describes the newest revision, which is deployed.
func (r *run) deployed() lifecycle.Result {
	newest, reason := r.stored.Newest.Snapshot, reasonAdopted
	if snapshot := r.newestSnapshot(); snapshot != nil && snapshot.Action != "" {
		reason = succeeded(map[helmv1.Action]decide.Step{
			helmv1.ActionInstall: decide.Install, helmv1.ActionUpgrade: decide.Upgrade, helmv1.ActionRollback: decide.Rollback,
		}[snapshot.Action])
	}
	message := fmt.Sprintf("Release %s is at revision %d with chart %s", r.releaseName(), newest.Version, chartOf(newest))
	if held := delivery.DescribeHeld(flux.StatusOf(r.stored.Newest.Notes, r.State.secrets)); held != "" {
		message += ", but " + held
	}
	return lifecycle.Result{Reason: reason, Message: message}
}

// holdSteady goes on watching over the release while cause keeps it from changing.
func (r *run) holdSteady(ctx context.Context, cause error) (lifecycle.Result, error) {
	r.watchOver(ctx)
	if _, class := errclass.Of(cause); class == errclass.Waiting && r.IsBrief(&r.State.waitingSince, quietWait) {
		return lifecycle.Result{Undecided: true}, nil
	}
	return r.NotSynced(cause)
}

// watchOver follows the drift and health of the newest revision, and trims the history.
func (r *run) watchOver(ctx context.Context) {
	if !r.stored.Exists() || r.newestSnapshot() == nil {
		if !r.stored.Exists() {
			r.hr.Status.Health, r.hr.Status.Translation = "", nil
			r.Forget(meta.HealthyCondition)
		}
		return
	}
	r.NoteTranslation(flux.StatusOf(r.stored.Newest.Notes, r.State.secrets))
	// A release that was taken over has passed no check.
	if err := r.confine(ctx, r.stored.Newest); err != nil {
		r.Note(core.AccessDeniedReason, err.Error())
	}
	if r.stored.Revisions[0].Status == common.StatusDeployed {
		r.checkDrift(ctx)
	}
	r.checkHealth(ctx)
	limit := defaultMaxHistory
	if r.hr.Spec.MaxHistory != nil {
		limit = *r.hr.Spec.MaxHistory
	}
	if err := errors.Join(r.connection.Supersede(r.stored), r.connection.TrimHistory(ctx, r.stored, limit)); err != nil {
		r.HoldBack(meta.PruneFailedReason, "old revisions cannot be retired: "+err.Error())
		r.WakeAt(r.Now().Add(min(r.hr.Spec.Interval.Duration, driftRetry)))
	}
}

func (r *run) checkDrift(ctx context.Context) {
	mode, target, now := r.driftMode(), r.connection.Target, r.Now()
	if r.State.converged != r.stored.Newest {
		r.State.converged, r.State.memory = r.stored.Newest, converge.Memory{}
	}
	detects := mode == helmv1.DriftDetectionEnabled || mode == helmv1.DriftDetectionWarn
	var objects []manifest.Object
	for _, item := range r.stored.Newest.Items {
		if !item.Resource.Empty() && (detects && !r.stored.Newest.MayDrift[item.ID] || r.isOrWasSuspended(ctx, item)) {
			objects = append(objects, item.Manifest)
		}
	}
	if len(objects) == 0 {
		r.hr.Status.DeferredObjects = nil
		return
	}
	round, err := r.State.memory.Converge(ctx, converge.Request{
		Objects: objects, Secrets: r.State.secrets, Owner: r.owner(), Watches: r.Watches,
		Applier: apply.Applier{Target: target, FieldManager: core.HelmFieldManager, Ignore: r.State.ignore},
		Now:     now, Interval: r.hr.Spec.Interval.Duration, VerifyInterval: r.options.verifyInterval,

		SelfHeal: mode != helmv1.DriftDetectionWarn, AlreadyApplied: true, RepairOnly: true,

		BeforeWrite: func(context.Context, []apply.Item) error { return nil },
		MayAdopt:    func(context.Context, manifest.ID, types.NamespacedName) (bool, error) { return false, nil },
		MayRecreate: func(context.Context, manifest.ID, types.UID) bool { return false },
		Saw:         func(id manifest.ID, obj *unstructured.Unstructured) { r.State.monitor.Note(id, obj, now) },
	})
	r.NoteDrift(round)
	if err != nil {
		r.HoldBack(delivery.ReasonDriftDetected, "drift cannot be checked or repaired: "+err.Error())
		r.WakeAt(now.Add(min(r.hr.Spec.Interval.Duration, driftRetry)))
		return
	}
	r.hr.Status.DeferredObjects = slices.DeleteFunc(r.hr.Status.DeferredObjects, func(id string) bool {
		return !slices.ContainsFunc(round.Outcomes, func(outcome converge.Outcome) bool {
			return outcome.Item.Encode() == id && outcome.Verdict != converge.InSync
		})
	})
}

const driftRetry = 15 * time.Second

// isOrWasSuspended picks the objects that need looking after even without drift detection.
func (r *run) isOrWasSuspended(ctx context.Context, item apply.Item) bool {
	live, err := r.connection.Target.Lookup(ctx, r.Watches, item.Location, r.hr.Spec.Interval.Duration)
	hold := converge.HoldOf(item.ID, live, r.Now())
	if err != nil {
		r.Note(delivery.ReasonDriftDetected, fmt.Sprintf("whether %s is suspended is unknown: %v", item, err))
	}
	return hold.Active || hold.Lapsed || slices.Contains(r.hr.Status.DeferredObjects, item.Encode())
}

func (r *run) checkHealth(ctx context.Context) {
	var subjects []health.Subject
	for _, item := range r.stored.Newest.Items {
		subject := health.Subject{Location: item.Location, Owned: true}
		if r.inventory[item.ID].Failed {
			subject.IfAbsent = &health.Verdict{Phase: health.Failed, Message: "the Job failed, and its TTL has removed it"}
		} else if item.GroupKind() == health.JobKind && health.HasTTL(item.Manifest.Content()) {
			subject.IfAbsent = &health.Verdict{}
		}
		// What a failed revision has left unready is not going to come by waiting.
		if subject.Gates = r.stored.Revisions[0].Status == common.StatusFailed; !item.Resource.Empty() {
			subjects = append(subjects, subject)
		}
	}
	found := r.State.monitor.Check(ctx, health.Check{
		Target: r.connection.Target, Watches: r.Watches, Subjects: subjects, Secrets: r.State.secrets,
		Now: r.Now(), Interval: r.hr.Spec.Interval.Duration, Overdue: true,
	})
	for id, failed := range found.FailedJobs {
		if entry, recorded := r.inventory[id]; recorded && entry.Failed != failed {
			entry.Failed = failed
			r.inventory[id] = entry
			r.saveInventory(r.inventory)
		}
	}
	r.WakeAt(found.WakeAt)
	r.ObserveHealth(found.All, r.stored.Revisions[0].Status == common.StatusFailed)
}
