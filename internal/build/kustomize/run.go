package kustomize

import (
	"cmp"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"fairlead.dev/internal/text/yamlfile"
)

// run builds a folder of the overlay, and adds the size of its objects to built.
func (b *build) run(dir string, order krusty.ReorderOption, built *yamlfile.Size) ([]Document, error) {
	// kyaml keeps its schema in globals, which outlast a build.
	if b.customSchema {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	resources, err := krusty.MakeKustomizer(&krusty.Options{
		Reorder: order,
		// Staging has confined every path to the source.
		LoadRestrictions: types.LoadRestrictionsNone,
		PluginConfig:     types.DisabledPluginConfig(),
	}).Run(b.overlay, dir)
	if err != nil {
		return nil, b.explain(err)
	}
	documents := make([]Document, resources.Size())
	for i, object := range resources.Resources() {
		if documents[i], err = b.document(object, built); err != nil {
			return nil, yamlfile.Errorf(object.GetKind()+"/"+object.GetName(), 0, "%w", err)
		}
	}
	return documents, nil
}

func (b *build) document(object *resource.Resource, built *yamlfile.Size) (Document, error) {
	// The objects leave the worker, and its limit on memory.
	size, _ := yamlfile.SizeOf(object.YNode())
	if err := cmp.Or(built.Grow(size), size.CheckDocument()); err != nil {
		return Document{}, err
	}
	yamlfile.QuoteBlocks(object.YNode())
	var content unstructured.Unstructured
	encoded, err := object.MarshalJSON()
	if err == nil {
		err = kjson.Unmarshal(encoded, &content.Object)
	}
	if err != nil {
		return Document{}, b.explain(err)
	}
	gvk := content.GroupVersionKind()
	document := Document{
		Origin: b.takeOrigin(content.Object),
		kind:   resid.Gvk{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind},
		name:   cmp.Or(content.GetNamespace(), "~X") + "|" + content.GetName(),
	}
	document.JSON, err = json.Marshal(content.Object)
	return document, err
}
