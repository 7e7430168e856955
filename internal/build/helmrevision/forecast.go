package helmrevision

import (
	"cmp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// forecast is a cluster as it will be once a chart's crds folders are written.
// The helm command writes them before it renders, and charts count on that.
type forecast struct {
	served  common.VersionSet
	live    Lookup
	objects []Object
	// replace says that the objects also replace those that exist.
	replace bool
}

// DefinedKinds returns the kind that obj defines, in each version that it serves. It is empty unless obj is a CRD.
func DefinedKinds(obj *unstructured.Unstructured) (kinds []schema.GroupVersionKind) {
	if obj.GroupVersionKind().GroupKind() != (schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}) {
		return nil
	}
	group, _, _ := unstructured.NestedString(obj.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(obj.Object, "spec", "names", "kind")
	field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, item := range versions {
		version, _ := item.(map[string]any)
		name, _ := version["name"].(string)
		if served, _ := version["served"].(bool); served {
			kinds = append(kinds, schema.GroupVersionKind{Group: group, Version: name, Kind: kind})
		}
	}
	return kinds
}

// servedVersions returns the API versions in which versions has a kind.
func servedVersions(versions common.VersionSet, kind schema.GroupKind) (found []string) {
	for _, entry := range versions {
		if apiVersion, is := strings.CutSuffix(entry, "/"+kind.Kind); is && strings.HasPrefix(apiVersion, kind.Group+"/") {
			found = append(found, apiVersion)
		}
	}
	return found
}

func (f forecast) apiVersions() common.VersionSet {
	versions := slices.Clone(f.served)
	remove := func(entry string) {
		versions = slices.DeleteFunc(versions, func(other string) bool { return other == entry })
	}
	for _, obj := range f.objects {
		kinds := DefinedKinds(obj.Unstructured)
		if len(kinds) == 0 {
			continue
		}
		old := servedVersions(versions, kinds[0].GroupKind())
		if len(old) > 0 && !f.replace {
			continue
		}
		for _, apiVersion := range old {
			remove(apiVersion + "/" + kinds[0].Kind)
			if !slices.ContainsFunc(versions, func(other string) bool { return strings.HasPrefix(other, apiVersion+"/") }) {
				remove(apiVersion)
			}
		}
		for _, kind := range kinds {
			apiVersion := kind.GroupVersion().String()
			remove(apiVersion)
			versions = append(versions, apiVersion, apiVersion+"/"+kind.Kind)
		}
	}
	return versions
}

func (f forecast) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	wanted := schema.FromAPIVersionAndKind(apiVersion, kind)
	defines := func(obj Object) bool { return slices.Contains(DefinedKinds(obj.Unstructured), wanted) }
	if slices.ContainsFunc(f.objects, defines) && !f.served.Has(apiVersion+"/"+kind) {
		// Objects of the kind can exist only if the CRD is there already, with other versions.
		if old := servedVersions(f.served, wanted.GroupKind()); len(old) > 0 {
			return f.live(slices.Max(old), kind, namespace, name)
		} else if name != "" {
			return map[string]any{}, nil
		}
		return map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "metadata": map[string]any{}, "items": []any{}}, nil
	}
	found, err := f.live(apiVersion, kind, namespace, name)
	for _, obj := range f.objects {
		if err == nil && obj.GroupVersionKind() == wanted && cmp.Or(name, obj.GetName()) == obj.GetName() {
			found = f.include(found, obj, name == "")
		}
	}
	return found, err
}

// include puts an object of the crds folders into what a lookup has found.
func (f forecast) include(found map[string]any, obj Object, isList bool) map[string]any {
	items, _ := found["items"].([]any)
	if !isList {
		items = []any{found}
	}
	for _, item := range items {
		if live, _ := item.(map[string]any); (&unstructured.Unstructured{Object: live}).GetName() == obj.GetName() {
			if f.replace {
				live["spec"] = runtime.DeepCopyJSONValue(obj.Object["spec"])
			}
			return found
		}
	}
	if !isList {
		return obj.DeepCopy().Object
	}
	found["items"] = append(items, obj.DeepCopy().Object)
	return found
}
