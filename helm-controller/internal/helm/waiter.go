package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/text/phrase"
)

const (
	// unwatchedGap paces waits where no watch is allowed.
	unwatchedGap = 2 * time.Second
	// quietProgress is how long a wait goes unreported. Most are over sooner.
	quietProgress  = time.Second
	problemsToShow = 10
)

// waiter implements Helm's waits on the tracker.
type waiter struct {
	client    *client
	hooksOnly bool
}

func (w *waiter) Wait(resources kube.ResourceList, timeout time.Duration) error {
	return w.WaitWithJobs(resources.Filter(func(info *resource.Info) bool { return locationOf(info).GroupKind() != health.JobKind }), timeout)
}

func (w *waiter) WaitWithJobs(resources kube.ResourceList, timeout time.Duration) error {
	if w.hooksOnly {
		return nil
	}
	s := w.client.session
	monitor, subjects := monitorFor(w.client.withoutSkipped(resources), s.Rules)
	s.outcome.Monitor = monitor
	return s.awaitHealthy(monitor, subjects, timeout)
}

// monitorFor starts from the server's answers to Helm's writes, which saves reading each object.
func monitorFor(resources kube.ResourceList, rules health.Rules) (*health.Monitor, []health.Subject) {
	monitor := &health.Monitor{}
	monitor.Reset(rules)
	subjects := make([]health.Subject, len(resources))
	for i, info := range resources {
		subjects[i] = health.Subject{Location: locationOf(info), Owned: true, Gates: true}
		if answer, ok := info.Object.(*unstructured.Unstructured); ok && answer.GetUID() != "" {
			monitor.Note(subjects[i].ID, answer, time.Now())
		}
	}
	return monitor, subjects
}

func (s *session) awaitHealthy(monitor *health.Monitor, subjects []health.Subject, timeout time.Duration) error {
	return s.await(timeout, func(ctx context.Context, overdue bool) (health.Summary, time.Time, error) {
		report := monitor.Check(ctx, health.Check{
			Target: s.Connection.Target, Watches: s.watches, Subjects: subjects, Secrets: s.Secrets,
			Now: time.Now(), Interval: unwatchedGap, Overdue: overdue,
		})
		maps.Copy(s.outcome.Jobs, report.Jobs)
		return report.Gating, report.WakeAt, nil
	})
}

func (w *waiter) WaitForDelete(resources kube.ResourceList, timeout time.Duration) error {
	// A hook has to be gone before it is made again, whatever the strategy.
	if w.hooksOnly && w.client.uninstalling && !slices.ContainsFunc(resources, isHook) {
		return nil
	}
	s, target := w.client.session, w.client.session.Connection.Target
	var left []cluster.Location
	for _, info := range w.client.withoutSkipped(resources) {
		if !w.client.isKeptHook(info) {
			left = append(left, locationOf(info))
		}
	}
	return s.await(timeout, func(ctx context.Context, _ bool) (health.Summary, time.Time, error) {
		for ; len(left) > 0; left = left[1:] {
			// This only subscribes. The read decides, and is repeated since the watch may be forbidden or blind to the object.
			_, _ = target.Tracker.Owned(ctx, s.watches, left[0].Resource, left[0].ID)
			if live, err := target.Read(ctx, left[0]); live != nil || err != nil {
				return pending(left[0].String()+": it is terminating", false), time.Now().Add(unwatchedGap), err
			}
		}
		return health.Summary{State: core.Healthy}, time.Time{}, nil
	})
}

// await calls look whenever something that it read has changed, or at the time
// that it asks for, until it finds all Healthy.
func (s *session) await(timeout time.Duration, look func(ctx context.Context, overdue bool) (health.Summary, time.Time, error)) error {
	started := time.Now()
	defer s.job.update(func() { s.job.progress = health.Summary{} })
	for {
		// The time of a suspension must not fail the release.
		if paused, err := s.pauseIfSuspended(); err != nil {
			return err
		} else if paused {
			started = time.Now()
		}
		overdue := time.Since(started) >= timeout
		ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
		summary, wakeAt, err := look(ctx, overdue)
		cancel()
		switch problems := phrase.List(summary.Problems, "; ", problemsToShow); {
		case err == nil && summary.State == core.Healthy:
			return nil
		case s.ctx.Err() != nil:
			return context.Cause(s.ctx)
		case err != nil:
			return err
		case summary.Failed:
			return errors.New(problems)
		case overdue && summary.Unobserved != nil:
			return fmt.Errorf("timeout after %s: %w", timeout, summary.Unobserved)
		case overdue:
			return fmt.Errorf("timeout after %s: %s", timeout, problems)
		}
		pause := timeout - time.Since(started)
		if !wakeAt.IsZero() {
			pause = min(pause, time.Until(wakeAt))
		}
		if quiet := quietProgress - time.Since(started); quiet > 0 {
			pause = min(pause, quiet)
		} else {
			s.job.update(func() { s.job.progress = summary })
			s.Wake(quietProgress)
		}
		s.idle(func() {
			select {
			case <-s.woken:
			case <-s.ctx.Done():
			case <-time.After(pause):
			}
		})
	}
}
