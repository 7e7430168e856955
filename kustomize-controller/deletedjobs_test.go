package main

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
)

const (
	neverCompleted = "never seen to complete"
	shortTTL       = "ttlSecondsAfterFinished: 5"
)

// completeJob waits until the Job has its TTL, and so is on record as complete.
func (p *project) completeJob(name string) {
	p.t.Helper()
	p.endJob(name, true)
	p.AwaitField("Job/"+name, ttlPath, "5")
}

// expireJob stands in for the controller that removes a complete Job.
func (p *project) expireJob(name string) {
	p.t.Helper()
	p.completeJob(name)
	p.Delete("Job/" + name)
}

func migration() files {
	return files{"app/all.yaml": documents(job("migrate", "v1", shortTTL), annotated(configMap("next", "1"), "fairlead.dev/wave: '1'"))}
}

func TestAJobThatIsDeletedHalfwayHoldsTheNextWave(t *testing.T) {
	p := parallelProject(t)
	p.commit(migration())
	p.declare("app", "")
	p.await("app", progressing("Job/", "not completed"))
	p.Delete("Job/migrate")
	p.await("app", failing(meta.HealthCheckFailedReason, neverCompleted), degraded(neverCompleted))
	p.WantAbsent("ConfigMap/next")
	p.WantAbsent("Job/migrate")

	p.reconcileNow("app")
	p.expireJob("migrate")
	p.await("app", p.applied, healthy, synced)
	p.Live("ConfigMap/next")
	p.WantAbsent("Job/migrate")
}

func TestAJobThatIsDeletedDuringARestartIsCompleteOnlyIfItWasSeenToBe(t *testing.T) {
	halfway, complete, broken := newProject(t), newProject(t), newProject(t)
	for _, p := range []*project{halfway, complete} {
		p.commit(migration())
		p.declare("app", "wait: true")
		p.await("app", progressing("Job/", "not completed"))
	}
	broken.commit(files{"app/job.yaml": job("migrate", "v1", "")})
	broken.deploy("app", "")
	complete.expireJob("migrate")
	for _, entry := range complete.await("app", complete.applied).Status.Inventory.Entries {
		if entry.Incomplete || entry.Failed {
			t.Errorf("a complete Job must have no mark, like one that v0.1.0 has recorded: %+v", entry)
		}
	}

	restartController(t, func() {
		halfway.Delete("Job/migrate")
		broken.Delete("Job/migrate")
		broken.commit(files{"app/bad.yaml": "{"})
	})
	halfway.await("app", failing(meta.HealthCheckFailedReason, neverCompleted))
	halfway.WantAbsent("ConfigMap/next")
	broken.await("app", failing(meta.BuildFailedReason), degraded(neverCompleted))
	complete.reconcileNow("app")
	complete.await("app", complete.applied, healthy, synced)
	complete.WantAbsent("Job/migrate")
}

func TestSomeoneElsesJobIsCompleteOnlyIfItWasSeenToBe(t *testing.T) {
	p := parallelProject(t)
	p.Apply(job("theirs", "v1", shortTTL))
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.declare("app", "healthChecks: [{kind: Job, name: theirs}]")
	p.await("app", progressing("Job/", "not completed"))
	p.Delete("Job/theirs")
	p.await("app", failing(meta.HealthCheckFailedReason, neverCompleted))

	p.Apply(job("theirs", "v1", shortTTL))
	p.endJob("theirs", true)
	p.await("app", p.applied)
	p.Delete("Job/theirs")
	p.reconcileNow("app")
	p.await("app", p.applied, healthy)
}
