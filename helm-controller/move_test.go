package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

const (
	kustomization = kustomizev1.KustomizationKind
	helmRelease   = helmv1.HelmReleaseKind
)

var kindPairs = [][2]string{{kustomization, helmRelease}, {helmRelease, kustomization}, {helmRelease, helmRelease}}

// folderOf is where the manifests of an app go, whichever its kind.
func folderOf(name string) string { return name + "/templates" }

func movedConfig(data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: moved, namespace: @NS@}, data: {" + data + "}}"
}

// appFiles can be built as a chart or as a Kustomization.
func appFiles(names ...string) files {
	content := files{}
	for _, name := range names {
		content[name+"/Chart.yaml"] = "{apiVersion: v2, name: " + name + ", version: 1.0.0}"
		content[folderOf(name)+"/own.yaml"] = generatedConfig(name)
	}
	return content
}

func appManifest(kind, name, repository, spec string) string {
	source := "sourceRef: {kind: GitRepository, name: " + repository + "}"
	if kind == helmRelease {
		return fmt.Sprintf("{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, metadata: {name: %s, namespace: @NS@},"+
			" spec: {interval: 1h, chart: {spec: {chart: ./%[1]s, %s}}, %s}}", name, source, spec)
	}
	return fmt.Sprintf("{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: %s, namespace: @NS@},"+
		" spec: {interval: 1h, prune: true, path: %s, %s, %s}}", name, folderOf(name), source, spec)
}

// moving follows the ConfigMap "moved" from the app "from" to the app "to".
type moving struct {
	*project
	from, to, uid string
}

func startMoving(p *project, kinds [2]string, toSpec string) moving {
	p.t.Helper()
	p.commit(files{folderOf("from") + "/moved.yaml": movedConfig("old: a, both: a")})
	m := moving{project: p, from: kinds[0] + "/from", to: kinds[1] + "/to"}
	p.Apply(appManifest(kinds[0], "from", "repo", ""))
	p.Apply(appManifest(kinds[1], "to", "repo", toSpec))
	p.AwaitField(m.from, "status.sync", "Synced")
	p.AwaitField(m.to, "status.sync", "Synced")
	p.AwaitField("ConfigMap/moved", "data.old", "a")
	m.uid = p.Field("ConfigMap/moved", "metadata.uid")
	return m
}

func eachPair(t *testing.T, toSpec string, test func(moving)) {
	t.Helper()
	t.Parallel()
	for _, kinds := range kindPairs {
		t.Run(kinds[0]+" to "+kinds[1], func(t *testing.T) {
			spec := strings.ReplaceAll(toSpec, "@FROM@", kinds[0])
			test(startMoving(parallelProject(t, appFiles("from", "to")), kinds, spec))
		})
	}
}

func (m moving) commitMove(also files) {
	m.t.Helper()
	check(m.t, m.repo.Remove(folderOf("from")+"/moved.yaml"))
	also[folderOf("to")+"/moved.yaml"] = movedConfig("both: b")
	m.commit(also)
}

// awaitOwner waits until an app alone has the object, with its own fields and no others.
func (m moving) awaitOwner(app string) {
	m.t.Helper()
	testenv.Eventually(m.t, func() error {
		live := m.Live("ConfigMap/moved")
		if string(live.GetUID()) != m.uid {
			m.t.Fatal("the object was deleted and made again")
		}
		var owners []string
		for kind, label := range map[string]string{kustomization: kustomizev1.NameLabel, helmRelease: helmv1.NameLabel} {
			if name := live.GetLabels()[label]; name != "" {
				owners = append(owners, kind+"/"+name)
			}
		}
		_, isHelms := live.GetAnnotations()["meta.helm.sh/release-name"]
		data := fmt.Sprint(live.Object["data"])
		if len(owners) != 1 || owners[0] != app || isHelms != strings.HasPrefix(app, helmRelease) || data != "map[both:b]" {
			return fmt.Errorf("%v have it, with %s and the annotations %v", owners, data, live.GetAnnotations())
		}
		return nil
	})
}

// awaitSays waits for a text in the status of an app.
func (p *project) awaitSays(app, field, fragment string) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		if text := p.Field(app, "status."+field); !strings.Contains(text, fragment) {
			return fmt.Errorf("%s has %s", app, text)
		}
		return nil
	})
}

// awaitDropped waits until "from" has applied the commit that drops the object, by way of a later one.
func (m moving) awaitDropped() {
	m.t.Helper()
	m.commit(files{folderOf("from") + "/marker.yaml": generatedConfig("marker")})
	m.AwaitField("ConfigMap/marker", "metadata.name", "marker")
	m.awaitSays(m.from, "conditions", "The cluster equals")
	m.WantField("ConfigMap/moved", "metadata.uid", m.uid)
}

func (m moving) dropFromReceiver() {
	m.t.Helper()
	check(m.t, m.repo.Remove(folderOf("to")+"/moved.yaml"))
	m.commit(nil)
	m.AwaitGone("ConfigMap/moved")
}

func TestOneCommitMovesAnObjectBetweenTheKinds(t *testing.T) {
	eachPair(t, "dependsOn: [{kind: @FROM@, name: from}]", func(m moving) {
		m.commitMove(files{})
		m.awaitOwner(m.to)
		m.dropFromReceiver()
	})
}

func TestASuspendedReceiverAnswersForWhatItWants(t *testing.T) {
	eachPair(t, "", func(m moving) {
		m.setSuspended(m.to, true)
		m.commitMove(files{})
		m.awaitDropped()
		m.dropFromReceiver()
	})
}

func TestAnObjectIsTakenOverFromASuspendedOwner(t *testing.T) {
	eachPair(t, "", func(m moving) {
		m.setSuspended(m.from, true)
		m.commitMove(files{})
		m.awaitOwner(m.to)
	})
}

func TestADeletionWaitsForABrokenReceiverOfEitherKind(t *testing.T) {
	eachPair(t, "", func(m moving) {
		m.commitMove(files{folderOf("to") + "/own.yaml": "{{ fail }"})
		m.awaitSays(m.from, "conditions", "may be moving to "+strings.Replace(m.to, "/", " "+m.Namespace+"/", 1)+", but its build is broken")
		m.commit(appFiles("to"))
		m.awaitOwner(m.to)
	})
}

func TestAReleaseThatWaitsForApprovalAnswersForWhatItWants(t *testing.T) {
	m := startMoving(parallelProject(t, appFiles("from", "to")), kindPairs[0], "")
	m.Apply(appManifest(helmRelease, "to", "repo", "sync: {mode: Manual}"))
	m.commitMove(files{})
	m.await("to", outOfSync("AwaitingApproval"))
	m.awaitDropped()
	m.Annotate(m.to, core.ApproveAnnotation, m.Field(m.to, "status.plan.id"))
	m.awaitOwner(m.to)
}

func TestAKustomizationReplacesAManifestByARelease(t *testing.T) {
	p := parallelProject(t, appFiles("from", "to"))
	p.commit(files{folderOf("from") + "/moved.yaml": movedConfig("old: a")})
	p.Apply(appManifest(kustomization, "from", "repo", ""))
	p.AwaitField("ConfigMap/moved", "data.old", "a")
	m := moving{project: p, uid: p.Field("ConfigMap/moved", "metadata.uid")}
	m.commitMove(files{folderOf("from") + "/release.yaml": appManifest(helmRelease, "to", "repo", "")})
	m.awaitOwner("HelmRelease/to")

	t.Log("And back, which uninstalls the release.")
	check(t, p.repo.Remove(folderOf("from")+"/release.yaml"))
	p.commit(files{folderOf("from") + "/moved.yaml": movedConfig("both: b")})
	p.AwaitGone("HelmRelease/to")
	m.awaitOwner("Kustomization/from")
	p.WantAbsent("ConfigMap/to")
}

func TestAnUninstallLeavesWhatAnotherAppWants(t *testing.T) {
	m := startMoving(parallelProject(t, appFiles("from", "to")), kindPairs[1], "")
	m.setSuspended(m.to, true)
	m.commit(files{folderOf("to") + "/moved.yaml": movedConfig("both: b")})
	m.AwaitField("GitRepository/repo", "status.artifact.revision", m.revision)
	m.Delete(m.from)
	m.AwaitGone("ConfigMap/from")
	m.setSuspended(m.to, false)
	m.awaitOwner(m.to)
	m.AwaitGone(m.from)
}

func TestADeletionWaitsWhileTheReceiversControllerIsDown(t *testing.T) {
	m := startMoving(newProject(t, appFiles("from", "to")), kindPairs[0], "")
	restartController(t, func() {
		m.commitMove(files{})
		m.kustomizationSays("from", core.SyncedCondition, "PruneWaiting", "HelmRelease", "has not built its newest inputs")
	})
	m.awaitOwner(m.to)
}

// This test is not parallel, since the deletions of others would have the receiver's source fetch.
func TestAnObjectMovesToARepositoryThatHasNotBeenFetched(t *testing.T) {
	for _, kinds := range [][2]string{{kustomization, kustomization}, kindPairs[0], kindPairs[1]} {
		m, other := startMoving(newProject(t, appFiles("from", "to")), kinds, ""), newProject(t, appFiles("to"))
		other.commit(files{folderOf("to") + "/own.yaml": m.Fill(generatedConfig("to"))})
		m.Apply(fmt.Sprintf("{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: other, namespace: @NS@},"+
			" spec: {interval: 1h, url: %s/%s.git}}", gitURL, other.Namespace))
		m.Apply(appManifest(kinds[1], "to", "other", ""))
		m.AwaitField("GitRepository/other", "status.artifact.revision", other.revision)

		check(t, other.repo.Write(files{folderOf("to") + "/moved.yaml": m.Fill(movedConfig("both: b"))}))
		_, err := other.repo.Commit("Receive")
		check(t, err)
		check(t, m.repo.Remove(folderOf("from")+"/moved.yaml"))
		m.commit(nil)
		m.awaitOwner(m.to)
	}
}

func TestARollbackLeavesWhatTheFailedUpgradeTookOver(t *testing.T) {
	m := startMoving(parallelProject(t, appFiles("from", "to")), kindPairs[0], "upgrade: {remediation: {remediateLastFailure: true}}")
	// A creationTimestamp is in whole seconds.
	time.Sleep(time.Until(m.Live("ConfigMap/moved").GetCreationTimestamp().Add(time.Second)))
	m.commitMove(files{folderOf("to") + "/new.yaml": generatedConfig("new"), folderOf("to") + "/z.yaml": "{apiVersion: v1, kind: Service, metadata: {name: invalid}}"})
	m.await("to", stalled, failing("UpgradeFailed", "Rollback"))
	m.WantAbsent("ConfigMap/new")
	m.awaitOwner(m.to)
}

func TestAReleaseTakesBackAnObjectThatItsOldOwnerHasWrittenLast(t *testing.T) {
	m := startMoving(parallelProject(t, appFiles("from", "to")), kindPairs[2], "")
	m.commit(files{folderOf("to") + "/moved.yaml": movedConfig("both: b")})
	m.AwaitField("ConfigMap/moved", "data.both", "b")
	m.commit(files{folderOf("from") + "/moved.yaml": movedConfig("both: again")})
	m.AwaitField("ConfigMap/moved", "data.both", "again")

	check(t, m.repo.Remove(folderOf("from")+"/moved.yaml"))
	m.commit(nil)
	m.AwaitField("ConfigMap/moved", "data.both", "b")
	m.awaitDropped()
	m.WantField("ConfigMap/moved", "metadata.uid", m.uid)
}

func TestBrokenChildrenDoNotHoldUpTheirOwnDeletion(t *testing.T) {
	p := parallelProject(t, appFiles("root", "a", "b"))
	children := folderOf("root") + "/children.yaml"
	p.commit(files{
		folderOf("a") + "/own.yaml": "{{ fail }", folderOf("b") + "/own.yaml": "{{ fail }",
		children: appManifest(helmRelease, "a", "repo", "") + "\n---\n" + appManifest(helmRelease, "b", "repo", ""),
	})
	p.Apply(appManifest(kustomization, "root", "repo", ""))
	p.awaitSays("HelmRelease/a", "declared", "its build is broken")
	p.awaitSays("HelmRelease/b", "declared", "its build is broken")
	check(t, p.repo.Remove(children))
	p.commit(nil)
	p.AwaitGone("HelmRelease/a")
	p.AwaitGone("HelmRelease/b")
}
