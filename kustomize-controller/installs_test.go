package main

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/testenv"
)

const installLabel = "kustomize.fairlead.dev/install"

// startInstall starts a second cluster with a controller of its own.
func startInstall() (*testenv.Env, error) {
	remote, err := env.StartAnother()
	if err != nil {
		return nil, err
	}
	kubeconfig, err := remote.Kubeconfig("admin", "system:masters")
	if err == nil {
		_, err = remote.StartController(kubeconfig)
	}
	return remote, err
}

// sharedInstall serves the tests that keep to their namespace there.
var sharedInstall = sync.OnceValues(startInstall)

// spoke gives p a namesake in a second install, and a kubeconfig for it.
func (p *project) spoke(install func() (*testenv.Env, error)) *project {
	p.t.Helper()
	remote, err := install()
	check(p.t, err)
	return &project{Space: p.reach(remote), env: remote, t: p.t, ns: p.ns, artifacts: testenv.StartArtifactServer(p.t), files: files{}}
}

func (p *project) sharedSpoke() *project {
	p.t.Helper()
	spoke := p.spoke(sharedInstall)
	p.t.Cleanup(func() { spoke.RemoveAll("Kustomization") })
	return spoke
}

// reach gives p a kubeconfig for another cluster, and a namespace there.
func (p *project) reach(remote *testenv.Env) *testenv.Space {
	p.t.Helper()
	kubeconfig, err := remote.Kubeconfig("admin", "system:masters")
	check(p.t, err)
	text, err := os.ReadFile(kubeconfig)
	check(p.t, err)
	p.Apply(secretWith("remote", "value", string(text)))
	remote.Kubectl(p.t, "create", "namespace", p.ns)
	return remote.SpaceIn(p.t, p.ns)
}

// The id is the whole install's, so this test is not parallel.
func TestAnOwnerIsKnownByItsInstall(t *testing.T) {
	hub := newProject(t)
	spoke, system := hub.sharedSpoke(), env.SpaceIn(t, testenv.RuntimeNamespace)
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

	t.Log("the id outlasts its ConfigMap")
	system.Delete("ConfigMap/fairlead-install")
	system.AwaitField("ConfigMap/fairlead-install", "metadata.name", "fairlead-install")
	system.WantField("ConfigMap/fairlead-install", "data.id", "renamed")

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

// It restarts the controller, so it is not parallel.
func TestAnObjectThatCannotBeRelabelledDoesNotStopItsApp(t *testing.T) {
	hub := newProject(t)
	spoke := hub.sharedSpoke()
	hub.commit(files{"app/a.yaml": configMap("a", "outlawed"), "app/b.yaml": configMap("b", "1"), "app/c.yaml": configMap("c", "1")})
	hub.deploy("app", toRemote)
	id := spoke.Live("ConfigMap/a").GetLabels()[installLabel]
	restartController(t, func() {
		spoke.Kubectl("label", "configmaps", "a", "b", "c", installLabel+"-")
		hub.SetStatus("Kustomization/app", "{inventory: {cluster: {install: null}}}")
		spoke.AddWebhook(`{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}`,
			func(request *admissionv1.AdmissionRequest) *metav1.Status {
				if bytes.Contains(request.Object.Raw, []byte("outlawed")) {
					return &metav1.Status{Message: "against the rules"}
				}
				return nil
			})
		testenv.Eventually(t, func() error {
			if spoke.TryApply(configMap("probe", "outlawed"), client.DryRunAll) == nil {
				return errors.New("the webhook is not in force yet")
			}
			return nil
		})
	})
	hub.commit(files{"app/a.yaml": configMap("a", "mended"), "app/c.yaml": removed})
	hub.await("app", hub.applied, synced)
	spoke.WantField("ConfigMap/a", "data.value", "mended")
	spoke.WantAbsent("ConfigMap/c")
	hub.AwaitEvent("app", "Warning RelabelFailed", "to a ConfigMap: the server answered 400")

	restartController(t, func() {})
	hub.AwaitField("Kustomization/app", "status.inventory.cluster.install", id)
	if got := spoke.Live("ConfigMap/b").GetLabels()[installLabel]; got != id {
		t.Errorf("the install's label is %q, and its id %q", got, id)
	}
}

func TestAnObjectWithoutAnIDIsTakenBackWhereNoFairleadRuns(t *testing.T) {
	hub := parallelProject(t)
	remote, err := testenv.Start(testenv.WithoutCRDs())
	check(t, err)
	t.Cleanup(remote.Stop)
	there := hub.reach(remote)
	hub.commit(files{"app/a.yaml": configMap("a", "1"), "other/b.yaml": configMap("b", "1")})
	for _, name := range []string{"app", "other"} {
		hub.deploy(name, toRemote+"\ndeletionPolicy: Orphan")
		hub.Delete("Kustomization/" + name)
		hub.AwaitGone("Kustomization/" + name)
	}
	there.Kubectl("label", "configmaps", "a", "b", installLabel+"-")

	hub.commit(files{"app/b.yaml": configMap("b", "2")})
	hub.deploy("app", toRemote)
	there.WantField("ConfigMap/b", "data.value", "2")
	if there.Live("ConfigMap/a").GetLabels()[installLabel] == "" {
		t.Error("it has not got the install's id")
	}
}
