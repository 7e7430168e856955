package main

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

const neverCompleted = "never seen to complete"

func TestAJobThatIsDeletedHalfwayFailsTheRelease(t *testing.T) {
	p := parallelProject(t, app(jobWithTTL))
	p.declare("app", "")
	p.await("app", progressing("Job/", "not completed"))
	p.Delete("Job/once")
	p.await("app", failing("InstallFailed", neverCompleted))
}

func TestAJobThatIsDeletedDuringARestartIsNotComplete(t *testing.T) {
	var projects []*project
	for _, mode := range []string{"enabled", "disabled"} {
		p := newProject(t, app(jobWithTTL))
		p.release("{install: {disableWait: true}, driftDetection: {mode: " + mode + "}}")
		projects = append(projects, p)
	}
	restartController(t, func() {
		for _, p := range projects {
			p.Delete("Job/once")
		}
	})
	for _, p := range projects {
		p.await("app", condition(meta.HealthyCondition, metav1.ConditionFalse, string(core.Degraded), neverCompleted))
		p.WantAbsent("Job/once")
	}
}

func TestACompleteJobMayExpireDuringAnUpgrade(t *testing.T) {
	p := parallelProject(t, app(jobWithTTL))
	const spec = "upgrade: {disableWaitForJobs: true}\n"
	p.declare("app", spec)
	p.awaitJob("once", "once")
	p.SetStatus("Job/once", completeJobStatus)
	p.AwaitField("Job/once", "spec.ttlSecondsAfterFinished", "0")
	p.declare("app", spec+"values: {image: 'web:1'}")
	p.await("app", progressing("Deployment/"))
	p.Delete("Job/once")
	p.finishRollout("web:1")
	p.await("app", ready, condition(meta.HealthyCondition, metav1.ConditionTrue, ""))
}
