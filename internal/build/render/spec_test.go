package render_test

import (
	"slices"
	"strings"
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/build/render"
)

func TestSpecFieldsShapeTheBuild(t *testing.T) {
	t.Parallel()
	source := files{
		"app/kustomization.yaml": `
resources: [web.yaml, ns.yaml]
namespace: own
namePrefix: own-
images: [{name: web, newTag: "2"}]
patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/replicas", "value": 2}]'}]`,
		"app/web.yaml": deployment, "app/ns.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: own}}",
		"bare/web.yaml": deployment, "part/kustomization.yaml": component + "commonAnnotations: {part: added}",
	}
	// One renderer for all, so that a field missing from the cache's key shows.
	renderer := render.New(render.Options{})
	for _, test := range []struct {
		reason string
		spec   spec
		want   string
	}{
		{"The file's settings hold by default.", spec{}, `"name":"own-web","namespace":"own"`},
		{"targetNamespace replaces the file's.", spec{TargetNamespace: "x"}, `"name":"own-web","namespace":"x"`},
		{"It renames a Namespace, as kustomize does.", spec{TargetNamespace: "x"}, `"kind":"Namespace","metadata":{"name":"x"}`},
		{"A prefix replaces the file's.", spec{NamePrefix: "a-"}, `"name":"a-web"`},
		{"A suffix leaves the prefix.", spec{NameSuffix: "-z"}, `"name":"own-web-z"`},
		{"A new name keeps the file's tag.", spec{Images: []core.Image{{Name: "web", NewName: "other"}}}, `"image":"other:2"`},
		{"Images need no kustomization file.", spec{Path: "bare", Images: []core.Image{{Name: "web", Digest: "sha256:ab"}}}, `"image":"web@sha256:ab"`},
		{"Patches come after the file's.", spec{Patches: []core.Patch{{Target: &core.Selector{Name: "w.b"}, Patch: "- {op: add, path: /spec/replicas, value: 3}"}}}, `"replicas":3`},
		{"A broken patch is named.", spec{Patches: []core.Patch{{Patch: "a: b\n c: d"}}}, "spec.patches[0]: line 2: "},
		{"Components are relative to the path.", spec{Components: []string{"../part"}}, `"part":"added"`},
		{"A missing one can be passed over.", spec{Components: []string{"gone", "../part"}, IgnoreMissingComponents: true}, `"part":"added"`},
		{"Otherwise it is an error.", spec{Components: []string{"gone", "../part"}}, "spec.components: app/gone does not exist"},
		{"Common metadata wins.", spec{CommonMetadata: &core.CommonMetadata{Annotations: map[string]string{"team": "ops"}}}, `"annotations":{"team":"ops"}`},
		{"It stays out of selectors and templates.", spec{CommonMetadata: &core.CommonMetadata{Labels: map[string]string{"a": "b"}}}, `"labels":{"a":"b"},"name":"own-web","namespace":"own"},"spec":{"replicas":2,"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"labels":{"app":"web"}}`},
		{"Origins are annotated on request.", spec{BuildMetadata: []string{"originAnnotations"}}, `"config.kubernetes.io/origin":"path: web.yaml\n"`},
	} {
		if test.spec.Path == "" {
			test.spec.Path = "app"
		}
		if got := dump(renderer.Render(t.Context(), render.Request{Tree: source.tree(), Spec: &test.spec})); !strings.Contains(got, test.want) {
			t.Errorf("%s Got %s, want %s", test.reason, got, test.want)
		}
	}
}

func TestObjectsAreMadeFitToApply(t *testing.T) {
	t.Parallel()
	const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {conversion: {webhook: {clientConfig: {caBundle: BUNDLE}}}}}"
	for _, test := range []struct{ reason, manifest, want string }{
		{"Server fields go, and unknown ones stay.", "{apiVersion: v1, kind: X, metadata: {name: a, creationTimestamp: null}, status: {}, selecter: 1}", `{"apiVersion":"v1","kind":"X","metadata":{"name":"a"},"selecter":1}`},
		{"A Service's port gets its protocol.", "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 1}, {port: 1, protocol: UDP}]}}", `[{"port":1,"protocol":"TCP"},{"port":1,"protocol":"UDP"}]`},
		{"So does a container's.", "{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{ports: [{containerPort: 1}]}]}}}}}}", `{"containerPort":1,"protocol":"TCP"}`},
		{"Another group's Service is left alone.", "{apiVersion: x.test/v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 1}]}}", `[{"port":1}]`},
		{"A placeholder bundle goes.", strings.Replace(crd, "BUNDLE", "Cg==", 1), `"clientConfig":{}`},
		{"A certificate stays.", strings.Replace(crd, "BUNDLE", "LS0tLS1CRUdJTiBD", 1), `"caBundle":"LS0t`},
		{"So does a variable.", strings.Replace(crd, "BUNDLE", "'${CA}'", 1), `"caBundle":"${CA}"`},
		{"A port number can be a key.", configMap("a") + "  8080: web", `"8080":"web"`},
		{"JSON's escapes are understood.", `{"apiVersion": "v1", "kind": "X", "metadata": {"name": "a"}, "x": "\ud83d\ude00\/"}`, `"x":"😀/"`},
		{"stringData waits for substitution.", secret("stringData:\n  a: ${A}"), `"stringData":{"a":"${A}"}`},
	} {
		if got := dump(files{"a.yaml": test.manifest}.render(t, spec{})); !strings.Contains(got, test.want) {
			t.Errorf("%s Got %s, want %s", test.reason, got, test.want)
		}
	}
}

func TestStringDataIsFoldedIntoData(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ reason, manifest, want string }{
		{"stringData wins, as on the server.", secret("data: {a: eA==, b: eA==}\nstringData: {a: z, c: null}"), `{"apiVersion":"v1","data":{"a":"eg==","b":"eA==","c":""},"kind":"Secret","metadata":{"name":"s"}}` + "\n"},
		{"A number is named, not quoted.", secret("stringData: {pin: 4711}"), "error: a.yaml: Secret/s: stringData.pin is not a string: put its value in quotes"},
		{"So is a lone value.", secret("stringData: hunter2"), "error: a.yaml: Secret/s: stringData must be a map of strings"},
		{"Other kinds pass.", "{apiVersion: x/v1, kind: Secret, metadata: {name: s}, stringData: 1}", `{"apiVersion":"x/v1","kind":"Secret","metadata":{"name":"s"},"stringData":1}` + "\n"},
	} {
		result, err := files{"a.yaml": test.manifest}.render(t, spec{})
		if err != nil {
			t.Fatal(err)
		}
		result.Objects[0], err = render.FoldStringData(result.Objects[0])
		if got := dump(result, err); got != test.want {
			t.Errorf("%s Got %s, want %s", test.reason, got, test.want)
		}
	}
}

func TestAllSecretDataIsCollected(t *testing.T) {
	t.Parallel()
	result, err := files{
		"kustomization.yaml": "resources: [s.yaml, c.yaml]\nsecretGenerator: [{name: g, literals: [a=three]}]",
		"s.yaml":             secret("data: {a: b25l}\nstringData: {b: two}"), "c.yaml": configMap("c"),
	}.render(t, spec{})
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(slices.Values(result.Secrets.Values())); !slices.Equal(got, []string{"one", "three", "two"}) {
		t.Errorf("got %q", got)
	}
}
