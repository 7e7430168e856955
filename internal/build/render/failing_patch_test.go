package render_test

import (
	"strings"
	"testing"

	"fairlead.dev/api/core"
)

func TestAPatchThatDoesNotApplyIsNamed(t *testing.T) {
	t.Parallel()
	const (
		good   = `[{"op": "add", "path": "/data/x", "value": "y"}]`
		bad    = `[{"op": "remove", "path": "/data/absent"}]`
		target = "target: {version: v1, kind: ConfigMap, name: a}"
	)
	for _, test := range []struct {
		reason, fields string
		patches        []core.Patch
		want           string
	}{
		{reason: "It lies between good ones.", want: "error: bad: ",
			fields: "patches: [{path: merge}, {path: good, " + target + "}, {path: bad, " + target + "}, {path: good, " + target + "}]"},
		{reason: "It is inline.", want: "error: kustomization.yaml: line 4: ",
			fields: "patches:\n- path: merge\n- {patch: '" + bad + "', " + target + "}"},
		{reason: "It is in the older field.", want: "error: bad: ",
			fields: "patchesJson6902: [{path: bad, " + target + "}, {path: good, " + target + "}]"},
		{reason: "Its object is missing.", want: "error: stray: ", fields: "patchesStrategicMerge: [merge, stray]"},
		{reason: "It is in the spec.", want: "error: spec.patches[0]: ", fields: "patches: [{path: merge}]",
			patches: []core.Patch{{Patch: bad, Target: &core.Selector{Kind: "ConfigMap"}}}},
		{reason: "It is in brackets, but no JSON.", want: `error: spec.patches[0]: line 1: kustomize reads a patch that begins with "[" as JSON`,
			patches: []core.Patch{{Patch: "[{op: add, path: /a, value: b}]", Target: &core.Selector{Kind: "ConfigMap"}}}},
		{reason: "No patch is blamed for another failure.", want: "error: kustomize: ",
			fields: "patches: [{path: merge}]\nreplacements: [{source: {name: absent}, targets: [{select: {name: a}}]}]"},
	} {
		source := files{
			"kustomization.yaml": "resources: [a]\n" + test.fields,
			"a":                  configMap("a"), "merge": configMap("a"), "stray": configMap("b"), "good": good, "bad": bad,
		}
		if got := listing(source.render(t, spec{Patches: test.patches})); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s Got %q, want %q", test.reason, got, test.want)
		}
	}
}

func TestInputThatEndsKustomizeFailsOnlyItsBuild(t *testing.T) {
	t.Parallel()
	const merge = "resources: [a]\nconfigMapGenerator: [{name: a, behavior: merge, literals: [x=y]}]"
	renamed := func(name string) string {
		return "resources: [../settings]\n" +
			`patches: [{target: {kind: ConfigMap}, patch: '[{"op": "add", "path": "/metadata/name", "value": "` + name + `"}]'}]`
	}
	// The replacement puts text in a number, which then cannot be printed for the ambiguous reference's error.
	ambiguous := files{
		"kustomization.yaml": "resources: [x, z, web]\n" +
			"replacements: [{source: {kind: Deployment}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.replicas]}]}]",
		"x/kustomization.yaml": renamed("x"),
		"z/kustomization.yaml": renamed("z"),
		"settings":             configMap("settings"), "web": deployment,
	}
	for reason, source := range map[string]files{
		"A generator merges into data with an empty key.": {"kustomization.yaml": merge, "a": configMap("a") + `  "": v`},
		"An object cannot be printed.":                    ambiguous,
	} {
		if got := listing(source.render(t, spec{})); !strings.HasPrefix(got, "error: building .: kustomize was stopped: it crashed on this input") {
			t.Errorf("%s Got %q", reason, got)
		}
	}
}
