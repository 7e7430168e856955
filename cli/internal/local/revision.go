package local

import (
	"context"
	"errors"
	"reflect"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

// recordOf returns a live HelmRelease's entry for the newest revision, or nil if it has yet to adopt that.
func recordOf(live *helmv1.HelmRelease, stored *releasev1.Release) *helmv1.Snapshot {
	if history := live.Status.History; len(history) > 0 && history[0].Version == stored.Version {
		return &history[0]
	}
	return nil
}

// keepsRevision reports whether the controller would make no new revision, given that the values are the stored ones.
func (b *builder) keepsRevision(ctx context.Context, a *app, job *helmJob, live *helmv1.HelmRelease, origin chartOrigin, next *helmrevision.Rendered) (_ bool, err error) {
	spec, record := &job.release.Spec, recordOf(live, job.stored)
	comparison := helmrevision.Comparison{Stored: job.stored, Spec: spec, Chart: job.chart, Capabilities: job.capabilities, Lookup: job.lookup}
	if record == nil {
		if comparison.Vouched, err = b.fluxVouches(ctx, job); err != nil {
			return false, err
		}
		return comparison.Equal(ctx)
	}
	translated := job.stored.Labels[helmrevision.CompatibilityLabel] == string(core.CompatibilityFlux)
	if record.BuildDigest == "" || translated != (spec.Compatibility == core.CompatibilityFlux) || !sameEdits(spec, &live.Spec) {
		return false, nil
	}
	wanted, stored, adopted := next.Chart, job.stored.Chart, record.Action == ""
	sameVersion := wanted.Metadata.Version == stored.Metadata.Version || adopted && helmrevision.BareVersion(wanted) == helmrevision.BareVersion(stored)
	if wanted.Name() != stored.Name() || !sameVersion {
		return false, nil
	}
	same := wanted.AppVersion() == stored.AppVersion() && helmrevision.SameValues(wanted.Values, stored.Values) && helmrevision.SameFiles(wanted, stored)
	if _, given := pathFor(b.options.charts, a.ID); origin.inSource() && !given && origin.ReconcileStrategy == sourcev1.ReconcileStrategyChartVersion {
		if !same {
			a.note("the chart has changed but is still version %s, so it is not released; raise the version, or set reconcileStrategy: Revision", stored.Metadata.Version)
		}
		return true, nil
	}
	// Helm does not store subcharts, so only a published version or an equal manifest vouches for them.
	if vouched := !next.HasSubcharts || !origin.inSource() || next.Manifest == job.stored.Manifest; !same || vouched || !adopted {
		return same && vouched, nil
	}
	return comparison.Equal(ctx)
}

// fluxVouches asks the HelmRelease of Flux's that made the stored revision, as the controller would.
func (b *builder) fluxVouches(ctx context.Context, job *helmJob) (bool, error) {
	name, own := helmrevision.FluxOrigin(job.stored), b.inputs.server.own
	if name.Name == "" {
		return false, nil
	}
	mapping, err := own.Kinds.LookupAnyVersion(ctx, schema.GroupVersionKind{Group: flux.HelmGroup, Version: "v2", Kind: helmv1.HelmReleaseKind})
	if errors.Is(err, cluster.ErrUnknownKind) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	live, err := own.Read(ctx, mapping.Locate(manifest.ID{Group: flux.HelmGroup, Kind: helmv1.HelmReleaseKind, Namespace: name.Namespace, Name: name.Name}))
	if live == nil {
		return false, err
	}
	theirs := helmrevision.ReadFluxRelease(live)
	return theirs.Identity == job.release.WantedRelease() && theirs.Vouches(job.stored.Version, &job.release.Spec), nil
}

// sameEdits compares the settings that change a manifest, other than the chart and the values.
func sameEdits(wanted, live *helmv1.HelmReleaseSpec) bool {
	edits := func(spec *helmv1.HelmReleaseSpec) []any {
		var files []string
		if spec.Chart != nil {
			files = spec.Chart.Spec.ValuesFiles
		}
		return []any{spec.PostRenderers, spec.PostRenderStrategy, spec.CommonMetadata, files}
	}
	return reflect.DeepEqual(edits(wanted), edits(live))
}

// whyReinstall returns what would make the controller uninstall the running release, or "".
func (j *helmJob) whyReinstall(live *helmv1.HelmRelease) string {
	running, renamesInPlace := live.Status.ReleaseIdentity, j.release.Spec.Upgrade.ChartNameChangeStrategy == helmv1.ChartNameInPlaceUpdate
	switch {
	case running.ReleaseName != "" && running != j.release.WantedRelease():
		return "releaseName, targetNamespace or storageNamespace changes"
	case j.stored != nil && j.stored.Chart.Name() != j.chart.Name() && !renamesInPlace:
		return "the chart's name changes"
	}
	return ""
}
