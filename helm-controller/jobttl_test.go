package main

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

var jobWithTTL = files{"chart/templates/job.yaml": `{apiVersion: batch/v1, kind: Job, metadata: {name: once},
  spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: once}]}}}}`}

func TestATTLCannotHideTheFailureOfAJob(t *testing.T) {
	p := newProject(t, app(jobWithTTL))
	p.release("{install: {disableWait: true}, driftDetection: {mode: enabled}}")
	restartController(t, func() {
		p.SetStatus("Job/once", failedJobStatus)
		if p.Field("Job/once", "spec.ttlSecondsAfterFinished") == "0" {
			t.Error("the Job can go before its outcome is known")
		}
	})
	p.AwaitField("Job/once", "spec.ttlSecondsAfterFinished", "0")
	restartController(t, func() { p.Delete("Job/once") })
	p.await("app", condition(meta.HealthyCondition, metav1.ConditionFalse, string(core.Degraded), "its TTL has removed it"))
}

func TestTheTTLOfAJobStartsOnceItHasCompleted(t *testing.T) {
	p := parallelProject(t, app(jobWithTTL))
	p.declare("app", "driftDetection: {mode: warn}")
	p.awaitJob("once", "once")
	p.WantField("Job/once", "spec.ttlSecondsAfterFinished", "<nil>")
	p.SetStatus("Job/once", completeJobStatus)
	p.AwaitField("Job/once", "spec.ttlSecondsAfterFinished", "0")
	p.await("app", ready, synced)
	p.Delete("Job/once")
	p.reconcileNow()
	p.await("app", synced, condition(meta.HealthyCondition, metav1.ConditionTrue, ""))
	p.WantAbsent("Job/once")
}
