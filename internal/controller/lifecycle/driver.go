package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

const (
	firstRetry = 500 * time.Millisecond
	// defaultRetryCap serves kinds that have no interval.
	defaultRetryCap = 10 * time.Minute
	// afterConflict gives the cache time to catch up.
	afterConflict = 20 * time.Millisecond
	// afterGivingWay is about what a changed app needs while it has the API server to itself.
	afterGivingWay = 50 * time.Millisecond
)

type driver[T core.Object, S any] struct {
	host       Host
	kind       string
	reconciler Reconciler[T, S]
	finalizer  Finalizer[T, S]
	resource   schema.GroupResource
	listKind   schema.GroupVersionKind
	// namespaces is set for the kinds that apply objects.
	namespaces *watch.Pool[bool]
	client     client.Client
	log        logr.Logger
	queue      workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu      sync.Mutex
	entries map[types.NamespacedName]*entry[T, S]
}

// entry is the driver's memory of one object. The queue never hands one object
// to two workers, and watches read only failures, so it needs no lock.
type entry[T core.Object, S any] struct {
	uid     types.UID
	state   S
	watches *watch.Subscriber
	// written is the answer to our last write, until the cache has caught up.
	written *T
	// failures counts the failed passes in a row.
	failures atomic.Int32
	// reportedFailure is the last failure that an event was sent for.
	reportedFailure string
	// lapseKeptAt is the suspension end that was found to come from a manifest.
	lapseKeptAt string
}

// Reconcile implements reconcile.Reconciler. It returns an error only when the
// API server refuses the driver's own requests.
func (d *driver[T, S]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	pass, err := d.begin(ctx, request)
	if pass == nil {
		return reconcile.Result{}, err
	}
	switch err := d.drive(ctx, pass); {
	case ctx.Err() != nil || apierrors.IsNotFound(err):
		return reconcile.Result{}, nil
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: afterConflict}, nil
	case err != nil:
		return reconcile.Result{}, err
	case pass.gaveWay:
		return reconcile.Result{RequeueAfter: afterGivingWay, Priority: new(handler.LowPriority)}, nil
	}
	// Otherwise a low priority would last.
	return reconcile.Result{RequeueAfter: pass.wakeIn, Priority: new(0)}, nil
}

func (d *driver[T, S]) drive(ctx context.Context, pass *Pass[T, S]) error {
	obj := pass.Object
	suspended, err := d.readSuspension(ctx, pass)
	switch {
	case err != nil:
		return err
	case obj.GetDeletionTimestamp() != nil:
		pass.Suspended = suspended
		return d.finalize(ctx, pass)
	case suspended:
		pass.Watches.Release()
		return d.end(ctx, pass)
	case d.namespaceIsTerminating(ctx, pass):
		return nil
	}
	if d.finalizer != nil {
		if err := d.editFinalizers(ctx, pass, controllerutil.AddFinalizer); err != nil {
			return err
		}
	}

	request := obj.GetAnnotations()[core.ReconcileAnnotation]
	pass.Requested = request != "" && request != obj.Lifecycle().LastHandledReconcileAt
	var result Result
	failure := d.run(ctx, pass, func(ctx context.Context) (err error) {
		result, err = d.reconciler.Reconcile(ctx, pass)
		return err
	})
	if pass.gaveWay {
		return nil
	}
	if pass.Requested {
		obj.Lifecycle().LastHandledReconcileAt = request
	}
	return d.conclude(ctx, pass, result, failure)
}

func (d *driver[T, S]) finalize(ctx context.Context, pass *Pass[T, S]) error {
	if !controllerutil.ContainsFinalizer(pass.Object, core.Finalizer) {
		pass.Watches.Release()
		return nil
	}
	if d.finalizer != nil {
		failure := d.run(ctx, pass, func(ctx context.Context) error {
			if cascades, err := d.reportCascade(ctx, pass); cascades || err != nil {
				return err
			}
			return d.finalizer.Finalize(ctx, pass)
		})
		if failure != nil {
			return d.conclude(ctx, pass, Result{}, failure)
		}
	}
	return d.editFinalizers(ctx, pass, controllerutil.RemoveFinalizer)
}

// run calls the reconciler under the object's deadline, and turns a panic into a failure.
func (d *driver[T, S]) run(ctx context.Context, pass *Pass[T, S], work func(context.Context) error) (err error) {
	ctx = logr.NewContext(ctx, d.logFor(pass.Object))
	timeout := pass.Object.Schedule().Timeout
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	defer observeDuration(d.kind, time.Now())
	defer func() {
		// The panic's value could quote a secret; its type and the stack cannot.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error (%T); the controller's log has the stack", cause)
			d.logFor(pass.Object).Error(err, "panic", "stack", string(debug.Stack()))
		}
	}()
	if err = work(ctx); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("timed out after %s: %w", timeout, err)
	}
	return err
}

func (d *driver[T, S]) conclude(ctx context.Context, pass *Pass[T, S], result Result, failure error) error {
	// Being shut down is no failure of the object.
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// A pass that ended early has not read all that the object depends on.
	if failure == nil && !result.Undecided && !result.Progressing {
		pass.Watches.Sweep()
	}
	result.Message, failure = pass.Mask.Text(result.Message), pass.Mask.Error(failure)
	setOutcome(pass.Object, result, failure, pass.Now())
	if delay := pass.entry.nextDelay(pass.Object.Schedule(), failure); delay > 0 {
		pass.WakeAt(pass.Now().Add(delay))
	}
	d.reportOutcome(pass, result, failure)
	return d.end(ctx, pass)
}

func (d *driver[T, S]) end(ctx context.Context, pass *Pass[T, S]) error {
	recordState(d.kind, pass.Object)
	return pass.Save(ctx)
}

// nextDelay says when to come back unasked. Zero means never.
func (e *entry[T, S]) nextDelay(schedule core.Schedule, failure error) time.Duration {
	_, class := errclass.Of(failure)
	switch {
	case failure == nil || class == errclass.Waiting:
		e.failures.Store(0)
		// The jitter keeps objects that were created together from polling together.
		return schedule.Interval + rand.N(schedule.Interval/20+1)
	case class == errclass.Permanent:
		return 0
	}
	limit := schedule.RetryInterval
	if limit == 0 {
		limit = defaultRetryCap
	}
	return min(firstRetry<<min(e.failures.Add(1)-1, 20), limit)
}

// begin loads the object and the memory of it. It returns nil if the object is gone, or another's.
func (d *driver[T, S]) begin(ctx context.Context, request reconcile.Request) (*Pass[T, S], error) {
	obj := newObject[T]()
	if err := d.client.Get(ctx, request.NamespacedName, obj); err != nil {
		if apierrors.IsNotFound(err) {
			d.forget(request.NamespacedName)
		}
		return nil, client.IgnoreNotFound(err)
	}
	if selective, is := d.reconciler.(Selective[T]); is && !selective.Drives(obj) || !d.host.drives(obj) {
		d.forget(request.NamespacedName)
		return nil, nil
	}
	entry := d.entryFor(request, obj)
	// A stale status would lose inventory entries, so our own write wins over the cache.
	if entry.written != nil && watch.Older(obj.GetResourceVersion(), (*entry.written).GetResourceVersion()) {
		obj, _ = (*entry.written).DeepCopyObject().(T)
	} else {
		entry.written = nil
	}
	saved, err := encodeStatus(obj)
	if err != nil {
		return nil, err
	}
	return &Pass[T, S]{Object: obj, State: &entry.state, Watches: entry.watches, driver: d, entry: entry, saved: saved}, nil
}

func (d *driver[T, S]) entryFor(request reconcile.Request, obj T) *entry[T, S] {
	d.mu.Lock()
	known := d.entries[request.NamespacedName]
	d.mu.Unlock()
	if known != nil && known.uid == obj.GetUID() {
		return known
	}
	d.forget(request.NamespacedName)
	fresh := &entry[T, S]{uid: obj.GetUID(), reportedFailure: standingFailure(obj)}
	fresh.watches = watch.NewSubscriber(func(after time.Duration) {
		// News that can wait, such as a busy object's status, must not defeat the back-off.
		if after > 0 && fresh.failures.Load() > 0 {
			after = max(after, firstRetry)
		}
		d.queue.AddAfter(request, after)
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries[request.NamespacedName] = fresh
	return fresh
}

func (d *driver[T, S]) forget(name types.NamespacedName) {
	d.mu.Lock()
	known := d.entries[name]
	delete(d.entries, name)
	d.mu.Unlock()
	if known == nil {
		return
	}
	known.watches.Release()
	if closer, ok := any(&known.state).(interface{ Close() }); ok {
		closer.Close()
	}
	forgetState(d.kind, name)
}

func (d *driver[T, S]) logFor(obj T) logr.Logger {
	return d.log.WithValues("namespace", obj.GetNamespace(), "name", obj.GetName())
}
