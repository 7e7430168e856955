package main

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

func TestAStandbyRepairsDriftFromTheLastArtifactOfAFailingSource(t *testing.T) {
	// The selector gives these two a Lease that no other test has held.
	flags := []string{"--enable-leader-election", "--leader-election-lease-duration=10m", "--watch-label-selector=!test/failover"}
	withFlags(t, flags...)
	p := newProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "manual/b.yaml": configMap("b", "1")})
	p.deploy("app", "")
	p.deploy("manual", "")
	p.declare("manual", "sync: {mode: Manual}")
	p.reconcileNow("manual")
	p.commit(files{"manual/b.yaml": configMap("b", "2")})
	p.await("manual", outOfSync("AwaitingApproval"))
	p.await("app", p.applied)
	repo := &sourcev1.GitRepository{}
	check(t, env.Client.Get(t.Context(), client.ObjectKey{Namespace: p.ns, Name: "repo"}, repo))
	repo.Status.Conditions = []metav1.Condition{{
		Type: meta.ReadyCondition, Status: metav1.ConditionFalse, Reason: "GitOperationFailed", Message: "git is down", LastTransitionTime: metav1.Now(),
	}}
	check(t, env.Client.Status().Update(t.Context(), repo))

	leader := process
	check(t, startController(flags...))
	leader.Kill()
	lease := env.Kubectl(t, "-n", testenv.RuntimeNamespace, "get", "leases", "-o", "jsonpath={.items[?(@.spec.leaseDurationSeconds==600)].metadata.name}")
	env.ExpireLease(t, lease)
	p.Patch("ConfigMap/a", "someone", "data: {value: edited}")
	p.Patch("ConfigMap/b", "someone", "data: {value: edited}")
	p.AwaitField("ConfigMap/a", "data.value", "1")
	p.AwaitField("ConfigMap/b", "data.value", "1")
}

func TestALostOrDamagedArtifactIsAskedForAgainWhateverTheBackOff(t *testing.T) {
	t.Parallel()
	for cause, damage := range map[string]func(*project, *core.Artifact){
		"not found": func(p *project, served *core.Artifact) { p.artifacts.Lose(*served) },
		"digest":    func(p *project, served *core.Artifact) { p.artifacts.Replace(served, []byte("damaged")) },
	} {
		t.Run(cause, func(t *testing.T) {
			p := parallelProject(t)
			content := testenv.Tarball(t, files{"app/a.yaml": p.Fill(configMap("a", p.ns))})
			p.revision = "main@sha1:lost"
			served := p.artifacts.Serve(p.revision, content)
			damage(p, served)
			p.publish("repo", served)
			p.declare("app", "retryInterval: 1h")
			// Each failure doubles the back-off, which these take beyond the test's patience.
			for range 10 {
				p.reconcileNow("app")
			}
			p.await("app", failing(meta.ArtifactFailedReason, cause))
			p.artifacts.Replace(served, content)
			p.await("app", p.applied)
		})
	}
}
