package main

import (
	"fmt"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

// migration is a chart whose pre-upgrade Job takes its name, policy and further spec from the values.
var migration = files{"chart/templates/hook.yaml": `{{- with .Values.hook }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: migrator, annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ . }}
  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-weight: "1", helm.sh/hook-delete-policy: {{ $.Values.policy | default "before-hook-creation" | quote }}}
spec:
  {{ $.Values.spec }}
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "migrate:{{ $.Values.value }}"}]}}
{{- end }}
`}

// awaitJob waits for a Job that has the image, and returns its UID.
func (p *project) awaitJob(name, image string) string {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		if containers := p.Field("Job/"+name, "spec.template.spec.containers"); !strings.Contains(containers, "image:"+image+" ") {
			return fmt.Errorf("the Job %s has %s", name, containers)
		}
		return nil
	})
	return p.Field("Job/"+name, "metadata.uid")
}

const (
	completeJobStatus = `{startTime: "2030-01-01T00:00:00Z", completionTime: "2030-01-01T00:00:00Z",
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`
	failedJobStatus = `{startTime: "2030-01-01T00:00:00Z",
  conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True", reason: BackoffLimitExceeded}]}`
)

// startMigration installs the chart, and starts an upgrade to the value "a" whose hook keeps running.
func (p *project) startMigration(policy string) (uid string) {
	p.t.Helper()
	p.release("")
	p.declare("app", "values: {value: a, hook: migrate, policy: "+policy+"}")
	return p.awaitJob("migrate", "migrate:a")
}

func TestNewValuesLetARunningHookEnd(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ policy, next string }{
		"the same hook":               {"before-hook-creation", "migrate"},
		"one that goes when it fails": {"'hook-failed,hook-succeeded'", "migrate"},
		"a renamed hook":              {"hook-succeeded", "renamed"},
		"no hook":                     {"hook-succeeded", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t, app(migration))
			running := p.startMigration(c.policy)
			p.declare("app", fmt.Sprintf("values: {value: b, hook: %q, policy: %s}", c.next, c.policy))
			p.await("app", progressing("earlier hook", "Job/"+p.Namespace+"/migrate"))
			p.WantField("Job/migrate", "metadata.uid", running)
			p.Live("ServiceAccount/migrator")
			p.WantAbsent("Job/renamed")
			p.WantField("ConfigMap/config", "data.value", "default")

			p.SetStatus("Job/migrate", completeJobStatus)
			if c.next != "" {
				p.awaitJob(c.next, "migrate:b")
				p.SetStatus("Job/"+c.next, completeJobStatus)
			}
			p.await("app", ready)
			p.WantField("ConfigMap/config", "data.value", "b")
			p.WantAbsent("ServiceAccount/migrator")
			if c.policy != "before-hook-creation" {
				p.WantAbsent("Job/migrate")
			}
		})
	}
}

func TestARunningHookHoldsNewValuesOnlyUntilItsTimeout(t *testing.T) {
	p := parallelProject(t, app(migration))
	p.startMigration("before-hook-creation")
	p.declare("app", "{upgrade: {timeout: 2s}, values: {value: b}}")
	p.await("app", ready)
	p.WantField("ConfigMap/config", "data.value", "b")
}

func TestAnUninstallLetsARunningHookEnd(t *testing.T) {
	p := parallelProject(t, app(migration))
	running := p.startMigration("hook-failed")
	p.Delete("HelmRelease/app")
	p.await("app", failing("", "earlier hook"))
	p.WantField("Job/migrate", "metadata.uid", running)
	p.Live("ConfigMap/config")
	p.SetStatus("Job/migrate", failedJobStatus)
	p.AwaitGone("HelmRelease/app")
	p.WantAbsent("Job/migrate")
}

func TestARestartLetsARunningHookEnd(t *testing.T) {
	p := newProject(t, app(migration))
	running := p.startMigration("before-hook-creation")
	restartController(t, func() {})
	p.await("app", progressing("earlier hook"))
	p.WantField("Job/migrate", "metadata.uid", running)
	p.SetStatus("Job/migrate", completeJobStatus)
	p.AwaitField("Job/migrate", "status", "map[]")
	p.SetStatus("Job/migrate", completeJobStatus)
	p.await("app", ready)
	p.WantField("ConfigMap/config", "data.value", "a")
}

func TestAQueuedHookHasNotSucceeded(t *testing.T) {
	p := parallelProject(t, app(migration))
	p.release("")
	p.declare("app", "values: {value: a, hook: migrate, spec: 'suspend: true'}")
	p.await("app", progressing("Job/", "suspended"))
	p.WantField("ConfigMap/config", "data.value", "default")
	p.Patch("Job/migrate", "queue", "spec: {suspend: false}")
	p.SetStatus("Job/migrate", completeJobStatus)
	p.await("app", ready)
}

func TestATTLCannotHideTheFailureOfAHook(t *testing.T) {
	p := parallelProject(t, app(migration))
	p.release("")
	p.declare("app", "values: {value: a, hook: migrate, spec: 'ttlSecondsAfterFinished: 0'}")
	p.awaitJob("migrate", "migrate:a")
	p.WantField("Job/migrate", "spec.ttlSecondsAfterFinished", "<nil>")
	p.SetStatus("Job/migrate", failedJobStatus)
	p.await("app", failing("UpgradeFailed", "BackoffLimitExceeded"))
	p.WantField("Job/migrate", "spec.ttlSecondsAfterFinished", "0")

	p.declare("app", "values: {value: b, hook: migrate, spec: 'ttlSecondsAfterFinished: 0'}")
	p.awaitJob("migrate", "migrate:b")
	p.Delete("Job/migrate")
	p.await("app", failing("UpgradeFailed", "deleted before it ended"))
	p.WantField("ConfigMap/config", "data.value", "default")
}
