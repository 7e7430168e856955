// Package desired works out which release a HelmRelease asks for, and which secret values may be in it.
package desired

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/chartsource"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/build/keyring"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/redact"
)

// Inputs are what a HelmRelease refers to.
type Inputs struct {
	Chart      chartsource.Source
	Keys       keyring.Keys
	ValuesFrom []helmchart.ValuesSource
	// Versions are those of the ConfigMaps and Secrets in ValuesFrom.
	Versions []string
}

// Gather reads the inputs beside the chart from watches.
func Gather(ctx context.Context, sub *watch.Subscriber, ring keyring.Keyring, hr *helmv1.HelmRelease, chart chartsource.Source) (Inputs, error) {
	keys, err := ring.Read(ctx, sub, hr.Namespace, hr.Spec.Decryption)
	if err != nil {
		return Inputs{}, err
	}
	inputs := Inputs{Chart: chart, Keys: keys}
	for _, ref := range hr.Spec.ValuesFrom {
		read := ring.Refs.ConfigMap
		if ref.Kind == "Secret" {
			read = ring.Refs.Secret
		}
		data, err := read(ctx, sub, hr.Namespace, ref.Name)
		if err != nil && (!ref.Optional || !errors.Is(err, refs.ErrNotFound)) {
			return Inputs{}, fmt.Errorf("valuesFrom: %w", err)
		}
		inputs.ValuesFrom = append(inputs.ValuesFrom, helmchart.ValuesSource{ValuesReference: ref, Entries: data.Entries})
		inputs.Versions = append(inputs.Versions, data.Version)
	}
	return inputs, nil
}

// Release is what a spec and its inputs ask for.
type Release struct {
	Inputs
	Values map[string]any
	// InputsID changes whenever an input does. It covers the versions of Secrets, not their values.
	InputsID string
	// BuildDigest covers all but the values that decides the manifest.
	BuildDigest string
	// Outcome covers all that decides how a job ends. It could betray secret values, so it stays in memory.
	Outcome string
	// Content is the result of Identify under release control, and empty without it.
	Content string

	// public are the spec and the values that hold no secret.
	public []string
}

// New merges the values, and adds the secret ones to secrets. It reuses those of previous, which may be nil, if the inputs are the same.
func New(hr *helmv1.HelmRelease, inputs Inputs, previous *Release, secrets *redact.Set) (_ *Release, err error) {
	spec, chart := &hr.Spec, inputs.Chart
	r := &Release{Inputs: inputs}
	r.BuildDigest = digest(chart.Artifact.Digest, chart.ValuesFiles, spec.PostRenderers, spec.PostRenderStrategy, spec.CommonMetadata)
	r.InputsID = digest(r.BuildDigest, spec, inputs.Keys.Versions, inputs.Versions)
	if previous != nil && previous.InputsID == r.InputsID {
		r.Values, r.Outcome, r.public = previous.Values, previous.Outcome, previous.public
		return r, nil
	}

	var inline []byte
	if spec.Values != nil {
		inline = spec.Values.Raw
	}
	if r.Values, err = helmchart.MergeValues(inputs.ValuesFrom, inline, secrets); err != nil {
		return nil, err
	}
	r.public = helmrevision.PublicInputs(hr, inputs.ValuesFrom)
	r.Outcome = digest(r.BuildDigest, r.Values, hr.WantedRelease(), spec.KubeConfig, spec.ServiceAccountName, spec.Timeout,
		spec.Install.Rollout, spec.Upgrade.Rollout, spec.HealthCheckExprs, helm.CompatibilityOf(spec))
	return r, nil
}

// Name is the source revision, or the chart's version.
func (r *Release) Name() string { return cmp.Or(r.Chart.Revision, r.Chart.Artifact.Revision) }

// Identify digests the chart and the values, not the manifest: many
// charts render something random, and an id has to come out the same again.
func (r *Release) Identify(hr *helmv1.HelmRelease, key plankey.Key) string {
	// A forced upgrade renders anew and runs the hooks, so it is a change like any other.
	forced := hr.Annotations[helmv1.ForceUpgradeAnnotation]
	return key.Digest([]byte(digest(r.BuildDigest, r.Values, hr.WantedRelease(), forced, helm.CompatibilityOf(&hr.Spec))))
}

func digest(parts ...any) string {
	encoded, _ := json.Marshal(parts) //nolint:errchkjson // The parts are API types and strings.
	sum := sha256.Sum256(encoded)
	return fmt.Sprintf("%x", sum[:12])
}
