package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

const fromOtherSource = "sourceRef: {kind: GitRepository, name: other}"

// startFamily deploys "root" and its child "from", which has the ConfigMap "moved".
func startFamily(p *project) {
	p.t.Helper()
	p.commit(files{"root/from.yaml": kustomization("from", ""), "from/a.yaml": configMap("a", "1"), "from/moved.yaml": configMap("moved", "1")})
	p.deploy("root", "")
	p.await("from", p.applied)
}

func (p *project) suspend(name string) {
	p.t.Helper()
	p.Annotate("Kustomization/"+name, core.SuspendAnnotation, "true")
	p.await(name, suspended())
}

func (p *project) resume(name string) {
	p.t.Helper()
	p.Annotate("Kustomization/"+name, core.SuspendAnnotation, removed)
}

// serve makes an artifact that is not a commit of the project's repository.
func (p *project) serve(content files) *core.Artifact {
	p.t.Helper()
	for name, text := range content {
		content[name] = p.Fill(text)
	}
	return p.artifacts.Serve("other@sha1:1", testenv.Tarball(p.t, content))
}

func TestAnObjectThatTheOwnersNextSpecWantsIsKept(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"root/child.yaml": kustomization("child", "path: ./app/old"), "app/old/a.yaml": configMap("a", "1"), "app/old/m.yaml": configMap("moved", "1")})
	p.deploy("root", "wait: true")
	uid := p.Live("ConfigMap/moved").GetUID()
	p.suspend("root")
	p.commit(files{"root/child.yaml": kustomization("child", "path: ./app"), "app/old/m.yaml": removed, "app/new/m.yaml": configMap("moved", "2")})
	p.await("child", p.applied, inventorySize(2))
	p.resume("root")
	p.AwaitField("ConfigMap/moved", "data.value", "2")
	p.awaitOwner("child", uid)
}

// The tests with a new source are not parallel, since its doubt reaches every namespace.
func TestAMoveToANewSiblingWithANewSourceKeepsTheObject(t *testing.T) {
	p := newProject(t)
	startFamily(p)
	uid := p.Live("ConfigMap/moved").GetUID()
	p.commit(files{"root/to.yaml": kustomization("to", fromOtherSource), "from/moved.yaml": removed})
	p.await("from", p.applied, outOfSync("PruneWaiting", p.ns+"/to", "no artifact yet"))
	p.publish("other", p.serve(files{"to/moved.yaml": configMap("moved", "2")}))
	p.awaitOwner("to", uid)
}

func TestAMoveToASiblingThatGetsANewSourceKeepsTheObject(t *testing.T) {
	p := newProject(t)
	p.commit(files{"root/to.yaml": kustomization("to", ""), "to/b.yaml": configMap("b", "1")})
	startFamily(p)
	p.await("to", p.applied)
	uid := p.Live("ConfigMap/moved").GetUID()
	p.commit(files{"root/to.yaml": kustomization("to", fromOtherSource), "from/moved.yaml": removed})
	p.await("from", p.applied, outOfSync("PruneWaiting", "may be moving to Kustomization "+p.ns+"/to", "no artifact yet"))
	p.publish("other", p.serve(files{"to/b.yaml": configMap("b", "1"), "to/moved.yaml": configMap("moved", "2")}))
	p.awaitOwner("to", uid)
}

func TestANewSourceThatFailsHoldsUpDeletionsUntilItIsSuspended(t *testing.T) {
	p := newProject(t)
	startFamily(p)
	p.publish("other", nil)
	p.commit(files{"root/to.yaml": kustomization("to", fromOtherSource), "from/a.yaml": removed, "from/b.yaml": configMap("b", "1"),
		"from/moved.yaml": removed})
	p.await("from", p.applied, outOfSync("PruneWaiting", "ConfigMap/"+p.ns+"/a", "no artifact yet"))
	condition := func(kind, status string) string {
		return fmt.Sprintf(`{"type":%q,"status":%q,"reason":"Failed","message":"no such host","lastTransitionTime":%q}`,
			kind, status, time.Now().UTC().Format(time.RFC3339))
	}
	report := func(conditions string) {
		p.Kubectl("patch", "gitrepository", "other", "--subresource=status", "--type=merge", "-p", `{"status":{"conditions":[`+conditions+`]}}`)
	}
	report(condition("Ready", "False"))
	p.await("from", p.applied, outOfSync("PruneWaiting", "ConfigMap/"+p.ns+"/a", "other is failing"))
	report(condition("Ready", "False") + "," + condition(core.SuspendedCondition, "True"))
	p.AwaitGone("ConfigMap/a")
	p.await("from", synced, inventorySize(1))
}

func TestADeletionWaitsForANeighbourWhoseArtifactIsDown(t *testing.T) {
	p, stranger := parallelProject(t), newProject(t)
	stranger.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	stranger.deploy("app", "")
	startFamily(p)
	uid := p.Live("ConfigMap/moved").GetUID()
	theirs := files{"to/moved.yaml": configMap("moved", "2")}
	artifact := p.serve(theirs)
	p.artifacts.Replace(artifact, []byte("corrupt"))
	p.publish("other", artifact)
	p.declare("to", fromOtherSource+"\nretryInterval: 200ms")
	p.await("to", failing(meta.ArtifactFailedReason))

	p.commit(files{"from/moved.yaml": removed})
	p.await("from", p.applied, outOfSync("PruneWaiting", p.ns+"/to", "cannot be downloaded"))
	stranger.commit(files{"app/b.yaml": removed})
	stranger.AwaitGone("ConfigMap/b")

	p.serve(theirs)
	p.awaitOwner("to", uid)
}

func TestAnArtifactThatWasAppliedNeedNotBeDownloadedToPrune(t *testing.T) {
	p := newProject(t)
	artifact := p.serve(files{"to/b.yaml": configMap("b", "1")})
	p.publish("other", artifact)
	p.commit(files{"root/to.yaml": kustomization("to", fromOtherSource)})
	startFamily(p)
	p.await("to", ready)
	restartController(t, func() {
		p.artifacts.Replace(artifact, []byte("corrupt"))
		p.commit(files{"from/moved.yaml": removed})
	})
	p.await("to", failing(meta.ArtifactFailedReason))
	p.AwaitGone("ConfigMap/moved")
}

func TestAWrongPathIsNotTakenToMeanTheFolderOfWhatIsDeleted(t *testing.T) {
	p, _ := startMove(t, "")
	p.declare("to", "path: ./typo")
	p.await("to", failing(meta.InvalidPathReason))
	p.declare("successor", "path: ./form")
	p.await("successor", failing(meta.InvalidPathReason))

	// One that has never applied anything may be the same app under a new name.
	p.Delete("Kustomization/from")
	p.await("from", failing("PruneWaiting", p.ns+"/successor"))
	p.Delete("Kustomization/successor")
	p.AwaitGone("Kustomization/from")
	p.WantAbsent("ConfigMap/moved")
}
