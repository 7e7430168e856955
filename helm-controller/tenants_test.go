package main

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func (p *project) addAccount(name, resources string) {
	p.t.Helper()
	p.Kubectl("create", "serviceaccount", name)
	p.Kubectl("create", "role", name, "--verb=*", "--resource="+resources)
	p.Kubectl("create", "rolebinding", name, "--role="+name, "--serviceaccount="+p.Namespace+":"+name)
}

func TestALockedDownControllerActsOnlyAsTheTenant(t *testing.T) {
	p := newProject(t, app(nil))
	p.addAccount("default", "secrets,configmaps")
	p.Kubectl("apply", "-f", "../manifests/helm-controller/role.yaml")
	p.Kubectl("create", "clusterrolebinding", p.Namespace, "--clusterrole=fairlead-helm-controller", "--user=locked-down")
	kubeconfig, err := env.Kubeconfig("locked-down")
	check(t, err)
	process.Kill()
	process, err = env.StartController(kubeconfig, "--default-service-account=default", "--no-cross-namespace-refs")
	check(t, err)
	defer restartController(t, func() {})

	p.release("driftDetection: {mode: enabled}")
	p.Delete("ConfigMap/config")
	p.AwaitField("ConfigMap/config", "data.value", "default")
	p.declare("app", "values: {image: web}")
	p.await("app", failing("UpgradeFailed", "forbidden", "serviceaccount:"+p.Namespace+":default"))
	p.declare("app", "chartRef: {kind: OCIRepository, name: chart, namespace: default}")
	p.await("app", failing(core.AccessDeniedReason))

	p.Kubectl("delete", "rolebinding,serviceaccount", "default")
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.AwaitEvent("app", "Warning Orphaned", "ServiceAccount is gone")
}

func TestAReleaseInAnotherCluster(t *testing.T) {
	p := parallelProject(t, app(nil))
	remote, err := testenv.Start(testenv.WithoutCRDs())
	check(t, err)
	defer remote.Stop()
	p.addKubeconfig(remote)

	p.release("{kubeConfig: {secretRef: {name: remote}}, targetNamespace: default, storageNamespace: default, driftDetection: {mode: enabled}}")
	remote.Kubectl(t, "-n", "default", "delete", "configmap", "config", "--wait=false")
	p.AwaitEvent("app", "DriftRepaired")
	p.WantAbsent("ConfigMap/config")

	// The same spec in another namespace is about another cluster, and so is no heir.
	twin := newProject(t, app(files{"chart/templates/config.yaml": ""}))
	twin.addKubeconfig(env)
	twin.release("{kubeConfig: {secretRef: {name: remote}}, targetNamespace: default, storageNamespace: default}")

	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	if left := remote.Kubectl(t, "-n", "default", "get", "configmaps,secrets", "-o=name"); left != "" {
		t.Errorf("left: %s", left)
	}
	twin.Delete("HelmRelease/app")
	twin.AwaitGone("HelmRelease/app")

	t.Run("a release that was left behind can be taken over", func(t *testing.T) {
		p := moveHomeFrom(t, remote)
		p.declare("heir", noWait+"releaseName: app\nkubeConfig: {secretRef: {name: remote}}")
		p.await("heir", ready)
	})
	t.Run("a Flux in that cluster keeps its release", func(t *testing.T) {
		p := newProject(t, app(nil))
		p.addKubeconfig(remote)
		remote.Kubectl(t, "create", "namespace", p.Namespace)
		kubeconfig, err := remote.Kubeconfig("flux", "system:masters")
		check(t, err)
		there := &project{Space: remote.SpaceIn(t, p.Namespace), t: t, dir: p.dir, kubeconfig: kubeconfig}
		there.releaseAsFlux("app", "")
		there.declareForFlux("app", "spec: {}")
		p.declare("app", "kubeConfig: {secretRef: {name: remote}}")
		p.await("app", failing("OwnershipConflict", "Flux"))
		there.Kubectl("patch", "helmreleases.helm.toolkit.fluxcd.io", "app", "--type=merge", `--patch={"spec":{"suspend":true}}`)
		p.await("app", adopted)

		there.Kubectl("patch", "helmreleases.helm.toolkit.fluxcd.io", "app", "--type=merge", `--patch={"spec":{"suspend":false}}`)
		p.Delete("HelmRelease/app")
		p.AwaitGone("HelmRelease/app")
		there.Live("ConfigMap/config")
	})
	t.Run("an uninstall does not follow the spec to another cluster", func(t *testing.T) {
		p := moveHomeFrom(t, remote)
		p.Kubectl("patch", "configmap", "config", "--type=merge", "-p", `{"metadata":{"finalizers":["test.example/hold"]}}`)
		p.Delete("HelmRelease/app")
		p.AwaitDeleted("ConfigMap/config")
		p.declare("app", "kubeConfig: {secretRef: {name: remote}}")
		p.Kubectl("patch", "configmap", "config", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		p.AwaitGone("HelmRelease/app")
		remote.Kubectl(t, "-n", p.Namespace, "get", "deployment", "web")
	})
}

// moveHomeFrom moves a release whose rollout is stuck in remote to the controller's own cluster.
func moveHomeFrom(t *testing.T, remote *testenv.Env) *project {
	t.Helper()
	p := newProject(t, app(nil))
	p.addKubeconfig(remote)
	const stuck = "timeout: 1h\nvalues: {image: 'web:1'}\n"
	remote.Kubectl(t, "create", "namespace", p.Namespace)
	p.declare("app", stuck+"kubeConfig: {secretRef: {name: remote}}")
	p.await("app", progressing("Deployment/"))
	p.declare("app", stuck)
	p.AwaitEvent("app", "Warning Orphaned", "another cluster")
	p.AwaitField("Deployment/web", "kind", "Deployment")
	p.finishRollout("web:1")
	p.await("app", ready)
	return p
}

// addKubeconfig makes the Secret "remote".
func (p *project) addKubeconfig(remote *testenv.Env) {
	p.t.Helper()
	path, err := remote.Kubeconfig("hub", "system:masters")
	check(p.t, err)
	kubeconfig, err := os.ReadFile(path)
	check(p.t, err)
	encoded, err := json.Marshal(kubeconfig)
	check(p.t, err)
	p.Apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: remote, namespace: @NS@}, data: {value: %s}}", encoded))
}
