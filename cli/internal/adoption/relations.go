package adoption

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/compat/flux"
)

// inputPaths are the references to what an object reads, with the kind that they imply.
var inputPaths = []struct {
	path []string
	kind string
}{
	{[]string{"sourceRef"}, sourcev1.GitRepositoryKind}, {[]string{"chartRef"}, ""}, {[]string{"chart", "spec", "sourceRef"}, ""},
	{[]string{"sources"}, ""}, {[]string{"include", "repository"}, sourcev1.GitRepositoryKind}, {[]string{"imageRepositoryRef"}, "ImageRepository"},
}

// inputsOf returns what an object of either tool reads, as far as that exists.
func (c *census) inputsOf(obj *unstructured.Unstructured) []*pair {
	var inputs []*pair
	for _, place := range inputPaths {
		inputs = append(inputs, c.follow(obj, obj.Object["spec"], place.path, place.kind)...)
	}
	if chart := c.chartOf(obj); chart != nil {
		inputs = append(inputs, chart)
	}
	for _, input := range inputs {
		// A generated artifact may exist on one side only, and is as good as its generator.
		if input.Kind == sourcev1.ExternalArtifactKind {
			inputs = append(inputs, c.follow(obj, cmp.Or(input.theirs, input.ours).Object["spec"], []string{"sourceRef"}, "")...)
		}
	}
	return slices.DeleteFunc(inputs, func(input *pair) bool { return input.Kind == sourcev1.ExternalArtifactKind })
}

func (c *census) dependenciesOf(obj *unstructured.Unstructured) []*pair {
	return c.follow(obj, obj.Object["spec"], []string{"dependsOn"}, obj.GetKind())
}

// follow passes through every list on the way to the references at path.
func (c *census) follow(from *unstructured.Unstructured, value any, path []string, kind string) (found []*pair) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, c.follow(from, item, path, kind)...)
		}
	case map[string]any:
		if len(path) > 0 {
			return c.follow(from, value[path[0]], path[1:], kind)
		}
		ref := &unstructured.Unstructured{Object: value}
		if p := c.find(cmp.Or(text(ref, "kind"), kind), cmp.Or(text(ref, "namespace"), from.GetNamespace()), text(ref, "name")); p != nil {
			found = append(found, p)
		}
	}
	return found
}

// chartOf returns the HelmChart that is made for a HelmRelease's spec.chart, or nil.
func (c *census) chartOf(obj *unstructured.Unstructured) *pair {
	if obj.GetKind() != helmReleaseKind || text(obj, "spec", "chart", "spec", "chart") == "" {
		return nil
	}
	namespace := cmp.Or(text(obj, "spec", "chart", "spec", "sourceRef", "namespace"), obj.GetNamespace())
	return c.find(sourcev1.HelmChartKind, namespace, obj.GetNamespace()+"-"+obj.GetName())
}

// parentOf returns the Kustomization or HelmRelease, of the same tool, that has applied obj, or nil.
func (c *census) parentOf(obj *unstructured.Unstructured) *pair {
	for _, kind := range appKinds {
		keys := owners[kind].ours.labels
		if flux.IsGroup(obj.GroupVersionKind().Group) {
			keys = owners[kind].theirs.labels
		}
		if parent := c.find(kind, obj.GetLabels()[keys.Namespace], obj.GetLabels()[keys.Name]); parent != nil {
			return parent
		}
	}
	return nil
}

// search returns the first of start, and of all that next leads to from there, that is wanted, or nil.
func search(start []*pair, next func(*pair) []*pair, wanted func(*pair) bool) *pair {
	queue, seen := slices.Clone(start), map[*pair]bool{nil: true}
	for i := 0; i < len(queue); i++ {
		if p := queue[i]; !seen[p] {
			if seen[p] = true; wanted(p) {
				return p
			}
			queue = append(queue, next(p)...)
		}
	}
	return nil
}
