// Package sweeper looks after the files that no pass does: replaced artifacts,
// those of objects that went without their finalizer, and lost ones.
// It reads from the cache and writes no object.
package sweeper

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/source-controller/internal/store"
)

// Kind describes one source kind. Its functions must not edit the object.
type Kind[T core.Object] struct {
	Name string
	// Artifact returns the one in the status, or nil.
	Artifact func(T) *core.Artifact
	// IsLost, if set, serves a kind whose objects have several artifacts.
	IsLost func(T) bool
	// Restore makes the lost artifact of a suspended object again. A waiting error does not lengthen the pause before the next try.
	Restore func(ctx context.Context, watches *watch.Subscriber, object T) error
	// CanRestore, if set, says whether the artifacts that the lost one is made from are at hand.
	CanRestore func(T) bool
}

type sweeper[T core.Object] struct {
	kind     Kind[T]
	store    *store.Store
	interval time.Duration
	cache    client.Reader
	scheme   *runtime.Scheme
	log      logr.Logger
	queues   *lifecycle.Queues
}

// Register has the process sweep the files of a kind at an interval.
func Register[T core.Object](process *controller.Process, artifacts *store.Store, interval time.Duration, kind Kind[T]) error {
	host := process.Manager
	s := &sweeper[T]{
		kind: kind, store: artifacts, interval: interval, queues: process.Queues,
		cache: host.GetCache(), scheme: host.GetScheme(), log: host.GetLogger().WithValues("kind", kind.Name),
	}
	return errors.Join(host.Add(s), host.Add(&healer[T]{sweeper: s}), host.Add(&healer[T]{sweeper: s, suspended: true}))
}

// NeedLeaderElection implements manager.LeaderElectionRunnable. A standby has files to delete too.
func (s *sweeper[T]) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable.
func (s *sweeper[T]) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) { s.report(ctx, s.collect(ctx)) }, s.interval)
	return nil
}

func (s *sweeper[T]) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.log.Error(err, "sweeping the artifact store")
	}
}

func (s *sweeper[T]) collect(ctx context.Context) error {
	blank, err := s.scheme.New(sourcev1.GroupVersion.WithKind(s.kind.Name))
	if err != nil {
		return err
	}
	owners, err := s.store.Owners(s.kind.Name)
	failures := []error{err}
	for _, owner := range owners {
		object, _ := blank.DeepCopyObject().(T)
		err := s.cache.Get(ctx, types.NamespacedName{Namespace: owner.Namespace, Name: owner.Name}, object)
		if apierrors.IsNotFound(err) {
			err = s.store.Remove(owner)
		} else if err == nil {
			err = s.store.Collect(owner, s.kind.Artifact(object))
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
