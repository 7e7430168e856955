package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/testenv"
)

func TestARestartWritesNothingAndForgetsNothing(t *testing.T) {
	p := newProject(t)
	p.commit(files{
		"app/all.yaml":   documents(ordinaryApp("web:1"), job("once", "v1", shortTTL)),
		"report/a.yaml":  configMap("reported", "1"),
		"stuck/web.yaml": deployment("stuck", "web:1"),
		"held/data.yaml": claim("data", "fast"), "held/a.yaml": configMap("held", "1"),
	})
	p.deploy("app", "")
	p.completeJob("once")
	p.deploy("report", "sync: {selfHeal: false}")
	p.deploy("held", "")
	p.declare("stuck", "{wait: true, timeout: 1h}")
	p.commit(files{"held/data.yaml": removed})
	planID := p.awaitPlan("held").ID
	deadline := p.await("stuck", progressing(p.revision, "Deployment/")).Status.HealthDeadline
	p.await("app", p.applied)
	p.await("report", p.applied)

	var before int
	restartController(t, func() {
		p.Delete("Job/once")
		p.Patch("ConfigMap/reported", "someone", "data: {value: edited}")
		before = len(p.requests())
	})
	p.await("report", outOfSync("DriftDetected"))
	p.reconcileNow("app")
	if id := p.reconcileNow("held").Status.Plan.ID; id != planID {
		t.Errorf("the plan's id changed from %s to %s", planID, id)
	}
	testenv.Eventually(t, func() error {
		if !slices.ContainsFunc(p.requests()[before:], func(r testenv.Request) bool { return r.Name == "stuck" && r.DryRun }) {
			return fmt.Errorf("the stuck rollout has not been looked at")
		}
		return nil
	})
	p.commit(files{"unrelated.md": "x"})
	if after := p.await("stuck", progressing(p.revision)).Status.HealthDeadline; !after.Equal(deadline) {
		t.Errorf("the deadline moved from %s to %s", deadline, after)
	}
	for _, request := range p.requests()[before:] {
		if request.IsWrite() && request.Resource != "kustomizations" && request.Resource != "events" {
			t.Errorf("the restart caused %s", request)
		}
	}
}

// stallDeployments has the server hang on Deployments in the project's namespace, and tells when one does.
func (p *project) stallDeployments() (stalled *atomic.Bool, lift func()) {
	stalled = &atomic.Bool{}
	var consulted atomic.Bool
	release := make(chan struct{})
	p.AddWebhook("{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}", func(request *admissionv1.AdmissionRequest) *metav1.Status {
		if consulted.Store(true); request.UserInfo.Username == controllerUser {
			stalled.Store(true)
			<-release
		}
		return nil
	})
	testenv.Eventually(p.t, func() error {
		if err := p.TryApply(deployment("probe", "web"), client.DryRunAll); err != nil || !consulted.Load() {
			return fmt.Errorf("the webhook is not in force yet (%w)", err)
		}
		return nil
	})
	return stalled, func() { close(release) }
}

func awaitStall(t *testing.T, stalled *atomic.Bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if !stalled.Load() {
			return fmt.Errorf("the apply has not reached the Deployment")
		}
		return nil
	})
}

func TestProtectionIsOnRecordBeforeAnythingIsWritten(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1"), "app/web.yaml": deployment("web", "web:1")})
	p.deploy("app", "")
	p.suspend("app")
	p.Delete("Deployment/web")
	stalled, lift := p.stallDeployments()
	defer lift()
	p.commit(files{"app/a.yaml": annotated(configMap("a", "1"), "fairlead.dev/ssa: Ignore"), "app/b.yaml": configMap("b", "2")})
	p.resume("app")
	awaitStall(t, stalled)
	if entry := p.await("app").Status.Inventory.Entries[0]; !entry.Keep {
		t.Errorf("in the middle of the apply: %+v", entry)
	}
}

func TestACommitDuringARestartLeavesUnchangedManifestsAlone(t *testing.T) {
	p := newProject(t)
	const ttl = "ttlSecondsAfterFinished: 5"
	p.commit(files{
		"jobs/done.yaml": job("done", "v1", ttl), "jobs/changed.yaml": job("changed", "v1", ttl),
		"report/a.yaml": configMap("a", "1"), "report/b.yaml": configMap("b", "1"),
	})
	p.Apply(secretWith("vars", "pin", "v4711"))
	p.commit(files{"jobs/secret.yaml": job("with-secret", "x${pin}", ttl), "report/secret.yaml": secretWith("login", "key", "in git")})
	p.deploy("jobs", variablesFromSecret)
	p.completeJob("done")
	p.completeJob("with-secret")
	p.deploy("report", "sync: {selfHeal: false}")
	restartController(t, func() {
		p.Delete("Job/with-secret")
		p.Patch("Secret/login", "someone", "data: {key: ZWRpdGVk}")
		p.Delete("Job/done")
		p.Delete("Job/changed")
		p.Patch("ConfigMap/a", "someone", "data: {value: edited}")
		p.commit(files{"jobs/changed.yaml": job("changed", "v2", ttl), "report/b.yaml": configMap("b", "2")})
	})
	p.await("jobs", p.applied, synced)
	p.WantAbsent("Job/done")
	p.WantAbsent("Job/with-secret")
	p.Live("Job/changed")
	p.await("report", p.applied, outOfSync("DriftDetected", "someone"))
	p.WantField("ConfigMap/a", "data.value", "edited")
	p.WantField("Secret/login", "data.key", "ZWRpdGVk")
	p.WantField("ConfigMap/b", "data.value", "2")
}

func TestAFailedJobStaysFailedWhenItsTTLRemovesIt(t *testing.T) {
	p := newProject(t)
	p.commit(files{"app/job.yaml": job("migrate", "v1", "ttlSecondsAfterFinished: 5")})
	p.declare("app", "wait: true")
	p.await("app", progressing("Job/"))
	p.SetStatus("Job/migrate", failedJobStatus)
	p.await("app", failing(meta.HealthCheckFailedReason))
	// A TTL deletes in the foreground.
	p.Kubectl("delete", "job", "migrate", "--cascade=foreground", "--wait=false")
	p.await("app", outOfSync(meta.ProgressingReason, "terminating"), degraded("the Job failed"))
	p.finishDeletion("Job/migrate")
	p.await("app", synced, failing(meta.HealthCheckFailedReason), degraded("the Job failed"))

	restartController(t, func() { p.commit(files{"unrelated.md": "x"}) })
	p.await("app", failing(meta.HealthCheckFailedReason), degraded("its TTL has removed it"))
	p.WantAbsent("Job/migrate")

	p.reconcileNow("app")
	p.await("app", progressing("not completed"))
	p.expireJob("migrate")
	p.await("app", p.applied, healthy)
}

func TestHealthIsFollowedAfterARestartWithABrokenBuild(t *testing.T) {
	p := newProject(t)
	p.commit(files{"app/all.yaml": documents(deployment("web", "web:1"), job("once", "v1", "ttlSecondsAfterFinished: 5"))})
	p.deploy("app", "")
	p.finishRollout("web")
	p.expireJob("once")
	p.await("app", healthy)
	restartController(t, func() { p.commit(files{"app/bad.yaml": "{"}) })
	p.await("app", failing(meta.BuildFailedReason), healthy, outOfSync(meta.BuildFailedReason, "drift repair is paused"))
	p.Delete("Deployment/web")
	p.await("app", condition(meta.HealthyCondition, metav1.ConditionUnknown, "", "Deployment/"+p.ns+"/web: it no longer exists"))
}

func TestWhatAKilledApplyCreatedIsPruned(t *testing.T) {
	p := newProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "")
	stalled, lift := p.stallDeployments()
	p.commit(files{"app/new.yaml": documents(configMap("made", "1"), deployment("web", "web:1"))})
	awaitStall(t, stalled)
	restartController(t, func() {
		lift()
		p.Live("ConfigMap/made")
		p.commit(files{"app/new.yaml": removed})
	})
	p.await("app", p.applied, synced)
	p.WantAbsent("ConfigMap/made")
}

func TestOnlyTheLeaderWorks(t *testing.T) {
	withFlags(t, "--enable-leader-election")
	p := newProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "")
	leader := process
	check(t, startController("--enable-leader-election"))
	p.commit(files{"app/a.yaml": configMap("a", "2")})
	p.AwaitEvent("app", "configured")
	if strings.Contains(process.Logs(), p.ns) {
		t.Error("the standby reconciled")
	}
	check(t, leader.Stop())
	p.commit(files{"app/a.yaml": configMap("a", "3")})
	p.await("app", p.applied)
}
