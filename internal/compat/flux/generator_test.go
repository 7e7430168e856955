package flux_test

import (
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

func TestAGeneratorAndItsConsumersTranslate(t *testing.T) {
	const external = "{kind: ExternalArtifact, name: a, apiVersion: source.toolkit.fluxcd.io/v1}"
	result := flux.Translate([]manifest.Object{
		object(t, "source.extensions.fluxcd.io/v1beta1 ArtifactGenerator",
			"metadata: {name: a, namespace: ns, annotations: {source.extensions.fluxcd.io/reconcile: Disabled}}, "+spec(
				"sources: [{alias: r, kind: GitRepository, name: r}], pathPattern: '@r/{app}', commonMetadata: {labels: {a: b}}",
				"artifacts: [{name: '{app}', revision: '@r', originRevision: '@r', copy: [{from: '@r/{app}/**', to: '@artifact/', exclude: [x], strategy: Merge}]}]")),
		object(t, ks, spec("interval: 1h, prune: true, sourceRef: "+external)),
		object(t, hr, spec("interval: 1h, chartRef: "+external)),
		object(t, "notification.toolkit.fluxcd.io/v1 Receiver", spec("type: generic, secretRef: {name: s}, resources: [{kind: ArtifactGenerator, name: a}]")),
	})
	if len(result.Notes) > 0 {
		t.Fatal(result.Notes)
	}
	if got := result.Objects[0].Content(); got.GetAPIVersion() != "source.fairlead.dev/v1" || got.GetAnnotations()[core.SuspendAnnotation] == "" {
		t.Errorf("the generator became %v", got)
	}
}
