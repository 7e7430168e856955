package model

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/manifest"
)

// as converts an object from the server, whose schema has checked the types.
func as[T any](obj *unstructured.Unstructured) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed)
	return typed
}

// Sources lists all that an object is made from.
func (s Summary) Sources() []Ref {
	if s.Source == nil {
		return nil
	}
	return append([]Ref{*s.Source}, s.OtherSources...)
}

// describeGenerated adds what sets ArtifactGenerators and ExternalArtifacts apart.
func (s *Summary) describeGenerated(obj *unstructured.Unstructured) {
	switch s.Kind {
	case sourcev1.ExternalArtifactKind:
		if as[sourcev1.ExternalArtifact](obj).Generator() == "" {
			s.Source, s.ThirdParty = nil, true
		}
	case sourcev1.ArtifactGeneratorKind:
		field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "sources")
		list, _ := field.([]any)
		for _, item := range list {
			if ref := refIn(item, "", s.Namespace); s.Source == nil {
				s.Source = &ref
			} else if !slices.Contains(s.Sources(), ref) {
				s.OtherSources = append(s.OtherSources, ref)
			}
		}
	}
}

// Generated returns the artifact that an ExternalArtifact's generator offers.
func (c *Client) Generated(ctx context.Context, external *unstructured.Unstructured) (*core.Artifact, error) {
	summary := Summarize(external)
	if summary.Source == nil {
		return nil, fmt.Errorf("%s is published by another project's controller", summary.Ref)
	}
	generator, err := c.Get(ctx, *summary.Source)
	if err != nil {
		return nil, err
	}
	entry := as[sourcev1.ArtifactGenerator](generator).Status.Find(summary.Name)
	if entry == nil {
		return nil, fmt.Errorf("%s has no artifact", summary.Ref)
	}
	return entry.Artifact(), nil
}

// refuseThirdParty keeps a request that nothing would act on from passing for a success.
func (c *Client) refuseThirdParty(ctx context.Context, ref Ref) error {
	if ref.Kind != sourcev1.ExternalArtifactKind {
		return nil
	}
	obj, err := c.Get(ctx, ref)
	if err == nil && Summarize(obj).ThirdParty {
		return fmt.Errorf("%s is published by another project's controller, which has to be asked instead", ref)
	}
	return err
}

func (w *treeWalk) generated(ctx context.Context, generator *unstructured.Unstructured) []Node {
	var nodes []Node
	for _, entry := range as[sourcev1.ArtifactGenerator](generator).Status.Inventory {
		id := manifest.ID{Group: sourcev1.GroupVersion.Group, Kind: sourcev1.ExternalArtifactKind, Namespace: entry.Namespace, Name: entry.Name}
		nodes = append(nodes, w.visit(ctx, id, sourcev1.GroupVersion.Version))
	}
	return nodes
}
