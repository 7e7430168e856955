// Package gitserver serves repositories with the real git and OpenSSH programs,
// and makes commits in them. Tests, the demo and the benchmark use it; no
// controller does.
package gitserver

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
)

// Handler serves every bare repository below root through `git http-backend`,
// at /<name>. Anyone may fetch and push: wrap the handler to require credentials.
func Handler(root string) (http.Handler, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("serving repositories needs git: %w", err)
	}
	root, err = filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	backend := &cgi.Handler{
		Path:   program,
		Dir:    os.TempDir(),
		Args:   []string{"-c", "http.receivepack=true", "http-backend"},
		Env:    append(isolation(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1"),
		Stderr: io.Discard,
		// A client that has gone is no news.
		Logger: log.New(io.Discard, "", 0),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// git sends large pushes in chunks, and CGI needs to know the length first.
		if r.ContentLength < 0 {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			r = r.Clone(r.Context())
			r.Body = io.NopCloser(bytes.NewReader(body))
			r.ContentLength, r.TransferEncoding = int64(len(body)), nil
		}
		backend.ServeHTTP(w, r)
	}), nil
}

// isolation is the environment that hides the user's and the machine's git settings.
func isolation() []string {
	return []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
}
