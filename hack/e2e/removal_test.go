//go:build e2e

package e2e

import (
	"fmt"
	"strings"

	"fairlead.dev/internal/testing/testenv"
)

// removeFairlead takes Fairlead away in the two ways that give its controllers no time, and leaves the cluster without it.
func removeFairlead(m *team) {
	const claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: %s}\nspec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n"
	commit := m.push(map[string]string{
		"shop/claim.yaml":     fmt.Sprintf(claim, "of-shop"),
		"platform/claim.yaml": fmt.Sprintf(claim, "of-platform"),
		"cluster/shop.yaml":   m.kustomization("shop"),
	})
	awaitRelease(m, commit, "three")
	platform := strings.Replace(m.kustomization("platform"), "name: repo}", "name: repo, namespace: "+m.namespace+"}", 1)
	applyPlatform := func() {
		_, err := cluster.Run(platform, "-n", "fairlead-system", "apply", "-f", "-")
		check(m.t, err)
		system(m, "wait", "kustomization/platform", "--for=condition=Ready", "--timeout=90s")
	}
	applyPlatform()
	workloads := func() string {
		return m.kubectl("get", "deployments,services,pvc,pods", "-o", "custom-columns=:kind,:metadata.name,:metadata.uid,:metadata.deletionTimestamp")
	}
	var before string
	testenv.Eventually(m.t, func() error {
		if before = workloads(); strings.Count(before, "Pod ") != 2 {
			return fmt.Errorf("old pods are still there:%s", before)
		}
		return nil
	})
	remove := func(line string) {
		m.t.Log(line)
		_, err := shell(line + " --timeout=2m")
		check(m.t, err)
		if after := workloads(); after != before {
			m.t.Fatalf("the workloads were%s\nand are now%s", before, after)
		}
		m.awaitAnswer("shop", "three")
		m.awaitAnswer("web", "three")
	}

	remove("kubectl delete namespace fairlead-system")
	events, err := cluster.Run("", "-n", "default", "get", "events", "--field-selector=reason=Orphaned")
	if check(m.t, err); !strings.Contains(events, "PersistentVolumeClaim/"+m.namespace+"/of-platform") {
		m.t.Errorf("no event says what was left:\n%s", events)
	}
	_, err = install(bootstrapLine)
	check(m.t, err)
	applyPlatform()
	for _, object := range []string{"kustomization/shop", "helmrelease/web", "gitrepository/repo"} {
		m.await(object, ".metadata.finalizers", "fairlead.dev/finalizer")
	}

	remove("kubectl delete -k manifests")
	testenv.Eventually(m.t, func() error {
		if left := m.kubectl("get", "crds,clusterroles,clusterrolebindings,namespaces", "-o", "name"); strings.Contains(left, "fairlead") {
			return fmt.Errorf("still installed:\n%s", left)
		}
		return nil
	})
}
