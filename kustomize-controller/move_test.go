package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

// awaitOwner waits until a Kustomization has the ConfigMap "moved", which must still be the same object.
func (p *project) awaitOwner(name string, uid types.UID) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		obj := p.Live("ConfigMap/moved")
		if obj.GetUID() != uid {
			p.t.Fatal("the object was deleted and made again")
		}
		if owner := obj.GetLabels()[kustomizev1.NameLabel]; owner != name {
			return fmt.Errorf("the owner is %s", owner)
		}
		return nil
	})
}

func inventorySize(want int) expectation {
	return func(ks *kustomizev1.Kustomization) error {
		if ks.Status.Inventory == nil || len(ks.Status.Inventory.Entries) != want {
			return fmt.Errorf("want %d inventory entries", want)
		}
		return nil
	}
}

// startMove deploys "from", which has the ConfigMap "moved", and "to".
func startMove(t *testing.T, toSpec string) (*project, types.UID) {
	t.Helper()
	return startMoveIn(parallelProject(t), toSpec)
}

func startMoveIn(p *project, toSpec string) (*project, types.UID) {
	p.t.Helper()
	p.commit(files{"from/moved.yaml": configMap("moved", "1"), "from/a.yaml": configMap("a", "1"), "to/b.yaml": configMap("b", "1")})
	p.deploy("from", "")
	p.deploy("to", toSpec)
	return p, p.Live("ConfigMap/moved").GetUID()
}

func move() files { return files{"from/moved.yaml": removed, "to/moved.yaml": configMap("moved", "2")} }

func TestAMoveToADependantKeepsTheObject(t *testing.T) {
	p, uid := startMove(t, "dependsOn: [{name: from}]")
	p.commit(move())
	p.awaitOwner("to", uid)
	p.await("from", p.applied, synced, inventorySize(1))
	p.await("to", p.applied, synced, inventorySize(2))
}

func TestAMoveToASuspendedReceiverKeepsTheObjectAndLeaksNothing(t *testing.T) {
	p, uid := startMove(t, "")
	p.Annotate("Kustomization/to", core.SuspendAnnotation, "true")
	p.await("to", suspended())
	p.commit(move())
	p.await("from", p.applied, inventorySize(2))
	p.awaitOwner("from", uid)

	p.commit(files{"to/moved.yaml": removed})
	p.AwaitGone("ConfigMap/moved")
}

func TestAMoveFromASuspendedOwnerKeepsTheObject(t *testing.T) {
	p, uid := startMove(t, "")
	p.Annotate("Kustomization/from", core.SuspendAnnotation, "true")
	p.await("from", suspended())
	p.commit(move())
	p.awaitOwner("to", uid)
	p.Annotate("Kustomization/from", core.SuspendAnnotation, removed)
	p.await("from", p.applied, inventorySize(1))
	p.awaitOwner("to", uid)
}

func TestADeletionWaitsForABrokenReceiver(t *testing.T) {
	p, uid := startMove(t, "")
	changes := move()
	changes["to/b.yaml"] = "{"
	p.commit(changes)
	p.await("from", p.applied, outOfSync("PruneWaiting", "ConfigMap/"+p.ns+"/moved", p.ns+"/to", "build is broken"))
	p.AwaitEvent("from", "Warning PruneWaiting")
	p.commit(files{"to/b.yaml": configMap("b", "1")})
	p.awaitOwner("to", uid)
	p.await("from", p.applied, synced)
}

// Such a file could declare anything, and so holds up the deletions of other tests too. That is why this one is not parallel.
func TestAFileThatIsNotTextPrunesNothingAndHidesNoMove(t *testing.T) {
	p, uid := startMoveIn(newProject(t), "")
	// This is UTF-16 without a byte-order mark.
	wide := func(text string) string { return strings.Join(strings.Split(p.Fill(text), ""), "\x00") + "\x00" }
	p.commit(files{"to/b.yaml": wide(configMap("b", "1"))})
	p.await("to", failing(meta.BuildFailedReason, "to/b.yaml: line 1: invalid YAML"), inventorySize(1))

	for _, changes := range []files{
		{"from/moved.yaml": removed, "to/b.yaml": configMap("b", "1"), "to/moved.yaml": wide(configMap("moved", "2"))},
		{"to/moved.yaml": removed, "to/moved.txt": wide(configMap("moved", "2")), "to/kustomization.yaml": "resources: [b.yaml, moved.txt]"},
	} {
		p.commit(changes)
		p.await("from", p.applied, outOfSync("PruneWaiting", "ConfigMap/"+p.ns+"/moved", "build is broken"))
	}
	p.Live("ConfigMap/b")
	p.commit(files{"to/moved.txt": configMap("moved", "2")})
	p.awaitOwner("to", uid)
}

func TestABrokenBystanderDoesNotStopPruning(t *testing.T) {
	p, _ := startMove(t, "")
	p.commit(files{"from/moved.yaml": removed, "to/broken.yaml": "{", "to/latin.yaml": "# caf\xe9", "to/logo.png": "\x89PNG\x00"})
	p.await("to", failing(meta.BuildFailedReason))
	p.AwaitGone("ConfigMap/moved")
}

func TestAMoveToASourceThatLagsKeepsTheObject(t *testing.T) {
	p, uid := startMove(t, "")
	first := p.artifacts.Serve(p.revision, testenv.Tarball(t, p.files))
	p.publish("twin", first)
	p.Kubectl("patch", "gitrepository", "twin", "--type=merge", "-p", p.Fill(`{"spec":{"url":"https://git.test/@NS@/repo"}}`))
	p.deploy("to", "sourceRef: {kind: GitRepository, name: twin}")
	p.commit(move())
	p.await("from", p.applied)
	p.publish("twin", p.artifacts.Serve(p.revision, testenv.Tarball(t, p.files)))
	p.awaitOwner("to", uid)
}

func TestAMoveToANewGrandchildKeepsTheObject(t *testing.T) {
	p, uid := startMove(t, "")
	p.commit(files{
		"from/moved.yaml":       removed,
		"from/child.yaml":       kustomization("child", "dependsOn: [{name: from}]"),
		"child/grandchild.yaml": kustomization("grandchild", ""),
		"grandchild/moved.yaml": configMap("moved", "2"),
	})
	p.awaitOwner("grandchild", uid)
}

func TestRenamingAKustomizationKeepsItsObjects(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"root/child.yaml": kustomization("old", "path: ./app"), "app/all.yaml": documents(configMap("moved", "1"), claim("data", "fast"), configMaps("more", 12))})
	p.deploy("root", "wait: true")
	uid := p.Live("ConfigMap/moved").GetUID()

	p.commit(files{"root/child.yaml": kustomization("new", "path: ./app")})
	p.AwaitGone("Kustomization/old")
	p.awaitOwner("new", uid)
	p.await("root", p.applied, synced)
	p.Live("PersistentVolumeClaim/data")
}

func TestFoldingChildrenIntoTheirParentKeepsTheObjects(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{
		"root/all.yaml":       kustomization("child", "wait: true"),
		"child/all.yaml":      documents(kustomization("grandchild", ""), claim("data", "fast")),
		"grandchild/all.yaml": configMap("moved", "1"),
	})
	p.declare("root", "")
	p.AwaitField("ConfigMap/moved", "data.value", "1")
	uid := p.Live("ConfigMap/moved").GetUID()

	p.commit(files{"root/all.yaml": documents(claim("data", "fast"), configMap("moved", "2")), "child/all.yaml": removed, "grandchild/all.yaml": removed})
	p.await("root", p.applied, synced, inventorySize(2))
	p.AwaitGone("Kustomization/child")
	p.AwaitGone("Kustomization/grandchild")
	p.awaitOwner("root", uid)
	p.Live("PersistentVolumeClaim/data")
}

// startRename renames the child "old" to "new", which never gets to apply.
func startRename(t *testing.T) (*project, types.UID) {
	t.Helper()
	p := parallelProject(t)
	p.commit(files{"root/child.yaml": kustomization("old", "path: ./app"), "app/moved.yaml": configMap("moved", "1"), "app/a.yaml": configMap("a", "1")})
	p.deploy("root", "{wait: true, pruneGuard: Disabled}")
	uid := p.Live("ConfigMap/moved").GetUID()
	p.commit(files{"root/child.yaml": kustomization("new", "{path: ./app, dependsOn: [{name: never}]}")})
	p.await("old", failing("PruneWaiting", "moving to Kustomization "+p.ns+"/new"))
	return p, uid
}

func TestARenamedKustomizationPrunesWhatItsSuccessorDrops(t *testing.T) {
	p, _ := startRename(t)
	p.commit(files{"app/moved.yaml": removed})
	p.AwaitGone("ConfigMap/moved")
	p.Live("ConfigMap/a")
}

func TestRevertingARenameKeepsTheObjects(t *testing.T) {
	p, uid := startRename(t)
	p.commit(files{"root/child.yaml": kustomization("old", "path: ./app"), "app/moved.yaml": configMap("moved", "2")})
	p.AwaitGone("Kustomization/new")
	p.AwaitField("ConfigMap/moved", "data.value", "2")
	p.awaitOwner("old", uid)
}

func TestRevertingARenameToAnotherPathKeepsTheObjects(t *testing.T) {
	p, uid := startRename(t)
	p.commit(files{"root/child.yaml": kustomization("old", "path: ./next"), "app/moved.yaml": removed, "next/moved.yaml": configMap("moved", "2")})
	p.AwaitField("ConfigMap/moved", "data.value", "2")
	p.awaitOwner("old", uid)
}

func TestDeletingAChildByHandDeletesItsObjectsOnlyIfTheParentIsSuspended(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"root/child.yaml": kustomization("child", ""), "child/moved.yaml": configMap("moved", "1")})
	p.deploy("root", "wait: true")
	uid := p.Live("ConfigMap/moved").GetUID()
	p.Delete("Kustomization/child")
	p.AwaitEvent("child", "Warning Orphaned", "ConfigMap/"+p.ns+"/moved")
	p.commit(files{"child/moved.yaml": configMap("moved", "2")})
	p.AwaitField("ConfigMap/moved", "data.value", "2")
	p.awaitOwner("child", uid)

	p.Annotate("Kustomization/root", core.SuspendAnnotation, "true")
	p.await("root", suspended())
	p.Delete("Kustomization/child")
	p.AwaitGone("ConfigMap/moved")
}

func TestADeletedKustomizationWithNoParentNamesWhatWasNotTakenOver(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"old/moved.yaml": configMap("moved", "1")})
	p.deploy("old", "")
	p.declare("new", "{path: ./old, dependsOn: [{name: never}]}")
	p.await("new", failing(meta.DependencyNotReadyReason))
	p.Delete("Kustomization/old")
	p.AwaitGone("Kustomization/old")
	p.AwaitEvent("old", "Warning Orphaned", "ConfigMap/"+p.ns+"/moved")
	p.Live("ConfigMap/moved")
}

func TestADeletionWaitsForABrokenParentThatMayDeclareTheReceiver(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"root/from.yaml": kustomization("from", ""), "from/moved.yaml": configMap("moved", "1"), "from/a.yaml": configMap("a", "1"), "from/b.yaml": configMap("b", "1")})
	p.deploy("root", "wait: true")
	uid := p.Live("ConfigMap/moved").GetUID()

	changes := move()
	changes["root/to.yaml"], changes["from/b.yaml"] = kustomization("to", "")+"\na: [b", removed
	p.commit(changes)
	p.await("from", p.applied, outOfSync("PruneWaiting", "ConfigMap/"+p.ns+"/moved", p.ns+"/root", "build is broken"))
	p.AwaitGone("ConfigMap/b")
	p.commit(files{"root/to.yaml": kustomization("to", "")})
	p.awaitOwner("to", uid)
}

func TestANamespaceIsNotDeletedAroundAnObjectThatWasHandedOver(t *testing.T) {
	p := parallelProject(t)
	inside := inOwnNamespace(configMap("data", "1"))
	p.commit(files{"old/all.yaml": documents(namespace("@NS@-own"), inside), "new/all.yaml": inside})
	p.deploy("old", "")
	p.declare("new", "")
	p.await("new", failing("OwnershipConflict"))
	p.Delete("Kustomization/old")
	p.AwaitGone("Kustomization/old")
	p.await("new", p.applied)
	p.Live("Namespace/@NS@-own")
}

func TestAnObjectThatIsNeverChangedStillChangesItsOwner(t *testing.T) {
	for why, c := range map[string]struct{ annotations, spec string }{
		"it is only created":       {annotations: "fairlead.dev/ssa: IfNotPresent"},
		"a rule ignores all of it": {spec: "ignore: [{paths: ['']}]"},
	} {
		t.Run(why, func(t *testing.T) {
			p, uid := startMove(t, c.spec)
			p.commit(files{"from/moved.yaml": removed, "to/moved.yaml": annotated(configMap("moved", "2"), c.annotations)})
			p.awaitOwner("to", uid)
			p.WantField("ConfigMap/moved", "data.value", "1")
			p.commit(files{"to/moved.yaml": removed})
			p.AwaitGone("ConfigMap/moved")
		})
	}
}
