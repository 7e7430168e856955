package lifecycle

import (
	"context"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest/fieldset"
	"fairlead.dev/internal/manifest/suspension"
)

const resumedReason = "Resumed"

// readSuspension keeps the Suspended condition, and reports whether it is set.
func (d *driver[T, S]) readSuspension(ctx context.Context, pass *Pass[T, S]) (bool, error) {
	obj := pass.Object
	state := suspension.Read(obj.GetAnnotations(), pass.Now())
	if state.Lapsed {
		if err := d.removeLapsedSuspension(ctx, pass); err != nil {
			return false, err
		}
	}
	pass.WakeAt(state.Until)
	if !state.Active && obj.Schedule().Suspend {
		state = suspension.State{Active: true, Reason: "spec.suspend is true"}
	}

	was := apimeta.IsStatusConditionTrue(obj.Lifecycle().Conditions, core.SuspendedCondition)
	setWhen(obj, state.Active, core.SuspendedCondition, meta.SuspendedReason, state.Reason, pass.Now())
	switch {
	case state.Active && !was:
		removeCondition(obj, meta.ReconcilingCondition)
		pass.Event(meta.SuspendedReason, "Suspended: "+state.Reason)
	case was && !state.Active:
		pass.Event(resumedReason, "Resumed")
	}
	return state.Active, nil
}

// SuspendedObserver is a Reconciler that keeps part of a suspended object's status up to date. It must write nothing else.
type SuspendedObserver[T core.Object, S any] interface {
	ObserveSuspended(ctx context.Context, pass *Pass[T, S])
}

func (d *driver[T, S]) observeSuspended(ctx context.Context, pass *Pass[T, S]) {
	observer, observes := d.reconciler.(SuspendedObserver[T, S])
	if !observes {
		pass.Watches.Release()
		return
	}
	pass.Suspended = true
	// The only error is a panic, which run has logged.
	_ = d.run(ctx, pass, func(ctx context.Context) error {
		observer.ObserveSuspended(ctx, pass)
		return nil
	})
	pass.Watches.Sweep()
}

// removeLapsedSuspension leaves annotations that come from a manifest, since
// whoever applies it would only put them back.
func (d *driver[T, S]) removeLapsedSuspension(ctx context.Context, pass *Pass[T, S]) error {
	until := pass.Object.GetAnnotations()[core.SuspendUntilAnnotation]
	if pass.entry.lapseKeptAt == until {
		return nil
	}
	live := newObject[T]()
	if err := d.host.Manager.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(pass.Object), live); err != nil {
		return err
	}
	if fieldset.FromSource(live, core.SuspendAnnotation) || fieldset.FromSource(live, core.SuspendUntilAnnotation) {
		pass.entry.lapseKeptAt = until
		return nil
	}
	return d.patchMetadata(ctx, pass, suspension.RemovalPatch(pass.Object.GetResourceVersion()))
}
