package reconciler

import (
	"context"

	"fairlead.dev/api/core"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/flux"
	"fairlead.dev/internal/lifecycle"
	"fairlead.dev/internal/manifest"
)

// confinesTenants reports whether the limits in a job's revision are in force. If not, the job is tried again later.
func (r *run) confinesTenants(ctx context.Context, job *job, proposal *helm.Proposal) bool {
	err := r.confine(ctx, proposal.Release)
	if err != nil {
		r.stumble(job, err)
	}
	return err == nil
}

// confine puts in force the limits on tenants that a revision gives Flux.
func (r *run) confine(ctx context.Context, release *helm.Release) error {
	if release.Compatibility != core.CompatibilityFlux {
		return nil
	}
	installation, err := flux.InstallationIn(release.Notes)
	if err == nil {
		objects := make([]manifest.Object, len(release.Items))
		for i, item := range release.Items {
			objects[i] = item.Manifest
		}
		err = flux.Confine(ctx, r.Watches, r.options.tenancy, r.connection.Target, installation, objects)
	}
	return lifecycle.Retry(core.AccessDeniedReason, r.State.secrets.Error(err))
}
