package main

import (
	"testing"
)

func TestWhatARestartNeedsIsKeptBeforeItIsReplaced(t *testing.T) {
	rollsBack, waits := newProject(t), newProject(t)
	rollsBack.commit(files{"app/web.yaml": deployment("web", "good")})
	rollsBack.deployHealthy()
	waits.commit(files{"app/a.yaml": configMap("a", "approved")})
	waits.deployByHand("sync: {mode: Manual}")

	restartController(t, func() {
		rollsBack.commit(files{"app/web.yaml": deployment("web", "crashing")})
		waits.commit(files{"app/a.yaml": configMap("a", "waiting")})
		for _, p := range []*project{rollsBack, waits} {
			if replaced := p.await("app").Status.Rollout.Artifact; !p.artifacts.Kept(replaced) {
				p.artifacts.Lose(replaced)
			}
		}
		waits.Delete("ConfigMap/a")
	})
	rollsBack.awaitImage("crashing")
	rollsBack.SetStatus("Deployment/web", `{observedGeneration: 2, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`)
	rollsBack.await("app", failing("RolledBack"))
	rollsBack.awaitImage("good")
	waits.AwaitField("ConfigMap/a", "data.value", "approved")
}
