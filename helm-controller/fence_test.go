package main

import (
	"errors"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

const droppedObject = "more: [{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}]"

var isSuspended = condition(core.SuspendedCondition, metav1.ConditionTrue, "")

// writesSince leaves out the HelmRelease's own status and Events.
func (p *project) writesSince(count int) []testenv.Request {
	return slices.DeleteFunc(p.requests()[count:], func(r testenv.Request) bool {
		return !r.IsWrite() || r.Resource == "helmreleases" || r.Resource == "events"
	})
}

// outwait returns once another release has been installed, which takes more steps than a running job has left.
func (p *project) outwait() {
	p.t.Helper()
	newProject(p.t, app(nil)).release("")
}

// suspendInHook suspends an upgrade that drops an object, and then lets its hook end.
func suspendInHook(t *testing.T) *project {
	p := parallelProject(t, app(files{"chart/templates/hook.yaml": hookJob("pre-upgrade")}))
	p.release("values: {" + droppedObject + "}")
	p.declare("app", "values: {value: second}")
	p.AwaitField("Job/hook", "kind", "Job")
	p.Annotate("HelmRelease/app", core.SuspendAnnotation, "test")
	p.await("app", isSuspended)
	before := len(p.requests())
	p.endHook(p.Namespace, true)
	p.outwait()
	if writes := p.writesSince(before); len(writes) > 0 {
		t.Fatalf("written while suspended: %v", writes)
	}
	return p
}

func TestASuspendedUpgradePausesAfterItsHook(t *testing.T) {
	p := suspendInHook(t)
	hook := string(p.Live("Job/hook").GetUID())
	p.Annotate("HelmRelease/app", core.SuspendAnnotation, testenv.Removed)
	p.await("app", ready, synced)
	p.WantField("ConfigMap/config", "data.value", "second")
	p.AwaitGone("ConfigMap/dropped")
	p.WantField("Job/hook", "metadata.uid", hook)
	p.wantHistory("superseded", "deployed")
}

func TestAPausedUpgradeThatIsOutdatedDoesNotGoOn(t *testing.T) {
	p := suspendInHook(t)
	kept := string(p.Live("ConfigMap/dropped").GetUID())
	p.declare("app", "{upgrade: {disableHooks: true}, values: {value: third, "+droppedObject+"}}")
	p.Annotate("HelmRelease/app", core.SuspendAnnotation, testenv.Removed)
	p.AwaitField("ConfigMap/config", "data.value", "third")
	p.await("app", ready, synced)
	p.WantField("ConfigMap/dropped", "metadata.uid", kept)
	p.wantHistory("superseded", "failed", "deployed")
}

func TestAPausedUpgradeDoesNotGoOnAfterARollbackByHand(t *testing.T) {
	p := suspendInHook(t)
	hook := string(p.Live("Job/hook").GetUID())
	p.run("helm", "rollback", "app", "1", "--force-conflicts")
	p.Annotate("HelmRelease/app", core.SuspendAnnotation, testenv.Removed)
	p.AwaitField("Secret/sh.helm.release.v1.app.v4", "kind", "Secret")
	p.WantField("ConfigMap/config", "data.value", "default")
	testenv.Eventually(t, func() error { return p.isReplaced("Job/hook", hook) })
	p.endHook(p.Namespace, true)
	p.AwaitField("ConfigMap/config", "data.value", "second")
	p.await("app", ready, synced)
}

func (p *project) isReplaced(ref, uid string) error {
	if now := p.Find(ref); now == nil || string(now.GetUID()) == uid {
		return errors.New(ref + " has not been made anew")
	}
	return nil
}

func TestASuspensionStopsASlowUpgradeAndUsesUpNoRetry(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("values: {" + droppedObject + "}")
	stall := p.StallWrites("config")
	p.declare("app", "values: {value: second, image: 'web:1'}")
	stall.Await(1)
	p.SuspendWhileBusy("HelmRelease/app")
	stall.Release()
	p.AwaitField("ConfigMap/config", "data.value", "second")
	p.outwait()
	p.WantAbsent("Deployment/web")
	p.Live("ConfigMap/dropped")

	p.Annotate("HelmRelease/app", core.SuspendAnnotation, testenv.Removed)
	p.finishRollout("web:1")
	if hr := p.await("app", ready, synced); hr.Status.Failures != 0 {
		t.Errorf("%d failures were counted", hr.Status.Failures)
	}
	p.AwaitGone("ConfigMap/dropped")
	p.wantHistory("superseded", "deployed")
}

func TestAPausedUpgradeLeavesAHotfixAlone(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.declare("app", "{install: {disableWait: true}, values: {image: 'web:1'}}")
	p.await("app", ready)
	stall := p.StallWrites("config")
	p.declare("app", "{upgrade: {disableWait: true}, values: {value: second, image: 'web:2'}}")
	stall.Await(1)
	p.SuspendWhileBusy("HelmRelease/app")
	stall.Release()
	p.Annotate("Deployment/web", core.SuspendAnnotation, "hotfix")
	p.outwait()

	p.Annotate("HelmRelease/app", core.SuspendAnnotation, testenv.Removed)
	p.await("app", ready, outOfSync("ObjectSuspended"))
	if image := p.Kubectl("get", "deployment", "web", "-o=jsonpath={..image}"); image != "web:1" {
		t.Errorf("the suspended Deployment got the image %s", image)
	}
}

func TestADeposedLeaderWritesNothing(t *testing.T) {
	flags := []string{"--enable-leader-election", "--leader-election-lease-duration=6s", "--watch-label-selector=!test/deposed"}
	process.Kill()
	check(t, startController(flags...))
	defer restartController(t, func() {})
	p := newProject(t, app(files{"chart/templates/hook.yaml": hookJob("pre-upgrade")}))
	p.release("")
	p.declare("app", "values: {value: second}")
	p.await("app", progressing("Job/"))

	deposed := process
	check(t, deposed.Pause())
	defer deposed.Kill()
	p.endHook(p.Namespace, true)
	// The standby has a user of its own, so that the audit log tells the two apart.
	kubeconfig, err := env.Kubeconfig("standby", "system:masters")
	check(t, err)
	process, err = env.StartController(kubeconfig, flags...)
	check(t, err)
	p.release("{upgrade: {disableHooks: true}, values: {value: third}}")

	before := len(p.requests())
	check(t, deposed.Resume())
	<-deposed.Exited()
	if writes := slices.DeleteFunc(p.requests()[before:], func(r testenv.Request) bool { return !r.IsWrite() }); len(writes) > 0 {
		t.Errorf("the deposed leader wrote: %v", writes)
	}
	p.WantField("ConfigMap/config", "data.value", "third")
	p.await("app", ready, synced)
}
