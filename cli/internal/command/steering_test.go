package command

import (
	"strings"
	"testing"
)

func (w *world) testSteer(t *testing.T) {
	tr := w.transcript(t, "steer")
	tr.run("suspend ks/shop --reason migration --for 2h", "get ks/shop", "why shop", "reconcile shop", "resume shop", "resume shop")
	w.push(t, map[string]string{"shop/extra.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\n"})
	tr.run("reconcile shop --with-source")
	w.Kubectl(t, "get", "configmap/extra")
	tr.run("reconcile hr/worker --with-source")
}

func (w *world) testApprove(t *testing.T) {
	w.Kubectl(t, "create", "namespace", "gated")
	w.KubectlWithInput(t, `apiVersion: kustomize.fairlead.dev/v1
kind: Kustomization
metadata: {name: gated, namespace: gated}
spec: {interval: 1h, prune: true, targetNamespace: gated, path: gated, sync: {mode: Manual},
  sourceRef: {kind: GitRepository, name: cluster, namespace: fairlead-system}}`, "create", "-f", "-")
	w.await(t, "get -n gated", "Waiting")
	tr := w.transcript(t, "approve")
	tr.run("why gated -n gated", "approve gated -n gated", "approve ks/gated p00000000000 -n gated")
	tr.answer("y\n", "approve gated -n gated")
	w.await(t, "get -n gated", " Ready ")

	w.push(t, map[string]string{"gated/settings.yaml": strings.ReplaceAll(settings, "one", "two")})
	tr.run("reconcile gated -n gated --with-source", "get -n gated", "plan gated -n gated", "plan gated -n gated -o yaml")
	tr.run("approve ks gated -n gated " + w.Kubectl(t, "-n", "gated", "get", "ks/gated", "-o", "jsonpath={.status.plan.id}"))
	w.await(t, "get -n gated", " Ready ")
	tr.run("history gated -n gated", "approve gated -n gated")
	w.testTruncatedPlan(t)
	w.testBrokenCommitAfterPlan(t)
}

func (w *world) testBrokenCommitAfterPlan(t *testing.T) {
	push := func(files map[string]string) {
		w.push(t, files)
		w.run(t.Context(), "", "reconcile gated -n gated --with-source")
	}
	push(map[string]string{"gated/settings.yaml": strings.ReplaceAll(settings, "one", "three")})
	id := w.Kubectl(t, "-n", "gated", "get", "ks/gated", "-o", "jsonpath={.status.plan.id}")
	push(map[string]string{"gated/broken.yaml": "{"})
	w.await(t, "get -n gated", " Failing ")
	for _, line := range []string{"approve ks/gated -n gated " + id, "approve gated -n gated", "plan gated -n gated"} {
		if got := w.run(t.Context(), "y\n", line); !strings.Contains(got, "plan waits for Kustomization/gated/gated, which fails: gated/broken.yaml") {
			t.Errorf("fairlead %s says: %s", line, got)
		}
	}
	push(map[string]string{"gated/broken.yaml": "", "gated/settings.yaml": strings.ReplaceAll(settings, "one", "two")})
	w.await(t, "get -n gated", " Ready ")
}

func (w *world) testTruncatedPlan(t *testing.T) {
	long := `{apiVersion: v1, kind: ConfigMap, metadata: {name: long}, data: {text: "` + strings.Repeat(`one of many lines\n`, 12_000) + `the last line"}}`
	w.push(t, map[string]string{"gated/long.yaml": long})
	w.run(t.Context(), "", "reconcile gated -n gated --with-source")
	w.await(t, "plan gated -n gated", "+    the last line\n")

	w.Kubectl(t, "-n", "gated", "delete", "planpages", "--all")
	w.await(t, "plan gated -n gated", "more lines\n")
	w.await(t, "plan gated -n gated", "request a reconcile to have it stored again\n[exit 1]")
	if got := w.run(t.Context(), "y\n", "approve gated -n gated"); !strings.Contains(got, "cannot be shown") || strings.Contains(got, "Approved") {
		t.Errorf("a plan that could not be shown was offered for approval: %.500s", got)
	}
	w.push(t, map[string]string{"gated/long.yaml": ""})
	w.run(t.Context(), "", "reconcile gated -n gated --with-source")
	w.await(t, "get -n gated", " Ready ")
}

const settings = `apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {level: one}
---
apiVersion: v1
kind: Secret
metadata: {name: settings}
stringData: {password: hidden-value-one}
`
