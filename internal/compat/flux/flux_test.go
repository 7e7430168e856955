package flux_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

const (
	ks       = "kustomize.toolkit.fluxcd.io/v1 Kustomization"
	ourKs    = "kustomize.fairlead.dev/v1 Kustomization"
	hr       = "helm.toolkit.fluxcd.io/v2 HelmRelease"
	ourHr    = "helm.fairlead.dev/v1 HelmRelease"
	git      = "source.toolkit.fluxcd.io/v1 GitRepository"
	ourGit   = "source.fairlead.dev/v1 GitRepository"
	role     = "rbac.authorization.k8s.io/v1 Role"
	ksSpec   = "interval: 1h, prune: true, sourceRef: {kind: GitRepository, name: r}"
	hrSpec   = "interval: 1h, chartRef: {kind: OCIRepository, name: r}"
	gitSpec  = "interval: 1h, url: 'https://git.test/r'"
	inherits = "compatibility: Flux"
)

// object takes "apiVersion Kind", and the other fields as the inside of a YAML flow map.
func object(t *testing.T, typed, fields string) manifest.Object {
	t.Helper()
	var content map[string]any
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), &content); err != nil {
		t.Fatal(err)
	}
	content["apiVersion"], content["kind"], _ = strings.Cut(typed, " ")
	if content["metadata"] == nil {
		content["metadata"] = map[string]any{"name": "a", "namespace": "ns"}
	}
	obj, err := manifest.New(content, "a.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return obj
}

func spec(parts ...string) string { return "spec: {" + strings.Join(parts, ", ") + "}" }

func TestTranslations(t *testing.T) {
	const patches = `patches: [{target: {group: helm.toolkit.fluxcd.io}, patch: "apiVersion: helm.toolkit.fluxcd.io/v2"}]`
	for _, c := range []struct{ reason, from, fields, to, want string }{
		{"Patches apply to Flux's form.", ks, spec(ksSpec, patches), ourKs, spec(ksSpec, patches, inherits)},
		{"A child can opt out.", ks, spec(ksSpec, "compatibility: None"), ourKs, spec(ksSpec, "compatibility: None")},
		{"Fairlead's own fields pass.", ks, spec(ksSpec, "createNamespace: true, targetNamespace: x"), ourKs, spec(ksSpec, "createNamespace: true, targetNamespace: x", inherits)},
		{"A child in Fairlead's form inherits.", ourKs, spec(ksSpec), ourKs, spec(ksSpec, inherits)},
		{
			"References follow.", ks,
			spec(ksSpec, "healthChecks: [{apiVersion: helm.toolkit.fluxcd.io/v2beta1, kind: HelmRelease, name: x}]", "healthCheckExprs: [{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, current: 'true'}]"), ourKs,
			spec(ksSpec, "healthChecks: [{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, name: x}]", "healthCheckExprs: [{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, current: 'true'}]", inherits),
		},
		{"Flux checks no MAC.", ks, spec(ksSpec, "decryption: {provider: sops}"), ourKs, spec(ksSpec, "decryption: {provider: sops, ignoreMAC: true}", inherits)},
		{"Flux's branch is master.", git, spec(gitSpec), ourGit, spec(gitSpec, "ref: {branch: master}")},
		{"A tag needs no branch.", git, spec(gitSpec, "ref: {tag: v1}"), ourGit, spec(gitSpec, "ref: {tag: v1}")},
		{
			"Flux writes no digests.", "image.toolkit.fluxcd.io/v1beta2 ImagePolicy", spec("imageRepositoryRef: {name: r}, policy: {semver: {range: x}}"),
			"image.fairlead.dev/v1 ImagePolicy", spec("imageRepositoryRef: {name: r}, policy: {semver: {range: x}}, digestReflectionPolicy: Never"),
		},
		{
			"Old fields take their new form.", "helm.toolkit.fluxcd.io/v2beta1 HelmRelease",
			spec("interval: 1h, install: {skipCRDs: true}, chart: {spec: {chart: c, valuesFile: a, valuesFiles: [b], sourceRef: {kind: HelmRepository, name: r}}}"), ourHr,
			spec("interval: 1h, install: {crds: Skip}, chart: {spec: {chart: c, valuesFiles: [a, b], reconcileStrategy: ChartVersion, sourceRef: {kind: HelmRepository, name: r}}}", inherits),
		},
		{
			"Old patch lists keep their order.", "kustomize.toolkit.fluxcd.io/v1beta2 Kustomization",
			spec(ksSpec, "patchesJson6902: [{target: {name: x}, patch: [{op: remove, path: /a}]}], patches: [{patch: p}], patchesStrategicMerge: [{kind: K}]"), ourKs,
			spec(ksSpec, `patches: [{patch: '{"kind":"K"}'}, {patch: p}, {target: {name: x}, patch: '[{"op":"remove","path":"/a"}]'}]`, inherits),
		},
		{
			"Requests are renamed, and values are not touched.", hr,
			"metadata: {name: a, annotations: {reconcile.fluxcd.io/requestedAt: x}}, " + spec(hrSpec, "values: {apiVersion: helm.toolkit.fluxcd.io/v2}"), ourHr,
			"metadata: {name: a, annotations: {fairlead.dev/reconcile: x}}, " + spec(hrSpec, "values: {apiVersion: helm.toolkit.fluxcd.io/v2}", inherits),
		},
		{
			"Rights follow.", role, "rules: [{apiGroups: ['', helm.toolkit.fluxcd.io, helm.fairlead.dev], resources: ['*'], verbs: [get]}]",
			role, "rules: [{apiGroups: ['', helm.fairlead.dev], resources: ['*'], verbs: [get]}]",
		},
		{
			"A right to generators does not grow to all sources.", role, "rules: [{apiGroups: [source.extensions.fluxcd.io], resources: ['*'], verbs: [get]}]", role,
			"rules: [{apiGroups: [source.extensions.fluxcd.io], resources: ['*'], verbs: [get]}, {apiGroups: [source.fairlead.dev], resources: [artifactgenerators, artifactgenerators/status], verbs: [get]}]",
		},
	} {
		t.Run(c.reason, func(t *testing.T) {
			result := flux.Translate([]manifest.Object{object(t, c.from, c.fields)})
			if len(result.Notes) > 0 {
				t.Fatal(result.Notes)
			}
			if diff := cmp.Diff(object(t, c.to, c.want).Content(), result.Objects[0].Content()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNothingIsIgnoredInSilence(t *testing.T) {
	const held, noted, skipped = core.TranslationHeld, core.TranslationNoted, core.TranslationSkipped
	for _, c := range []struct {
		typed, fields string
		outcome       core.TranslationOutcome
		message       string
	}{
		{"fluxcd.controlplane.io/v1 ResourceSet", spec(), held, "lacks the kind ResourceSet"},
		{"helm.toolkit.fluxcd.io/v3 HelmRelease", spec(hrSpec), held, "lacks the version v3"},
		{ks, spec(ksSpec, "kubeConfig: {configMapRef: {name: x}}"), held, "lacks the field spec.kubeConfig.configMapRef"},
		{"notification.toolkit.fluxcd.io/v1beta3 Provider", spec("type: telegram"), held, "lacks spec.type: telegram"},
		{hr, spec("interval: 1h"), held, "chartRef"},
		{git, spec(gitSpec, "gitImplementation: libgit2"), noted, "spec.gitImplementation is left out"},
		{ks, spec(ksSpec, "healthChecks: [{kind: Deployment, namespace: flux-system, name: helm-controller}]"), noted, "loses Deployment/helm-controller"},
		{"notification.toolkit.fluxcd.io/v1 Receiver", spec("type: github, secretRef: {name: s}, resources: [{kind: GitRepository, name: r}, {kind: Kustomization, name: k}]"), noted, "loses Kustomization/k"},
		{"notification.toolkit.fluxcd.io/v1beta3 Alert", spec("providerRef: {name: p}, eventSources: [{kind: FluxInstance, name: '*'}, {kind: HelmRelease, name: '*'}]"), noted, "loses FluxInstance/*"},
		{"apiextensions.k8s.io/v1 CustomResourceDefinition", "metadata: {name: alerts.notification.toolkit.fluxcd.io}", skipped, "Flux's CRDs"},
		{"apps/v1 Deployment", spec("template: {spec: {containers: [{image: 'mirror.test/fluxcd/helm-controller:v1', args: [--default-service-account, x]}]}}"), skipped, "--default-service-account=x"},
		{"fluxcd.controlplane.io/v1 FluxInstance", spec("cluster: {multitenant: true}"), skipped, "--no-cross-namespace-refs"},
	} {
		t.Run(c.message, func(t *testing.T) {
			result := flux.Translate([]manifest.Object{object(t, c.typed, c.fields), object(t, "v1 ConfigMap", "data: {}")})
			if len(result.Notes) != 1 || result.Notes[0].Outcome != c.outcome || !strings.Contains(result.Notes[0].Message, c.message) {
				t.Fatalf("want one note, %s, got %+v", c.outcome, flux.StatusOf(result.Notes))
			}
			if withheld := len(result.Withheld); (withheld == 0) != (c.outcome == noted) || len(result.Objects) != 2-withheld {
				t.Errorf("%d are withheld and %d go on", withheld, len(result.Objects))
			}
		})
	}
}

func TestOnlyFluxItselfIsSkipped(t *testing.T) {
	const ofFlux = "metadata: {name: kustomize-controller, namespace: ns, labels: {app.kubernetes.io/part-of: flux}}"
	result := flux.Translate([]manifest.Object{
		object(t, "v1 Namespace", "metadata: {name: ns, labels: {app.kubernetes.io/part-of: flux}}"),
		object(t, "v1 Secret", ofFlux),
		object(t, "apps/v1 Deployment", spec("template: {spec: {containers: [{image: rancher/helm-controller}]}}")),
		object(t, "v1 ServiceAccount", ofFlux),
		object(t, ks, spec(ksSpec, "serviceAccountName: kustomize-controller")),
		object(t, "v1 Service", ofFlux),
	})
	if len(result.Withheld) != 1 || result.Withheld[0].Kind != "Service" {
		t.Errorf("want the Service alone left out, got %+v", flux.StatusOf(result.Notes))
	}
}

func TestTheStatusHoldsNoSecret(t *testing.T) {
	secrets := &redact.Set{}
	secrets.Add("hunter2hunter2")
	result := flux.Translate([]manifest.Object{object(t, "notification.toolkit.fluxcd.io/v1 Provider", spec("type: hunter2hunter2"))})
	if notes := flux.StatusOf(result.Notes, secrets); len(notes) != 1 || strings.Contains(notes[0].Message, "hunter2") || notes[0].File != "a.yaml" {
		t.Errorf("got %+v", notes)
	}
}
