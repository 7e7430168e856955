package local_test

import (
	"fmt"
	"testing"

	"fairlead.dev/internal/build/helmrevision"
)

func TestDiffMasksOldValuesUntilAnEditedSpecIsApplied(t *testing.T) {
	const source = "sourceRef: {kind: GitRepository, name: repo}"
	for kind, app := range map[string]struct{ group, spec, secrets string }{
		"Kustomization": {"kustomize", "prune: true, path: db/templates, " + source, "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"},
		"HelmRelease":   {"helm", "chart: {spec: {chart: ./db, " + source + "}}", "valuesFrom: [{kind: Secret, name: vars}]"},
	} {
		t.Run(kind, func(t *testing.T) {
			space := env.Space(t)
			w := newWorkTree(t, space.Namespace)
			const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: db, namespace: '@NS@'}, data: {login: %s}}"
			space.Apply(fmt.Sprintf(configMap, "hunter2"))
			w.write("db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}")
			w.write("db/templates/db.yaml", space.Fill(fmt.Sprintf(configMap, "elsewhere")))
			for _, secrets := range []string{app.secrets, ""} {
				space.Apply(fmt.Sprintf("{apiVersion: %s.fairlead.dev/v1, kind: %s, metadata: {name: db, namespace: '@NS@'}, spec: {interval: 1h, %s, %s}}",
					app.group, kind, app.spec, secrets))
			}

			const plan = "{id: p1, reason: Manual, counts: {}}"
			for _, c := range []struct {
				generation  int
				ready, plan string
				old         string
			}{{1, "True", "null", "'***'"}, {2, "False", "null", "'***'"}, {2, "True", plan, "'***'"}, {2, "True", "null", "hunter2"}} {
				space.SetStatus(kind+"/db", fmt.Sprintf(`{plan: %s, conditions: [
  {type: Ready, status: %q, observedGeneration: %d, reason: Test, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, c.plan, c.ready, c.generation))
				wantAll(t, w.fairlead("diff", kind+"/db"), "login: "+c.old, "login: elsewhere", "exit 1")
			}
		})
	}
}

func TestDiffMasksSecretValuesThatAReleasePreserves(t *testing.T) {
	space := env.Space(t)
	w := newWorkTree(t, space.Namespace)
	file := w.writeFluxChart("upgrade: {preserveValues: true}")
	w.write("tenant/templates/all.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {login: {{ .Values.login }}, size: small}}")
	installTenant(t, w.dir, space.Namespace, "--set=login=hunter2", "--labels="+helmrevision.SecretInputsLabel+"=true")

	w.replace("tenant/templates/all.yaml", "small", "large")
	got := w.fairlead("diff", file)
	wantAll(t, got, "size: large", "login: '***'", "exit 1")
	wantNone(t, got, "hunter2")
}

func TestDiffMasksWhatAChartLooksUp(t *testing.T) {
	space := env.Space(t)
	w := newWorkTree(t, space.Namespace)
	file := w.writeFluxChart("timeout: 1m")
	space.Apply("{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: '@NS@'}, stringData: {password: hunter2}}")
	w.write("tenant/templates/all.yaml", `{{ $password := (lookup "v1" "Secret" .Release.Namespace "db").data.password | b64dec }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {plain: {{ $password }}, loud: {{ upper $password }}, size: small}}`)
	got := w.fairlead("diff", file)
	wantAll(t, got, "size: small", "plain: '***'", "exit 1")
	wantNone(t, got, "hunter2", "HUNTER2")
}
