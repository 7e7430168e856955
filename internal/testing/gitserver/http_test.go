package gitserver_test

import (
	"crypto/rand"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestALargePushCanBeFetchedBack(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	handler, err := gitserver.Handler(root)
	check(t, err)
	server := httptest.NewServer(handler)
	defer server.Close()
	repository, err := gitserver.Create(filepath.Join(root, "app.git"), t.TempDir())
	check(t, err)
	_, err = repository.Git("remote", "set-url", "origin", server.URL+"/app.git")
	check(t, err)

	// Past one megabyte, git sends the pack in chunks.
	noise := make([]byte, 2<<20)
	_, err = rand.Read(noise)
	check(t, err)
	check(t, repository.Write(map[string]string{"data/noise": string(noise)}))
	pushed, err := repository.Commit("Add noise")
	check(t, err)

	clone := t.TempDir()
	_, err = repository.Git("clone", server.URL+"/app.git", clone)
	check(t, err)
	fetched, err := repository.Git("-C", clone, "rev-parse", "HEAD")
	check(t, err)
	if fetched != pushed {
		t.Errorf("fetched %s, pushed %s", fetched, pushed)
	}
}
