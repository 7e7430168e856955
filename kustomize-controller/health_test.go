package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestWaitHoldsReadyUntilTheRolloutIsDone(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "web:1")})
	p.declare("app", "wait: true")
	if ks := p.await("app", progressing("Deployment/"+p.ns+"/web"), synced); ks.Status.LastAppliedRevision != "" || ks.Status.Health != core.Progressing {
		t.Errorf("before the rollout: %+v", ks.Status)
	}
	p.finishRollout("web")
	first := p.await("app", p.applied, healthy).Status.LastAppliedRevision

	// The old status must not pass for the new rollout's.
	p.commit(files{"app/web.yaml": deployment("web", "web:2")})
	if ks := p.await("app", progressing(p.revision)); ks.Status.LastAppliedRevision != first {
		t.Errorf("lastAppliedRevision moved to %s before health passed", ks.Status.LastAppliedRevision)
	}
	p.finishRollout("web")
	p.await("app", p.applied, healthy)
}

func TestStuckRolloutsDelayNobodyAndTheFixGoesAtOnce(t *testing.T) {
	p := parallelProject(t)
	const moreThanWorkers = 20
	changes := files{"quick/a.yaml": configMap("a", "1")}
	for i := range moreThanWorkers {
		changes[fmt.Sprintf("stuck%d/web.yaml", i)] = deployment(fmt.Sprint("web", i), "broken")
	}
	p.commit(changes)
	for i := range moreThanWorkers {
		p.declare(fmt.Sprint("stuck", i), "{wait: true, timeout: 1h}")
	}
	for i := range moreThanWorkers {
		p.await(fmt.Sprint("stuck", i), progressing("Deployment/"))
	}
	p.deploy("quick", "wait: true")

	p.commit(files{"stuck0/web.yaml": deployment("web0", "fixed")})
	p.AwaitField("Deployment/web0", "metadata.generation", "2")
	p.finishRollout("web0")
	p.await("stuck0", p.applied)
}

func TestATimeoutFailsUntilTheObjectRecovers(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "web:1")})
	p.declare("app", "{wait: true, timeout: 1s}")
	p.await("app", failing(meta.HealthCheckFailedReason, "timeout after 1s", "Deployment/"), degraded("Deployment/"))
	p.finishRollout("web")
	p.await("app", p.applied, healthy)
}

func TestAFailedJobFailsEarly(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/job.yaml": job("migrate", "v1", "")})
	p.declare("app", "{wait: true, timeout: 1h}")
	p.await("app", progressing("Job/"))
	p.SetStatus("Job/migrate", failedJobStatus)
	p.await("app", failing(meta.HealthCheckFailedReason, "Job/"+p.ns+"/migrate", "BackoffLimitExceeded"), degraded())
}

func TestALaterCrashShowsDegradedWithThePodsReason(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "web:1")})
	p.deploy("app", "")
	p.finishRollout("web")
	p.await("app", healthy)

	p.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: @NS@}}")
	p.Apply("{apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: @NS@, labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}")
	p.SetStatus("Pod/web-1", `{containerStatuses: [{name: main, image: web, imageID: "", ready: false, restartCount: 3,
  state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]}`)
	p.SetStatus("Deployment/web", rolloutStatus(1, 0))
	p.await("app", ready, synced, degraded("Deployment/"+p.ns+"/web", "pod web-1", "CrashLoopBackOff", "OOMKilled"))
	p.AwaitEvent("app", "Warning Degraded", "CrashLoopBackOff")

	p.finishRollout("web")
	p.await("app", healthy)
}

func TestHealthChecksWaitForOtherPeoplesObjects(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/all.yaml": deployment("unchecked", "web:1")})
	p.declare("app", "healthChecks: [{kind: Deployment, name: theirs}, {kind: Kustomization, name: app}]")
	p.await("app", progressing("theirs", "does not exist"))
	p.Apply(deployment("theirs", "web:1"))
	p.finishRollout("theirs")
	p.await("app", p.applied, condition(meta.HealthyCondition, metav1.ConditionUnknown, "", "unchecked"))
}

func TestHealthCheckExprsJudgeCustomKinds(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/all.yaml": documents(widgetCRD, widget("w", "size: 1"))})
	const rules = "{wait: true, healthCheckExprs: [{apiVersion: @NS@.test/v1, kind: Widget, current: %q, failed: status.phase == 'Broken'}]}"

	p.declare("app", fmt.Sprintf(rules, "status.phase =="))
	p.await("app", failing(meta.InvalidCELExpressionReason, "healthCheckExprs[0].current"), condition(meta.StalledCondition, metav1.ConditionTrue, ""))
	p.WantAbsent("CustomResourceDefinition/widgets.@NS@.test")

	p.declare("app", fmt.Sprintf(rules, "status.parts.all(part, part.ok) && spec.size == 1"))
	p.await("app", progressing("Widget/", "cannot be evaluated yet"))
	p.SetStatus("Widget/w", "{phase: Broken}")
	p.await("app", failing(meta.HealthCheckFailedReason, "Widget/", "`failed` is true"))
	p.SetStatus("Widget/w", "{phase: Fine, parts: [{ok: true}]}")
	p.await("app", p.applied, healthy)

	p.declare("app", fmt.Sprintf(rules, "lists.range(5000).map(n, 'a').join().replace('a', lists.range(5000).map(n, 'b').join()) != ''"))
	p.await("app", failing(meta.HealthCheckFailedReason, "`current`", "--max-cel-cost"))
}

func TestAParentWaitsForItsChildButNotForItself(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{
		"root/all.yaml":  documents(kustomization("root", "wait: true"), kustomization("child", "wait: true")),
		"child/web.yaml": deployment("web", "web:1"),
	})
	p.declare("root", "wait: true")
	p.await("child", progressing("Deployment/"))
	p.await("root", progressing("Kustomization/"+p.ns+"/child"))
	p.finishRollout("web")
	p.await("root", p.applied, healthy)
}

func TestAnOverdueCheckThatCannotBeMadeIsNotPolled(t *testing.T) {
	p := parallelProject(t)
	p.addAccount(env, "deployer")
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.declare("app", asDeployer+"\ntimeout: 1s\nhealthChecks: [{kind: Deployment, name: private}, {apiVersion: no.test/v1, kind: Nothing, name: x}]")
	p.await("app", failing(meta.HealthCheckFailedReason, "forbidden", "Nothing/x"))

	// Every pass reads the Deployment. The back-off leaves ever longer gaps; a poll would not.
	reads, since := 0, time.Now()
	testenv.Eventually(t, func() error {
		now := len(env.Requests(func(r testenv.Request) bool { return r.Namespace == p.ns && r.Name == "private" && r.Verb == "get" }))
		if now != reads {
			reads, since = now, time.Now()
		}
		if time.Since(since) < 3500*time.Millisecond {
			return fmt.Errorf("still reading, %d times so far", reads)
		}
		return nil
	})
}
