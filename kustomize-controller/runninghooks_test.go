package main

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
)

const preSync = "fairlead.dev/hook: PreSync"

func TestACommitThatRenamesOrDropsARunningHookLetsItEnd(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]string{"renamed": hook("renamed", preSync), "dropped": removed} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t)
			p.commit(files{"app/a.yaml": configMap("a", "1"), "app/hook.yaml": hook("migrate", preSync)})
			p.declare("app", "")
			p.await("app", progressing("migrate"))

			p.commit(files{"app/a.yaml": configMap("a", "2"), "app/hook.yaml": next})
			p.AwaitField("Kustomization/app", "status.lastAttemptedRevision", p.revision)
			p.Live("Job/migrate")
			p.WantAbsent("Job/renamed")
			p.WantAbsent("ConfigMap/a")

			p.endJob("migrate", true)
			if next != removed {
				p.endJob("renamed", true)
			}
			p.await("app", p.applied)
			p.WantField("ConfigMap/a", "data.value", "2")
			p.WantAbsent("Job/migrate")
		})
	}
}

func TestAFixGoesAheadOfALaterHookAndPrunesItOnceItHasEnded(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/hook.yaml": hook("smoke", "fairlead.dev/hook: PostSync")})
	p.declare("app", "")
	p.await("app", progressing("smoke"))
	p.commit(files{"app/a.yaml": configMap("a", "2"), "app/hook.yaml": removed})
	p.await("app", p.applied, outOfSync("PruneWaiting", "smoke", "has not ended"))
	p.endJob("smoke", true)
	p.AwaitGone("Job/smoke")
}

func TestARunningHookHoldsACommitOnlyUntilItsTimeout(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/hook.yaml": hook("migrate", preSync)})
	p.declare("app", "timeout: 3s")
	p.AwaitField("Job/migrate", "kind", "Job")
	p.commit(files{"app/hook.yaml": removed})
	p.await("app", p.applied)
}

func TestDeletingAKustomizationLetsARunningHookEnd(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/hook.yaml": hook("migrate", preSync)})
	p.declare("app", "")
	p.await("app", progressing("migrate"))
	p.Delete("Kustomization/app")
	p.await("app", failing(meta.ProgressingReason, "earlier hook", "migrate"))
	p.Live("Job/migrate")
	p.endJob("migrate", true)
	p.AwaitGone("Kustomization/app")
	p.WantAbsent("Job/migrate")
}

func TestARollbackLetsARunningHookEnd(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "sync: {rollback: OnFailure}")
	p.commit(files{"app/a.yaml": configMap("a", "2"), "app/hooks.yaml": documents(hook("quick", preSync), hook("slow", preSync))})
	p.await("app", progressing("quick", "slow"))
	p.endJob("quick", false)
	p.await("app", progressing("waiting for PreSync hook Job/"+p.ns+"/slow"))
	p.endJob("slow", true)
	p.await("app", failing("RolledBack", "quick"))
}

func TestAQueuedHookHasNotSucceeded(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/all.yaml": documents(configMap("a", "1"), annotated(job("migrate", "hook", "suspend: true"), preSync))})
	p.declare("app", "")
	p.await("app", progressing("migrate"))
	p.WantAbsent("ConfigMap/a")
	p.Patch("Job/migrate", "queue", "spec: {suspend: false}")
	p.endJob("migrate", true)
	p.await("app", p.applied)
}
