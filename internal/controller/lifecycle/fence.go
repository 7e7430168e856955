package lifecycle

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/manifest/suspension"
)

// mayWriteFor asks the cache whether an object still wants its controller to write.
func (d *driver[T, S]) mayWriteFor(name types.NamespacedName, uid types.UID) error {
	switch obj, err := d.peek(name); {
	case err != nil || obj.GetUID() != uid:
		return fence.Refuse("the " + d.kind + " is gone")
	case !d.host.drives(obj):
		return fence.Refuse("another shard has taken the " + d.kind)
	case obj.Schedule().Suspend || suspension.Read(obj.GetAnnotations(), d.host.Clock.Now()).Active:
		return fence.Refuse("the " + d.kind + " is suspended")
	}
	return nil
}

// fenced returns the context for a reconciler's work. The first refusal holds for the rest of the pass.
func (d *driver[T, S]) fenced(ctx context.Context, pass *Pass[T, S]) context.Context {
	// Finalize knows of this suspension, and may still delete what only served the object itself.
	if pass.Suspended && pass.Object.GetDeletionTimestamp() != nil {
		return ctx
	}
	name, uid := client.ObjectKeyFromObject(pass.Object), pass.Object.GetUID()
	return fence.With(ctx, func() error {
		if err := d.mayWriteFor(name, uid); err != nil {
			pass.refusal.CompareAndSwap(nil, &err)
		}
		return pass.refused()
	})
}

// refused returns why a write of the pass was refused, or nil.
func (p *Pass[T, S]) refused() error {
	if err := p.refusal.Load(); err != nil {
		return *err
	}
	return nil
}
