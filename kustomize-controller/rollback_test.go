package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

const rollingBack = "sync: {rollback: OnFailure}\n"

func (p *project) awaitImage(image string) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		if containers := p.Field("Deployment/web", "spec.template.spec.containers"); !strings.Contains(containers, "image:"+image+" ") {
			return fmt.Errorf("want the image %s: %s", image, containers)
		}
		return nil
	})
}

func outcomes(want ...core.ChangeOutcome) expectation {
	return func(ks *kustomizev1.Kustomization) error {
		var got []core.ChangeOutcome
		for _, change := range ks.Status.Changes {
			got = append(got, change.Outcome)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("want the outcomes %v", want)
		}
		return nil
	}
}

func (p *project) deployHealthy() {
	p.t.Helper()
	p.declare("app", rollingBack)
	p.awaitImage("good")
	p.finishRollout("web")
	p.await("app", p.applied)
}

func TestAnUnhealthyRevisionIsRolledBackUntilGitChanges(t *testing.T) {
	p := parallelProject(t)
	p.Apply(configMap("taken-over", "theirs"))
	p.commit(files{"app/web.yaml": deployment("web", "good"), "app/old.yaml": configMap("old", "1")})
	p.deployHealthy()
	good, old := p.revision, p.Live("ConfigMap/old").GetUID()

	p.declare("app", rollingBack+"timeout: 1s")
	p.commit(files{
		"app/web.yaml": deployment("web", "crashing"), "app/old.yaml": removed, "app/alarm.yaml": hook("alarm", "fairlead.dev/hook: SyncFail"),
		"app/new.yaml": documents(configMap("new", "1"), configMap("taken-over", "ours")),
	})
	ks := p.await("app", failing("RolledBack", p.revision, good, "timeout after 1s", "Deployment/"), outOfSync(""), outcomes(core.ChangeRolledBack, core.ChangeSucceeded))
	p.awaitImage("good")
	p.WantField("ConfigMap/old", "metadata.uid", string(old))
	p.WantAbsent("ConfigMap/new")
	p.Live("ConfigMap/taken-over")
	p.wantRuns("alarm", 1)
	if ks.Status.LastAppliedRevision != good {
		t.Errorf("lastAppliedRevision is %s", ks.Status.LastAppliedRevision)
	}
	p.AwaitEvent("app", "Warning RolledBack")
	p.endJob("alarm", true)

	generation := p.Field("Deployment/web", "metadata.generation")
	p.commit(files{"unrelated.md": "x"})
	p.AwaitField("Kustomization/app", "status.lastAttemptedRevision", p.revision)
	p.await("app", failing("RolledBack"))
	p.WantField("Deployment/web", "metadata.generation", generation)

	p.declare("app", rollingBack)
	p.commit(files{"app/web.yaml": deployment("web", "fixed")})
	p.await("app", progressing("Deployment/"), outOfSync("PruneWaiting", "until the revision is healthy"))
	p.Live("ConfigMap/old")
	p.finishRollout("web")
	p.await("app", p.applied, synced, outcomes(core.ChangeSucceeded, core.ChangeRolledBack, core.ChangeSucceeded))
	p.WantAbsent("ConfigMap/old")
}

func TestARevisionThatFailsToApplyIsRolledBack(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "")})
	p.declare("app", rollingBack)
	p.await("app", failing(meta.ReconciliationFailedReason, "not rolled back", "no other revision has been healthy"))

	p.commit(files{"app/web.yaml": deployment("web", "good"), "app/a.yaml": configMap("a", "1")})
	p.deployHealthy()
	p.commit(files{"app/web.yaml": deployment("web", ""), "app/a.yaml": configMap("a", "2")})
	p.await("app", failing("RolledBack", "image: Required value"))
	p.WantField("ConfigMap/a", "data.value", "1")

	p.commit(files{"app/web.yaml": deployment("web", "good"), "app/a.yaml": configMap("a", "1")})
	p.await("app", p.applied, synced)
}

func TestARollbackSurvivesARestartOrSaysWhyNot(t *testing.T) {
	kept, lost := newProject(t), newProject(t)
	for _, p := range []*project{kept, lost} {
		p.commit(files{"app/web.yaml": deployment("web", "good")})
		p.deployHealthy()
		p.commit(files{"app/web.yaml": deployment("web", "crashing")})
		p.await("app", progressing(p.revision))
	}
	restartController(t, func() {
		lost.artifacts.Lose(lost.await("app").Status.LastHealthy.Artifact)
		for _, p := range []*project{kept, lost} {
			p.SetStatus("Deployment/web", `{observedGeneration: 2, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`)
		}
	})
	kept.await("app", failing("RolledBack"))
	kept.awaitImage("good")
	lost.await("app", failing(meta.HealthCheckFailedReason, "not rolled back", "could not be had"))

	restartController(t, func() { kept.Patch("Deployment/web", "someone", "spec: {replicas: 3}") })
	kept.AwaitField("Deployment/web", "spec.replicas", "1")
	kept.awaitImage("good")
	kept.reconcileNow("app")
	kept.awaitImage("crashing")
}

func TestTheLastTenChangesAreKept(t *testing.T) {
	p := parallelProject(t)
	p.declare("app", "")
	for i := range 11 {
		p.commit(files{"app/a.yaml": configMap("a", fmt.Sprint(i))})
		p.await("app", p.applied)
	}
	p.commit(files{"unrelated.md": "x"})
	p.await("app", p.applied)
	p.commit(files{"app/bad.yaml": service("bad", "ports: [{port: 0}]")})
	p.await("app", failing(""))
	changes := p.reconcileNow("app").Status.Changes
	if len(changes) != 10 || changes[0].Outcome != core.ChangeFailed || changes[0].Revision != p.revision ||
		changes[1].Outcome != core.ChangeSucceeded || changes[1].Revision != fmt.Sprintf("main@sha1:%040d", 11) {
		t.Errorf("changes: %+v", changes)
	}
}

func TestARevertAfterARollbackRunsNoSyncFailHook(t *testing.T) {
	p := parallelProject(t)
	good := files{"app/web.yaml": deployment("web", "good"), "app/alarm.yaml": hook("alarm", "fairlead.dev/hook: SyncFail")}
	p.commit(good)
	p.deployHealthy()
	p.commit(files{"app/web.yaml": deployment("web", ""), "app/alarm.yaml": removed})
	p.await("app", failing("RolledBack"))
	p.commit(good)
	p.await("app", p.applied, synced)
	p.wantRuns("alarm", 0)
}

func TestAWebhookThatIsDownHasTheWholeTimeout(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", rollingBack+"timeout: 6s")
	p.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: @NS@}, webhooks: [{
  name: down.fairlead.test, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: @NS@, name: absent}},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: @NS@}},
  rules: [{operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}]}`)
	testenv.Eventually(t, func() error {
		if err := env.Client.Patch(t.Context(), p.Live("ConfigMap/a"), client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll); err == nil {
			return errors.New("the webhook is not called yet")
		}
		return nil
	})
	began := time.Now()
	p.commit(files{"app/a.yaml": configMap("a", "2")})
	p.await("app", failing("RolledBack", "failed calling webhook"))
	if waited := time.Since(began); waited < 6*time.Second {
		t.Errorf("rolled back after %s", waited)
	}
}

func TestTurningRollbackOffEndsARollback(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", rollingBack)
	p.commit(files{"app/hook.yaml": hook("migrate", "fairlead.dev/hook: PreSync")})
	p.endJob("migrate", false)
	p.await("app", failing("RolledBack"))
	p.declare("app", "")
	p.endJob("migrate", true)
	p.await("app", p.applied, synced)
}

func TestAFixThatDropsAnObjectIsPlannedAfterARollback(t *testing.T) {
	p := parallelProject(t)
	// With no other app, nobody would be asked about the deletion.
	p.commit(files{"app/web.yaml": deployment("web", "good"), "app/old.yaml": configMap("old", "1"), "other/a.yaml": configMap("a", "1")})
	p.declare("other", "")
	p.deployHealthy()
	p.declare("app", rollingBack+"timeout: 1s")
	p.commit(files{"app/web.yaml": deployment("web", "crashing")})
	p.await("app", failing("RolledBack"))

	p.declare("app", "sync: {rollback: OnFailure, mode: Manual}")
	p.await("app", failing("RolledBack"))
	p.commit(files{"app/web.yaml": deployment("web", "fixed"), "app/old.yaml": removed})
	p.approve("app", p.awaitNewestPlan("app").ID)
	p.awaitImage("fixed")
	p.finishRollout("web")
	p.AwaitGone("ConfigMap/old")
}
