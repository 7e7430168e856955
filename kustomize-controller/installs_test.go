package main

import (
	"os"
	"testing"

	"fairlead.dev/internal/testenv"
)

const installLabel = "kustomize.fairlead.dev/install"

// spoke starts a second cluster with a controller of its own, and gives p a namesake there and a kubeconfig for it.
func (p *project) spoke() *project {
	p.t.Helper()
	remote, err := testenv.Start()
	check(p.t, err)
	p.t.Cleanup(remote.Stop)
	kubeconfig, err := remote.Kubeconfig("admin", "system:masters")
	check(p.t, err)
	_, err = remote.StartController(kubeconfig)
	check(p.t, err)
	text, err := os.ReadFile(kubeconfig)
	check(p.t, err)
	p.Apply(secretWith("remote", "value", string(text)))
	remote.Kubectl(p.t, "create", "namespace", p.ns)
	return &project{Space: remote.SpaceIn(p.t, p.ns), env: remote, t: p.t, ns: p.ns, artifacts: testenv.StartArtifactServer(p.t), files: files{}}
}

// The id is the whole install's, so this test is not parallel.
func TestAnOwnerIsKnownByItsInstall(t *testing.T) {
	hub := newProject(t)
	spoke, system := hub.spoke(), env.SpaceIn(t, testenv.RuntimeNamespace)
	setID := func(id string) { system.Patch("ConfigMap/fairlead-install", "test", "data: {id: "+id+"}") }

	t.Log("two installs have an app of one name")
	spoke.commit(files{"app/a.yaml": configMap("of-spoke", "spoke")})
	spoke.deploy("app", "")
	hub.commit(files{"app/a.yaml": configMap("of-hub", "hub"), "app/old.yaml": configMap("old", "hub")})
	hub.deploy("app", toRemote)
	id, uid := system.Field("ConfigMap/fairlead-install", "data.id"), spoke.Live("ConfigMap/of-hub").GetUID()
	if got := spoke.Live("ConfigMap/of-hub").GetLabels()[installLabel]; got != id || got == "" {
		t.Errorf("the install's label is %q, and its id %q", got, id)
	}
	hub.commit(files{"app/b.yaml": configMap("of-spoke", "hub")})
	spoke.commit(files{"app/b.yaml": configMap("of-hub", "spoke")})
	hub.await("app", failing("OwnershipConflict", "of-spoke", "of the Fairlead install in that cluster"))
	spoke.await("app", failing("OwnershipConflict", "of-hub", "of the Fairlead install "+id))
	for _, p := range []*project{hub, spoke} {
		p.commit(files{"app/b.yaml": removed})
		p.await("app", p.applied, synced)
	}
	spoke.WantField("ConfigMap/of-hub", "data.value", "hub")
	spoke.WantField("ConfigMap/of-spoke", "data.value", "spoke")

	t.Log("objects from before there were ids stay owned")
	restartController(t, func() {
		spoke.Kubectl("label", "configmaps", "of-hub", "old", installLabel+"-")
		hub.SetStatus("Kustomization/app", "{inventory: {cluster: {install: null}}}")
		hub.commit(files{"app/old.yaml": removed})
	})
	hub.await("app", hub.applied, synced)
	spoke.WantAbsent("ConfigMap/old")

	t.Log("a new id keeps the objects")
	setID("renamed")
	hub.AwaitField("Kustomization/app", "status.inventory.cluster.install", "renamed")
	hub.await("app", hub.applied, synced)

	t.Log("a rebuilt install gets them back with the old id")
	hub.declare("app", toRemote+"\ndeletionPolicy: Orphan")
	hub.Delete("Kustomization/app")
	hub.AwaitGone("Kustomization/app")
	setID(id)
	hub.declare("app", toRemote)
	hub.await("app", failing("OwnershipConflict", "of the Fairlead install renamed"))
	setID("renamed")
	hub.await("app", hub.applied, synced)
	spoke.WantField("ConfigMap/of-hub", "metadata.uid", string(uid))
	hub.Delete("Kustomization/app")
	spoke.AwaitGone("ConfigMap/of-hub")
	spoke.Live("ConfigMap/of-spoke")
}
