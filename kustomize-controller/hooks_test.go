package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/internal/testing/testenv"
)

func hook(name, annotations string) string { return annotated(job(name, "hook", ""), annotations) }

// endJob stands in for the Job's controller, once a Job is there that has not ended.
func (p *project) endJob(name string, succeed bool) {
	p.t.Helper()
	p.AwaitField("Job/"+name, "status", "map[]")
	conditions := `conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True", reason: BackoffLimitExceeded}]`
	if succeed {
		conditions = `completionTime: "2030-01-01T00:00:00Z", conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`
	}
	p.SetStatus("Job/"+name, `{startTime: "2030-01-01T00:00:00Z", `+conditions+"}")
}

func (p *project) wantRuns(name string, want int) {
	p.t.Helper()
	runs := slices.DeleteFunc(p.requests(), func(r testenv.Request) bool { return r.Name != name || r.Verb != "patch" || !r.IsWrite() })
	if len(runs) != want {
		p.t.Errorf("%s ran %d times, want %d", name, len(runs), want)
	}
}

func TestEachWaveWaitsForTheOneBefore(t *testing.T) {
	p := parallelProject(t)
	waves := func(version string) files {
		return files{"app/all.yaml": documents(
			annotated(configMap("last", version), "fairlead.dev/wave: '10'"), deployment("web", version),
			annotated(deployment("db", version), "argocd.argoproj.io/sync-wave: '-1'"))}
	}
	p.commit(waves("v1"))
	p.declare("app", "")
	p.await("app", progressing("wave -1", "/db"), outOfSync(""))
	p.WantAbsent("Deployment/web")
	p.finishRollout("db")
	p.await("app", progressing("wave 0", "/web"))
	p.WantAbsent("ConfigMap/last")
	p.finishRollout("web")
	p.await("app", p.applied, synced)

	p.declare("app", "timeout: 1s")
	p.commit(waves("v2"))
	p.await("app", failing(meta.HealthCheckFailedReason, "timeout", "/db"))
	p.WantField("Deployment/web", "metadata.generation", "1")
	p.WantField("ConfigMap/last", "data.value", "v1")
}

func TestHooksRunOnceForEachChange(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "v1"), "app/hooks.yaml": documents(
		hook("migrate", "argocd.argoproj.io/hook: PreSync"),
		annotated(configMap("script", "1"), "fairlead.dev/hook: PreSync, fairlead.dev/hook-delete-policy: HookSucceeded"),
		hook("smoke", "fairlead.dev/hook: postsync, argocd.argoproj.io/hook-delete-policy: HookSucceeded"),
		hook("alarm", "fairlead.dev/hook: SyncFail"), hook("never", "argocd.argoproj.io/hook: Skip"))})
	p.declare("app", "")
	p.await("app", progressing("PreSync hook Job/"+p.ns+"/migrate"))
	p.Live("ConfigMap/script")
	p.WantAbsent("Deployment/web")
	p.endJob("migrate", true)
	p.await("app", progressing("Deployment/"))
	p.WantAbsent("ConfigMap/script")
	p.WantAbsent("Job/smoke")
	p.finishRollout("web")
	p.endJob("smoke", true)
	p.await("app", p.applied, synced)
	p.WantAbsent("Job/smoke")

	p.Patch("Deployment/web", "someone", "spec: {replicas: 3}")
	p.AwaitField("Deployment/web", "spec.replicas", "1")
	p.commit(files{"unrelated.md": "x"})
	p.await("app", p.applied)
	p.reconcileNow("app")
	p.wantRuns("migrate", 1)
	p.wantRuns("smoke", 1)
	p.WantAbsent("Job/alarm")
	p.WantAbsent("Job/never")

	generation := p.Field("Deployment/web", "metadata.generation")
	p.commit(files{"app/web.yaml": deployment("web", "v2")})
	p.endJob("migrate", false)
	p.await("app", failing("HookFailed", "PreSync", "Job/"+p.ns+"/migrate", "BackoffLimitExceeded"))
	p.endJob("alarm", true)
	p.AwaitEvent("app", "HookSucceeded", "alarm")
	p.WantField("Deployment/web", "metadata.generation", generation)
	p.wantRuns("migrate", 2)
	p.wantRuns("alarm", 1)

	p.reconcileNow("app")
	p.endJob("migrate", true)
	p.await("app", progressing("Deployment/"))

	p.commit(files{"app/hooks.yaml": removed})
	p.await("app", p.applied)
	p.WantAbsent("Job/migrate")
}

func TestANewCommitLetsARunningHookEnd(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/hook.yaml": hook("migrate", "fairlead.dev/hook: PreSync")})
	p.declare("app", "")
	p.await("app", progressing("migrate"))
	first := p.Field("Job/migrate", "metadata.uid")

	p.commit(files{"app/a.yaml": configMap("a", "2")})
	p.AwaitField("Kustomization/app", "status.lastAttemptedRevision", p.revision)
	p.reconcileNow("app")
	p.WantField("Job/migrate", "metadata.uid", first)

	p.endJob("migrate", true)
	p.endJob("migrate", true)
	p.await("app", p.applied)
	p.WantField("ConfigMap/a", "data.value", "2")
	p.wantRuns("migrate", 2)
}

func TestAHookDoesNotReplaceSomeoneElsesJob(t *testing.T) {
	p := parallelProject(t)
	p.Apply(job("migrate", "theirs", ""))
	p.commit(files{"app/hook.yaml": hook("migrate", "fairlead.dev/hook: PreSync")})
	p.declare("app", "")
	p.await("app", failing("", "Job/", "is no hook of this Kustomization"))
	p.wantRuns("migrate", 0)
}

func TestBadWavesAndHooksAreNamed(t *testing.T) {
	p := parallelProject(t)
	p.declare("app", "")
	for annotation, value := range map[string]string{"fairlead.dev/wave": "first", "argocd.argoproj.io/hook": "PostDelete", "fairlead.dev/hook-delete-policy": "Always"} {
		p.commit(files{"app/a.yaml": annotated(configMap("a", "1"), fmt.Sprintf("%s: %s", annotation, value))})
		p.await("app", failing(meta.BuildFailedReason, "app/a.yaml", annotation, value))
	}
	p.WantAbsent("ConfigMap/a")
}

func TestAHookDoesNotRunTwiceAfterARestart(t *testing.T) {
	p := newProject(t)
	p.commit(files{"app/all.yaml": documents(configMap("a", "1"), hook("migrate", "fairlead.dev/hook: PreSync, fairlead.dev/hook-delete-policy: HookSucceeded"))})
	p.declare("app", "")
	p.await("app", progressing("migrate"))
	// As if the crash had come between creating the Job and recording it.
	restartController(t, func() { p.SetStatus("Kustomization/app", "{rollout: {hooks: null}}") })
	p.reconcileNow("app")
	p.endJob("migrate", true)
	p.await("app", p.applied)
	restartController(t, func() { p.commit(files{"unrelated.md": "x"}) })
	p.await("app", p.applied)
	p.wantRuns("migrate", 1)
}

func TestATTLCannotHideTheFailureOfAHook(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/all.yaml": documents(configMap("a", "1"), annotated(job("migrate", "hook", "ttlSecondsAfterFinished: 0"), "fairlead.dev/hook: PreSync"))})
	p.declare("app", "")
	p.await("app", progressing("migrate"))
	if spec := p.Field("Job/migrate", "spec"); strings.Contains(spec, "ttlSecondsAfterFinished") {
		t.Errorf("the Job can go before its result is known: %s", spec)
	}
	p.endJob("migrate", false)
	p.await("app", failing("HookFailed", "BackoffLimitExceeded"))
	p.WantField("Job/migrate", "spec.ttlSecondsAfterFinished", "0")
	p.WantAbsent("ConfigMap/a")
}
