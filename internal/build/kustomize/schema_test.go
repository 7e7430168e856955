package kustomize_test

import (
	"fmt"
	"strings"
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/build/kustomize"
)

const (
	widget = "{apiVersion: example.test/v1, kind: Widget, metadata: {name: w}, parts: [{name: %s}]}"
	schema = `{"definitions": {"Widget": {
  "x-kubernetes-group-version-kind": [{"group": "example.test", "version": "v1", "kind": "Widget"}],
  "properties": {"parts": {"type": "array", "items": {"type": "object"},
    "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`
	pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: %s, image: web}]}}"
)

// Whether a list is merged or replaced shows which schema a build saw. One worker runs them all.
func TestEachBuildSeesItsOwnSchema(t *testing.T) {
	tree := files{
		"widget.yaml": fmt.Sprintf(widget, "old"), "patch.yaml": fmt.Sprintf(widget, "new"), "base/schema.json": schema,
		"base/kustomization.yaml":   "openapi: {path: schema.json}\nresources: [../widget.yaml]",
		"custom/kustomization.yaml": "resources: [../base]\npatches: [{path: ../patch.yaml}]",
		"plain/kustomization.yaml":  "resources: [../widget.yaml]\npatches: [{path: ../patch.yaml}]",
	}.tree()
	for _, path := range []string{"plain", "custom", "plain", "custom"} {
		output, err := kustomize.Build(t.Context(), kustomize.Request{Tree: tree, Path: path})
		if err != nil {
			t.Fatal(err)
		}
		if built := string(output.Documents[0].JSON); strings.Contains(built, "old") != (path == "custom") {
			t.Errorf("%s gave %s", path, built)
		}
		patched, err := kustomize.Patch(t.Context(), fmt.Appendf(nil, pod, "old"), []core.Patch{{Patch: fmt.Sprintf(pod, "new")}}, nil)
		if err != nil || strings.Count(string(patched), "image: web") != 2 {
			t.Errorf("after %s, the built-in schema was not in place: %s, %v", path, patched, err)
		}
	}
}
