package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

// monorepo is a namespace with a GitRepository "repo" that has the folders apps/a and apps/b.
type monorepo struct {
	*testenv.Space
	t        *testing.T
	origin   *origin
	repo     *source
	revision string
}

const eachApp = `pathPattern: "@repo/apps/{app}", artifacts: [{name: "{app}", originRevision: "@repo", copy: [{from: "@repo/apps/{app}/*.yaml", to: "@artifact/"}]}]`

func newMonorepo(t *testing.T) *monorepo {
	t.Helper()
	m := &monorepo{Space: env.Space(t), t: t, origin: newHost(t).create("repo.git")}
	m.repo = tenant{t: t, namespace: m.Namespace}.declare("repo", spec{URL: m.origin.url})
	m.push(files{"apps/a/x.yaml": "a1", "apps/b/x.yaml": "b1"})
	t.Cleanup(func() {
		check(t, env.Client.DeleteAllOf(context.Background(), &sourcev1.ArtifactGenerator{}, client.InNamespace(m.Namespace)))
	})
	return m
}

func (m *monorepo) push(changes files, removed ...string) {
	m.t.Helper()
	check(m.t, m.origin.Remove(removed...))
	m.revision = "main@sha1:" + m.origin.commit(changes)
	_, err := m.origin.Push()
	check(m.t, err)
	m.repo.reconcile().readyAt(m.revision)
}

func (m *monorepo) generate(name, sources, rest string) {
	m.t.Helper()
	m.Apply(fmt.Sprintf(`{apiVersion: source.fairlead.dev/v1, kind: ArtifactGenerator, metadata: {name: %s, namespace: @NS@},
  spec: {sources: [{alias: repo, kind: GitRepository, name: repo}, %s], %s}}`, name, sources, rest))
}

func (m *monorepo) reports(name string, status metav1.ConditionStatus, reason string, fragments ...string) *sourcev1.ArtifactGenerator {
	m.t.Helper()
	return testenv.Await(m.Space, name, testenv.Condition[*sourcev1.ArtifactGenerator](meta.ReadyCondition, status, reason, fragments...))
}

// serves waits until an ExternalArtifact has these files, and the origin revision if one is given.
func (m *monorepo) serves(name, origin string, want files) *core.Artifact {
	m.t.Helper()
	return testenv.Await(m.Space, name, func(external *sourcev1.ExternalArtifact) error {
		offered := external.Status.Artifact
		if offered == nil || origin != "" && offered.Metadata[sourcev1.OriginRevisionKey] != origin {
			return errors.New("want an artifact from " + origin)
		}
		got, err := download(offered)
		if diff := cmp.Diff(want, got); err == nil && diff != "" {
			return errors.New(diff)
		}
		return err
	}).Status.Artifact
}

func (m *monorepo) ask(ref, token string) {
	m.t.Helper()
	m.Annotate(ref, core.ReconcileAnnotation, token)
	m.AwaitField(ref, "status.lastHandledReconcileAt", token)
}

func TestAGeneratorFollowsItsFolders(t *testing.T) {
	t.Parallel()
	m := newMonorepo(t)
	m.generate("split", "", eachApp+", commonMetadata: {labels: {team: shop}, annotations: {note: text}}")
	a := m.serves("a", m.revision, files{"apps/a/x.yaml": "a1"})
	b := m.serves("b", m.revision, files{"apps/b/x.yaml": "b1"})
	m.WantField("ExternalArtifact/a", "metadata.labels", "map[app:a team:shop]")
	m.WantField("ExternalArtifact/a", "metadata.annotations.note", "text")

	m.push(files{"apps/c/x.yaml": "c1"}, "apps/b")
	m.serves("c", m.revision, files{"apps/c/x.yaml": "c1"})
	if again := m.serves("a", m.revision, files{"apps/a/x.yaml": "a1"}); again.Revision != "latest@"+a.Digest || !again.LastUpdateTime.Equal(&a.LastUpdateTime) {
		t.Errorf("an artifact that the commit left alone went from %+v to %+v", a, again)
	}
	m.AwaitGone("ExternalArtifact/b")
	testenv.Eventually(t, func() error {
		if status, _, err := get(b.URL); status != http.StatusNotFound {
			return errors.Join(err, errors.New("the file of b is still served"))
		}
		return nil
	})

	m.generate("split", "", eachApp)
	m.AwaitField("ExternalArtifact/a", "metadata.labels", "map[app:a]")
	m.WantField("ExternalArtifact/a", "metadata.annotations.note", "<nil>")
	m.Delete("ExternalArtifact/a")
	m.serves("a", m.revision, files{"apps/a/x.yaml": "a1"})
	m.ask("ExternalArtifact/a", "now")

	m.Delete("ArtifactGenerator/split")
	m.AwaitGone("ArtifactGenerator/split")
	m.WantAbsent("ExternalArtifact/a")
}

func TestAFailingGeneratorKeepsAllItsArtifacts(t *testing.T) {
	t.Parallel()
	m := newMonorepo(t)
	m.generate("split", "", eachApp)
	first := m.reports("split", metav1.ConditionTrue, "", "a, b").Status.Inventory
	wantKept := func(reason string, fragments ...string) {
		t.Helper()
		if diff := cmp.Diff(first, m.reports("split", metav1.ConditionFalse, reason, fragments...).Status.Inventory); diff != "" {
			t.Error(diff)
		}
		m.serves("a", "", files{"apps/a/x.yaml": "a1"})
	}
	m.push(files{"apps/a/x.yaml": "a2", "apps/b/x.json": "b2"}, "apps/b/x.yaml")
	wantKept(meta.BuildFailedReason, "artifact b: copying @repo/apps/b/*.yaml: no file matches")
	m.push(files{"other": ""}, "apps")
	wantKept("ValidationFailed", "no folder matches")
	m.repo.edit(func(r *sourcev1.GitRepository) { r.Spec.URL += "-typo" })
	wantKept(core.SourceNotReadyReason, "/repo is failing")

	m.repo.edit(func(r *sourcev1.GitRepository) { r.Spec.URL = m.origin.url })
	m.push(files{"apps/a/x.yaml": "a3"})
	m.serves("a", m.revision, files{"apps/a/x.yaml": "a3"})
}

func TestAGeneratorLeavesTheExternalArtifactsOfOthersAlone(t *testing.T) {
	t.Parallel()
	m := newMonorepo(t)
	m.Apply(`{apiVersion: source.fairlead.dev/v1, kind: ExternalArtifact, metadata: {name: b, namespace: @NS@, annotations: {fairlead.dev/suspend: why}}}`)
	version := m.Field("ExternalArtifact/b", "metadata.resourceVersion")
	m.generate("split", "", eachApp)
	m.reports("split", metav1.ConditionFalse, "OwnershipConflict", "ExternalArtifact b exists")
	m.Delete("ArtifactGenerator/split")
	m.AwaitGone("ArtifactGenerator/split")
	m.WantField("ExternalArtifact/b", "metadata.resourceVersion", version)

	m.generate("split", "", eachApp)
	m.reports("split", metav1.ConditionFalse, "OwnershipConflict")
	m.Delete("ExternalArtifact/b")
	m.serves("b", m.revision, files{"apps/b/x.yaml": "b1"})
	m.generate("rival", "", eachApp)
	m.reports("rival", metav1.ConditionFalse, "OwnershipConflict", "ExternalArtifact a exists")
}

func TestGeneratorsFormChainsButNoCycles(t *testing.T) {
	t.Parallel()
	m := newMonorepo(t)
	m.generate("split", "", eachApp)
	m.generate("join", "{alias: part, kind: ExternalArtifact, name: a}", `artifacts: [{name: joined, revision: "@repo", originRevision: "@part",
  copy: [{from: "@part/apps/a/x.yaml", to: "@artifact/a"}, {from: "@repo/apps/b/x.yaml", to: "@artifact/b"}]}]`)
	m.push(files{"apps/a/x.yaml": "a2"})
	if got := m.serves("joined", m.revision, files{"a": "a2", "b": "b1"}).Revision; got != m.revision {
		t.Errorf("the revision is %s", got)
	}
	m.generate("split", "{alias: back, kind: ExternalArtifact, name: joined}", eachApp)
	m.reports("split", metav1.ConditionFalse, core.DependencyCycleReason)
}

func TestASuspendedExternalArtifactStaysWhileTheOthersMove(t *testing.T) {
	t.Parallel()
	m := newMonorepo(t)
	m.generate("split", "", eachApp)
	m.serves("b", m.revision, files{"apps/b/x.yaml": "b1"})
	m.Annotate("ExternalArtifact/b", core.SuspendAnnotation, "freeze")
	m.ask("ArtifactGenerator/split", "seen")
	m.push(files{"apps/a/x.yaml": "a2", "apps/b/x.yaml": "b2"})
	m.serves("a", m.revision, files{"apps/a/x.yaml": "a2"})
	entry := m.reports("split", metav1.ConditionTrue, "").Status.Find("b")
	if got, err := download(entry.Artifact()); err != nil || got["apps/b/x.yaml"] != "b1" || entry.Pending == nil {
		t.Errorf("%+v serves %v, %v", entry, got, err)
	}
	m.Annotate("ExternalArtifact/b", core.SuspendAnnotation, testenv.Removed)
	m.serves("b", m.revision, files{"apps/b/x.yaml": "b2"})
}

func TestGeneratedArtifactsComeBackAfterTheStoreIsLost(t *testing.T) {
	active, paused := newMonorepo(t), newMonorepo(t)
	for _, m := range []*monorepo{active, paused} {
		m.generate("split", "", eachApp)
		m.serves("a", m.revision, files{"apps/a/x.yaml": "a1"})
	}
	paused.Annotate("ArtifactGenerator/split", core.SuspendAnnotation, "freeze")
	entry := testenv.Await(paused.Space, "split", testenv.Condition[*sourcev1.ArtifactGenerator](core.SuspendedCondition, metav1.ConditionTrue, "")).Status.Find("a")
	restartController(t, func() {
		for _, m := range []*monorepo{active, paused} {
			check(t, os.RemoveAll(filepath.Join(storagePath, "externalartifact", m.Namespace)))
			check(t, os.RemoveAll(filepath.Join(storagePath, "gitrepository", m.Namespace)))
		}
	})
	active.serves("a", active.revision, files{"apps/a/x.yaml": "a1"})
	testenv.Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(storagePath, entry.Artifact().Path))
		return err
	})
}

func TestAGeneratorTakesOnlyTheSourcesThatTheOperatorAllows(t *testing.T) {
	m, server := newMonorepo(t), testenv.StartArtifactServer(t)
	served := server.Serve("1.0", testenv.Tarball(t, files{"x": "theirs"}))
	m.Apply(`{apiVersion: source.fairlead.dev/v1, kind: ExternalArtifact, metadata: {name: theirs, namespace: @NS@}}`)
	external := testenv.Await[sourcev1.ExternalArtifact](m.Space, "theirs")
	external.Status.Artifact = served
	check(t, env.Client.Status().Update(t.Context(), external))
	const copyAll = `artifacts: [{name: out, copy: [{from: "@other/**", to: "@artifact/"}]}]`
	m.generate("join", "{alias: other, kind: ExternalArtifact, name: theirs}", copyAll)
	m.reports("join", metav1.ConditionFalse, core.AccessDeniedReason, "--external-artifact-url")

	t.Cleanup(func() { restartController(t, func() {}) })
	process.Kill()
	check(t, startController("--no-cross-namespace-refs", "--external-artifact-url="+served.URL[:len(served.URL)-len(served.Path)]))
	m.serves("out", "", files{"x": "theirs"})
	m.generate("join", "{alias: other, kind: GitRepository, name: repo, namespace: elsewhere}", copyAll)
	m.reports("join", metav1.ConditionFalse, core.AccessDeniedReason, "--no-cross-namespace-refs")
}
