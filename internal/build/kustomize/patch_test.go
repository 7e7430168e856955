package kustomize_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/build/kustomize"
)

func TestAnEmptyTargetSelectsEveryObject(t *testing.T) {
	t.Parallel()
	got, err := kustomize.Patch(t.Context(), []byte(configMap), []core.Patch{{Target: &core.Selector{}, Patch: "- {op: remove, path: /data}"}}, nil)
	if err != nil || strings.Contains(string(got), "\ndata:") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestPatchKeepsOrderAndAddsNothing(t *testing.T) {
	t.Parallel()
	got, err := kustomize.Patch(t.Context(), fmt.Appendf(nil, "---\n# empty\n---\n"+pod+"\n---\n"+configMap, "c"),
		[]core.Patch{{Target: &core.Selector{Kind: "Config.*"}, Patch: "- {op: replace, path: /data/k, value: 'yes'}"}},
		[]core.Image{{Name: "web", NewTag: "2"}})
	if err != nil {
		t.Fatal(err)
	}
	want := `---
apiVersion: v1
kind: Pod
metadata:
  name: p
spec:
  containers:
  - image: web:2
    name: c
---
apiVersion: v1
data:
  k: "yes"
kind: ConfigMap
metadata:
  name: a
`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}
