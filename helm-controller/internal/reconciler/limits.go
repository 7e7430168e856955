package reconciler

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

// confinesTenants reports whether the limits in a job's revision are in force. If not, the job is tried again later.
func (r *run) confinesTenants(ctx context.Context, job *job, proposal *helm.Proposal) bool {
	err := r.confine(ctx, proposal.Release)
	if err == nil {
		err = r.awaitFluxChart(ctx, proposal.Release)
	}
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
		err = flux.Confine(ctx, r.Watches, r.options.tenancy, r.connection.Target, installation, manifestsOf(release))
	}
	return errclass.Retry(core.AccessDeniedReason, r.State.secrets.Error(err))
}

// awaitFluxChart fails if a revision starts a tenant's app while a chart that may bring Flux's limits has not been released.
func (r *run) awaitFluxChart(ctx context.Context, release *helm.Release) error {
	if release.Compatibility != core.CompatibilityFlux || r.hr.Spec.KubeConfig != nil || r.options.tenancy.IsLockedDown() {
		return nil
	}
	tenants, _ := flux.Onboarding(manifestsOf(release), r.hr.Namespace)
	i := slices.IndexFunc(tenants, func(id manifest.ID) bool { _, isOld := r.inventory[id]; return flux.IsApp(id) && !isOld })
	if own, _ := flux.InstallationIn(release.Notes); i < 0 || own.Found {
		return nil
	}
	if limits, err := r.options.tenancy.FluxLimits(ctx, r.Watches); limits != nil || err != nil {
		return err
	}
	releases := r.process.Clients.Dynamic.Resource(helmv1.GroupVersion.WithResource("helmreleases"))
	pending, err := cluster.Find(ctx, releases, func(other *unstructured.Unstructured) bool {
		history, _, _ := unstructured.NestedSlice(other.Object, "status", "history")
		compatibility, _, _ := unstructured.NestedString(other.Object, "spec", "compatibility")
		return len(history) == 0 && compatibility == string(core.CompatibilityFlux) && other.GetUID() != r.hr.UID && flux.MayInstall(other)
	})
	if len(pending) > 0 {
		err = fmt.Errorf("%s waits until Flux's limits on tenants are known: %s has not been released yet", tenants[i], manifest.IDOf(pending[0]))
	}
	return r.State.secrets.Error(err)
}

func manifestsOf(release *helm.Release) []manifest.Object {
	objects := make([]manifest.Object, len(release.Items))
	for i, item := range release.Items {
		objects[i] = item.Manifest
	}
	return objects
}
