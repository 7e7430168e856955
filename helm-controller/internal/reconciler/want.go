package reconciler

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/chartsource"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/build/keyring"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/delivery"
)

const reasonValuesFailed = "ValuesFailed"

// want is the release that the spec and its inputs ask for.
type want struct {
	chart chartsource.Source
	// inputs changes whenever an input does. It covers the versions of Secrets, not their values.
	inputs string
	// versions are those of the ConfigMaps and Secrets in valuesFrom.
	versions []string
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

// name is the source revision, or the chart's version.
func (w *want) name() string { return cmp.Or(w.chart.Revision, w.chart.Artifact.Revision) }

// findWant costs no request and no chart load.
func (b *backend) findWant(ctx context.Context) (delivery.Inputs, error) {
	source, err := b.chart.Find(ctx)
	if err != nil {
		return delivery.Inputs{}, err
	}
	inputs := delivery.Inputs{Source: source.Origin, Artifact: source.Artifact, Applies: core.Artifact{Revision: source.Revision}}
	found, err := b.gather(ctx, source)
	if inputs.Missing = err; err != nil {
		return inputs, nil
	}
	inputs.Versions = found.versions
	if found.content, err = b.identifyContent(ctx, found); err == nil {
		b.want, b.state.want = found, found
	}
	return inputs, err
}

// identifyContent digests the chart and the values, not the manifest: many
// charts render something random, and an id has to come out the same again.
func (b *backend) identifyContent(ctx context.Context, found *want) (string, error) {
	if !b.Spec.Sync.Gates() {
		b.Status.Admitted = nil
		return "", nil
	}
	key, err := b.Key(ctx)
	// A forced upgrade renders anew and runs the hooks, so it is a change like any other.
	forced := b.hr.Annotations[helmv1.ForceUpgradeAnnotation]
	return key.Digest([]byte(digest(found.buildDigest, found.values, b.hr.WantedRelease(), forced, helm.CompatibilityOf(&b.hr.Spec)))), err
}

func (b *backend) gather(ctx context.Context, source chartsource.Source) (*want, error) {
	spec := &b.hr.Spec
	keys, err := b.Keyring.Read(ctx, b.Watches, b.hr.Namespace, spec.Decryption)
	if err != nil {
		return nil, err
	}
	valuesFrom, versions, err := b.readValuesFrom(ctx)
	if err != nil {
		return nil, err
	}
	found := &want{chart: source, keys: keys, versions: versions}
	found.buildDigest = digest(source.Artifact.Digest, source.ValuesFiles, spec.PostRenderers, spec.PostRenderStrategy, spec.CommonMetadata)
	found.inputs = digest(found.buildDigest, spec, keys.Versions, versions)
	if known := b.state.want; known != nil && known.inputs == found.inputs {
		found.values, found.outcome, found.publicInputs = known.values, known.outcome, known.publicInputs
		return found, nil
	}

	found.publicInputs = helmrevision.PublicInputs(b.hr, valuesFrom)
	var inline []byte
	if spec.Values != nil {
		inline = spec.Values.Raw
	}
	found.values, err = helmchart.MergeValues(valuesFrom, inline, b.state.secrets)
	found.outcome = digest(found.buildDigest, found.values, b.hr.WantedRelease(),
		spec.KubeConfig, spec.ServiceAccountName, spec.Timeout, spec.Install.Rollout, spec.Upgrade.Rollout, spec.HealthCheckExprs, helm.CompatibilityOf(spec))
	return found, err
}

func (b *backend) readValuesFrom(ctx context.Context) (found []helmchart.ValuesSource, versions []string, err error) {
	for _, ref := range b.hr.Spec.ValuesFrom {
		read := b.Process.Refs.ConfigMap
		if ref.Kind == "Secret" {
			read = b.Process.Refs.Secret
		}
		data, err := read(ctx, b.Watches, b.hr.Namespace, ref.Name)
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
func (b *backend) build() helm.Build {
	want, artifacts, trace := b.want, b.Artifacts, b.state.trace
	archive := helmchart.Archive{ValuesFiles: want.chart.ValuesFiles, Secrets: b.state.secrets}
	if b.isTracing() {
		archive.Derived = &trace.Derived
		trace.AddPublic(want.publicInputs...)
	}
	return helm.Build{Values: want.values, Open: func(ctx context.Context) (source helmchart.Source, err error) {
		if archive.Decryptor, err = want.keys.Decryptor(); err != nil {
			return source, err
		}
		if archive.Content, err = artifacts.Download(ctx, want.chart.Artifact); err != nil {
			return source, fmt.Errorf("downloading the chart: %w", err)
		}
		if source, err = archive.Open(ctx); err == nil && archive.Derived != nil {
			trace.knowsChart.Store(true)
		}
		return source, err
	}}
}
