package main

import (
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

func awaitNotFound(t *testing.T, url string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if status, _, err := get(url); status != http.StatusNotFound {
			return fmt.Errorf("%s gives %d, %w", url, status, err)
		}
		return nil
	})
}

func (s *source) file() string { return filepath.Join(storagePath, s.Status.Artifact.Path) }

func (s *source) server() string {
	return strings.TrimSuffix(s.Status.Artifact.URL, s.Status.Artifact.Path)
}

func TestFilesGoWhenReplacedAndWithTheirObject(t *testing.T) {
	repository := newHost(t).create("app.git")
	repository.commit(files{"a": "1"})
	source := declare(t, spec{URL: repository.url}).serves(files{"a": "1"})
	replaced := source.Status.Artifact.URL
	repository.commit(files{"a": "2"})
	source.reconcile()
	awaitNotFound(t, replaced)
	source.serves(files{"a": "2"})

	packs, err := filepath.Glob(filepath.Join(storagePath, ".clones", "*", "objects", "pack", "*.pack"))
	if err != nil || len(packs) != 1 {
		t.Fatalf("want one clone, found %v, %v", packs, err)
	}
	for _, hidden := range []string{"", path.Dir(source.Status.Artifact.Path) + "/", strings.TrimPrefix(packs[0], storagePath+"/")} {
		awaitNotFound(t, source.server()+hidden)
	}

	source.remove()
	for _, name := range []string{packs[0], filepath.Dir(source.file())} {
		if _, err := os.Stat(name); !os.IsNotExist(err) {
			t.Errorf("%s outlived its object: %v", name, err)
		}
	}
}

func TestARestartHealsTheStoreAndFetchesOnlyWhatItMust(t *testing.T) {
	busy, quiet, down, tenant := newHost(t), newHost(t), newHost(t), newTenant(t)
	content := files{"a": "1"}
	start := func(host *host, name string) *source {
		repository := host.create(name)
		repository.commit(content)
		return tenant.declare(name, spec{URL: repository.url}).serves(content)
	}
	intact := start(quiet, "intact")
	unreachable := start(down, "unreachable")
	corrupt := start(busy, "corrupt")
	orphan := start(busy, "orphan")
	before := *corrupt.Status.Artifact

	restartController(t, func() {
		down.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
		check(t, os.WriteFile(corrupt.file(), make([]byte, *before.Size), 0o600))
		orphan.edit(func(r *sourcev1.GitRepository) { r.Finalizers = nil })
		orphan.remove()
	})
	// The port has changed, so each of these needs its URL corrected.
	intact.serves(content)
	unreachable.fails("GitOperationFailed", "502").serves(content)
	if after := corrupt.serves(content).Status.Artifact; after.Digest != before.Digest || !after.LastUpdateTime.Equal(&before.LastUpdateTime) {
		t.Errorf("the same content looks new: %+v, was %+v", after, before)
	}
	if fetches := quiet.fetches.Load(); fetches != 1 {
		t.Errorf("an intact artifact cost %d fetches", fetches)
	}
	awaitNotFound(t, intact.server()+orphan.Status.Artifact.Path)
}

func TestAWipedStoreGetsEvenTheLastGoodArtifactsBack(t *testing.T) {
	host, tenant := newHost(t), newTenant(t)
	repository := host.create("app.git")
	repository.commit(files{"dir/a": "1"})
	tenant.declare("inner", spec{URL: repository.url, Reference: &ref{Commit: repository.git("rev-parse", "HEAD")}})
	outer := tenant.declare("outer", spec{URL: repository.url, Include: include("inner", "dir", "")})
	outer.serves(files{"dir/a": "1", "inner/a": "1"})
	failing := tenant.declare("failing", spec{URL: repository.url, SparseCheckout: []string{"dir"}}).serves(files{"dir/a": "1"})
	suspended := tenant.declare("suspended", spec{URL: repository.url}).serves(files{"dir/a": "1"})
	suspended.annotate(core.SuspendAnnotation, "freeze")
	suspended.await("Suspended", func() bool { return suspended.condition(core.SuspendedCondition).Status == "True" })

	restartController(t, func() {
		check(t, os.RemoveAll(storagePath))
		check(t, repository.Remove("dir"))
		repository.commit(files{"b": "2"})
	})
	outer.serves(files{"b": "2", "inner/a": "1"})
	failing.fails("ArtifactFailed", `there is no "dir"`).serves(files{"dir/a": "1"})
	frozen := *suspended.Status.Artifact
	frozen.URL = outer.server() + frozen.Path
	testenv.Eventually(t, func() error {
		_, err := download(&frozen)
		return err
	})
}

func TestAStoreThatIsWipedOrDamagedWhileRunningHealsInOnePass(t *testing.T) {
	repository := newHost(t).create("app.git")
	content := files{"a": noise(10_000)}
	repository.commit(content)
	source := declare(t, spec{URL: repository.url}).serves(content)
	for _, damage := range []func(){
		func() { check(t, os.RemoveAll(storagePath)) },
		func() {
			packs, err := filepath.Glob(filepath.Join(storagePath, ".clones", "*", "objects", "pack", "*.pack"))
			check(t, err)
			check(t, os.Chmod(packs[0], 0o600))
			check(t, os.Truncate(packs[0], 5_000))
			check(t, os.Remove(source.file()))
		},
	} {
		damage()
		_, err := download(source.reconcile().Status.Artifact)
		check(t, err)
	}
}
