package testenv

import (
	"net/http/httptest"

	"fairlead.dev/internal/testing/gitserver"
)

// ServeGit makes a folder, and serves the bare repositories in it until the Env stops.
func (e *Env) ServeGit() (dir, url string, err error) {
	if dir, err = e.TempDir(); err != nil {
		return "", "", err
	}
	handler, err := gitserver.Handler(dir)
	if err != nil {
		return "", "", err
	}
	server := httptest.NewServer(handler)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.servers = append(e.servers, server)
	return dir, server.URL, nil
}
