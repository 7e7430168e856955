package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestDriftModes(t *testing.T) {
	p := parallelProject(t, app(nil))
	const base = noWait + "values: {image: 'web:1'}\n"
	p.release(base + "driftDetection: {mode: warn, ignore: [{paths: [/spec/replicas]}]}")
	p.Patch("Deployment/web", "autoscaler", "spec: {replicas: 5}")
	p.Patch("ConfigMap/config", "someone", "data: {value: edited}")
	p.await("app", ready, outOfSync("DriftDetected", "data.value changed by someone"))

	p.release(base + "driftDetection: {mode: enabled, ignore: [{paths: [/spec/replicas]}]}")
	p.WantField("ConfigMap/config", "data.value", "default")
	p.Delete("ConfigMap/config")
	p.AwaitField("ConfigMap/config", "metadata.annotations", fmt.Sprintf("map[meta.helm.sh/release-name:app meta.helm.sh/release-namespace:%s]", p.Namespace))
	p.AwaitEvent("app", "DriftRepaired", "deleted")
	p.WantField("Deployment/web", "spec.replicas", "5")

	p.release(base)
	p.Patch("ConfigMap/config", "someone", "data: {value: edited}")
	p.reconcileNow()
	p.WantField("ConfigMap/config", "data.value", "edited")
	p.wantHistory("deployed")
}

func TestAHotfixIsLeftOutOfAnUpgrade(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.Annotate("ConfigMap/config", core.SuspendAnnotation, "incident")
	p.Patch("ConfigMap/config", "kubectl-edit", "data: {value: hotfix}")
	p.await("app", outOfSync("ObjectSuspended", "incident"))
	p.declare("app", "values: {value: new, more: ["+otherConfigMap+"]}")
	p.await("app", ready, outOfSync("ObjectSuspended"))
	p.Live("ConfigMap/other")
	p.WantField("ConfigMap/config", "data.value", "hotfix")

	p.Annotate("ConfigMap/config", core.SuspendAnnotation, testenv.Removed)
	p.AwaitField("ConfigMap/config", "data.value", "new")
	p.await("app", synced)
}

func TestHealthIsFollowedAfterTheRelease(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.declare("app", "values: {image: 'web:1'}")
	p.finishRollout("web:1")
	p.await("app", ready, condition(meta.HealthyCondition, metav1.ConditionTrue, ""))
	p.SetStatus("Deployment/web", `{availableReplicas: 0, readyReplicas: 0, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`)
	p.await("app", ready, condition(meta.HealthyCondition, metav1.ConditionFalse, string(core.Degraded), "Deployment/"))
}

func TestAReleaseInSyncCostsNoWriteAndNoChart(t *testing.T) {
	p := newProject(t, app(nil))
	p.release("{interval: 100ms, driftDetection: {mode: enabled}}")
	p.AwaitEvent("app", "InstallSucceeded")
	// An artifact that cannot be downloaded would show any attempt to load the chart.
	p.Annotate("HelmChart/@NS@-app", core.SuspendAnnotation, "true")
	testenv.Eventually(t, func() error {
		if !slices.Contains(strings.Fields(p.Kubectl("get", "helmcharts", "-o=jsonpath={.items[*].status.conditions[*].type}")), core.SuspendedCondition) {
			return errors.New("the HelmChart is not suspended yet")
		}
		return nil
	})
	p.SetStatus("HelmChart/@NS@-app", "{artifact: {url: '"+gitURL+"/nothing'}}")

	before := len(p.requests())
	testenv.AwaitPasses(t, process, 5)
	if idle := p.requests()[before:]; len(idle) > 0 {
		t.Errorf("requests while idle: %v", idle)
	}
	restartController(t, func() {})
	testenv.AwaitPasses(t, process, 5)
	if writes := slices.DeleteFunc(p.requests()[before:], func(r testenv.Request) bool { return !r.IsWrite() }); len(writes) > 0 {
		t.Errorf("writes after a restart: %v", writes)
	}
	p.release("driftDetection: {mode: enabled}\nchart: {spec: {chart: ./chart, interval: 100ms, sourceRef: {kind: GitRepository, name: repo}}}")
}
