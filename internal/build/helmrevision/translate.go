package helmrevision

import (
	"cmp"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

// CompatibilityLabel says on a storage Secret whether the revision's objects were
// translated, since the spec may have changed and be waiting for approval.
const CompatibilityLabel = "helm." + core.Domain + "/compatibility"

// Reader turns a chart's output into the objects to write. Helm's storage keeps
// the output as it was rendered, which is how Flux stores and expects it.
type Reader struct {
	Compatibility core.Compatibility
	// Namespace goes to the objects that have none.
	Namespace string

	// Withheld gathers the objects that were held or skipped, and Notes says why.
	Withheld []manifest.Object
	Notes    []flux.Note
}

// Read decodes manifests and translates them as a whole. file is where they come from, unless they say so themselves.
func (r *Reader) Read(manifests, file string) ([]Object, error) {
	objects, err := Decode(manifests)
	for i, obj := range objects {
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), r.Namespace))
		objects[i].Template = cmp.Or(obj.Template, file)
	}
	if err != nil || r.Compatibility != core.CompatibilityFlux {
		return objects, err
	}
	return r.translate(objects)
}

func (r *Reader) translate(objects []Object) (_ []Object, err error) {
	frozen := make([]manifest.Object, len(objects))
	for i, obj := range objects {
		named := obj.DeepCopy()
		named.SetName(cmp.Or(obj.GetName(), obj.GetGenerateName()))
		if frozen[i], err = manifest.New(named.Object, obj.Template); err != nil {
			return nil, err
		}
	}
	result := flux.Translate(frozen)
	r.Withheld, r.Notes = append(r.Withheld, result.Withheld...), append(r.Notes, result.Notes...)
	slices.SortStableFunc(r.Notes, func(a, b flux.Note) int { return cmp.Compare(a.Outcome, b.Outcome) })

	var applied []Object
	for i, obj := range objects {
		translated := result.All[i]
		if slices.ContainsFunc(result.Withheld, func(other manifest.Object) bool { return other.Hash() == translated.Hash() }) {
			continue
		}
		if translated.Hash() != frozen[i].Hash() {
			obj.AsWritten, obj.Unstructured = obj.Unstructured, translated.Content()
			if obj.AsWritten.GetName() == "" {
				unstructured.RemoveNestedField(obj.Object, "metadata", "name")
			}
		}
		applied = append(applied, obj)
	}
	return applied, nil
}

// Hooks reads hooks one by one, as Helm runs them.
func (r *Reader) Hooks(hooks []*releasev1.Hook) ([]Object, error) {
	var all []Object
	for _, hook := range hooks {
		objects, err := r.Read(hook.Manifest, hook.Path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", hook.Path, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// CRDs reads the files of a chart's crds folders.
func (r *Reader) CRDs(files []chart.CRD) ([]Object, error) {
	var all []Object
	for _, file := range files {
		objects, err := r.Read(string(file.File.Data), file.Filename)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Filename, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// APIVersions returns what templates are to see in .Capabilities, besides what the cluster serves.
func APIVersions(compatibility core.Compatibility) common.VersionSet {
	if compatibility != core.CompatibilityFlux {
		return nil
	}
	var versions common.VersionSet
	for _, kind := range flux.Kinds() {
		versions = append(versions, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}
