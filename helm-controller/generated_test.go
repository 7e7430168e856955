package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

// These tests are here because this package runs all three controllers.

func generatorOf(artifacts string) string {
	return `{apiVersion: source.fairlead.dev/v1, kind: ArtifactGenerator, metadata: {name: split, namespace: @NS@},
  spec: {sources: [{alias: repo, kind: GitRepository, name: repo}], artifacts: [` + artifacts + `]}}`
}

// artifactOf joins the contents of folders in an artifact that is named for the first.
func artifactOf(folders ...string) string {
	var operations []string
	for _, folder := range folders {
		operations = append(operations, fmt.Sprintf(`{from: "@repo/%s/**", to: "@artifact/"}`, folder))
	}
	return fmt.Sprintf(`{name: %s, originRevision: "@repo", copy: [%s]},`, folders[0], strings.Join(operations, ", "))
}

func generatedConfig(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: @NS@}}"
}

func (p *project) consume(name, spec string) {
	p.t.Helper()
	if !strings.Contains(spec, "sourceRef") {
		spec = "sourceRef: {kind: ExternalArtifact, name: " + name + "}, " + spec
	}
	p.Apply("{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: " + name + ", namespace: @NS@}, spec: {interval: 1h, prune: true, " + spec + "}}")
}

func (p *project) awaitOrigin(names ...string) {
	p.t.Helper()
	for _, name := range names {
		p.AwaitField("Kustomization/"+name, "status.lastAppliedOriginRevision", p.revision)
	}
}

func (p *project) kustomizationSays(name, conditionType, reason string, fragments ...string) {
	p.t.Helper()
	testenv.Await(p.Space, name, testenv.Condition[*kustomizev1.Kustomization](conditionType, metav1.ConditionFalse, reason, fragments...))
}

// setSuspended returns once the object's controller, and so the watches of others, have seen the change.
func (p *project) setSuspended(ref string, suspended bool) {
	p.t.Helper()
	p.Annotate(ref, core.SuspendAnnotation, fmt.Sprint(suspended))
	testenv.Eventually(p.t, func() error {
		if conditions := p.Field(ref, "status.conditions"); strings.Contains(conditions, "type:Suspended") != suspended {
			return fmt.Errorf("%s has %s", ref, conditions)
		}
		return nil
	})
}

// move commits the move of the ConfigMap "moved", and returns a wait for its new owner.
func (p *project) move(from, to string, also files) (awaitOwner func(name string)) {
	p.t.Helper()
	uid := p.Field("ConfigMap/moved", "metadata.uid")
	check(p.t, p.repo.Remove(from+"/moved.yaml"))
	also[to+"/moved.yaml"] = generatedConfig("moved")
	p.commit(also)
	return func(name string) {
		p.t.Helper()
		testenv.Eventually(p.t, func() error {
			live := p.Live("ConfigMap/moved")
			if owner := live.GetLabels()[kustomizev1.NameLabel]; owner != name || string(live.GetUID()) != uid {
				return fmt.Errorf("%s has it, and the UID was %s and is %s", owner, uid, live.GetUID())
			}
			return nil
		})
	}
}

// splitProject has a Kustomization "root" from git that declares a generator, and "a" and "b" from its artifacts.
func splitProject(t *testing.T, specOfB string) *project {
	t.Helper()
	p := parallelProject(t, files{
		"root/split.yaml": generatorOf(artifactOf("a") + artifactOf("b")),
		"a/a.yaml":        generatedConfig("a"), "a/moved.yaml": generatedConfig("moved"), "b/b.yaml": generatedConfig("b"),
	})
	p.consume("root", "sourceRef: {kind: GitRepository, name: repo}, path: root")
	p.consume("a", "")
	p.consume("b", specOfB)
	p.awaitOrigin("a", "b")
	return p
}

func TestAnObjectSurvivesMovesBetweenGeneratedArtifacts(t *testing.T) {
	p := splitProject(t, "")
	p.move("a", "b", files{})("b")
	p.awaitOrigin("a", "b")

	t.Log("The receiving artifact is suspended.")
	p.setSuspended("ExternalArtifact/a", true)
	awaitOwner := p.move("b", "a", files{})
	p.awaitOrigin("b")
	p.setSuspended("ExternalArtifact/a", false)
	awaitOwner("a")

	t.Log("Only the generator's next spec carries the file.")
	p.setSuspended("Kustomization/root", true)
	awaitOwner = p.move("a", "shared", files{"root/split.yaml": generatorOf(artifactOf("a") + artifactOf("b", "shared")), "shared/s.yaml": generatedConfig("s")})
	p.kustomizationSays("a", core.SyncedCondition, "PruneWaiting", "split has not taken effect")
	p.setSuspended("Kustomization/root", false)
	awaitOwner("b")

	t.Log("The generator is behind the repository.")
	p.move("shared", "root", files{})("root")
	p.awaitOrigin("a", "b")
	p.setSuspended("ArtifactGenerator/split", true)
	awaitOwner = p.move("root", "a", files{})
	p.kustomizationSays("root", core.SyncedCondition, "PruneWaiting", "split has not caught up")
	p.setSuspended("ArtifactGenerator/split", false)
	awaitOwner("a")

	check(t, p.repo.Remove("a/moved.yaml"))
	p.commit(nil)
	p.AwaitGone("ConfigMap/moved")
}

func TestDependsOnOrdersOneCommitAcrossGeneratedArtifacts(t *testing.T) {
	p := splitProject(t, "dependsOn: [{name: a}]")
	p.setSuspended("Kustomization/a", true)
	p.commit(files{"b/first.yaml": generatedConfig("first")})
	p.awaitOrigin("b")

	p.commit(files{"a/new.yaml": generatedConfig("new"), "b/second.yaml": generatedConfig("second")})
	p.kustomizationSays("b", meta.ReadyCondition, meta.DependencyNotReadyReason, "has not applied revision latest@")
	p.WantAbsent("ConfigMap/second")
	p.setSuspended("Kustomization/a", false)
	p.awaitOrigin("a", "b")
	p.Live("ConfigMap/second")
}

func TestAGeneratedChartIsReleasedAndUpgraded(t *testing.T) {
	p := parallelProject(t, app(files{"prod.yaml": "value: prod"}))
	p.Apply(generatorOf(`{name: chart, copy: [{from: "@repo/chart", to: "@artifact/"}, {from: "@repo/prod.yaml", to: "@artifact/chart/values.yaml", strategy: Merge}]}`))
	p.release("chartRef: {kind: ExternalArtifact, name: chart}")
	p.WantField("ConfigMap/config", "data.value", "prod")
	p.commit(files{"prod.yaml": "value: next"})
	p.AwaitField("ConfigMap/config", "data.value", "next")
	p.await("app", ready)
	p.wantHistory("superseded", "deployed")
}

func TestTheStatusOfAnExternalArtifactCannotRedirectAConsumer(t *testing.T) {
	p := splitProject(t, "")
	other := testenv.Await[sourcev1.ArtifactGenerator](p.Space, "split").Status.Find("b").Artifact()
	forge := func(name string) {
		p.SetStatus("ExternalArtifact/"+name, fmt.Sprintf("{artifact: {path: %q, url: %q, digest: %q, revision: forged, lastUpdateTime: '2030-01-01T00:00:00Z'}}",
			other.Path, other.URL, other.Digest))
	}
	forge("a")
	p.Apply("{apiVersion: source.fairlead.dev/v1, kind: ExternalArtifact, metadata: {name: theirs, namespace: @NS@}}")
	forge("theirs")
	p.consume("theirs", "")
	p.declare("app", "chartRef: {kind: ExternalArtifact, name: theirs}")
	p.kustomizationSays("theirs", meta.ReadyCondition, core.AccessDeniedReason, "--external-artifact-url")
	p.await("app", failing(core.AccessDeniedReason, "--external-artifact-url"))

	p.Annotate("Kustomization/a", core.ReconcileAnnotation, "now")
	p.AwaitField("Kustomization/a", "status.lastHandledReconcileAt", "now")
	p.WantField("Kustomization/a", "status.lastAttemptedRevision", testenv.Await[sourcev1.ArtifactGenerator](p.Space, "split").Status.Find("a").Revision)
}
