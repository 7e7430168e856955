package main

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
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

func TestARefusedPostSyncHookIsRolledBack(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", rollingBack)
	p.AddWebhook(`{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}`, func(*admissionv1.AdmissionRequest) *metav1.Status {
		return &metav1.Status{Code: http.StatusForbidden, Message: "no Jobs here"}
	})
	p.commit(files{"app/a.yaml": configMap("a", "2"), "app/hook.yaml": hook("smoke", "fairlead.dev/hook: PostSync")})
	p.await("app", inPhase(core.PhaseRolledBack), failing("RolledBack", "no Jobs here"))
	p.WantField("ConfigMap/a", "data.value", "1")
}

func TestARollbacksPlanOutlastsABrokenCommit(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "good")})
	p.deployHealthy()
	p.commit(files{"app/web.yaml": deployment("web", "crashing"), "app/data.yaml": claim("data", "standard")})
	p.await("app", progressing(p.revision, "Deployment/"))
	p.SetStatus("Deployment/web", progressDeadlineExceeded)
	id := p.await("app", inPhase(core.PhaseRolledBack), outOfSync("AwaitingApproval")).Status.Plan.ID

	p.commit(files{"app/typo.yaml": "{"})
	if plan := p.await("app", failing(meta.BuildFailedReason)).Status.Plan; plan == nil || plan.ID != id {
		t.Fatalf("the plan %s has become %+v", id, plan)
	}
	p.approve("app", id)
	p.finishDeletion("PersistentVolumeClaim/data")
}

func TestANewPathIsStillGuardedAfterARollback(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "good"), "app/a.yaml": configMap("a", "1"), "other/web.yaml": deployment("web", "crashing")})
	p.deployHealthy()
	p.declare("app", rollingBack+"path: ./other")
	p.awaitImage("crashing")
	p.SetStatus("Deployment/web", progressDeadlineExceeded)
	p.await("app", inPhase(core.PhaseRolledBack))

	p.commit(files{"other/web.yaml": deployment("web", "mended")})
	p.awaitImage("mended")
	p.finishRollout("web")
	p.await("app", inPhase(core.PhaseSucceeded))
	p.Live("ConfigMap/a")
	p.await("app", outOfSync("AwaitingApproval", "spec.path changed"))
}

func TestAnApprovalDoesNotPassToTheNextRevision(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "a")})
	p.declare("app", "sync: {mode: Manual, rollback: OnFailure}")
	p.approve("app", p.awaitNewestPlan("app").ID)
	p.await("app", inPhase(core.PhaseVerifying))

	p.declare("app", rollingBack)
	p.commit(files{"app/web.yaml": deployment("web", "b")})
	if status := p.await("app", progressing(p.revision, "Deployment/")).Status; status.Admitted.Plan != "" || status.Changes[0].Plan != "" {
		t.Errorf("admitted is %+v, and the change %+v", status.Admitted, status.Changes[0])
	}
}

func TestAnInvalidSpecEndsAWaitingPlan(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.declare("app", manual)
	p.awaitNewestPlan("app")
	p.declare("app", manual+"healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: '('}]")
	if plan := p.await("app", failing(meta.InvalidCELExpressionReason)).Status.Plan; plan != nil {
		t.Errorf("plan: %+v", plan)
	}
}

func TestHealthBeginsAnewAlthoughAStatusWriteIsLost(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "web:1")})
	p.deploy("app", "")
	p.finishRollout("web")
	first := p.await("app", healthy).Status.Healthy
	time.Sleep(time.Until(first.Since.Add(time.Second)))

	var lost atomic.Bool
	const statusWrites = "{apiGroups: [kustomize.fairlead.dev], apiVersions: [v1], operations: [UPDATE], resources: [kustomizations/status]}"
	p.AddWebhook(statusWrites, func(request *admissionv1.AdmissionRequest) *metav1.Status {
		if !bytes.Contains(request.Object.Raw, []byte(`"web:1"`)) && lost.CompareAndSwap(false, true) {
			return testenv.Unavailable()
		}
		return nil
	})
	p.commit(files{"app/web.yaml": deployment("web", "web:2")})
	p.await("app", p.applied, func(*kustomizev1.Kustomization) error {
		if !lost.Load() {
			return errors.New("no write has been lost")
		}
		return nil
	})
	p.finishRollout("web")
	if next := p.await("app", healthy).Status.Healthy; next == nil || next.Images[0] != "web:2" || next.Since.Equal(&first.Since) {
		t.Errorf("healthy went from %+v to %+v", first, next)
	}
}

func TestABuildThatTheStatusDoesNotNameIsDroppedAlsoJustAfterARestart(t *testing.T) {
	p := newProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deployByHand(manual)
	restartController(t, func() { p.commit(files{"app/a.yaml": configMap("a", "2")}) })
	p.awaitNewestPlan("app")
	// This is what a lost status write leaves.
	p.SetStatus("Kustomization/app", "{admitted: {content: other}}")
	p.Annotate("Kustomization/app", "wake", "now")
	p.await("app", outOfSync("", "drift repair is paused"))
	if strings.Contains(process.Logs(), "panic") {
		t.Error("the controller has panicked")
	}
}
