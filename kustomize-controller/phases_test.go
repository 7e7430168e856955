package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

const progressDeadlineExceeded = `{observedGeneration: 2, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`

var inPhase = testenv.InPhase[*kustomizev1.Kustomization]

func TestThePhaseAndTheHealthyRevisionFollowARollout(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "web:1"), "app/hook.yaml": hook("migrate", preSync)})
	p.declare("app", "sync: {mode: Manual}\nwait: true")
	p.Annotate("Kustomization/app", core.ApproveAnnotation, p.await("app", inPhase(core.PhaseAwaitingApproval)).Status.Plan.ID)
	p.await("app", inPhase(core.PhasePreSync))
	p.endJob("migrate", true)
	if healthy := p.await("app", inPhase(core.PhaseVerifying)).Status.Healthy; healthy != nil {
		t.Errorf("healthy before its time: %+v", healthy)
	}
	p.finishRollout("web")
	first := p.await("app", inPhase(core.PhaseSucceeded), p.applied).Status.Healthy
	if first == nil || first.Revision != p.revision || !slices.Equal(first.Images, []string{"web:1"}) {
		t.Fatalf("healthy: %+v", first)
	}

	time.Sleep(time.Until(first.Since.Add(time.Second)))
	p.commit(files{"unrelated.md": "x"})
	if next := p.await("app", p.applied).Status.Healthy; next == nil || next.Revision != p.revision || !next.Since.Equal(&first.Since) {
		t.Errorf("healthy went from %+v to %+v", first, next)
	}
	p.Annotate("Kustomization/app", core.SuspendAnnotation, "test")
	p.AwaitField("Kustomization/app", "status.healthy", "<nil>")
}

func TestAnApprovedRolloutEndsWhileTheNextWaits(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "a")})
	p.declare("app", "sync: {mode: Manual}\nwait: true")
	p.Annotate("Kustomization/app", core.ApproveAnnotation, p.await("app", outOfSync("AwaitingApproval")).Status.Plan.ID)
	a := p.await("app", inPhase(core.PhaseVerifying)).Status.LastAttemptedRevision

	p.commit(files{"app/web.yaml": deployment("web", "b")})
	p.await("app", inPhase(core.PhaseVerifying), outOfSync("AwaitingApproval"))
	p.finishRollout("web")
	p.await("app", inPhase(core.PhaseSucceeded), outOfSync("AwaitingApproval"), outcomes(core.ChangeSucceeded))
	p.WantField("Kustomization/app", "status.lastAppliedRevision", a)
	p.awaitImage("a")
}

func TestABrokenCommitDoesNotTurnARollbackOff(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "good")})
	p.deployHealthy()
	p.commit(files{"app/web.yaml": deployment("web", "crashing"), "app/new.yaml": configMap("new", "1")})
	p.await("app", progressing(p.revision, "Deployment/"))
	p.commit(files{"app/typo.yaml": "{"})
	p.await("app", failing(meta.BuildFailedReason))

	p.SetStatus("Deployment/web", progressDeadlineExceeded)
	p.await("app", inPhase(core.PhaseRolledBack), failing(meta.BuildFailedReason, "typo.yaml", "was rolled back"))
	p.awaitImage("good")
	p.AwaitGone("ConfigMap/new")
}

func TestASuspendedObjectVouchesForNothing(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "good")})
	p.deployHealthy()
	good := p.revision
	p.commit(files{"app/web.yaml": deployment("web", "crashing")})
	p.await("app", progressing(p.revision, "Deployment/"))

	p.Annotate("Deployment/web", core.SuspendAnnotation, "hotfix")
	status := p.await("app", p.applied, inPhase(core.PhaseVerifying), outcomes(core.ChangeProgressing, core.ChangeSucceeded)).Status
	if status.LastHealthy.Artifact.Revision != good || status.Healthy != nil {
		t.Errorf("lastHealthy is %+v, and healthy %+v", status.LastHealthy, status.Healthy)
	}
	p.SetStatus("Deployment/web", fmt.Sprintf(`{observedGeneration: %d, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`,
		p.Live("Deployment/web").GetGeneration()+1))
	p.Annotate("Deployment/web", core.SuspendAnnotation, "false")
	p.await("app", failing("RolledBack"))
	p.awaitImage("good")
}

func TestASuspendedObjectThatARevisionLeavesAloneHoldsNothingUp(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", rollingBack)
	p.Annotate("ConfigMap/a", core.SuspendAnnotation, "hotfix")
	p.commit(files{"app/b.yaml": configMap("b", "2")})
	p.await("app", p.applied, inPhase(core.PhaseSucceeded))
	p.WantField("Kustomization/app", "status.lastHealthy.artifact.revision", p.revision)
}

func TestAnAPIServerThatFailsCausesNoRollback(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", rollingBack+"timeout: 1s\nretryInterval: 500ms")
	var firstRefusal atomic.Pointer[time.Time]
	p.AddWebhook(`{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}`, func(*admissionv1.AdmissionRequest) *metav1.Status {
		// That is longer than both the timeout and the grace that any refusal gets.
		if firstRefusal.CompareAndSwap(nil, new(time.Now())); time.Since(*firstRefusal.Load()) < 5*time.Second {
			return testenv.Unavailable()
		}
		return nil
	})
	p.commit(files{"app/a.yaml": configMap("a", "2")})
	p.await("app", p.applied, synced)
	if count := p.CountEvents("app", "RolledBack"); count > 0 {
		t.Errorf("events: %v", p.Events("app"))
	}
}

func TestARollbackDeletesWhatAKilledApplyCreated(t *testing.T) {
	p := newProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", rollingBack+"timeout: 1s")
	stalled, lift := p.stallDeployments()
	p.commit(files{"app/new.yaml": documents(configMap("made", "1"), deployment("web", "crashing"))})
	awaitStall(t, stalled)
	restartController(t, func() {
		lift()
		p.Live("ConfigMap/made")
	})
	p.await("app", inPhase(core.PhaseRolledBack))
	p.AwaitGone("ConfigMap/made")
	p.AwaitGone("Deployment/web")
}

func TestAPlanThatCannotRunCannotBeApproved(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "")
	p.declare("app", "sync: {mode: Manual}")
	p.commit(files{"app/a.yaml": configMap("a", "2")})
	id := p.await("app", outOfSync("AwaitingApproval")).Status.Plan.ID

	p.commit(files{"app/typo.yaml": "{"})
	if plan := p.await("app", failing(meta.BuildFailedReason)).Status.Plan; plan != nil {
		t.Errorf("plan: %+v", plan)
	}
	p.Annotate("Kustomization/app", core.ApproveAnnotation, id)
	p.commit(files{"app/typo.yaml": removed})
	p.await("app", outOfSync("AwaitingApproval"))
	p.WantField("ConfigMap/a", "data.value", "1")
}

func TestABrokenCommitEndsTheWaitForAFirstApproval(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.declare("app", "sync: {mode: Manual}")
	p.await("app", inPhase(core.PhaseAwaitingApproval))
	p.commit(files{"app/a.yaml": "{ broken"})
	p.await("app", failing("BuildFailed"), inPhase(""))
}
