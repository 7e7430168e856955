package flux

import (
	"cmp"
	"path"
	"regexp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/manifest"
)

func isRoleBinding(id manifest.ID) bool {
	return id.Group == rbacv1.GroupName && id.Kind == "RoleBinding"
}

// Onboarding returns the objects by which an app in the namespace home may hand another to a tenant:
// RoleBindings, the apps beside them, and Kustomizations that have a source of their own there.
func Onboarding(objects []manifest.Object, home string) []manifest.ID {
	bound := map[string]bool{}
	for _, obj := range objects {
		bound[obj.Namespace] = bound[obj.Namespace] || isRoleBinding(obj.ID)
	}
	var ids []manifest.ID
	for _, obj := range objects {
		if obj.Namespace == home || !opens(obj.ID) {
			continue
		}
		source, _, _ := unstructured.NestedString(obj.Content().Object, "spec", "sourceRef", "namespace")
		if bound[obj.Namespace] || obj.Kind == kustomizev1.KustomizationKind && cmp.Or(source, obj.Namespace) == obj.Namespace {
			ids = append(ids, obj.ID)
		}
	}
	return ids
}

// MayInstall reports whether an object is a HelmRelease that goes by the name of a chart that installs Flux.
func MayInstall(obj manifest.Object) bool {
	if !IsApp(obj.ID) || obj.Kind != helmv1.HelmReleaseKind {
		return false
	}
	content := obj.Content().Object
	chart, _, _ := unstructured.NestedString(content, "spec", "chart", "spec", "chart")
	source, _, _ := unstructured.NestedString(content, "spec", "chartRef", "name")
	return slices.ContainsFunc([]string{obj.Name, path.Base(chart), source}, func(name string) bool {
		return name == "flux" || name == "flux2" || name == "flux-instance"
	})
}

var limitsPattern = regexp.MustCompile(
	`no-cross-namespace-refs|default-service-account|watch-all-namespaces=f|multitenant|flux2\b|flux-instance|fairlead-flux-limits`)

// MentionsLimits reports whether a file that cannot be built might hold limits.
func MentionsLimits(text []byte) bool { return limitsPattern.Match(text) }
