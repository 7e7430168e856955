package main

import (
	"bytes"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/testing/testenv"
)

const (
	remediating = "timeout: 1h\nupgrade: {remediation: {remediateLastFailure: true}}\n"
	crashing    = remediating + "values: {value: new, image: crashing}"
)

var inPhase = testenv.InPhase[*helmv1.HelmRelease]

func (p *project) failRollout() {
	p.t.Helper()
	p.SetStatus("Deployment/web", `{observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`)
}

func TestThePhaseAndTheHealthyRevisionFollowARollout(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/test.yaml": hookJob("test")}))
	p.declare("app", manual+"test: {enable: true}\nvalues: {image: 'web:1'}")
	p.approve(p.await("app", inPhase(core.PhaseAwaitingApproval), outOfSync("AwaitingApproval")).Status.Plan.ID)
	p.await("app", inPhase(core.PhaseApplying))
	p.finishRollout("web:1")
	if healthy := p.await("app", inPhase(core.PhaseVerifying)).Status.Healthy; healthy != nil {
		t.Errorf("healthy before its time: %+v", healthy)
	}
	p.endHook(p.Namespace, true)
	healthy := p.await("app", inPhase(core.PhaseSucceeded), ready).Status.Healthy
	if healthy == nil || healthy.Revision != p.revision || !slices.Equal(healthy.Images, []string{"web:1"}) {
		t.Errorf("healthy: %+v", healthy)
	}

	p.Annotate("Deployment/web", core.SuspendAnnotation, "hotfix")
	p.AwaitField("HelmRelease/app", "status.healthy", "<nil>")
}

func TestAnApprovedRolloutEndsWhileTheNextWaits(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.declare("app", manual+"values: {image: a}")
	p.approve(p.await("app", outOfSync("AwaitingApproval")).Status.Plan.ID)
	p.await("app", progressing("Deployment/"))

	p.declare("app", manual+"values: {image: b}")
	p.await("app", progressing("Deployment/"))
	p.finishRollout("a")
	plan := p.await("app", ready, inPhase(core.PhaseSucceeded), outOfSync("AwaitingApproval")).Status.Plan
	p.wantHistory("superseded", "deployed")
	p.AwaitField("HelmRelease/app", "status.healthy.images", "[a]")

	p.approve(plan.ID)
	p.finishRollout("b")
	p.await("app", ready, synced)
}

func TestAChangeThatCannotGoDoesNotTurnARollbackOff(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*project){
		"a template that is broken": func(p *project) {
			p.commit(files{"chart/templates/typo.yaml": "{{ typo }}"})
			p.await("app", failing("UpgradeFailed", "typo"))
		},
		"values that are missing": func(p *project) {
			p.declare("app", crashing+"\nvaluesFrom: [{kind: ConfigMap, name: absent}]")
			p.await("app", failing("ValuesFailed"))
		},
		"a dependency that is not ready": func(p *project) {
			p.declare("app", remediating+"values: {value: newer}\ndependsOn: [{name: absent}]")
			p.await("app", failing("DependencyNotReady", "absent"))
		},
		"a deletion that the guard holds": func(p *project) {
			p.declare("app", remediating+"values: {value: newer}")
			p.await("app", outOfSync("AwaitingApproval", "PersistentVolumeClaim"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t, app(nil))
			p.release("")
			healthy, spec := p.revision, crashing
			if name == "a deletion that the guard holds" {
				spec = remediating + "values: {value: new, image: crashing, claim: true}"
			}
			p.declare("app", spec)
			p.await("app", progressing("Deployment/"))
			change(p)
			p.wantHistory("deployed", "pending-upgrade")

			p.failRollout()
			p.await("app", inPhase(core.PhaseRolledBack))
			p.WantField("ConfigMap/config", "data.value", "default")
			p.WantAbsent("Deployment/web")
			p.AwaitField("HelmRelease/app", "status.healthy.revision", healthy)
		})
	}
}

func TestABrokenCommitEndsTheWaitForAFirstApproval(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.declare("app", manual)
	p.await("app", inPhase(core.PhaseAwaitingApproval))
	p.commit(files{"chart/templates/typo.yaml": "{{ typo }}"})
	p.await("app", failing("InstallFailed", "typo"), inPhase(""))
}

func TestAKilledRollbackGoesOn(t *testing.T) {
	p := newProject(t, app(nil))
	p.release("")
	p.declare("app", crashing)
	p.await("app", progressing("Deployment/"))
	var hangs atomic.Bool
	killed := make(chan struct{})
	p.AddWebhook(`{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}`, func(*admissionv1.AdmissionRequest) *metav1.Status {
		if hangs.CompareAndSwap(false, true) {
			<-killed
			return testenv.Unavailable()
		}
		return nil
	})
	p.failRollout()
	testenv.Eventually(t, func() error {
		if !hangs.Load() {
			return errors.New("the rollback has not begun to write")
		}
		return nil
	})
	restartController(t, func() {
		close(killed)
		p.wantHistory("deployed", "failed", "pending-rollback")
	})
	p.await("app", inPhase(core.PhaseRolledBack), stalled)
	p.WantField("ConfigMap/config", "data.value", "default")
	p.WantAbsent("Deployment/web")
}

func TestARollbackDeletesWhatAKilledUpgradeCreated(t *testing.T) {
	p := newProject(t, app(nil))
	p.release("")
	p.declare("app", crashing)
	p.await("app", progressing("Deployment/"))
	restartController(t, p.failRollout)
	p.await("app", inPhase(core.PhaseRolledBack))
	p.WantAbsent("Deployment/web")
}

func TestARollbackRepeatsADeletionThatTheServerHasFailed(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	var failed atomic.Bool
	p.AddWebhook("{apiGroups: [apps], apiVersions: [v1], operations: [DELETE], resources: [deployments]}", func(*admissionv1.AdmissionRequest) *metav1.Status {
		if failed.CompareAndSwap(false, true) {
			return testenv.Unavailable()
		}
		return nil
	})
	p.declare("app", crashing)
	p.await("app", progressing("Deployment/"))
	p.failRollout()
	p.await("app", inPhase(core.PhaseRolledBack))
	if p.WantAbsent("Deployment/web"); !failed.Load() {
		t.Error("no deletion has failed")
	}
}

func TestAFailureIsCountedAlthoughTheStatusCannotBeWritten(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	var refusals atomic.Int32
	p.AddWebhook(statusWrites, func(request *admissionv1.AdmissionRequest) *metav1.Status {
		if bytes.Contains(request.Object.Raw, []byte(`"upgradeFailures"`)) && refusals.Add(1) <= 3 {
			return testenv.Unavailable()
		}
		return nil
	})
	p.declare("app", "upgrade: {timeout: 300ms}\nvalues: {image: crashing}")
	if count := p.await("app", stalled).Status.UpgradeFailures; count != 1 {
		t.Errorf("%d failures were counted", count)
	}
	p.wantHistory("deployed", "failed")
}

func TestAPlanThatCannotRunCannotBeApproved(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.declare("app", manual+"values: {value: new}")
	id := p.await("app", outOfSync("AwaitingApproval")).Status.Plan.ID

	p.commit(files{"chart/templates/typo.yaml": "{{ typo }}"})
	if plan := p.await("app", failing("UpgradeFailed", "typo")).Status.Plan; plan != nil {
		t.Errorf("plan: %+v", plan)
	}
	p.approve(id)
	p.commit(files{"chart/templates/typo.yaml": ""})
	p.await("app", outOfSync("AwaitingApproval"))
	p.WantField("ConfigMap/config", "data.value", "default")
}
