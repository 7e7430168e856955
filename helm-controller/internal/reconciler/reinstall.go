package reconciler

import (
	"context"

	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/controller/lifecycle"
)

// makeWay starts the uninstall that has to precede the release that the spec now asks for.
func (r *run) makeWay(ctx context.Context) (lifecycle.Result, error) {
	next, err := r.findSuccessor(ctx)
	if err != nil {
		return r.holdSteady(ctx, err)
	}
	r.start(decide.Uninstall, helm.MakeWay(r.build(), next)).tentative = true
	return r.whileRunning(nil)
}

// findSuccessor returns what an install of the wanted release would find in storage. It fails if that release is another's.
func (r *run) findSuccessor(ctx context.Context) (*helm.Stored, error) {
	running, wanted := r.stored, r.hr.WantedRelease()
	if wanted.ReleaseName == running.Identity.ReleaseName && wanted.StorageNamespace == running.Identity.StorageNamespace {
		return &helm.Stored{Identity: wanted}, nil
	}
	next, err := r.connection.Observe(ctx, r.Watches, r.observer(), wanted, nil, 0)
	if err != nil {
		return nil, err
	}
	r.stored = next
	err, r.stored = r.checkOwner(ctx), running
	// One that exists is going to be adopted, so its name is no obstacle.
	if next.Exists() {
		next = &helm.Stored{Identity: wanted}
	}
	return next, err
}
