package main

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/testenv"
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

func TestAJobThatExpiresDuringARepairIsNotRunAgain(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/job.yaml": annotated(job("once", "v1", shortTTL), "note: ours")})
	p.deploy("app", "")
	p.completeJob("once")
	var consulted, expired atomic.Bool
	live := p.Live("Job/once")
	p.AddWebhook("{apiGroups: [batch], apiVersions: [v1], operations: [UPDATE], resources: [jobs]}", func(request *admissionv1.AdmissionRequest) *metav1.Status {
		isApply := strings.Contains(string(request.Object.Raw), `"note":"ours"`)
		if consulted.Store(true); request.UserInfo.Username == controllerUser && !*request.DryRun && isApply && !expired.Swap(true) {
			if err := env.Client.Delete(t.Context(), live, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
				t.Error(err)
			}
		}
		return nil
	})
	testenv.Eventually(t, func() error {
		if err := env.Client.Patch(t.Context(), live.DeepCopy(), client.RawPatch(types.MergePatchType, []byte("{}"))); !consulted.Load() {
			return fmt.Errorf("the webhook is not in force yet (%w)", err)
		}
		return nil
	})
	p.Annotate("Job/once", "note", "theirs")
	testenv.Eventually(t, func() error {
		if !expired.Load() {
			return errors.New("the repair has not begun")
		}
		return nil
	})
	p.reconcileNow("app")
	p.WantAbsent("Job/once")
	p.await("app", healthy, synced)
}
