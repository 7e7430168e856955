package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/testing/testenv"
)

const statusWrites = "{apiGroups: [helm.fairlead.dev], apiVersions: [v1], operations: [UPDATE], resources: [helmreleases/status]}"

func TestARollbackIsOnRecordAlthoughAStatusWriteIsLost(t *testing.T) {
	t.Parallel()
	for _, phase := range []core.Phase{core.PhaseRollingBack, core.PhaseRolledBack} {
		t.Run(string(phase), func(t *testing.T) {
			p := parallelProject(t, app(nil))
			p.release("")
			var lost atomic.Bool
			p.AddWebhook(statusWrites, func(request *admissionv1.AdmissionRequest) *metav1.Status {
				if bytes.Contains(request.Object.Raw, []byte(`"`+phase+`"`)) && lost.CompareAndSwap(false, true) {
					return testenv.Unavailable()
				}
				return nil
			})
			p.declare("app", crashing)
			p.await("app", progressing("Deployment/"))
			p.failRollout()
			hr := p.await("app", stalled, inPhase(core.PhaseRolledBack), condition(helmv1.RemediatedCondition, metav1.ConditionTrue, "RollbackSucceeded"))
			if change := hr.Status.Changes[0]; change.Outcome != core.ChangeRolledBack || !lost.Load() {
				t.Errorf("the change is %+v, and a write was lost: %t", change, lost.Load())
			}
		})
	}
}

func TestARenameThatIsRevertedInTimeUninstallsNothing(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("pruneGuard: Disabled")
	var refused atomic.Bool
	renamedAt := p.Live("HelmRelease/app").GetGeneration() + 1
	p.AddWebhook(statusWrites, func(request *admissionv1.AdmissionRequest) *metav1.Status {
		var hr helmv1.HelmRelease
		if json.Unmarshal(request.Object.Raw, &hr) == nil && slices.ContainsFunc(hr.Status.Conditions, func(condition metav1.Condition) bool {
			return condition.ObservedGeneration == renamedAt && strings.HasPrefix(condition.Message, "Uninstalling release")
		}) {
			refused.Store(true)
			return testenv.Unavailable()
		}
		return nil
	})
	uid := p.Live("Secret/sh.helm.release.v1.app.v1").GetUID()
	p.declare("app", "{pruneGuard: Disabled, releaseName: other}")
	testenv.Eventually(t, func() error {
		if !refused.Load() {
			return errors.New("the uninstall is not about to begin")
		}
		return nil
	})
	p.declare("app", "pruneGuard: Disabled")
	p.await("app", ready, synced)
	p.WantField("Secret/sh.helm.release.v1.app.v1", "metadata.uid", string(uid))
}

func TestAChangeThatWaitsDoesNotUndoASettledFailure(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.declare("app", "install: {timeout: 300ms}\nvalues: {image: slow}")
	p.await("app", stalled)

	p.declare("app", manual+"install: {remediation: {retries: 1}}\nvalues: {image: fast}")
	p.await("app", outOfSync("AwaitingApproval"))
	p.wantHistory("failed")
	p.Annotate("HelmRelease/app", helmv1.ResetRetriesAnnotation, "1")
	p.AwaitField("HelmRelease/app", "status.lastHandledResetAt", "1")
	p.await("app", outOfSync("AwaitingApproval"), inPhase(core.PhaseFailed))
	p.wantHistory("failed")
	p.Live("ConfigMap/config")
}

func TestAnInterruptedUpgradeThatCannotBeMadeAgainIsRolledBack(t *testing.T) {
	p := newProject(t, app(nil))
	p.release("")
	p.declare("app", crashing)
	p.await("app", progressing("Deployment/"))
	p.commit(files{"chart/templates/typo.yaml": "{{ typo }}"})
	p.await("app", failing("UpgradeFailed", "typo"))
	restartController(t, func() {})
	p.await("app", inPhase(core.PhaseRolledBack))
	p.WantField("ConfigMap/config", "data.value", "default")
	p.WantAbsent("Deployment/web")
}

func TestAnUpgradeByHandEndsTheHealthyRevision(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.declare("app", manual+"values: {value: new}")
	if p.await("app", outOfSync("AwaitingApproval")).Status.Healthy == nil {
		t.Fatal("no revision is healthy")
	}
	p.run("helm", "rollback", "app", "1")
	p.AwaitField("HelmRelease/app", "status.healthy", "<nil>")
}

func TestAnUninstallLeavesWhatWasNeverOnRecord(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	// Without its values, the HelmRelease does not adopt the next revision.
	p.declare("app", "valuesFrom: [{kind: ConfigMap, name: absent}]")
	p.await("app", failing("ValuesFailed"))
	p.run("helm", "upgrade", "app", "./chart", "--set=claim=true", "--force-conflicts")
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.WantAbsent("Secret/sh.helm.release.v1.app.v2")
	p.Live("PersistentVolumeClaim/data")
}

func TestAnObjectThatIsProtectedWhileADeleteHookRunsStays(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/hook.yaml": hookJob("pre-delete")}))
	p.release("values: {more: [" + otherConfigMap + "]}")
	p.Delete("HelmRelease/app")
	p.AwaitField("Job/hook", "kind", "Job")
	p.Annotate("ConfigMap/config", "helm.sh/resource-policy", "keep")
	p.endHook(p.Namespace, true)
	p.AwaitGone("HelmRelease/app")
	p.Live("ConfigMap/config")
	p.WantAbsent("ConfigMap/other")
}
