package store_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"testing"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/source-controller/internal/store"
)

var owner = store.Owner{Kind: "Bucket", Namespace: "team", Name: "app.v1"}

type fixture struct {
	*store.Store
	t    *testing.T
	root string
}

func open(t *testing.T) fixture {
	t.Helper()
	f := fixture{t: t, root: t.TempDir()}
	var err error
	f.Store, err = store.Open(store.Options{Root: f.root, Address: "source.test", Retention: time.Hour})
	f.check(err)
	return f
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func write(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func (f fixture) publish(previous *core.Artifact, text string) *core.Artifact {
	f.t.Helper()
	artifact, err := f.Publish(owner, previous, store.Content{Revision: text, Extension: ".tar.gz", Write: write(text)})
	f.check(err)
	return artifact
}

func (f fixture) age(artifact *core.Artifact) {
	f.t.Helper()
	f.check(os.Chtimes(filepath.Join(f.root, artifact.Path), time.Time{}, time.Now().Add(-2*time.Hour)))
}

func TestRetentionCountsFromTheReplacement(t *testing.T) {
	t.Parallel()
	f := open(t)
	first := f.publish(nil, "first")
	f.age(first)
	second := f.publish(first, "second")
	f.check(f.Collect(owner, second))
	if !f.Holds(first) {
		t.Error("an artifact that was current for long got no grace")
	}

	f.age(first)
	f.age(second)
	f.check(f.Collect(owner, first))
	if !f.Holds(first) || !f.Holds(second) {
		t.Error("while the status lags behind, both must stay")
	}
	f.check(f.Collect(owner, second))
	if f.Holds(first) || !f.Holds(second) {
		t.Error("only the replaced one must go")
	}
}

func TestABurstLeavesFewFiles(t *testing.T) {
	t.Parallel()
	f := open(t)
	var current *core.Artifact
	for i := range 20 {
		current = f.publish(current, fmt.Sprint(i))
	}
	f.check(f.Collect(owner, current))
	entries, err := os.ReadDir(filepath.Join(f.root, path.Dir(current.Path)))
	if err != nil || len(entries) != 5 || !f.Holds(current) {
		t.Errorf("want the current file and four more, got %d, %v", len(entries), err)
	}
}

func TestAFailedOrDifferentWriteLeavesNothing(t *testing.T) {
	t.Parallel()
	f := open(t)
	lost := f.publish(nil, "lost")
	f.check(f.Remove(owner))
	failure := errors.New("cut short")
	_, err := f.Publish(owner, lost, store.Content{Extension: ".tar.gz", Write: func(w io.Writer) error { return errors.Join(write("half")(w), failure) }})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	if f.Restore(lost, write("other")) == nil {
		t.Error("other bytes were restored under the digest")
	}
	if left, _ := filepath.Glob(filepath.Join(f.root, "*", "*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if f.check(f.Restore(lost, write("lost"))); !f.Holds(lost) {
		t.Error("the same bytes were not restored")
	}
}

func TestOnlyArtifactsAreServed(t *testing.T) {
	t.Parallel()
	f := open(t)
	artifact := f.publish(nil, "content")
	f.check(os.WriteFile(filepath.Join(f.root, "other"), nil, 0o600))
	for _, c := range []struct {
		reason, method, url string
		want                int
	}{
		{"the URL in the status works", http.MethodGet, artifact.URL, http.StatusOK},
		{"nothing can be written", http.MethodPut, artifact.URL, http.StatusMethodNotAllowed},
		{"a folder is not listed", http.MethodGet, "/" + path.Dir(artifact.Path) + "/", http.StatusNotFound},
		{"another file below the root is not served", http.MethodGet, "/other", http.StatusNotFound},
		{"nor reached by dots", http.MethodGet, "/bucket/team/../../other", http.StatusNotFound},
	} {
		response := httptest.NewRecorder()
		if f.ServeHTTP(response, httptest.NewRequest(c.method, c.url, nil)); response.Code != c.want {
			t.Errorf("%s: got %d, want %d", c.reason, response.Code, c.want)
		}
	}
}

func TestAnArtifactIsKeptOnRequest(t *testing.T) {
	f := open(t)
	wanted := f.publish(nil, "wanted")
	current := f.publish(wanted, "next")
	f.age(wanted)
	request := httptest.NewRequest(http.MethodHead, "/"+wanted.Path, nil)
	request.Header.Set(artifact.KeepHeader, "true")
	f.ServeHTTP(httptest.NewRecorder(), request)
	for i := range 10 {
		current = f.publish(current, fmt.Sprint("burst ", i))
	}
	f.check(f.Collect(owner, current))
	if !f.Holds(wanted) {
		t.Error("the artifact was collected")
	}
}

func TestDamageThatLeavesSizeAndTimeAloneIsNeitherServedNorKept(t *testing.T) {
	t.Parallel()
	f := open(t)
	stored := f.publish(nil, "content")
	name := filepath.Join(f.root, stored.Path)
	if _, err := f.Read(&core.Artifact{Path: stored.Path, Digest: "sha256:other"}); err == nil || !f.Holds(stored) {
		t.Fatalf("a wrong digest in a status must fail, and cost no file: %v", err)
	}
	before, err := os.Stat(name)
	f.check(err)
	f.check(errors.Join(os.WriteFile(name, []byte("CONTENT"), 0o600), os.Chtimes(name, time.Time{}, before.ModTime())))
	for range 2 {
		response := httptest.NewRecorder()
		if f.ServeHTTP(response, httptest.NewRequest(http.MethodGet, stored.URL, nil)); response.Code != http.StatusNotFound {
			t.Errorf("got %d with %q", response.Code, response.Body)
		}
	}
	if f.Holds(stored) || f.Losses() != 1 {
		t.Errorf("held: %t, losses: %d", f.Holds(stored), f.Losses())
	}
}
