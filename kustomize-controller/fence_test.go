package main

import (
	"fmt"
	"slices"
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

// slowApp has a ConfigMap that StallWrites holds up, and a Deployment that is written after it.
func slowApp(version string) files {
	return files{"app/all.yaml": documents(configMap("slow", version), deployment("web", "web:"+version))}
}

func (p *project) wantImage(image string) {
	p.t.Helper()
	if got := p.Kubectl("get", "deployment", "web", "-o=jsonpath={..image}"); got != image {
		p.t.Errorf("the Deployment has the image %s, want %s", got, image)
	}
}

func TestNoWriteOrDeletionStartsAfterASuspension(t *testing.T) {
	for _, rollback := range []string{"Never", "OnFailure"} {
		t.Run("rollback "+rollback, func(t *testing.T) {
			p := parallelProject(t)
			p.commit(files{"app/dropped.yaml": configMap("dropped", "1")})
			p.commit(slowApp("1"))
			p.declare("app", fmt.Sprintf("{wait: true, sync: {rollback: %s}}", rollback))
			p.AwaitField("Deployment/web", "kind", "Deployment")
			p.finishRollout("web")
			p.await("app", p.applied)

			stall := p.StallWrites("slow")
			next := slowApp("2")
			next["app/dropped.yaml"] = removed
			p.commit(next)
			stall.Await(1)
			p.SuspendWhileBusy("Kustomization/app")
			stall.Release()
			p.await("app", suspended())
			p.wantImage("web:1")
			p.Live("ConfigMap/dropped")

			p.Annotate("Kustomization/app", core.SuspendAnnotation, removed)
			p.AwaitField("Deployment/web", "metadata.generation", "2")
			p.finishRollout("web")
			p.await("app", p.applied)
			p.wantImage("web:2")
			p.AwaitGone("ConfigMap/dropped")
			if p.CountEvents("app", "Warning") > 0 {
				t.Errorf("the suspension counted as a failure: %q", p.Events("app"))
			}
		})
	}
}

func TestADeposedLeaderWritesNothing(t *testing.T) {
	flags := []string{"--enable-leader-election", "--leader-election-lease-duration=6s", "--watch-label-selector=!test/deposed"}
	withFlags(t, flags...)
	p := newProject(t)
	p.commit(slowApp("1"))
	p.deploy("app", "")
	stall := p.StallWrites("slow")
	p.commit(slowApp("2"))
	stall.Await(1)

	deposed := process
	check(t, deposed.Pause())
	defer deposed.Kill()
	stall.Release()
	p.AwaitField("ConfigMap/slow", "data.value", "2")
	// The standby has a user of its own, so that the audit log tells the two apart.
	kubeconfig, err := env.Kubeconfig("standby", "system:masters")
	check(t, err)
	process, err = env.StartController(kubeconfig, flags...)
	check(t, err)
	p.commit(slowApp("3"))
	p.await("app", p.applied)

	before := len(p.requests())
	check(t, deposed.Resume())
	<-deposed.Exited()
	if writes := slices.DeleteFunc(p.requests()[before:], func(r testenv.Request) bool { return !r.IsWrite() }); len(writes) > 0 {
		t.Errorf("the deposed leader wrote: %v", writes)
	}
	p.wantImage("web:3")
	p.await("app", p.applied, synced)
}
