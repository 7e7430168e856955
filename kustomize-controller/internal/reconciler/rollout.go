package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/kustomize-controller/internal/desired"
)

const (
	reasonHookSucceeded = "HookSucceeded"
	reasonHookFailed    = "HookFailed"
)

// isRollingOut reports whether an admitted change has yet to get through its hooks, waves and health.
func (r *run) isRollingOut() bool { return r.ks.Status.Rollout != nil && !r.ks.Status.Rollout.Done }

// rollOut applies set in its order. If a wave is not healthy yet, it stops there and sets heldAtWave.
func (r *run) rollOut(ctx context.Context, set *desired.Set) (converge.Report, error) {
	if err := r.beginApply(ctx, set); err != nil {
		return converge.Report{}, err
	}
	if !r.isRollingOut() || r.ks.Status.Admitted.Applied || !set.IsOrdered() {
		return r.applyAll(ctx, set, round{})
	}
	report, err := r.runPreSync(ctx, set)
	for i, wave := range set.Waves {
		if err != nil {
			break
		}
		if report, err = r.applyAll(ctx, set, round{later: func(obj manifest.Object) bool { return set.WaveOf(obj) > wave }}); err == nil {
			err = r.runHooks(ctx, set, hooks.Sync, slices.DeleteFunc(set.In(hooks.Sync), func(hook hooks.Hook) bool { return hook.Wave != wave }))
		}
		if err == nil && i < len(set.Waves)-1 {
			if r.heldAtWave = &wave; r.judge(ctx, r.roster(ctx, report, true), true).Gating.State != core.Healthy {
				break
			}
			r.heldAtWave = nil
		}
	}
	return report, err
}

func (r *run) runPreSync(ctx context.Context, set *desired.Set) (converge.Report, error) {
	first := set.In(hooks.PreSync)
	if len(first) == 0 {
		return converge.Report{}, nil
	}
	// Drift is repaired meanwhile, and a hook cannot run without its namespace.
	report, err := r.applyAll(ctx, set, round{later: func(obj manifest.Object) bool {
		return obj.GroupKind() != apply.NamespaceKind || !slices.ContainsFunc(first, func(hook hooks.Hook) bool { return hook.Namespace == obj.Name })
	}})
	if err != nil {
		return report, err
	}
	return report, r.runHooks(ctx, set, hooks.PreSync, first)
}

// gates reports whether the pass waits for an object to be healthy.
func (r *run) gates(obj manifest.Object) bool {
	set := r.State.set
	if r.heldAtWave != nil {
		return set.WaveOf(obj) <= *r.heldAtWave
	}
	return r.ks.Spec.Wait || r.isRollingOut() && (r.rollsBack() && len(r.ks.Spec.HealthChecks) == 0 ||
		slices.ContainsFunc(set.Hooks, func(hook hooks.Hook) bool { return hook.RunsIn(hooks.PostSync) }))
}

// awaitEarlierHooks returns a waiting error while a hook of the last rollout runs.
func (r *run) awaitEarlierHooks(ctx context.Context) error {
	observer := hooks.Observer{Target: r.target, Watches: r.Watches, Now: r.Now(), WakeAt: r.WakeAt}
	return observer.AwaitRollout(ctx, r.ks.Status.Rollout, r.inventory, r.ks.HealthTimeout())
}

// runHooks returns nil once all of due have succeeded.
func (r *run) runHooks(ctx context.Context, set *desired.Set, phase hooks.Phase, due []hooks.Hook) error {
	if len(due) == 0 {
		return nil
	}
	rollout, applier := r.ks.Status.Rollout, r.applier()
	applier.Labels = r.target.Tracker.Labels().For(r.owner())
	runner := hooks.Runner{
		Applier: applier, Owner: r.owner(), Watches: r.Watches, Now: r.Now(), Timeout: r.ks.HealthTimeout(), WakeAt: r.WakeAt,
		Rollout: rollout, RunID: fmt.Sprintf("%d-%.8s", rollout.Number, r.contentOf(set)), Save: r.Save,
		BeforeCreate: func(ctx context.Context, item apply.Item) error {
			r.wrote = r.wrote || phase != hooks.SyncFail
			r.tentative = map[manifest.ID]bool{}
			return r.recordIntent(ctx, []apply.Item{item})
		},
		Ended: func(status kustomizev1.HookStatus, id manifest.ID) {
			if status.Result == kustomizev1.HookSucceeded {
				r.Event(reasonHookSucceeded, fmt.Sprintf("%s hook %s succeeded", phase, id))
			} else if phase == hooks.SyncFail {
				r.Warn(reasonHookFailed, fmt.Sprintf("%s hook %s failed: %s", phase, id, status.Message))
			}
		},
	}
	switch waiting, err := runner.Run(ctx, phase, due); {
	case errors.Is(err, hooks.ErrFailed):
		return errclass.Retry(reasonHookFailed, set.Secrets.Error(err))
	case err != nil:
		return set.Secrets.Error(err)
	case len(waiting) > 0:
		return underWay(phrase.List(waiting, ", ", delivery.ItemsToShow))
	}
	return nil
}

func (r *run) finishRollout(set *desired.Set) {
	status := &r.ks.Status
	status.Rollout.Done, status.Rollout.Created = true, nil
	status.LastHealthy, r.State.healthy = nil, nil
	if r.rollsBack() {
		status.LastHealthy, r.State.healthy = &kustomizev1.KnownState{Artifact: set.Source.Artifact, Content: status.Admitted.Content}, set
	}
}

// retryRollout gives what has failed another go. Hooks that succeeded do not run again.
func (r *run) retryRollout() {
	status := &r.ks.Status
	if status.RolledBack != nil {
		status.RolledBack.Content = ""
	} else if rollout := status.Rollout; r.isRollingOut() && rollout.Failed {
		rollout.Number, rollout.Failed = rollout.Number+1, false
		rollout.Hooks = slices.DeleteFunc(rollout.Hooks, func(hook kustomizev1.HookStatus) bool {
			return hook.Result == kustomizev1.HookFailed || hook.Phase == string(hooks.SyncFail)
		})
	}
}
