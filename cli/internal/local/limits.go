package local

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/manifest"
)

var fluxControllers = map[string]string{kustomizev1.KustomizationKind: cluster.FluxKustomize, helmv1.HelmReleaseKind: cluster.FluxHelm}

// withFluxLimits adds the cluster's limits for a kind, unless the user may not read them.
func (s *server) withFluxLimits(ctx context.Context, tenancy cluster.Tenancy, reader *refs.Reader, kind string) cluster.Tenancy {
	limited := tenancy.WithFluxLimits(reader, cluster.SystemNamespace, fluxControllers[kind])
	if _, err := limited.FluxLimits(ctx, s.watches); apierrors.IsForbidden(err) {
		return tenancy
	}
	return limited
}

// sourceNamedBy returns the source of a Kustomization or HelmRelease, without its group.
func sourceNamedBy(app manifest.Object) (id manifest.ID) {
	for _, path := range [][]string{{"spec", "sourceRef"}, {"spec", "chartRef"}, {"spec", "chart", "spec", "sourceRef"}} {
		at := func(field string) string { return textAt(app, append(path, field)...) }
		if at("name") != "" {
			id = manifest.ID{Kind: at("kind"), Namespace: at("namespace"), Name: at("name")}
		}
	}
	id.Namespace = cmp.Or(id.Namespace, app.Namespace)
	return id
}

// checkAccess refuses a source that the controller would refuse.
func (s *server) checkAccess(ctx context.Context, app manifest.Object) error {
	if s == nil {
		return nil
	}
	source := sourceNamedBy(app)
	return s.tenancies[app.Kind].CheckAccess(ctx, s.watches, app.Namespace, source.Kind, source.Namespace, source.Name)
}

// limitsOf gathers the limits on tenants that apps would put in force in their own cluster.
func limitsOf(apps []*app) (limits cluster.FluxLimits, err error) {
	for _, a := range apps {
		// An app whose limits cannot be read has a finding of its own.
		found, _ := flux.InstallationIn(a.translation)
		if a.access.KubeConfig != nil {
			continue
		}
		if limits, _, err = limits.With(found.Limits); err != nil {
			return limits, fmt.Errorf("Flux's limits on tenants: %w", err) //nolint:staticcheck // A name.
		}
	}
	return limits, nil
}

// refusedBy says why limits keep an app from running, or returns "".
func refusedBy(limits cluster.FluxLimits, app manifest.Object) string {
	if source := sourceNamedBy(app); limits.Flags[fluxControllers[app.Kind]].NoCrossNamespaceRefs && source.Namespace != app.Namespace {
		return source.String() + " is in another namespace, and cross-namespace references are turned off, as under Flux"
	}
	return ""
}
