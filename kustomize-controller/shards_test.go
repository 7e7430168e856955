package main

import (
	"slices"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

func TestDependenciesMovesAndRelabellingCrossShards(t *testing.T) {
	const second = "second-shard"
	withFlags(t, "--enable-leader-election", "--watch-label-selector=test/shard notin (two)")
	kubeconfig, err := env.Kubeconfig(second, "system:masters")
	check(t, err)
	other, err := env.StartController(kubeconfig, "--enable-leader-election", "--watch-label-selector=test/shard=two")
	check(t, err)
	t.Cleanup(other.Kill)
	p := newProject(t)
	wantWriter := func(ref, user string) {
		t.Helper()
		writes := env.Requests(func(r testenv.Request) bool { return r.Namespace == p.ns && r.Name == ref && r.IsWrite() })
		if last := writes[len(writes)-1]; last.User != user {
			t.Errorf("want %s to have written %s, got %s", user, ref, last)
		}
	}

	p.commit(files{"from/moved.yaml": configMap("moved", "1"), "from/a.yaml": configMap("a", "1"), "to/b.yaml": configMap("b", "1")})
	p.Apply(strings.Replace(kustomization("to", "dependsOn: [{name: from}]"), "metadata:\n", "metadata:\n  labels: {test/shard: two}\n", 1))
	p.await("to", condition("Ready", "False", "DependencyNotReady"))
	p.deploy("from", "")
	p.await("to", p.applied)
	wantWriter("a", controllerUser)
	wantWriter("b", second)

	uid := p.Live("ConfigMap/moved").GetUID()
	p.commit(move())
	p.awaitOwner("to", uid)
	p.await("from", p.applied, inventorySize(1))

	p.Kubectl("label", "kustomization/from", "test/shard=two")
	p.Kubectl("label", "kustomization/to", "--overwrite", "test/shard-", "other=label")
	p.commit(files{"from/a.yaml": configMap("a", "2"), "to/b.yaml": configMap("b", "2")})
	p.await("from", p.applied, inventorySize(1))
	p.await("to", p.applied, inventorySize(2))
	wantWriter("a", second)
	wantWriter("b", controllerUser)

	// The tests of failovers leave leases of other durations.
	leases := strings.Fields(env.Kubectl(t, "-n", testenv.RuntimeNamespace, "get", "leases", "-o", "jsonpath={.items[?(@.spec.leaseDurationSeconds==15)].metadata.name}"))
	if leases = slices.DeleteFunc(leases, func(name string) bool { return !strings.Contains(name, "kustomize-controller-") }); len(leases) != 2 {
		t.Errorf("want a lease for each shard, got %v", leases)
	}
}
