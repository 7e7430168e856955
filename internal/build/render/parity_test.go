package render_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

var sharedBase = files{
	"base/kustomization.yaml": "resources: [web.yaml, service.yaml]\nconfigMapGenerator: [{name: settings, literals: [a=1]}]",
	"base/web.yaml":           deployment,
	"base/service.yaml":       service,
}

var parityCases = map[string]files{
	"names, labels and generator hashes": {
		"app/kustomization.yaml": `
resources: [../base]
namespace: shop
namePrefix: a-
nameSuffix: -z
labels: [{pairs: {tier: front}, includeTemplates: true}]
commonAnnotations: {owner: me}
images: [{name: web, newName: "reg.test:5000/web", newTag: "1.20"}]
replicas: [{name: web, count: 0}]
generatorOptions: {labels: {generated: "yes"}}
configMapGenerator: [{name: settings, behavior: merge, envs: [a.env], files: [logo.png, conf=crlf.txt, kustomization.yaml]}]
secretGenerator: [{name: login, type: Opaque, literals: ['password="p=q"'], files: [crlf.txt]}]
`,
		"app/a.env": "\ufeffB=2\r\n# note\r\nC= x \r\n", "app/logo.png": "\xff\xfe\x00\x01\r\n", "app/crlf.txt": "\ufeffone\r\ntwo\r\n",
	},
	"patches, components and replacements": {
		"app/kustomization.yaml": `
resources: [../base]
components: [../part]
patches:
- path: two.yaml
- {path: ops.json, target: {kind: Service}}
replacements:
- path: copy.yaml
`,
		"app/two.yaml":            "kind: Deployment\napiVersion: apps/v1\nmetadata: {name: web}\nspec: {replicas: null, template: {spec: {containers: [{name: side, image: s}]}}}\n---\n" + configMap("extra") + "$patch: delete\n",
		"app/ops.json":            `[{"op": "add", "path": "/metadata/annotations", "value": {"on": "yes"}}]`,
		"app/copy.yaml":           "source: {kind: Deployment, fieldPath: metadata.annotations}\ntargets: [{select: {kind: Deployment}, fieldPaths: [spec.template.metadata.annotations], options: {create: true}}]",
		"part/kustomization.yaml": component + "resources: [extra.yaml]",
		"part/extra.yaml":         configMap("extra") + "---\n" + configMap("kept"),
	},
	"deprecated fields in their own order": {
		"app/kustomization.yaml": `
bases: [../base]
namespace: shop
namePrefix: a-
commonLabels: {team: shop}
imageTags: [{name: other, newTag: "3"}]
replicas: [{name: web, count: 5}]
patches: [{patch: '[{"op": "add", "path": "/spec/paused", "value": false}]', target: {kind: Deployment}}]
patchesStrategicMerge:
- pause.yaml
- |
  apiVersion: v1
  kind: Service
  metadata: {name: web}
  $patch: delete
patchesJson6902:
- target: {group: apps, version: v1, kind: Deployment, name: web}
  patch: |
    - {op: replace, path: /metadata/namespace, value: elsewhere}
    - {op: replace, path: /spec/replicas, value: 2}
    - {op: replace, path: /spec/template/spec/containers/0/image, value: other}
`,
		"app/pause.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {paused: true}",
	},
	"built-in plugins and configurations": {
		"app/kustomization.yaml":   "resources: [../base]\ngenerators: [g.yaml]\ntransformers: [../steps]\nconfigurations: [c.yaml]\nnamePrefix: p-\nsortOptions: {order: fifo}",
		"app/g.yaml":               "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: made}, files: [c.yaml]}",
		"app/c.yaml":               "namePrefix: [{path: spec/selector/app, kind: Service}]",
		"app/p.yaml":               service + "  type: NodePort\n",
		"steps/kustomization.yaml": "resources: [p.yaml]",
		"steps/p.yaml":             "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p, annotations: {config.kubernetes.io/local-config: 'true'}}, path: p.yaml}",
	},
	"origin annotations on request": {
		"app/kustomization.yaml": "resources: [../base, ./me@x.yaml]\nnamePrefix: a-\nbuildMetadata: [originAnnotations, transformerAnnotations]",
		"app/me@x.yaml":          configMap("at"),
	},
	"scalars, anchors and lists": {
		"app/kustomization.yaml": "resources: [a.yaml, list.yaml, local.yaml]",
		"app/a.yaml": `apiVersion: example.test/v1
kind: Widget
metadata: {name: w, annotations: {}}
defaults: &defaults {size: 1, colour: red}
more: &more {size: 2, shape: round}
merged: {<<: [*defaults, *more], colour: blue}
scalars: [yes, "yes", 0755, 0x10, 1e3, 1.0, "1.0", 9007199254740993, ~, null, !!str 5, 2024-01-02, '', "a: b", "é\u2028😀", "${x}"]
empty:
literal: |+
  a
    b

folded: >
  a
  b

  c
plain: a

  b
`,
		"app/list.yaml":  "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMapList, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: in}}]}",
		"app/local.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: l, annotations: {config.kubernetes.io/local-config: 'true'}}}",
	},
}

func TestOutputEqualsKustomizeBuild(t *testing.T) {
	if testing.Short() {
		t.Skip("needs kustomize")
	}
	t.Parallel()
	for name, source := range parityCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source = maps.Clone(source)
			maps.Copy(source, sharedBase)
			want := kustomizeBuild(t, source)
			if diff := cmp.Diff(want, dump(source.render(t, spec{Path: "app"}))); diff != "" || want == "" {
				t.Errorf("-kustomize +ours:\n%s", diff)
			}
		})
	}
}

// kustomizeBuild returns the real command's output in the form of dump.
func kustomizeBuild(t *testing.T, source files) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range source {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	program, err := exec.LookPath("kustomize")
	if err != nil {
		program = filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kustomize")
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, "build", filepath.Join(dir, "app"))
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("kustomize build: %v: %s", err, &stderr)
	}
	var lines strings.Builder
	for document := range strings.SplitSeq(string(output), "\n---\n") {
		line, err := yaml.YAMLToJSON([]byte(document + "\n"))
		if err != nil {
			t.Fatal(err)
		}
		lines.WriteString(string(line) + "\n")
	}
	return lines.String()
}
