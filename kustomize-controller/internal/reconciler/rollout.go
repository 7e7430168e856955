package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/kustomize-controller/internal/desired"
	"fairlead.dev/kustomize-controller/internal/namespace"
	"fairlead.dev/kustomize-controller/internal/platform"
)

const (
	reasonHookSucceeded = "HookSucceeded"
	reasonHookFailed    = "HookFailed"
)

// applyGrace is how long the server may refuse a revision before its rollout has failed. A CRD that has just changed is over it by then.
const applyGrace = 3 * time.Second

// Begin implements delivery.Backend.
func (b *backend) Begin(ctx context.Context, candidate *rollout.Revision, _ []prune.Leftover) (bool, error) {
	if err := b.confine(ctx, b.candidate); err != nil {
		return false, err
	}
	b.recordLastHealthy()
	status, previous := &b.ks.Status, cmp.Or(b.ks.Status.Rollout, &kustomizev1.Rollout{})
	switch {
	case candidate.Content == "":
		status.Rollout, status.LastHealthy, b.state.healthy = nil, nil, nil
	case status.Admitted == nil || status.Rollout == nil || status.Admitted.Content != candidate.Content:
		status.Rollout = &kustomizev1.Rollout{Number: previous.Number + 1, Created: previous.Created}
	case status.RolledBack != nil:
		// The failure was that of the revision that git has now given up.
		status.Rollout.Failed = false
	}
	status.RolledBack, status.AppliedInputs, b.state.failed, b.state.refusedSince = nil, "", nil, time.Time{}
	b.adopt(b.candidate, candidate.Content)
	// The controller may stop before this pass ends.
	b.keepArtifacts(ctx)
	return true, nil
}

// confine comes before anything of set is applied.
func (b *backend) confine(ctx context.Context, set *desired.Set) error {
	if b.ks.Spec.Compatibility != core.CompatibilityFlux || b.confined == set {
		return nil
	}
	request := platform.Request{Kustomization: b.ks, Set: set, Applied: b.Inventory, Target: b.Target, IsLocal: b.IsLocal(), Watches: b.Watches}
	held, err := b.platform.Confine(ctx, request)
	if err == nil {
		b.confined, b.heldTenants = set, held
	}
	return set.Secrets.Error(err)
}

// adopt makes set the admitted build.
func (b *backend) adopt(set *desired.Set, content string) {
	b.state.admittedContent = content
	b.Memory.SecretNames.Add(set.SecretNames.Values()...)
	if b.state.admitted, b.state.restoreErr = set, nil; b.ks.Status.Rollout != nil {
		b.ks.Status.Rollout.Artifact = set.Source.Artifact
	}
}

// isWritten reports whether all of the admitted build has been written at some time.
func (b *backend) isWritten() bool {
	if admitted := b.Status.Admitted; admitted != nil {
		return admitted.Applied
	}
	return b.state.admitted.InputsID == b.ks.Status.AppliedInputs
}

// Admitted implements delivery.Backend.
func (b *backend) Admitted(ctx context.Context) (*rollout.Revision, error) {
	if err := b.restoreAdmitted(ctx); err != nil {
		return nil, err
	}
	return b.admittedRevision(), nil
}

func (b *backend) admittedRevision() *rollout.Revision {
	status, set := &b.ks.Status, b.state.admitted
	revision := revisionOf(set)
	if revision.Written = b.isWritten(); status.Admitted != nil {
		revision.Content = status.Admitted.Content
	}
	if status.Phase.IsRollout() && status.Rollout != nil {
		revision.Wait = b.Spec.RollsBack && len(b.ks.Spec.HealthChecks) == 0 || len(set.In(hooks.PostSync)) > 0
	}
	revision.IsRollback = status.RolledBack != nil
	if revision.Spare = b.spare; b.state.failed != nil {
		revision.Hooks = append(revision.Hooks, b.state.failed.HookIDs()...)
	}
	return revision
}

func (b *backend) spare(ctx context.Context, at cluster.Location) (string, error) {
	// An object that the failed revision took over is still in git, and was there before.
	if given := b.ks.Status.RolledBack; given != nil && !slices.Contains(given.Created, at.Encode()) {
		return "a rollback deletes only what the failed revision created", nil
	}
	if phase, err := b.hookObserver().RunningPhase(ctx, at, b.Spec.Timeout); phase == "" {
		return "", err
	}
	return "it is a hook that has not ended", nil
}

// Advance implements delivery.Backend.
func (b *backend) Advance(ctx context.Context, step rollout.Step) delivery.Progress {
	revision, set := b.admittedRevision(), b.state.admitted
	switch {
	case step == rollout.Verify:
		if progress := b.runHooks(ctx, set, hooks.PostSync, set.In(hooks.PostSync)); progress.Outcome != rollout.Done {
			return progress
		}
		return b.vouch(ctx)
	case b.candidate == nil && revision.Written:
		// The source may have given an object to another app by now, so there is only drift to repair.
		return delivery.ProgressOf(nil)
	}
	if err := b.confine(ctx, set); err != nil {
		return delivery.ProgressOf(err)
	}
	// The spec's namespace may be part of a change that waits.
	if name := namespace.Wanted(&b.ks.Spec, set.Objects); name != "" && b.candidate == set {
		maxAge := b.Spec.Interval
		if b.state.applyFailed {
			maxAge = 0
		}
		if err := b.state.namespace.Ensure(ctx, b.Target, b.Watches, name, b.Now(), maxAge); err != nil {
			return b.judgeError(err)
		}
	}
	if step == rollout.PreSync {
		return b.runPreSync(ctx, revision)
	}
	progress := b.applyWaves(ctx, revision)
	if progress.Outcome == rollout.Done {
		if b.ks.Status.AppliedInputs = ""; b.RecordApplied(revision) {
			b.ks.Status.AppliedInputs = set.InputsID
		}
	}
	return progress
}

func (b *backend) runPreSync(ctx context.Context, revision *rollout.Revision) delivery.Progress {
	due := b.state.admitted.In(hooks.PreSync)
	// Drift is repaired meanwhile, and a hook cannot run without its namespace.
	progress := b.apply(ctx, revision, func(obj manifest.Object) bool {
		return obj.GroupKind() != apply.NamespaceKind || !slices.ContainsFunc(due, func(hook hooks.Hook) bool { return hook.Namespace == obj.Name })
	})
	if progress.Outcome != rollout.Done {
		return progress
	}
	return b.runHooks(ctx, b.state.admitted, hooks.PreSync, due)
}

// applyWaves stops at the first wave that is not healthy yet. A rollback, and a build that is written, go all at once.
func (b *backend) applyWaves(ctx context.Context, revision *rollout.Revision) (progress delivery.Progress) {
	set := b.state.admitted
	if revision.Written || !b.Status.Phase.IsRollout() {
		return b.apply(ctx, revision, func(manifest.Object) bool { return false })
	}
	for i, wave := range set.Waves {
		if progress = b.apply(ctx, revision, func(obj manifest.Object) bool { return set.WaveOf(obj) > wave }); progress.Outcome == rollout.Done {
			progress = b.runHooks(ctx, set, hooks.Sync, slices.DeleteFunc(set.In(hooks.Sync), func(hook hooks.Hook) bool { return hook.Wave != wave }))
		}
		if progress.Outcome == rollout.Done && i < len(set.Waves)-1 {
			progress = b.AwaitHealth(ctx, revision, func(obj manifest.Object) bool { return set.WaveOf(obj) <= wave })
			progress.Message = fmt.Sprintf("wave %d: %s", wave, progress.Message)
		}
		if progress.Outcome != rollout.Done {
			break
		}
	}
	return progress
}

// apply leaves out what later picks. It applies all but the tenants that wait for Flux's limits, since that may be what the limits wait for.
func (b *backend) apply(ctx context.Context, revision *rollout.Revision, later func(manifest.Object) bool) delivery.Progress {
	round := delivery.Round{Later: func(obj manifest.Object) bool { return later(obj) || slices.Contains(b.heldTenants.Objects, obj.ID) }}
	if b.Spec.RollsBack && b.Status.Phase.IsRollout() && b.ks.Status.Rollout != nil {
		round.BeforeCreate = b.recordCreated
	}
	err := b.Apply(ctx, revision, round)
	b.state.applyFailed = errclass.IsFailure(err)
	return b.judgeError(cmp.Or(err, b.heldTenants.Wait))
}

// judgeError tells the server's refusal of a revision from a wait, an outage and a conflict with another app.
func (b *backend) judgeError(err error) delivery.Progress {
	if reason, _ := errclass.Of(err); err == nil || reason != meta.ReconciliationFailedReason || b.Status.Phase.IsRollback() {
		return delivery.ProgressOf(err)
	}
	grace := applyGrace
	switch {
	case strings.Contains(err.Error(), "failed calling webhook"):
		// It may be starting as part of the revision, or have been broken by it.
		grace = max(grace, b.Spec.Timeout)
	case cluster.IsTransient(err) || errors.Is(err, cluster.ErrUnreachable) || b.LastRound().Transient:
		b.state.refusedSince = time.Time{}
		return delivery.ProgressOf(err)
	}
	// Without release control, nothing follows from a failure that would need the grace.
	if b.Status.Admitted != nil && b.InGracePeriod(&b.state.refusedSince, grace) {
		return delivery.ProgressOf(err)
	}
	return delivery.Progress{Outcome: rollout.Failed, Err: err}
}

func (b *backend) hookObserver() hooks.Observer {
	return hooks.Observer{Target: b.Target, Watches: b.Watches, Now: b.Now(), WakeAt: b.WakeAt}
}

// runHooks is Done once all of due have succeeded.
func (b *backend) runHooks(ctx context.Context, set *desired.Set, phase hooks.Phase, due []hooks.Hook) delivery.Progress {
	if len(due) == 0 {
		return delivery.ProgressOf(nil)
	}
	if _, err := b.loadKey(ctx); err != nil {
		return delivery.ProgressOf(err)
	}
	record := b.ks.Status.Rollout
	runner := hooks.Runner{
		Applier: b.Applier(), Owner: b.Owner(), Watches: b.Watches, Now: b.Now(), Timeout: b.Spec.Timeout, WakeAt: b.WakeAt,
		Rollout: record, RunID: fmt.Sprintf("%d-%.8s", record.Number, b.contentOf(set)), Save: b.Save,
		BeforeCreate: func(ctx context.Context, item apply.Item) error {
			if phase != hooks.SyncFail {
				b.NoteWrite()
			}
			return b.RecordHook(ctx, revisionOf(set), item)
		},
		Ended: func(status kustomizev1.HookStatus, id manifest.ID) {
			if status.Result == kustomizev1.HookSucceeded {
				b.Event(reasonHookSucceeded, fmt.Sprintf("%s hook %s succeeded", phase, id))
			} else if phase == hooks.SyncFail {
				b.Warn(reasonHookFailed, fmt.Sprintf("%s hook %s failed: %s", phase, id, status.Message))
			}
		},
	}
	switch waiting, err := runner.Run(ctx, phase, due); {
	case errors.Is(err, hooks.ErrFailed):
		return delivery.Progress{Outcome: rollout.Failed, Err: errclass.Retry(reasonHookFailed, set.Secrets.Error(err))}
	case err == nil && len(waiting) > 0:
		return delivery.Progress{Outcome: rollout.Running, Message: phrase.List(waiting, ", ", report.ItemsToShow)}
	default:
		return b.judgeError(set.Secrets.Error(err))
	}
}

// Conclude implements delivery.Backend.
func (b *backend) Conclude(ctx context.Context, verdict delivery.Verdict) (lifecycle.Result, error) {
	status := &b.ks.Status
	b.recordLastHealthy()
	if !errclass.IsFailure(verdict.Last.Err) {
		b.state.refusedSince = time.Time{}
	}
	if status.RolledBack != nil {
		return lifecycle.Result{}, b.describeRollback(cmp.Or(b.runSyncFail(ctx, b.state.failed), verdict.Err))
	}
	if verdict.Last.Outcome != "" {
		if err := b.runSyncFail(ctx, b.state.admitted); err != nil && verdict.Err != nil {
			verdict.Err = fmt.Errorf("%w; and %s", verdict.Err, err.Error())
		}
	}
	if verdict.Verified {
		artifact := b.state.admitted.Source.Artifact
		status.LastAppliedRevision, status.LastAppliedArtifactDigest = artifact.Revision, artifact.Digest
		status.LastAppliedOriginRevision = artifact.Metadata[sourcev1.OriginRevisionKey]
	}
	if verdict.Err != nil || verdict.Result.Progressing {
		return verdict.Result, verdict.Err
	}
	return lifecycle.Result{Reason: meta.ReconciliationSucceededReason, Message: b.DescribeReady("Applied revision: " + status.LastAppliedRevision)}, nil
}

// runSyncFail returns only what keeps a hook from being run. The failure of one is an event.
func (b *backend) runSyncFail(ctx context.Context, failed *desired.Set) error {
	record := b.ks.Status.Rollout
	if record == nil || failed == nil {
		return nil
	}
	if record.Failed = record.Failed || b.Status.Phase == core.PhaseFailed; !record.Failed {
		return nil
	}
	if err := b.runHooks(ctx, failed, hooks.SyncFail, failed.In(hooks.SyncFail)).Err; !errors.Is(err, hooks.ErrFailed) {
		return err
	}
	return nil
}
