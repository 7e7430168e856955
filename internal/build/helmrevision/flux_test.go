package helmrevision_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmrevision"
)

// The digest is the one that Flux's helm-controller wrote for these post-renderers, so a change to our types' JSON shows here.
func TestFluxVouchesOnlyForTheSameEditsOfTheSameRevision(t *testing.T) {
	var spec helmv1.HelmReleaseSpec
	if err := yaml.Unmarshal([]byte(`postRenderers: [{kustomize: {images: [{name: web, newName: w, newTag: '9'}],
  patches: [{target: {group: apps, version: v1, kind: Deployment, name: web}, patch: '- {op: replace, path: /spec/replicas, value: 2}'}]}}]`), &spec); err != nil {
		t.Fatal(err)
	}
	theirs := helmrevision.ReadFluxRelease(&unstructured.Unstructured{Object: map[string]any{"status": map[string]any{
		"history":                     []any{map[string]any{"version": int64(2)}, map[string]any{"version": int64(1)}},
		"observedPostRenderersDigest": "sha256:280c44006bea3a2016036f86a9bd2c034c63ba90b2ac0be21664cedeccb59027",
	}}})
	if !theirs.Vouches(2, &spec) {
		t.Error("it does not vouch for the same post-renderers")
	}
	if theirs.Vouches(3, &spec) {
		t.Error("it vouches for a revision that someone else made")
	}
	if theirs.Vouches(2, &helmv1.HelmReleaseSpec{}) {
		t.Error("it vouches for a spec without post-renderers")
	}
}
