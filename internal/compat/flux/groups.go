package flux

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/manifest"
)

// Flux's API groups.
const (
	SourceGroup       = "source.toolkit.fluxcd.io"
	ExtensionsGroup   = "source.extensions.fluxcd.io"
	KustomizeGroup    = "kustomize.toolkit.fluxcd.io"
	HelmGroup         = "helm.toolkit.fluxcd.io"
	ImageGroup        = "image.toolkit.fluxcd.io"
	NotificationGroup = "notification.toolkit.fluxcd.io"
	// OperatorGroup is that of the Flux Operator, which has no counterpart.
	OperatorGroup = "fluxcd.controlplane.io"
)

// version is that of all of Fairlead's groups.
const version = "v1"

type group struct {
	ours  string
	kinds []string
	// versions are those that translate, newest first.
	versions []string
}

var groups = map[string]group{
	SourceGroup: {
		"source." + core.Domain,
		[]string{"GitRepository", "OCIRepository", "Bucket", "HelmRepository", "HelmChart", "ExternalArtifact"},
		[]string{"v1", "v1beta2", "v1beta1"},
	},
	ExtensionsGroup:   {"source." + core.Domain, []string{"ArtifactGenerator"}, []string{"v1beta1"}},
	KustomizeGroup:    {"kustomize." + core.Domain, []string{"Kustomization"}, []string{"v1", "v1beta2", "v1beta1"}},
	HelmGroup:         {"helm." + core.Domain, []string{"HelmRelease"}, []string{"v2", "v2beta2", "v2beta1"}},
	ImageGroup:        {"image." + core.Domain, []string{"ImageRepository", "ImagePolicy", "ImageUpdateAutomation"}, []string{"v1", "v1beta2", "v1beta1"}},
	NotificationGroup: {"notification." + core.Domain, []string{"Receiver", "Provider", "Alert"}, []string{"v1", "v1beta3", "v1beta2", "v1beta1"}},
}

// IsGroup reports whether an API group is one of Flux's, translated or not.
func IsGroup(name string) bool { return strings.HasSuffix(name, ".fluxcd.io") || name == OperatorGroup }

func versionsOf(name string) []string { return groups[name].versions }

// Kinds lists Flux's kinds that translate, in each version that does.
func Kinds() []schema.GroupVersionKind {
	var kinds []schema.GroupVersionKind
	for name, group := range groups {
		for _, kind := range group.kinds {
			for _, version := range group.versions {
				kinds = append(kinds, schema.GroupVersionKind{Group: name, Version: version, Kind: kind})
			}
		}
	}
	slices.SortStableFunc(kinds, func(a, b schema.GroupVersionKind) int { return strings.Compare(a.Kind, b.Kind) })
	return kinds
}

// Counterpart returns the object of Fairlead's that one of Flux's becomes.
func Counterpart(id manifest.ID) (manifest.ID, bool) {
	group := groups[id.Group]
	if !slices.Contains(group.kinds, id.Kind) {
		return id, false
	}
	id.Group = group.ours
	return id, true
}

// Original reverses Counterpart.
func Original(id manifest.ID) (manifest.ID, bool) {
	for name, group := range groups {
		if group.ours == id.Group && slices.Contains(group.kinds, id.Kind) {
			id.Group = name
			return id, true
		}
	}
	return id, false
}

// Twin is Counterpart for an object of Flux's, and Original for one of Fairlead's.
func Twin(id manifest.ID) (manifest.ID, bool) {
	if twin, found := Counterpart(id); found {
		return twin, true
	}
	return Original(id)
}

// IsApp reports whether an object is a Kustomization or HelmRelease of Fairlead's.
func IsApp(id manifest.ID) bool {
	return id.Group == kustomizev1.GroupVersion.Group && id.Kind == kustomizev1.KustomizationKind ||
		id.Group == helmv1.GroupVersion.Group && id.Kind == helmv1.HelmReleaseKind
}
