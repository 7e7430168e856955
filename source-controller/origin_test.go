package main

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
)

type files = map[string]string

// host is git's http-backend, with counters and a place to interfere.
type host struct {
	*httptest.Server
	t                            *testing.T
	root                         string
	listings, fetches, sentBytes atomic.Int64
	interceptor                  atomic.Pointer[interceptor]
}

type interceptor func(w http.ResponseWriter, r *http.Request, git http.Handler)

func newHost(t *testing.T) *host {
	t.Helper()
	h := newUnstartedHost(t)
	h.Start()
	return h
}

func newUnstartedHost(t *testing.T) *host {
	t.Helper()
	h := &host{t: t, root: t.TempDir()}
	git, err := gitserver.Handler(h.root)
	check(t, err)
	h.intercept(nil)
	h.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			h.listings.Add(1)
		} else {
			h.fetches.Add(1)
		}
		(*h.interceptor.Load())(countingWriter{w, &h.sentBytes}, r, git)
	}))
	t.Cleanup(h.Close)
	return h
}

// intercept puts a handler in front of git, or with nil takes it away.
func (h *host) intercept(handler interceptor) {
	if handler == nil {
		handler = func(w http.ResponseWriter, r *http.Request, git http.Handler) { git.ServeHTTP(w, r) }
	}
	h.interceptor.Store(&handler)
}

// requireHeader refuses any other Authorization, and repeats it as a careless server might.
func (h *host) requireHeader(authorization string) {
	h.intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if got := r.Header.Get("Authorization"); got != authorization {
			_, password, _ := r.BasicAuth()
			http.Error(w, "wrong: "+got+" "+password, http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	})
}

type countingWriter struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.count.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

// origin is a repository on a host.
type origin struct {
	*gitserver.Repository
	t   *testing.T
	url string
}

func (h *host) create(name string) *origin {
	h.t.Helper()
	repository, err := gitserver.Create(filepath.Join(h.root, name), h.t.TempDir())
	check(h.t, err)
	return &origin{Repository: repository, t: h.t, url: h.URL + "/" + name}
}

func (o *origin) commit(changes files) string {
	o.t.Helper()
	check(o.t, o.Write(changes))
	hash, err := o.Commit("Change")
	check(o.t, err)
	return hash
}

func (o *origin) git(args ...string) string {
	o.t.Helper()
	output, err := o.Git(args...)
	check(o.t, err)
	return output
}

// tag takes the arguments of git tag.
func (o *origin) tag(args ...string) {
	o.t.Helper()
	o.git(append([]string{"tag", "--force"}, args...)...)
	o.git("push", "--force", "--tags", "origin")
}

// noise does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}
