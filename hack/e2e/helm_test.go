//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

const migrationHook = `apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: migrate
        image: localhost/fairlead/workload:e2e
        args: [{{ .Values.migration }}]
        env: [{name: MESSAGE, value: "migrated for {{ .Values.message }}"}]
`

// chart returns the files of a chart for the app of that name, in the folder of that name.
func chart(name string) map[string]string {
	manifests := strings.Replace(app(name, "{{ .Values.message }}"), "httpGet: {port: 8080}", "httpGet: {port: {{ .Values.probePort }} }", 1)
	return map[string]string{
		name + "/Chart.yaml":         fmt.Sprintf("apiVersion: v2\nname: %s\nversion: 1.0.0\n", name),
		name + "/values.yaml":        "message: default\nprobePort: 8080\nmigration: succeed\n",
		name + "/templates/app.yaml": manifests,
	}
}

// helmRelease returns one for the chart of the same name. Its interval is so long that no test can pass by it.
func helmRelease(name string, moreSpec ...string) string {
	return fmt.Sprintf(`apiVersion: helm.fairlead.dev/v1
kind: HelmRelease
metadata: {name: %[1]s}
spec:
  chart: {spec: {chart: %[1]s, sourceRef: {kind: GitRepository, name: repo}}}
  interval: 1h
  %[2]s
`, name, strings.Join(moreSpec, "\n  "))
}

// awaitHistory waits until Helm's own storage has exactly these revisions of the release web, oldest first.
func (m *team) awaitHistory(statuses ...string) {
	m.t.Helper()
	want := ""
	for i, status := range statuses {
		want += fmt.Sprintf("%d=%s ", i+1, status)
	}
	testenv.Eventually(m.t, func() error {
		got := m.kubectl("get", "secrets", "-l", "owner=helm,name=web", "-o", "jsonpath={range .items[*]}{.metadata.labels.version}={.metadata.labels.status} {end}")
		if got != want {
			return fmt.Errorf("the revisions are %q, want %q", got, want)
		}
		return nil
	})
}

func TestAReleaseIsInstalledFollowsItsChartAndIsUninstalled(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.push(chart("web"))
	m.apply(helmRelease("web"))
	m.await("helmrelease/web", condition("Ready", "reason"), "InstallSucceeded")
	if ready := m.field("deployment/web", ".status.readyReplicas"); ready != "1" {
		t.Errorf("the release is Ready with %q ready pods", ready)
	}
	m.awaitAnswer("web", "default")

	// The chart's version stays the same.
	commit := m.push(map[string]string{"web/values.yaml": "message: edited\nprobePort: 8080\n"})
	m.await("helmrelease/web", ".status.lastAppliedSourceRevision", commit)
	m.awaitAnswer("web", "edited")
	m.awaitHistory("superseded", "deployed")

	m.kubectl("delete", "helmrelease", "web", "--timeout=90s")
	if left := m.kubectl("get", "deployments,services,helmcharts", "-o", "name"); left != "" {
		t.Errorf("not uninstalled:\n%s", left)
	}
	m.awaitHistory()
}

func TestAnUpgradeWhosePodNeverBecomesReadyRollsBack(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	const policy = "upgrade: {timeout: 10s, remediation: {remediateLastFailure: true}}"
	m.push(chart("web"))
	m.apply(helmRelease("web", policy, "values: {message: good}"))
	m.await("helmrelease/web", condition("Ready", "status"), "True")

	m.apply(helmRelease("web", policy, "values: {message: bad, probePort: 9}"))
	m.await("helmrelease/web", condition("Remediated", "reason"), "RollbackSucceeded")
	m.await("helmrelease/web", condition("Stalled", "status"), "True")
	m.await("helmrelease/web", condition("Ready", "message"), "timeout after 10s: Deployment/"+m.namespace+"/web")
	m.awaitHistory("superseded", "failed", "deployed")
	m.await("deployment/web", ".spec.template.spec.containers[0].env[0].value", "good")
	m.await("helmrelease/web", ".status.health", "Healthy")
	m.awaitAnswer("web", "good")

	m.apply(helmRelease("web", "values: {message: mended}"))
	m.await("helmrelease/web", condition("Ready", "reason"), "UpgradeSucceeded")
	m.awaitAnswer("web", "mended")
}

func TestAHookJobRunsFirstAndItsFailureStopsTheUpgrade(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	files := chart("web")
	files["web/templates/hook.yaml"] = migrationHook
	m.push(files)
	m.apply(helmRelease("web", "values: {message: first}"))
	m.await("deployment/web", ".metadata.name", "web")
	if succeeded := m.field("job/migrate", ".status.succeeded"); succeeded != "1" {
		t.Errorf("the app was applied when %q pods of the hook had succeeded", succeeded)
	}
	if output := m.kubectl("logs", "job/migrate"); output != "migrated for first" {
		t.Errorf("the hook printed %q", output)
	}
	m.await("helmrelease/web", condition("Ready", "reason"), "InstallSucceeded")

	m.apply(helmRelease("web", "values: {message: second, migration: fail}"))
	m.await("helmrelease/web", condition("Ready", "reason"), "UpgradeFailed")
	m.await("helmrelease/web", condition("Ready", "message"), "Job/"+m.namespace+"/migrate")
	if generation := m.field("deployment/web", ".metadata.generation"); generation != "1" {
		t.Errorf("the app was changed although the hook failed: its generation is %s", generation)
	}
	m.awaitAnswer("web", "first")
}
