package helmrevision

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/compat/flux"
)

// FluxOrigin names the HelmRelease of Flux's that made a revision, by the labels that it puts in the manifest. It is empty if none did.
func FluxOrigin(revision *releasev1.Release) types.NamespacedName {
	objects, _ := decodeUpTo(revision.Manifest, 1)
	if len(objects) == 0 {
		return types.NamespacedName{}
	}
	labels := objects[0].GetLabels()
	return types.NamespacedName{Namespace: labels[flux.HelmLabels.Namespace], Name: labels[flux.HelmLabels.Name]}
}

// FluxRelease is what a HelmRelease of Flux's says about its release.
type FluxRelease struct {
	Identity helmv1.ReleaseIdentity
	// KubeConfig names the Secret or ConfigMap that leads to a remote cluster, if any.
	KubeConfig string
	Suspended  bool
	// Begun says that Flux's controller has taken it up, which it marks before it acts.
	Begun bool

	// revision is the last that Flux made, and the digests are of the settings that edited its manifest.
	revision                                  int64
	postRenderersDigest, commonMetadataDigest string
}

// ReadFluxRelease reads a live HelmRelease of Flux's.
func ReadFluxRelease(obj *unstructured.Unstructured) FluxRelease {
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(obj.Object, path...)
		return value
	}
	var alike helmv1.HelmRelease
	alike.Namespace, alike.Name = obj.GetNamespace(), obj.GetName()
	alike.Spec.ReleaseName, alike.Spec.TargetNamespace, alike.Spec.StorageNamespace = text("spec", "releaseName"), text("spec", "targetNamespace"), text("spec", "storageNamespace")
	found := FluxRelease{
		Identity: alike.WantedRelease(), Begun: slices.Contains(obj.GetFinalizers(), "finalizers.fluxcd.io"),
		KubeConfig:          text("spec", "kubeConfig", "secretRef", "name") + text("spec", "kubeConfig", "configMapRef", "name"),
		postRenderersDigest: text("status", "observedPostRenderersDigest"), commonMetadataDigest: text("status", "observedCommonMetadataDigest"),
	}
	found.Suspended, _, _ = unstructured.NestedBool(obj.Object, "spec", "suspend")
	if history, _, _ := unstructured.NestedSlice(obj.Object, "status", "history"); len(history) > 0 {
		newest, _ := history[0].(map[string]any)
		found.revision, _ = newest["version"].(int64)
	}
	return found
}

// Vouches reports whether Flux has on record that it edited the manifest of a revision as spec would.
func (f FluxRelease) Vouches(revision int, spec *helmv1.HelmReleaseSpec) bool {
	return f.revision == int64(revision) &&
		f.postRenderersDigest == fluxDigest(spec.PostRenderers, spec.PostRenderers != nil) &&
		f.commonMetadataDigest == fluxDigest(spec.CommonMetadata, spec.CommonMetadata != nil)
}

// fluxDigest relies on our types having the same JSON as Flux's. Where they do not, Flux merely does not vouch.
func fluxDigest(setting any, isSet bool) string {
	if !isSet {
		return ""
	}
	encoded, _ := json.Marshal(setting) //nolint:errchkjson // The settings are API types.
	return fmt.Sprintf("sha256:%x", sha256.Sum256(append(encoded, '\n')))
}
