//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

const highAvailabilityLine = "kustomize build manifests/overlays/high-availability | kubectl apply -f -"

// The steps change the installation, so this test is not parallel. Each goes on from the last, which saves installing anew.
func TestTheClusterOutlivesItsControllers(t *testing.T) {
	t.Cleanup(func() {
		_, err := install(bootstrapLine)
		check(t, err)
	})
	m := newTeam(t)
	m.push(map[string]string{"shop/settings.yaml": settings("kept"), "shop/old.yaml": strings.Replace(settings("old"), "settings", "old", 1)})
	commit := m.push(twoApps(m, "one"))
	m.apply(m.kustomization("cluster"))
	awaitRelease(m, commit, "one")

	deleteEveryPodDuringARollout(m)
	failOverWhileGitIsDown(m)
	removeFairlead(m)
	rebuildAnEmptyCluster(m)
	m.kubectl("delete", "kustomization", "cluster", "--timeout=90s")
}

// twoApps returns the files of two apps that answer with message, and the folder cluster that declares both.
func twoApps(m *team, message string) map[string]string {
	files := chart("web")
	files["web/values.yaml"] = "probePort: 8080\nmessage: " + message + "\n"
	files["shop/app.yaml"] = app("shop", message)
	files["cluster/shop.yaml"] = m.kustomization("shop", "wait: true")
	files["cluster/web.yaml"] = helmRelease("web", "driftDetection: {mode: enabled}")
	return files
}

func awaitRelease(m *team, commit, message string) {
	m.t.Helper()
	m.awaitApplied("cluster", commit)
	m.awaitApplied("shop", commit)
	m.awaitAnswer("shop", message)
	m.awaitAnswer("web", message)
	m.await("helmrelease/web", condition("Ready", "status"), "True")
}

func system(m *team, args ...string) string {
	m.t.Helper()
	output, err := cluster.Run("", append([]string{"-n", "fairlead-system"}, args...)...)
	check(m.t, err)
	return output
}

// gated keeps the pods of a workload from starting until the test lets them.
func gated(manifest string) string {
	return strings.Replace(manifest, "      containers:\n", "      schedulingGates: [{name: e2e.test/gate}]\n      containers:\n", 1)
}

func deleteEveryPodDuringARollout(m *team) {
	m.t.Log("deleting every pod during a rollout")
	files := twoApps(m, "two")
	files["shop/migrate.yaml"] = gated(migration("succeed"))
	files["web/templates/app.yaml"] = gated(files["web/templates/app.yaml"])
	m.kubectl("create", "configmap", "go-ahead")
	check(m.t, m.repository.Remove("shop/old.yaml"))
	commit := m.push(files)
	var waiting []string
	testenv.Eventually(m.t, func() error {
		if waiting = strings.Fields(m.field("pods", ".items[?(@.spec.schedulingGates)].metadata.name")); len(waiting) != 2 {
			return fmt.Errorf("want a pod of the migration and one of the upgrade, got %v", waiting)
		}
		return nil
	})
	m.awaitHistory("deployed", "pending-upgrade")
	identities := func() string {
		return m.kubectl("get", "deployments,services,jobs,helmreleases,kustomizations", "-o", "custom-columns=:kind,:metadata.name,:metadata.uid") +
			m.field("configmap/settings", ".metadata.uid")
	}
	before := identities()

	system(m, "delete", "pods", "-l", "app.kubernetes.io/part-of=fairlead")
	if !m.exists("configmap/old") || m.field("deployment/shop", ".metadata.generation") != "1" {
		m.t.Error("the rollout went on before its migration had run")
	}
	for _, pod := range waiting {
		m.kubectl("patch", "pod", pod, "--type=merge", "-p", `{"spec":{"schedulingGates":null}}`)
	}
	awaitRelease(m, commit, "two")
	m.awaitHistory("superseded", "failed", "deployed")
	if after := identities(); after != before {
		m.t.Errorf("the objects were%s\nand are now%s", before, after)
	}
	if m.exists("configmap/old") {
		m.t.Error("an object that left git was not pruned")
	}
}

// leaders returns the names of the pods that hold the Leases.
func leaders(m *team) []string {
	m.t.Helper()
	pods := strings.Fields(system(m, "get", "leases", "-o", "jsonpath={.items[*].spec.holderIdentity}"))
	for i := range pods {
		pods[i], _, _ = strings.Cut(pods[i], "_")
	}
	return pods
}

// awaitStandbys waits until each controller has a leader and a standby, both Ready. It calls meanwhile again and again.
func awaitStandbys(m *team, meanwhile func()) (leading []string) {
	m.t.Helper()
	testenv.Eventually(m.t, func() error {
		meanwhile()
		leading = leaders(m)
		pods := system(m, "get", "pods", "-o", "jsonpath={range .items[*]}{.metadata.name}={"+condition("Ready", "status")+"}{.metadata.deletionTimestamp} {end}")
		controllers := len(strings.Fields(system(m, "get", "deployments", "-o", "name")))
		for _, pod := range leading {
			if !strings.Contains(pods, pod+"=True ") {
				return fmt.Errorf("the leader %s is not Ready: %s", pod, pods)
			}
		}
		if len(leading) != controllers || strings.Count(pods, "=True ") != 2*controllers {
			return fmt.Errorf("%d controllers have the leaders %v and the pods %s", controllers, leading, pods)
		}
		return nil
	})
	return leading
}

func failOverWhileGitIsDown(m *team) {
	m.t.Log("failing over while git is down")
	_, err := install(highAvailabilityLine)
	check(m.t, err)
	leading := awaitStandbys(m, func() {})
	check(m.t, m.repository.Remove("shop/migrate.yaml"))
	awaitRelease(m, m.push(twoApps(m, "three")), "three")

	remote := filepath.Join(gitRoot, m.namespace+".git")
	check(m.t, os.Rename(remote, remote+".away"))
	m.await("gitrepository/repo", condition("Ready", "status"), "False")
	path, digest := m.field("gitrepository/repo", ".status.artifact.path"), m.field("gitrepository/repo", ".status.artifact.digest")
	system(m, append([]string{"delete", "pod", "--wait=false"}, leading...)...)
	awaitStandbys(m, func() {
		content := system(m, "get", "--raw", "/api/v1/namespaces/fairlead-system/services/source-controller:80/proxy/"+path)
		if got := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))); got != digest {
			m.t.Fatalf("the artifact has the digest %s, want %s", got, digest)
		}
	})

	// The new leaders have never built either app.
	m.kubectl("delete", "services", "shop", "web")
	m.awaitAnswer("shop", "three")
	m.awaitAnswer("web", "three")
	check(m.t, os.Rename(remote+".away", remote))
	m.await("gitrepository/repo", condition("Ready", "status"), "True")
}

func rebuildAnEmptyCluster(m *team) {
	m.t.Log("rebuilding an empty cluster")
	commit := m.push(map[string]string{"README.md": "All that is left.\n"})
	m.kubectl("delete", "namespace", m.namespace)

	_, err := shell(bootstrapLine)
	check(m.t, err)
	m.apply(strings.Join([]string{
		"apiVersion: v1\nkind: Namespace\nmetadata: {name: " + m.namespace + "}\n",
		"apiVersion: v1\nkind: Secret\nmetadata: {name: git}\nstringData: {username: git, password: '" + gitPassword + "'}\n",
		m.gitRepository("repo"), m.kustomization("cluster"),
	}, "---\n"))
	awaitRelease(m, commit, "three")
	m.awaitHistory("deployed")
	m.await("configmap/settings", ".data.value", "kept")
}
