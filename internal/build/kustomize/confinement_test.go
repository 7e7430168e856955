package kustomize_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fairlead.dev/internal/build/kustomize"
	"fairlead.dev/internal/source/artifact"
)

type files map[string]string

func (f files) tree() *artifact.Tree {
	contents := map[string][]byte{}
	for name, text := range f {
		contents[name] = []byte(text)
	}
	return artifact.FromFiles(contents)
}

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {k: v}\n"

func builtin(kind, fields string) string {
	return "{apiVersion: builtin, kind: " + kind + ", metadata: {name: p}, " + fields + "}"
}

func TestEveryPlaceThatNamesAURLIsFoundBeforeTheBuild(t *testing.T) {
	t.Parallel()
	served := files{
		"/object.yaml": strings.Replace(configMap, "name: a", "name: b", 1), "/patch.yaml": configMap, "/empty.yaml": "", "/a.env": "A=1",
		"/ops.yaml": "[{op: add, path: /data/x, value: z}]", "/plugin.yaml": builtin("PrefixTransformer", "prefix: x, fieldSpecs: []"),
		"/schema.json": `{"definitions": {}}`, "/targets.yaml": "targets: [{fieldPath: data/k}]",
		"/replace.yaml": "{source: {name: a}, targets: [{select: {name: a}, fieldPaths: [data.k]}]}",
	}
	for _, test := range []struct{ kustomization, plugin string }{
		{kustomization: "bases: [URL/object.yaml]"},
		{kustomization: "crds: [URL/empty.yaml]"},
		{kustomization: "configurations: [URL/empty.yaml]"},
		{kustomization: "openapi: {path: URL/schema.json}"},
		{kustomization: "patches: [{path: URL/patch.yaml}]"},
		{kustomization: "PATCHES: [{Path: URL/patch.yaml}]"},
		{kustomization: "patchesStrategicMerge: [URL/patch.yaml]"},
		{kustomization: "patchesJson6902: [{path: URL/ops.yaml, target: {name: a}}]"},
		{kustomization: "replacements: [{path: URL/replace.yaml}]"},
		{kustomization: "configMapGenerator: [{name: g, files: [k=URL/a.env]}]"},
		{kustomization: "secretGenerator: [{name: g, envs: [URL/a.env]}]"},
		{kustomization: "secretGenerator: [{name: g, env: URL/a.env}]"},
		{kustomization: "transformers: [URL/plugin.yaml]"},
		{kustomization: "validators: [URL/plugin.yaml]"},
		{kustomization: "generators: [plugin/p.yaml]", plugin: builtin("SecretGenerator", "Files: [URL/a.env]")},
		{kustomization: "transformers: [plugin/p.yaml]", plugin: builtin("PatchTransformer", "PATH: URL/patch.yaml")},
		{kustomization: "transformers: [plugin/p.yaml]", plugin: builtin("PatchTransformer", "<<: {path: URL/patch.yaml}")},
		{kustomization: "transformers: [plugin/p.yaml]", plugin: builtin("PatchJson6902Transformer", "path: URL/ops.yaml, target: {name: a}")},
		{kustomization: "transformers: [plugin/p.yaml]", plugin: builtin("PatchStrategicMergeTransformer", "paths: [URL/patch.yaml]")},
		{kustomization: "transformers: [plugin/p.yaml]", plugin: builtin("ReplacementTransformer", "replacements: [{path: URL/replace.yaml}]")},
		{kustomization: "transformers: [plugin/p.yaml]", plugin: builtin("ValueAddTransformer", "value: x, targetFilePath: URL/targets.yaml")},
		{kustomization: "transformers: ['" + builtin("PatchTransformer", "path: URL/patch.yaml") + "']"},
		// The folder's own patch supplies the URL.
		{kustomization: "transformers: [plugin]", plugin: builtin("PatchTransformer", "path: cm.yaml")},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			_, _ = w.Write([]byte(served[r.URL.Path]))
		}))
		source := files{
			"kustomization.yaml": "resources: [cm.yaml]\n" + test.kustomization, "cm.yaml": configMap, "plugin/p.yaml": test.plugin,
			"plugin/kustomization.yaml": "resources: [p.yaml]\npatches: [{target: {name: p}, patch: '[{\"op\": \"add\", \"path\": \"/path\", \"value\": \"URL/patch.yaml\"}]'}]",
		}
		for name, text := range source {
			source[name] = strings.ReplaceAll(text, "URL", server.URL)
		}
		_, err := kustomize.Build(t.Context(), kustomize.Request{Tree: source.tree()})
		if err == nil || !strings.Contains(err.Error(), "--allow-remote-files") || requests.Load() != 0 {
			t.Errorf("%v, not allowed: %d requests, %v", test, requests.Load(), err)
		}
		output, err := kustomize.Build(t.Context(), kustomize.Request{Tree: source.tree(), Remote: &kustomize.RemoteLimits{}})
		if err != nil || !output.UsedRemote || requests.Load() != 1 {
			t.Errorf("%v, allowed: %d requests, %v", test, requests.Load(), err)
		}
		server.Close()
	}
}

func TestRemoteBasesAndBadRemoteFilesAreRefusedWithoutTheirCredentials(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/slow.yaml":
			<-r.Context().Done()
		case "/large.yaml":
			_, _ = w.Write(make([]byte, 2000))
		case "/org/page":
			_, _ = w.Write([]byte("<html></html>"))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	for _, test := range []struct{ reason, entry, want string }{
		{"A ref marks a repository.", "resources: ['http://u:hunter2@HOST/org/repo?ref=v1']", "remote git base"},
		{"So does a double slash.", "resources: [http://HOST/org/repo//deploy]", "include list"},
		{"A Component is always a folder.", "components: [http://HOST/org/repo]", "remote git base"},
		{"SSH is git.", "resources: [ssh://git@HOST/org/repo]", "remote git base"},
		{"So is the short form.", "transformers: ['git@HOST/repo']", "remote git base"},
		{"A file URL would reach the disk.", "resources: [file://" + t.TempDir() + "]", "remote git base"},
		{"A repository's page is no manifest.", "resources: [http://HOST/org/page]", "include list"},
		{"kustomize would try git after a 404.", "resources: ['http://HOST/org/repo/a.yaml?token=hunter2']", "404"},
		{"Size is capped.", "resources: [http://HOST/large.yaml]", "larger than 1000 bytes"},
		{"Time is capped.", "resources: ['http://u:hunter2@HOST/slow.yaml?t=hunter2']", "deadline exceeded"},
	} {
		limits := &kustomize.RemoteLimits{MaxBytes: 1000}
		if strings.Contains(test.entry, "slow") {
			limits.Timeout = 20 * time.Millisecond
		}
		source := files{"kustomization.yaml": strings.ReplaceAll(test.entry, "HOST", host)}
		_, err := kustomize.Build(t.Context(), kustomize.Request{Tree: source.tree(), Remote: limits})
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s Got %v, want %q", test.reason, err, test.want)
		}
	}
}

func TestWhatWouldRunAProgramOrNeverEndIsRefused(t *testing.T) {
	t.Parallel()
	bomb := configMap + "l0: &l0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), 8))
	}
	for _, test := range []struct {
		reason string
		source files
		want   string
	}{
		{"helmCharts runs helm.", files{"kustomization.yaml": "helmCharts: [{name: x}]"}, "use a HelmRelease"},
		{"So does its generator.", files{"kustomization.yaml": "generators: [g]", "g": builtin("HelmChartInflationGenerator", "name: x")}, "use a HelmRelease"},
		{"Plugins run programs.", files{"kustomization.yaml": "generators: [g]", "g": "{apiVersion: x/v1, kind: ksops, metadata: {name: x}}"}, "ksops is a plugin"},
		{"No path leaves the source.", files{"kustomization.yaml": "resources: [../a.yaml]", "a.yaml": configMap}, "outside the source"},
		{"No path is the disk's.", files{"kustomization.yaml": "secretGenerator: [{name: a, files: [" + t.TempDir() + "]}]"}, "is absolute"},
		{"Bases cannot form a cycle.", files{"kustomization.yaml": "resources: [a]", "a/kustomization.yaml": "resources: [..]"}, "includes itself"},
		{"Aliases in a manifest are bounded.", files{"a.yaml": bomb}, "aliases expand"},
		{"So are those in an inline patch.", files{"kustomization.yaml": fmt.Sprintf("patches: [{patch: %q}]", bomb)}, "aliases expand"},
		{"An alias cannot hold itself.", files{"a.yaml": configMap + "x: &x [*x]"}, "contains itself"},
		{"A schema's loop would never end.", files{"kustomization.yaml": "openapi: {path: s}", "s": "definitions: {a: {$ref: '#/definitions/a'}}"}, "back to itself"},
		{"A type's loop would overflow the stack.", files{"kustomization.yaml": "crds: [s]", "s": "T: {Schema: {properties: {apiVersion: {}, kind: {}, metadata: {}, x: {$ref: T}}}}"}, "contains itself"},
		{"kyaml panics on a bad schema.", files{"kustomization.yaml": "openapi: {path: s}\nresources: [a.yaml]", "s": "definitions: 1", "a.yaml": "{apiVersion: x/v1, kind: X, metadata: {name: a}}"}, "cannot handle"},
	} {
		_, err := kustomize.Build(t.Context(), kustomize.Request{Tree: test.source.tree()})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s Got %v, want %q", test.reason, err, test.want)
		}
	}
}
