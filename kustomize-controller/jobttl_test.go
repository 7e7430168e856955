package main

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
)

const ttlPath = "spec.ttlSecondsAfterFinished"

func TestATTLCannotHideTheFailureOfAJob(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/job.yaml": job("once", "v1", "ttlSecondsAfterFinished: 0")})
	p.declare("app", "wait: true")
	p.await("app", progressing("Job/"))
	p.Annotate("Kustomization/app", core.SuspendAnnotation, "away")
	p.await("app", suspended())
	p.endJob("once", false)
	p.WantField("Job/once", ttlPath, "<nil>")

	p.Annotate("Kustomization/app", core.SuspendAnnotation, removed)
	p.AwaitField("Job/once", ttlPath, "0")
	if entries := p.await("app").Status.Inventory.Entries; !entries[0].Failed {
		t.Errorf("the TTL has started before the failure was on record: %v", entries)
	}
	p.Delete("Job/once")
	p.await("app", synced, failing(meta.HealthCheckFailedReason), degraded("the Job failed"))
}

func TestTheTTLOfAJobStartsOnceItHasCompletedAndIsNoDrift(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/job.yaml": job("once", "v1", "ttlSecondsAfterFinished: 60")})
	p.deploy("app", "")
	p.commit(files{"app/job.yaml": job("once", "v1", "ttlSecondsAfterFinished: 70")})
	p.await("app", p.applied)
	p.reconcileNow("app")
	p.WantField("Job/once", ttlPath, "<nil>")

	p.endJob("once", true)
	p.AwaitField("Job/once", ttlPath, "70")
	p.reconcileNow("app")
	p.commit(files{"app/job.yaml": job("once", "v1", "ttlSecondsAfterFinished: 80")})
	p.await("app", p.applied, synced, healthy)
	p.WantField("Job/once", ttlPath, "80")
	if repairs := p.CountEvents("app", "DriftRepaired"); repairs > 0 {
		t.Errorf("%d repairs: %v", repairs, p.Events("app"))
	}
}
