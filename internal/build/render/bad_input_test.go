package render_test

import (
	"strings"
	"testing"

	"fairlead.dev/api/core"
)

func TestBadInputIsNamedWithItsFileAndLine(t *testing.T) {
	t.Parallel()
	const k = "app/kustomization.yaml"
	broken := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n labels: {}\ndata: {}\n"
	for _, test := range []struct {
		reason string
		source files
		want   string
	}{
		{"Indentation breaks.", files{"app/a.yaml": broken}, "app/a.yaml: line 5: invalid YAML"},
		{"Lines count from the file's start.", files{"app/a.yaml": configMap("a") + "---\n" + broken}, "app/a.yaml: line 12: invalid YAML"},
		{"A base's file has its own path.", files{k: "resources: [../base]", "base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": broken}, "base/a.yaml: line 5: "},
		{"A patch file is checked too.", files{k: "patches: [{path: p.yaml}]", "app/p.yaml": broken}, "app/p.yaml: line 5: "},
		{"A patch in brackets must be JSON.", files{k: "patches:\n- patch: |\n    [{op: add, path: /a, value: b}]\n"}, k + `: line 3: in an inline patch: kustomize reads a patch that begins with "[" as JSON`},
		{"An inline patch has the line of the file around it.", files{k: "patches:\n- patch: |\n    kind: X\n     a: b\n"}, k + ": line 4: in an inline patch"},
		{"A kustomization file breaks.", files{k: "resources:\n- a.yaml\n\tb: c"}, k + ": line 3: "},
		{"JSON lacks a comma.", files{"app/a.yaml": "{\n\"a\": 1,\n\"b\": {\"x\": 1},\n\"c\": 3\n\"d\": 4\n}"}, "app/a.yaml: line 5: "},
		{"A quote is never closed.", files{"app/a.yaml": configMap("a") + "  x: \"open\n  y: z\n"}, "app/a.yaml: line 7: "},
		{"A merge conflict was committed.", files{"app/a.yaml": configMap("a") + "<<<<<<< HEAD\n  x: y\n"}, "app/a.yaml: line "},
		{"The encoding is a code page.", files{"app/a.yaml": configMap("a") + "  x: caf\xe9 au lait\n"}, "line 7: invalid YAML: the text is not UTF-8"},
		{"A space is not one.", files{"app/a.yaml": strings.Replace(configMap("a"), " ", "\u00a0", 1)}, "line 1 has a no-break space"},
		{"A generator has nothing to merge with.", files{k: "configMapGenerator: [{name: z, behavior: merge}]"}, "generator: ConfigMap/z does not exist"},
		{"A lost separator would hide the first object.", files{"app/a.yaml": configMap("a") + configMap("b")}, `line 7: the key "apiVersion" is already set at line 1`},
		{"The kind is lost.", files{"app/a.yaml": "apiVersion: v1\nmetadata: {name: a}"}, "app/a.yaml: line 1: the object has no kind"},
		{"Both kind and apiVersion are lost.", files{"app/a.yaml": "metadata: {name: a}"}, "has no apiVersion"},
		{"A stray separator cuts an object.", files{"app/a.yaml": strings.Replace(configMap("a"), "\ndata", "\n---\ndata", 1)}, "line 6: the object has no apiVersion"},
		{"The file was overwritten with text.", files{"app/a.yaml": "404 Not Found"}, "not a Kubernetes object"},
		{"A name is a number.", files{"app/a.yaml": configMap("123")}, "line 4: metadata.name is not a string"},
		{"A field is misspelt.", files{k: "namespace: a\nresorces: []"}, k + `: line 2: unknown field "resorces"`},
		{"A field has the wrong type.", files{k: "namespace: a\nresources: a.yaml"}, k + ": line 2: resources: expected a list, found a string"},
		{"A resource is missing.", files{k: "resources:\n- a.yaml"}, k + ": line 2: app/a.yaml does not exist"},
		{"A base has no kustomization.", files{k: "resources: [x]", "app/x/a.yaml": ""}, "app/x has no kustomization.yaml"},
		{"A base is named by its file.", files{k: "resources: [x/kustomization.yaml]", "app/x/kustomization.yaml": component}, "name its folder"},
		{"An emptied kustomization would prune everything.", files{k: ""}, "the file is empty"},
		{"A folder has two kustomizations.", files{k: "resources: []", "app/kustomization.yml": ""}, "keep one"},
		{"The path is a file.", files{"app": ""}, "app is a file"},
		{"The path is a chart.", files{"app/Chart.yaml": "name: c"}, "is a Helm chart"},
		{"An env line is too long for kustomize.", files{k: "configMapGenerator: [{name: a, envs: [e]}]", "app/e": "A=1\nB=" + strings.Repeat("x", 70_000)}, "app/e: line 2: "},
		{"A patch matches nothing.", files{k: "components: [c]", "app/c/kustomization.yaml": component + "patches: [{path: p}]", "app/c/p": configMap("a")}, `kustomize: app/c: no resource matches strategic merge patch "ConfigMap`},
		{"A kustomization's name is misspelt.", files{"app/kustomisation.yaml": "resources: [../base]"}, "app/kustomisation.yaml: line 1: this is a kustomization"},
		{"It is listed under another name.", files{k: "resources: [b.yaml]", "app/b.yaml": component + "resources: [x]"}, "app/b.yaml: line 1: this is a kustomization"},
		{"Two files declare one object.", files{"app/a.yaml": configMap("x.y"), "app/b.yaml": configMap("x.y")}, "ConfigMap/x.y is declared more than once: in app/a.yaml (line 1) and in app/b.yaml (line 1)"},
		{"One file does.", files{"app/a.yaml": configMap("x") + "---\n" + configMap("x")}, "in app/a.yaml (line 1) and in app/a.yaml (line 8)"},
		{"A generator collides with a file.", files{k: "resources: [a.yaml]\nconfigMapGenerator: [{name: x}]", "app/a.yaml": configMap("x")}, "in app/a.yaml (line 1) and in " + k + " (line 2)"},
		{"A namespace makes them collide.", files{k: "namespace: z\nresources: [a, b]", "app/a": configMap("x\n  namespace: a"), "app/b": configMap("x\n  namespace: b")}, "in app/a (line 1) and in app/b (line 1)"},
		{"They differ only in version.", files{"app/a.yaml": deployment, "app/b.yaml": strings.Replace(deployment, "apps/v1", "apps/v2", 1)}, "in app/a.yaml and in app/b.yaml"},
	} {
		if got := listing(test.source.render(t, spec{Path: "app"})); !strings.HasPrefix(got, "error") || !strings.Contains(got, test.want) {
			t.Errorf("%s Got %q, want %q", test.reason, got, test.want)
		}
	}
}

func TestErrorsNeverQuoteASecretValue(t *testing.T) {
	t.Parallel()
	const value = "hunter2hunter2"
	good := secret("stringData: {password: " + value + "}")
	with := func(fields string) files {
		return files{"s.yaml": good, "kustomization.yaml": "resources: [s.yaml]\n" + fields}
	}
	for _, test := range []struct {
		reason string
		source files
		spec   spec
	}{
		{reason: "It looks like an alias.", source: files{"s.yaml": secret("stringData:\n  password: *" + value)}},
		{reason: "It does not fit its tag.", source: files{"s.yaml": secret("stringData:\n  password: !!int " + value)}},
		{reason: "It looks like a template.", source: files{"s.yaml": secret("stringData:\n  password: {{" + value + "}}")}},
		{reason: "The object has no name.", source: files{"s.yaml": strings.Replace(good, "name: s", "nam: s", 1)}},
		{reason: "Secrets collide.", source: files{"a.yaml": good, "b.yaml": strings.Replace(good, "name: s", "name: s\n  namespace: b", 1)}, spec: spec{TargetNamespace: "z"}},
		{reason: "A literal has no key.", source: with("secretGenerator: [{name: g, literals: [" + value + "]}]")},
		{reason: "A literal repeats.", source: with("secretGenerator: [{name: g, literals: [a=" + value + ", a=b]}]")},
		{reason: "An env line is not text.", source: files{"kustomization.yaml": "secretGenerator: [{name: g, envs: [e]}]", "e": "A=" + value + "\xff"}},
		{reason: "A JSON patch has no target.", source: with(`patches: [{patch: '[{"op": "add", "path": "/data/a", "value": "x` + value[:9] + `"}]'}]`)},
		{reason: "A patch changes the shape.", source: with("patches: [{patch: '{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: [" + value + "]}'}]")},
		{reason: "A replacement goes astray.", source: with("replacements: [{source: {name: s, fieldPath: stringData.password, options: {delimiter: ':', index: 3}}, targets: [{select: {name: s}}]}]")},
		{reason: "A field path goes through it.", source: with("replacements: [{source: {name: s, fieldPath: stringData.password.x}, targets: [{select: {name: s}}]}]")},
		{reason: "A patch in the spec is broken.", source: with(""), spec: spec{Patches: []core.Patch{{Patch: "stringData: {a: *" + value + "}"}}}},
	} {
		got := listing(test.source.render(t, test.spec))
		if !strings.HasPrefix(got, "error") || strings.Contains(got, value[:6]) || strings.Contains(got, "<s") || strings.Contains(got, "fairleadOrigin") {
			t.Errorf("%s Got %q", test.reason, got)
		}
	}
}

func TestAShortSecretDoesNotHideTheLocation(t *testing.T) {
	t.Parallel()
	got := listing(files{"app/a.yaml": secret("stringData: {user: app, id: '1'}"), "app/b.yaml": "kind: X"}.render(t, spec{}))
	if !strings.Contains(got, "app/b.yaml: line 1: ") {
		t.Errorf("got %q", got)
	}
}
