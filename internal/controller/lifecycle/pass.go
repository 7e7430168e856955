// Package lifecycle drives every Fairlead kind. It owns the finalizer,
// suspension, the deadline, conditions, status writes, events, metrics and
// requeueing, so that a reconciler only returns a Result or an error.
package lifecycle

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/redact"
)

// Reconciler does the work for the kind T. S is what it keeps in memory about
// one object between passes. If *S has a method Close(), the driver calls it
// when the object is gone.
type Reconciler[T core.Object, S any] interface {
	Reconcile(ctx context.Context, pass *Pass[T, S]) (Result, error)
}

// Finalizer is a Reconciler with work to do before its object may go. The
// driver persists a finalizer before the first Reconcile, and removes it once
// Finalize returns nil. It is not called for an app that goes with its namespace or its CRD.
type Finalizer[T core.Object, S any] interface {
	Finalize(ctx context.Context, pass *Pass[T, S]) error
}

// Selective is a Reconciler that shares its kind with other controllers. The
// driver does not touch an object for which Drives is false.
type Selective[T core.Object] interface {
	Drives(object T) bool
}

// Result describes a pass that did not fail.
type Result struct {
	// Reason and Message go into the Ready condition. Reason defaults to Succeeded.
	Reason, Message string
	// Progressing makes Ready Unknown: the work is under way, and a watch will tell.
	Progressing bool
	// Undecided leaves Ready as it is.
	Undecided bool
}

// Pass is one reconcile of one object.
type Pass[T core.Object, S any] struct {
	// Object is a private copy. The driver saves changes to its status, but
	// conditions are the driver's alone.
	Object T
	// State lasts from pass to pass, but not over a restart.
	State *S
	// Watches wakes the object when something that was read through it changes.
	Watches *watch.Subscriber
	// Fence is for work that goes on after the pass. The pass's own writes are fenced through its context.
	Fence *fence.Gate
	// Requested is true when the reconcile annotation has a new value.
	Requested bool
	// Suspended is true only in Finalize, which must then delete nothing in the cluster.
	Suspended bool
	// Revision, once set, is attached to events.
	Revision string
	// Mask, once set, is applied to every condition and event of the pass.
	Mask *redact.Set

	driver *driver[T, S]
	entry  *entry[T, S]
	saved  []byte
	wakeIn time.Duration
	// gaveWay is true if the pass is to be dropped, and run again.
	gaveWay bool
	// stepFailed is set by RetryAt.
	stepFailed bool
	// refusal is set once the fence has refused a write.
	refusal atomic.Pointer[error]
}

// Now reads the driver's clock.
func (p *Pass[T, S]) Now() time.Time { return p.driver.host.Clock.Now() }

// WakeAt asks for another pass no later than t, whatever this one returns.
func (p *Pass[T, S]) WakeAt(t time.Time) {
	if t.IsZero() {
		return
	}
	if in := max(t.Sub(p.Now()), time.Millisecond); p.wakeIn == 0 || in < p.wakeIn {
		p.wakeIn = in
	}
}

// RetryAt is WakeAt for a step that has failed without failing the pass. Until a pass
// gets by without it, status changes that keep coming wake the object ever less often.
func (p *Pass[T, S]) RetryAt(t time.Time) {
	p.stepFailed = true
	p.WakeAt(t)
}

// YieldIfQueueBusy reports whether other objects wait for a worker. If so, the reconciler has to return at once:
// nothing of this pass is saved, and the next comes when they are through.
func (p *Pass[T, S]) YieldIfQueueBusy() bool {
	p.gaveWay = p.driver.queue.Len() > 0
	return p.gaveWay
}

// Observe reports a condition other than Ready, Reconciling, Stalled and Suspended.
func (p *Pass[T, S]) Observe(conditionType string, status metav1.ConditionStatus, reason, message string) {
	setCondition(p.Object, conditionType, status, reason, p.Mask.Text(message), p.Now())
}

// Forget withdraws a condition that Observe reported.
func (p *Pass[T, S]) Forget(conditionType string) { removeCondition(p.Object, conditionType) }

// Save writes the status now, if it has changed, for what must be on record
// before the next step.
func (p *Pass[T, S]) Save(ctx context.Context) error { return p.driver.saveStatus(ctx, p) }

// Checkpoint is like Save, and also shows the object as Reconciling.
func (p *Pass[T, S]) Checkpoint(ctx context.Context, message string) error {
	setOutcome(p.Object, Result{Reason: meta.ProgressingReason, Message: message, Progressing: true}, nil, p.Now())
	return p.Save(ctx)
}

// Event records and logs that something happened. The driver reports failures itself.
func (p *Pass[T, S]) Event(reason, message string) {
	p.driver.emit(p, corev1.EventTypeNormal, reason, message)
}

// Warn is like Event, for what needs a person's attention.
func (p *Pass[T, S]) Warn(reason, message string) {
	p.driver.emit(p, corev1.EventTypeWarning, reason, message)
}
