package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/jobttl"
)

// A job that is cancelled, like a controller that is killed, leaves its hooks as they are. The next
// job waits for the one that was running, and then carries out their deletion policies.

func isHook(info *resource.Info) bool {
	obj, ok := info.Object.(*unstructured.Unstructured)
	return ok && hasHookAnnotation(obj)
}

func hasHookAnnotation(obj *unstructured.Unstructured) bool {
	return obj.GetAnnotations()[releasev1.HookAnnotation] != ""
}

// WatchUntilReady is Helm's wait for one hook.
func (w *waiter) WatchUntilReady(resources kube.ResourceList, timeout time.Duration) error {
	s := w.client.session
	for _, info := range resources {
		at := locationOf(info)
		if !hooks.Runs(at.ID) {
			continue
		}
		live, err := s.awaitHook(at, timeout, func(_ hooks.Observer, live *unstructured.Unstructured) health.Summary {
			if verdict := hooks.Assess(live); verdict.Phase != health.Ready {
				return pending(at.String()+": "+s.Secrets.Text(verdict.Message), verdict.Phase == health.Failed)
			}
			return health.Summary{State: core.Healthy}
		})
		if live != nil && s.ctx.Err() == nil {
			s.startTTL(at, live)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func pending(problem string, failed bool) health.Summary {
	return health.Summary{State: core.Progressing, Failed: failed, Problems: []string{problem}}
}

// awaitHook waits until judge finds a Job or pod Healthy or failed, and returns it as it was last seen.
func (s *session) awaitHook(
	at cluster.Location, timeout time.Duration, judge func(hooks.Observer, *unstructured.Unstructured) health.Summary,
) (last *unstructured.Unstructured, err error) {
	err = s.await(timeout, func(ctx context.Context, _ bool) (health.Summary, time.Time, error) {
		var wakeAt time.Time
		observer := hooks.Observer{Target: s.Connection.Target, Watches: s.watches, Now: time.Now(), WakeAt: func(t time.Time) {
			if wakeAt.IsZero() || t.Before(wakeAt) {
				wakeAt = t
			}
		}}
		live, err := observer.Read(ctx, at)
		if err != nil {
			// The hook goes on running while it cannot be read.
			return pending(fmt.Sprintf("%s: it cannot be read: %v", at, s.Secrets.Error(err)), false), wakeAt, nil
		}
		last = live
		summary := judge(observer, live) // It may set wakeAt.
		return summary, wakeAt, nil
	})
	return last, err
}

// withholdTTLs lets no Job be removed before its outcome has been seen.
func withholdTTLs(resources kube.ResourceList) {
	for _, info := range resources {
		if obj, ok := info.Object.(*unstructured.Unstructured); ok {
			jobttl.Withhold(obj)
		}
	}
}

// noteCompleteJobs goes by the server's answers to Helm's writes.
func (s *session) noteCompleteJobs(resources kube.ResourceList) {
	for _, info := range resources {
		obj, ok := info.Object.(*unstructured.Unstructured)
		if at := locationOf(info); ok && at.GroupKind() == health.JobKind && obj.GetUID() != "" && health.JobOutcome(obj).Phase == health.Ready {
			s.outcome.Jobs[at.ID] = inventory.JobComplete
		}
	}
}

func (s *session) startTTL(at cluster.Location, live *unstructured.Unstructured) {
	if seconds, withheld := jobttl.Withheld(live); withheld {
		ctx, cancel := s.writes()
		defer cancel()
		// A finished Job that stays until the hook's next run is no reason to fail a release.
		_ = jobttl.Start(ctx, s.Connection.Target, at, live.GetUID(), seconds)
	}
}

// unfinishedHooks returns the hooks that have begun in a revision, if one of them is not known to have succeeded.
func unfinishedHooks(revision *releasev1.Release) []*releasev1.Hook {
	begun := slices.DeleteFunc(slices.Clone(revision.Hooks), func(hook *releasev1.Hook) bool { return hook.LastRun.StartedAt.IsZero() })
	if !slices.ContainsFunc(begun, func(hook *releasev1.Hook) bool { return hook.LastRun.Phase != releasev1.HookPhaseSucceeded }) {
		return nil
	}
	return begun
}

// earlierTimeout is that of the action which last ran hooks on the newest revision.
func (s *session) earlierTimeout() time.Duration {
	newest := s.Stored.Newest
	switch status := s.Stored.Revisions[0].Status; {
	case status == common.StatusDeployed:
		return s.Spec.TimeoutOr(s.Spec.Test.Timeout)
	case status == common.StatusUninstalling || status == common.StatusUninstalled:
		return s.Spec.TimeoutOr(s.Spec.Uninstall.Timeout)
	case newest.isRollback:
		return s.Spec.TimeoutOr(s.Spec.Rollback.Timeout)
	case newest.isInstall:
		return s.Spec.TimeoutOr(s.Spec.Install.Timeout)
	}
	return s.Spec.TimeoutOr(s.Spec.Upgrade.Timeout)
}

// earlierHook is one object of a hook that an earlier job has begun.
type earlierHook struct {
	apply.Item
	*releasev1.Hook
}

// finishEarlierHooks comes before every action that writes.
func (s *session) finishEarlierHooks() error {
	if s.trial || s.Stored.Newest == nil {
		return nil
	}
	earlier, err := s.locateEarlierHooks()
	if err != nil {
		return err
	}
	timeout := s.earlierTimeout()
	for _, hook := range earlier {
		if !hooks.Runs(hook.ID) || hook.LastRun.Phase == releasev1.HookPhaseSucceeded {
			continue
		}
		// The hook's own deadline comes first. This wait's is for one that cannot be read.
		_, err := s.awaitHook(hook.Location, timeout+2*time.Second, func(observer hooks.Observer, live *unstructured.Unstructured) health.Summary {
			if live != nil && hasHookAnnotation(live) && observer.IsRunning(live, timeout) {
				return pending(hooks.DescribeEarlier(hook.ID), false)
			}
			return health.Summary{State: core.Healthy}
		})
		if err != nil {
			return err
		}
	}
	for _, hook := range earlier {
		if err := s.cleanUpHook(hook, timeout); err != nil {
			return fmt.Errorf("cleaning up the earlier hook %s: %w", hook.ID, err)
		}
	}
	return nil
}

// locateEarlierHooks leaves out what Helm never deletes, and what an account could not have made.
func (s *session) locateEarlierHooks() (earlier []earlierHook, _ error) {
	for _, hook := range s.Stored.Newest.unfinishedHooks {
		objects, err := s.reader().Read(hook.Manifest, hook.Path)
		if err != nil {
			return nil, err
		}
		for _, obj := range objects {
			if obj.GetName() == "" {
				continue
			}
			item, err := locate(s.ctx, s.Connection.Target, obj.Unstructured)
			if err != nil {
				return nil, err
			}
			if item.Resource.Empty() || item.GroupKind() == apply.CRDKind {
				continue
			}
			// A hook can have failed for being forbidden, and that must not hold up the change that drops it.
			switch live, err := s.Connection.Target.Read(s.ctx, item.Location); {
			case live != nil:
				earlier = append(earlier, earlierHook{item, hook})
			case err != nil && !apierrors.IsForbidden(err):
				return nil, err
			}
		}
	}
	return earlier, nil
}

// cleanUpHook does what Helm would have done once the hook had ended.
func (s *session) cleanUpHook(hook earlierHook, timeout time.Duration) error {
	live, err := s.Connection.Target.Read(s.ctx, hook.Location)
	if live == nil || !hasHookAnnotation(live) || s.Connection.Target.Tracker.Stamp(live).Owner != s.Owner {
		return err
	}
	policy := releasev1.HookSucceeded
	if hooks.Runs(hook.ID) && hooks.Assess(live).Phase != health.Ready {
		policy = releasev1.HookFailed
	}
	if !slices.Contains(hook.DeletePolicies, policy) {
		s.startTTL(hook.Location, live)
		return nil
	}
	_, wrapped, err := s.configure(false)
	if err != nil {
		return err
	}
	resources, err := wrapped.Build(strings.NewReader(hook.Hook.Manifest), false)
	if err != nil {
		return err
	}
	if _, errs := wrapped.Delete(resources, metav1.DeletePropagationBackground); len(errs) > 0 {
		return errors.Join(errs...)
	}
	return (&waiter{client: wrapped}).WaitForDelete(resources, timeout)
}
