package helmchart

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/kustomize"
)

// PostRenderer applies a spec's postRenderers and commonMetadata. It implements Helm's interface.
type PostRenderer struct {
	ctx  context.Context
	spec *helmv1.HelmReleaseSpec
}

// NewPostRenderer returns nil if spec asks for no edit, so that the manifest stays exactly Helm's.
func NewPostRenderer(ctx context.Context, spec *helmv1.HelmReleaseSpec) *PostRenderer {
	if len(spec.PostRenderers) == 0 && spec.CommonMetadata == nil {
		return nil
	}
	return &PostRenderer{ctx: ctx, spec: spec}
}

// Run edits a stream of manifests.
func (p *PostRenderer) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	manifests := rendered.Bytes()
	if len(bytes.TrimSpace(manifests)) == 0 {
		return rendered, nil
	}
	var err error
	for i, renderer := range p.spec.PostRenderers {
		if edits := renderer.Kustomize; edits != nil {
			if manifests, err = kustomize.Patch(p.ctx, manifests, edits.Patches, edits.Images); err != nil {
				return nil, fmt.Errorf("postRenderers[%d]: %w", i, err)
			}
		}
	}
	if p.spec.CommonMetadata == nil {
		return bytes.NewBuffer(manifests), nil
	}
	return addMetadata(manifests, p.spec.CommonMetadata)
}

func addMetadata(manifests []byte, common *core.CommonMetadata) (*bytes.Buffer, error) {
	nodes, err := kio.ParseAll(string(manifests))
	if err != nil {
		return nil, err
	}
	var setters []yaml.Filter
	for _, key := range slices.Sorted(maps.Keys(common.Labels)) {
		setters = append(setters, yaml.SetLabel(key, common.Labels[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(common.Annotations)) {
		setters = append(setters, yaml.SetAnnotation(key, common.Annotations[key]))
	}
	for _, node := range nodes {
		// A template's bare "labels:" is null, and has no place for an entry.
		if err := node.PipeE(yaml.Lookup("metadata"), yaml.FieldClearer{Name: "labels", IfEmpty: true}); err != nil {
			return nil, fmt.Errorf("commonMetadata: %w", err)
		}
		for _, setter := range setters {
			if err := node.PipeE(setter); err != nil {
				return nil, fmt.Errorf("commonMetadata: %w", err)
			}
		}
	}
	text, err := kio.StringAll(nodes)
	return bytes.NewBufferString(text), err
}
