package reconciler

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/build/keyring"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/errclass"
)

const reasonValuesFailed = "ValuesFailed"

// want is the release that the spec and its inputs ask for.
type want struct {
	chart chartSource
	// inputs changes whenever an input does. It covers the versions of Secrets, not their values.
	inputs string
	// buildDigest covers all but the values that decides the manifest.
	buildDigest string
	// outcome covers all that decides how a job ends. It could betray secret values, so it stays in memory.
	outcome string
	// content identifies the chart and values under release control, and is empty without it.
	content string
	values  map[string]any
	keys    keyring.Keys
	// publicInputs are the spec and the values that hold no secret.
	publicInputs []string
}

// findWant costs no request and no chart load.
func (r *run) findWant(ctx context.Context) error {
	if err := r.graph.Validate(ctx, r.Watches, r.dependant()); err != nil {
		return err
	}
	source, err := r.findChart(ctx)
	if err != nil {
		return err
	}
	found, err := r.gather(ctx, source)
	if err != nil {
		// A dependency may be about to create what is missing.
		if waiting := r.awaitDependencies(ctx); waiting != nil {
			return waiting
		}
		return errclass.Retry(reasonValuesFailed, err)
	}
	r.want, r.State.want, r.Revision = found, found, source.artifact.Revision
	return r.identifyContent(ctx)
}

func (r *run) gather(ctx context.Context, source chartSource) (*want, error) {
	spec := &r.hr.Spec
	keys, err := r.keyring.Read(ctx, r.Watches, r.hr.Namespace, spec.Decryption)
	if err != nil {
		return nil, err
	}
	valuesFrom, versions, err := r.readValuesFrom(ctx)
	if err != nil {
		return nil, err
	}
	found := &want{chart: source, keys: keys}
	found.buildDigest = digest(source.artifact.Digest, source.valuesFiles, spec.PostRenderers, spec.PostRenderStrategy, spec.CommonMetadata)
	found.inputs = digest(found.buildDigest, spec, keys.Versions, versions)
	if known := r.State.want; known != nil && known.inputs == found.inputs {
		found.values, found.outcome, found.publicInputs = known.values, known.outcome, known.publicInputs
		return found, nil
	}

	found.publicInputs = helmrevision.PublicInputs(r.hr, valuesFrom)
	var inline []byte
	if spec.Values != nil {
		inline = spec.Values.Raw
	}
	found.values, err = helmchart.MergeValues(valuesFrom, inline, r.State.secrets)
	found.outcome = digest(found.buildDigest, found.values, r.hr.WantedRelease(),
		spec.KubeConfig, spec.ServiceAccountName, spec.Timeout, spec.Install.Rollout, spec.Upgrade.Rollout, spec.HealthCheckExprs, helm.CompatibilityOf(spec))
	return found, err
}

func (r *run) readValuesFrom(ctx context.Context) (found []helmchart.ValuesSource, versions []string, err error) {
	for _, ref := range r.hr.Spec.ValuesFrom {
		read := r.process.Refs.ConfigMap
		if ref.Kind == "Secret" {
			read = r.process.Refs.Secret
		}
		data, err := read(ctx, r.Watches, r.hr.Namespace, ref.Name)
		if err != nil && (!ref.Optional || !errors.Is(err, refs.ErrNotFound)) {
			return nil, nil, fmt.Errorf("valuesFrom: %w", err)
		}
		found, versions = append(found, helmchart.ValuesSource{ValuesReference: ref, Entries: data.Entries}), append(versions, data.Version)
	}
	return found, versions, nil
}

func digest(parts ...any) string {
	encoded, _ := json.Marshal(parts) //nolint:errchkjson // The parts are API types and strings.
	sum := sha256.Sum256(encoded)
	return fmt.Sprintf("%x", sum[:12])
}

// build downloads and opens the chart only when a job asks for it.
func (r *run) build() helm.Build {
	want, artifacts, trace := r.want, r.artifacts, r.State.trace
	archive := helmchart.Archive{ValuesFiles: want.chart.valuesFiles, Secrets: r.State.secrets}
	if r.isTracing() {
		archive.Derived = &trace.Derived
		trace.AddPublic(want.publicInputs...)
	}
	return helm.Build{Values: want.values, Open: func(ctx context.Context) (source helmchart.Source, err error) {
		if archive.Decryptor, err = want.keys.Decryptor(); err != nil {
			return source, err
		}
		if archive.Content, err = artifacts.Download(ctx, want.chart.artifact); err != nil {
			return source, fmt.Errorf("downloading the chart: %w", err)
		}
		if source, err = archive.Open(ctx); err == nil && archive.Derived != nil {
			trace.knowsChart.Store(true)
		}
		return source, err
	}}
}

func (r *run) dependant() depgraph.Dependant {
	self := depgraph.Dependant{Kind: helmv1.HelmReleaseKind, Object: r.hr, DependsOn: r.hr.Spec.DependsOn}
	if r.want != nil {
		self.Source, self.Artifact.Revision = r.want.chart.origin, r.want.chart.revision
	}
	return self
}

func (r *run) awaitDependencies(ctx context.Context) error {
	return r.graph.Await(ctx, r.Watches, r.dependant(), r.State.readyExprs)
}
