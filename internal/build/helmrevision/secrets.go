package helmrevision

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/redact"
)

// SecretInputsLabel says on a storage Secret whether secret values went into the revision.
// The spec cannot tell: it may have changed, and does not show what a template looks up.
const SecretInputsLabel = "helm." + core.Domain + "/secret-inputs"

// HasSecretInputs reports whether secret values can go into what a spec renders.
func HasSecretInputs(spec *helmv1.HelmReleaseSpec) bool {
	return spec.Decryption != nil || slices.ContainsFunc(spec.ValuesFrom, func(ref helmv1.ValuesReference) bool { return ref.Kind == "Secret" })
}

// commonWords come from Helm, Flux or a translation, or stand in any manifest.
const commonWords = `apiVersion kind metadata name namespace labels annotations spec data true false null
	Helm app.kubernetes.io/managed-by meta.helm.sh/release-name helm.toolkit.fluxcd.io ` + core.Domain

// PublicInputs returns the texts other than the chart that go into a release, and hold no secret value.
func PublicInputs(hr *helmv1.HelmRelease, valuesFrom []helmchart.ValuesSource) []string {
	var spec strings.Builder
	encoder := json.NewEncoder(&spec)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode([]any{hr.Spec, hr.Name, hr.WantedRelease(), hr.Status.ReleaseIdentity}) //nolint:errchkjson // They are API types.
	texts := []string{commonWords, spec.String()}
	for _, source := range valuesFrom {
		if source.Kind != "Secret" {
			texts = append(texts, string(source.Content()))
		}
	}
	return texts
}

// TraceRevision has derived check the manifest and the hooks.
func TraceRevision(derived *redact.Derived, revision *releasev1.Release) {
	derived.AddPublic(revision.Chart.Metadata.Version, fmt.Sprint(revision.Version))
	TraceManifests(derived, revision.Manifest)
	for _, hook := range revision.Hooks {
		TraceManifests(derived, hook.Manifest)
	}
}

// TraceManifests has derived check a stream of manifests. What cannot be decoded never reaches the cluster.
func TraceManifests(derived *redact.Derived, manifests string) {
	objects, _ := Decode(manifests)
	for _, obj := range objects {
		TraceObject(derived, obj.Unstructured)
	}
}

// TraceObject has derived check each key and value of an object.
func TraceObject(derived *redact.Derived, obj *unstructured.Unstructured) {
	if kind := obj.GetAPIVersion() + " " + obj.GetKind(); !derived.IsPublic(kind) {
		derived.AddPublic(kind)
	}
	derived.CheckName(obj.GetName())
	derived.CheckName(obj.GetNamespace())
	Walk(obj.Object, func(value any) {
		switch value.(type) {
		case string, int64, float64:
			derived.Check(fmt.Sprint(value))
		}
	})
}

// quotedByErrors matches the parts of Helm's errors that come from a template: the message of fail or required, and what is quoted.
var quotedByErrors = regexp.MustCompile(`(?s)execution error at \([^)]*\): (.*)|can't iterate over (.*)|` +
	`"((?:[^"\\]|\\.)*)"|\B'([^']*)'|` + "`([^`]*)`")

// TraceError has derived check what the error of a render quotes.
func TraceError(derived *redact.Derived, err error) {
	for _, match := range quotedByErrors.FindAllStringSubmatch(err.Error(), -1) {
		derived.Check(strings.Join(match[1:], " "))
	}
}
