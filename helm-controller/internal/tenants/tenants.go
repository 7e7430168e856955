// Package tenants puts Flux's limits on tenants in force where a chart brings Flux, and keeps a tenant from starting before that.
package tenants

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

// Limits serves one pass over one HelmRelease.
type Limits struct {
	HelmRelease *helmv1.HelmRelease
	Tenancy     cluster.Tenancy
	Target      *cluster.Target
	Watches     *watch.Subscriber
	// Local reads the controller's own cluster.
	Local   dynamic.Interface
	Secrets *redact.Set
}

// Admit has to succeed before a revision is written. applied are the objects of earlier ones.
func (l Limits) Admit(ctx context.Context, release *helm.Release, applied inventory.Set) error {
	if err := l.Confine(ctx, release); err != nil {
		return err
	}
	return l.Secrets.Error(l.awaitFluxChart(ctx, release, applied))
}

// Confine puts in force the limits that a revision gives Flux.
func (l Limits) Confine(ctx context.Context, release *helm.Release) error {
	if release.Compatibility != core.CompatibilityFlux {
		return nil
	}
	installation, err := flux.InstallationIn(release.Notes)
	if err == nil {
		err = flux.Confine(ctx, l.Watches, l.Tenancy, l.Target, installation, manifestsOf(release))
	}
	return errclass.Retry(core.AccessDeniedReason, l.Secrets.Error(err))
}

// awaitFluxChart fails if a revision starts a tenant's app while a chart that may bring Flux's limits has not been released.
func (l Limits) awaitFluxChart(ctx context.Context, release *helm.Release, applied inventory.Set) error {
	hr := l.HelmRelease
	if release.Compatibility != core.CompatibilityFlux || hr.Spec.KubeConfig != nil || l.Tenancy.IsLockedDown() {
		return nil
	}
	tenants, _ := flux.Onboarding(manifestsOf(release), hr.Namespace)
	i := slices.IndexFunc(tenants, func(id manifest.ID) bool { return flux.IsApp(id) && !applied.Has(id) })
	if own, _ := flux.InstallationIn(release.Notes); i < 0 || own.Found {
		return nil
	}
	if limits, err := l.Tenancy.FluxLimits(ctx, l.Watches); limits != nil || err != nil {
		return err
	}
	pending, err := cluster.Find(ctx, l.Local.Resource(helmv1.GroupVersion.WithResource("helmreleases")), func(other *unstructured.Unstructured) bool {
		history, _, _ := unstructured.NestedSlice(other.Object, "status", "history")
		compatibility, _, _ := unstructured.NestedString(other.Object, "spec", "compatibility")
		return len(history) == 0 && compatibility == string(core.CompatibilityFlux) && other.GetUID() != hr.UID && flux.MayInstall(other)
	})
	if len(pending) > 0 {
		err = fmt.Errorf("%s waits until Flux's limits on tenants are known: %s has not been released yet", tenants[i], manifest.IDOf(pending[0]))
	}
	return err
}

func manifestsOf(release *helm.Release) []manifest.Object {
	objects := make([]manifest.Object, len(release.Items))
	for i, item := range release.Items {
		objects[i] = item.Manifest
	}
	return objects
}
