package main

import (
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

// The id is the whole install's, so this test is not parallel.
func TestAReleaseIsKnownByItsInstall(t *testing.T) {
	p := newProject(t, app(nil))
	remote, err := testenv.Start(testenv.WithoutCRDs())
	check(t, err)
	defer remote.Stop()
	p.addKubeconfig(remote)
	remote.Kubectl(t, "create", "namespace", p.Namespace)
	there, system := remote.SpaceIn(t, p.Namespace), env.SpaceIn(t, testenv.RuntimeNamespace)
	setID := func(id string) {
		system.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: fairlead-install, namespace: @NS@}, data: {id: " + id + "}}")
	}
	const toRemote = "kubeConfig: {secretRef: {name: remote}}\n"
	setID("first")
	p.release(toRemote + "values: {value: first}")

	t.Log("a release from before there were ids stays owned")
	restartController(t, func() {
		there.Kubectl("label", "configmaps,secrets", "--all", "helm.fairlead.dev/install-")
		p.SetStatus("HelmRelease/app", "{inventory: {cluster: {install: null}}}")
	})
	p.AwaitField("HelmRelease/app", "status.inventory.cluster.install", "first")
	p.reconcileNow()
	p.await("app", ready, synced)
	there.WantAbsent("Secret/sh.helm.release.v1.app.v2")

	t.Log("and so does one that is on nobody's record")
	p.declare("app", toRemote+"suspend: true")
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	there.Kubectl("label", "configmaps,secrets", "--all", "helm.fairlead.dev/install-")
	p.release(toRemote + "values: {value: first}")
	there.WantAbsent("Secret/sh.helm.release.v1.app.v2")

	t.Log("a namesake of another install gets neither the release nor its objects")
	p.declare("app", toRemote+"suspend: true")
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	setID("second")
	p.declare("app", toRemote+"values: {value: second}")
	p.await("app", failing("OwnershipConflict", "the release", "of the Fairlead install first"))
	p.declare("app", toRemote+"releaseName: other\nvalues: {value: second}")
	p.await("app", failing("OwnershipConflict", "ConfigMap/"+p.Namespace+"/config", "of the Fairlead install first"))
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	there.WantField("ConfigMap/config", "data.value", "first")

	t.Log("a rebuilt install gets both back with the old id")
	setID("first")
	p.release(toRemote + "values: {value: first}")
	there.WantAbsent("Secret/sh.helm.release.v1.app.v2")
	p.Delete("HelmRelease/app")
	there.AwaitGone("ConfigMap/config")
}
