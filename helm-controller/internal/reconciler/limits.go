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

// confineTenants has to succeed before a revision is written.
func (b *backend) confineTenants(ctx context.Context, release *helm.Release) error {
	if err := b.confine(ctx, release); err != nil {
		return err
	}
	return b.awaitFluxChart(ctx, release)
}

// confine puts in force the limits on tenants that a revision gives Flux.
func (b *backend) confine(ctx context.Context, release *helm.Release) error {
	if release.Compatibility != core.CompatibilityFlux {
		return nil
	}
	installation, err := flux.InstallationIn(release.Notes)
	if err == nil {
		err = flux.Confine(ctx, b.Watches, b.Tenancy, b.Target, installation, manifestsOf(release))
	}
	return errclass.Retry(core.AccessDeniedReason, b.state.secrets.Error(err))
}

// awaitFluxChart fails if a revision starts a tenant's app while a chart that may bring Flux's limits has not been released.
func (b *backend) awaitFluxChart(ctx context.Context, release *helm.Release) error {
	if release.Compatibility != core.CompatibilityFlux || b.hr.Spec.KubeConfig != nil || b.Tenancy.IsLockedDown() {
		return nil
	}
	tenants, _ := flux.Onboarding(manifestsOf(release), b.hr.Namespace)
	i := slices.IndexFunc(tenants, func(id manifest.ID) bool { _, isOld := b.Inventory[id]; return flux.IsApp(id) && !isOld })
	if own, _ := flux.InstallationIn(release.Notes); i < 0 || own.Found {
		return nil
	}
	if limits, err := b.Tenancy.FluxLimits(ctx, b.Watches); limits != nil || err != nil {
		return err
	}
	releases := b.Process.Clients.Dynamic.Resource(helmv1.GroupVersion.WithResource("helmreleases"))
	pending, err := cluster.Find(ctx, releases, func(other *unstructured.Unstructured) bool {
		history, _, _ := unstructured.NestedSlice(other.Object, "status", "history")
		compatibility, _, _ := unstructured.NestedString(other.Object, "spec", "compatibility")
		return len(history) == 0 && compatibility == string(core.CompatibilityFlux) && other.GetUID() != b.hr.UID && flux.MayInstall(other)
	})
	if len(pending) > 0 {
		err = fmt.Errorf("%s waits until Flux's limits on tenants are known: %s has not been released yet", tenants[i], manifest.IDOf(pending[0]))
	}
	return b.state.secrets.Error(err)
}

func manifestsOf(release *helm.Release) []manifest.Object {
	objects := make([]manifest.Object, len(release.Items))
	for i, item := range release.Items {
		objects[i] = item.Manifest
	}
	return objects
}
