package helm

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"

	"helm.sh/helm/v4/pkg/kube"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/slots"
)

// pause is how a job waits while its HelmRelease is suspended. To end it would fail the revision and run its hooks a second time.
type pause struct {
	// Helm writes in parallel.
	pausing sync.Mutex
	// abandoned is why the job does not go on.
	abandoned error
	// recheck, if set, fails if the step under way must not go on after a pause.
	recheck func() error
}

var errChangedByHand = errors.New("someone else has changed the release meanwhile")

// fenced puts the job's fence and slot into a context.
func (s *session) fenced(ctx context.Context) context.Context {
	return fence.With(slots.With(ctx, s.slot), func() error {
		_, err := s.pauseIfSuspended()
		return err
	})
}

// pauseIfSuspended returns once the job may write, or with the reason why it never will again. That is the case if it is
// outdated by then. It leaves its revision pending, as after a crash, since Helm's clean-up would rest on outdated facts too.
func (s *session) pauseIfSuspended() (paused bool, _ error) {
	s.pausing.Lock()
	defer s.pausing.Unlock()
	for s.abandoned == nil && !s.Fence.IsOpen() {
		paused = true
		s.idle(func() { s.abandoned = cmp.Or(s.Fence.Wait(s.ctx), context.Cause(s.ctx)) })
		if s.abandoned == nil {
			s.abandoned = s.checkStorage()
		}
		if s.abandoned == nil && s.recheck != nil {
			s.abandoned = s.recheck()
		}
		if s.abandoned != nil {
			s.job.cancel(s.abandoned)
		}
	}
	return paused, s.abandoned
}

// checkStorage finds out whether someone has used the suspension to roll back or uninstall by hand.
func (s *session) checkStorage() error {
	revisions, err := s.Connection.listRevisions(s.ctx, s.Stored.Identity)
	if err != nil {
		return err
	}
	added := newestVersion(revisions) - newestVersion(s.Stored.Revisions)
	if added == 0 || added == 1 && s.outcome.Admitted {
		return nil
	}
	return errChangedByHand
}

// recheckHolds keeps a pause in the middle of an update from overwriting a hotfix that was made meanwhile. Call done after the update.
func (c *client) recheckHolds(ctx context.Context, originals, targets kube.ResourceList) (done func()) {
	c.session.recheck = func() error {
		before := len(c.skipped)
		if err := c.skipHeld(ctx, originals, targets); err != nil || len(c.skipped) == before {
			return err
		}
		return errChangedByHand
	}
	return func() { c.session.recheck = nil }
}

func newestVersion(revisions []Revision) int {
	if len(revisions) == 0 {
		return 0
	}
	return revisions[0].Version
}

// withContext returns a copy of c for Helm's library, whose requests carry no context. They get the values that fill adds.
func (c *Connection) withContext(fill func(context.Context) context.Context) (_ *Connection, err error) {
	own := *c
	own.config = rest.CopyConfig(c.config)
	own.config.Transport = contextFiller{c.config.Transport, fill}
	own.core, err = corev1.NewForConfig(own.config)
	return &own, err
}

// updateRevision is for a pass, whose fence Helm's storage would miss.
func (c *Connection) updateRevision(ctx context.Context, identity helmv1.ReleaseIdentity, revision Revision, release *releasev1.Release) error {
	own, err := c.withContext(func(context.Context) context.Context { return ctx })
	if err != nil {
		return err
	}
	return own.storage(identity).Update(revision.Secret, release)
}

type contextFiller struct {
	next http.RoundTripper
	fill func(context.Context) context.Context
}

func (f contextFiller) RoundTrip(request *http.Request) (*http.Response, error) {
	return f.next.RoundTrip(request.WithContext(f.fill(request.Context())))
}
