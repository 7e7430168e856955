package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/slots"
)

const (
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
	queue      *fairQueue

	mu      sync.Mutex
	entries map[types.NamespacedName]*entry[T, S]
}

// entry is the driver's memory of one object. The queue never hands one object
// to two workers, and the fields that others use guard themselves.
type entry[T core.Object, S any] struct {
	uid     types.UID
	state   S
	watches *watch.Subscriber
	// written is the answer to our last write, until the cache has caught up.
	written   *T
	writtenAt time.Time
	// cacheInDoubt is set after a restore, until the cache agrees with the server.
	cacheInDoubt atomic.Bool
	backoff      backoff
	gate         *fence.Gate
	// reportedFailure is the last failure that an event was sent for.
	reportedFailure string
	// lapseKeptAt is the suspension end that was found to come from a manifest.
	lapseKeptAt string
}

// Reconcile implements reconcile.Reconciler. It returns an error only when the
// API server refuses the driver's own requests.
func (d *driver[T, S]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, started := slots.With(ctx, d.queue.slotOf(request)), time.Now()
	pass, err := d.begin(ctx, request)
	if pass == nil {
		return reconcile.Result{}, err
	}
	err = d.drive(ctx, pass)
	d.queue.setHanging(request, time.Since(started) >= hangTime && IsFailing(pass.Object.Lifecycle().Conditions))
	switch {
	case ctx.Err() != nil || apierrors.IsNotFound(err):
		return reconcile.Result{}, nil
	case errors.Is(err, fence.ErrRefused):
		return reconcile.Result{RequeueAfter: firstRetry}, nil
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
	if suspended {
		pass.Fence.Pause()
	}
	switch {
	case err != nil:
		return err
	case obj.GetDeletionTimestamp() != nil:
		pass.Suspended = suspended
		return d.finalize(ctx, pass)
	case suspended:
		// Nothing follows a suspended app's health, so it is no evidence.
		if app, applies := any(obj).(core.Deliverer); applies {
			app.Delivery().Healthy = nil
		}
		d.observeSuspended(ctx, pass)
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
		if failure != nil || pass.refused() != nil {
			return d.conclude(ctx, pass, Result{}, failure)
		}
	}
	return d.editFinalizers(ctx, pass, controllerutil.RemoveFinalizer)
}

// run calls the reconciler under the object's deadline, and turns a panic into a failure.
func (d *driver[T, S]) run(ctx context.Context, pass *Pass[T, S], work func(context.Context) error) (err error) {
	ctx = logr.NewContext(d.fenced(ctx, pass), d.logFor(pass.Object))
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
	// Whatever the reconciler has made of a refused write is no verdict. The pass is dropped, as if the controller had stopped.
	if err := pass.refused(); err != nil {
		return err
	}
	if !pass.Suspended {
		pass.Fence.Resume()
	}
	// A pass that ended early has not read all that the object depends on.
	if failure == nil && !result.Undecided && !result.Progressing {
		pass.Watches.Sweep()
	}
	result.Message, failure = pass.Mask.Text(result.Message), pass.Mask.Error(failure)
	setOutcome(pass.Object, result, failure, pass.Now())
	if delay := pass.entry.backoff.nextDelay(pass.Object.Schedule(), failure, pass.stepFailed); delay > 0 {
		pass.WakeAt(pass.Now().Add(delay))
	}
	d.reportOutcome(pass, result, failure)
	return d.end(ctx, pass)
}

func (d *driver[T, S]) end(ctx context.Context, pass *Pass[T, S]) error {
	recordState(d.kind, pass.Object)
	return pass.Save(ctx)
}

func (d *driver[T, S]) logFor(obj T) logr.Logger {
	return d.log.WithValues("namespace", obj.GetNamespace(), "name", obj.GetName())
}
