package ownership

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"path"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

// The two kinds of app.
var (
	Kustomization = kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind).GroupKind()
	HelmRelease   = helmv1.GroupVersion.WithKind(helmv1.HelmReleaseKind).GroupKind()

	resources = map[schema.GroupKind]schema.GroupVersionResource{
		Kustomization: kustomizev1.GroupVersion.WithResource("kustomizations"),
		HelmRelease:   helmv1.GroupVersion.WithResource("helmreleases"),
	}
)

// IsApp reports whether an object is a Kustomization or a HelmRelease.
func IsApp(id manifest.ID) bool { return !resources[id.GroupKind()].Empty() }

// KindOf returns the kind of app that marks its objects with labels.
func KindOf(labels tracker.OwnerLabels) schema.GroupKind {
	if labels == tracker.KustomizationLabels {
		return Kustomization
	}
	return HelmRelease
}

// IDOf identifies an app.
func IDOf(kind schema.GroupKind, name types.NamespacedName) manifest.ID {
	return manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: name.Namespace, Name: name.Name}
}

// Describe names an app in a message.
func Describe(app manifest.ID) string { return app.Kind + " " + app.Namespace + "/" + app.Name }

// parentOf names the app of this install that has applied an object with these labels, if one has.
func parentOf(labels map[string]string) manifest.ID {
	for _, kind := range []tracker.OwnerLabels{tracker.KustomizationLabels, tracker.HelmReleaseLabels} {
		if owner := kind.OwnerIn(labels); owner.Name != "" && owner.Install == "" {
			return IDOf(KindOf(kind), owner.NamespacedName)
		}
	}
	return manifest.ID{}
}

// app is what matters here of a Kustomization or HelmRelease.
type app struct {
	id, parent             manifest.ID
	generation             int64
	created                time.Time
	terminating, suspended bool
	// protected says that its parent never prunes it, and orphans that its objects outlive it.
	protected, orphans bool
	// keepsDropped says that it does not prune.
	keepsDropped bool
	// reconciled is false until a controller has seen it, and isNew until it has applied something.
	reconciled, isNew bool
	access            cluster.Access
	// spec is equal for specs that differ only in the server's defaults.
	spec   [sha256.Size]byte
	source sources.Ref
	// values are the ConfigMaps and Secrets that its build reads.
	values []sources.Ref
	// paths is empty for a HelmRelease, since the text of a chart does not tell what it renders.
	paths []string
	// affixes and renames say that the spec changes the names in the files, in part or whole.
	affixes, renames bool
	namespace        string
	// occupied are the namespaces that it has objects in, and holds its apps and inputs in this cluster. Only decodeApp sets them.
	occupied []string
	holds    []manifest.ID
	// abandonedAt is when it has been failing for longOutage, or zero.
	abandonedAt time.Time
	// declared is empty if it has published nothing.
	declared core.Declaration
	// version is the resourceVersion.
	version string
}

func appOf(obj core.Deliverer) *app {
	name, status := types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}, obj.Delivery()
	a := &app{
		parent: parentOf(obj.GetLabels()), generation: obj.GetGeneration(), created: obj.GetCreationTimestamp().Time,
		terminating: obj.GetDeletionTimestamp() != nil,
		suspended:   apimeta.IsStatusConditionTrue(obj.Lifecycle().Conditions, core.SuspendedCondition),
		reconciled:  len(obj.Lifecycle().Conditions) > 0, isNew: status.Inventory == nil || len(status.Inventory.Entries) == 0,
		declared: *cmp.Or(status.Declared, &core.Declaration{}), version: obj.GetResourceVersion(),
	}
	// A value that cannot be read already protects.
	directives, _ := manifest.ReadDirectives(obj.GetLabels(), obj.GetAnnotations())
	a.protected = directives.NoPrune
	switch obj := obj.(type) {
	case *kustomizev1.Kustomization:
		spec := obj.Spec
		spec.PruneGuard = cmp.Or(spec.PruneGuard, core.PruneGuardEnabled)
		a.id, a.spec, a.namespace = IDOf(Kustomization, name), digestOf(spec), spec.TargetNamespace
		a.access = cluster.Access{
			Namespace: name.Namespace, ServiceAccountName: spec.ServiceAccountName, KubeConfig: spec.KubeConfig, Kustomization: name.Name,
		}
		a.source = sources.Ref{Kind: spec.SourceRef.Kind, Namespace: spec.SourceRef.Namespace, Name: spec.SourceRef.Name}
		a.isNew, a.orphans = a.isNew && obj.Status.LastAppliedRevision == "", !spec.DeletesObjects()
		a.keepsDropped = !spec.Prune
		patches, _ := json.Marshal(spec.Patches) //nolint:errchkjson // It was decoded from JSON.
		a.paths, a.affixes, a.renames = PathsOf(&spec), spec.NamePrefix+spec.NameSuffix != "", renamePattern.Match(patches)
		for _, ref := range cmp.Or(spec.PostBuild, &kustomizev1.PostBuild{}).SubstituteFrom {
			a.values = append(a.values, sources.Ref{Kind: ref.Kind, Namespace: name.Namespace, Name: ref.Name})
		}
	case *helmv1.HelmRelease:
		spec := obj.Spec
		spec.PruneGuard = cmp.Or(spec.PruneGuard, core.PruneGuardEnabled)
		a.id, a.spec, a.namespace = IDOf(HelmRelease, name), digestOf(spec), obj.WantedRelease().TargetNamespace
		a.access = cluster.Access{Namespace: name.Namespace, ServiceAccountName: spec.ServiceAccountName, KubeConfig: spec.KubeConfig}
		if ref := spec.ChartRef; ref != nil {
			a.source = sources.Ref{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
		} else if spec.Chart != nil {
			a.source = sources.Ref{
				Kind: sourcev1.HelmChartKind, Namespace: spec.Chart.Spec.SourceRef.Namespace, Name: name.Namespace + "-" + name.Name,
			}
		}
		for _, ref := range spec.ValuesFrom {
			a.values = append(a.values, sources.Ref{Kind: ref.Kind, Namespace: name.Namespace, Name: ref.Name})
		}
	}
	a.source.Namespace = cmp.Or(a.source.Namespace, name.Namespace)
	return a
}

// decodeApp returns nil for a manifest that the server would refuse.
func decodeApp(obj *unstructured.Unstructured) *app {
	var typed core.Deliverer = &kustomizev1.Kustomization{}
	if obj.GetKind() == HelmRelease.Kind {
		typed = &helmv1.HelmRelease{}
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed) != nil {
		return nil
	}
	a := appOf(typed)
	for _, entry := range cmp.Or(typed.Delivery().Inventory, &core.Inventory{}).Entries {
		id, _ := manifest.ParseID(entry.ID)
		if id.Namespace != "" && !slices.Contains(a.occupied, id.Namespace) {
			a.occupied = append(a.occupied, id.Namespace)
		}
		if HasVersion(id) && a.declared.Cluster == nil {
			a.holds = append(a.holds, id)
		}
	}
	if conditions := typed.Lifecycle().Conditions; lifecycle.IsFailing(conditions) {
		a.abandonedAt = apimeta.FindStatusCondition(conditions, meta.ReadyCondition).LastTransitionTime.Add(longOutage)
	}
	return a
}

// PathsOf returns the folders where the build of a Kustomization starts.
func PathsOf(spec *kustomizev1.KustomizationSpec) []string {
	paths := []string{path.Join("/", spec.Path)}
	for _, component := range spec.Components {
		paths = append(paths, path.Join(paths[0], component))
	}
	return paths
}

func digestOf(spec any) [sha256.Size]byte {
	encoded, _ := json.Marshal(spec) //nolint:errchkjson // It was decoded from JSON.
	return sha256.Sum256(encoded)
}
