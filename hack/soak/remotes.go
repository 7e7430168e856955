package main

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"fairlead.dev/internal/testing/testregistry"
)

// mishap is what befalls one request to a server outside the cluster.
type mishap int

const (
	hang mishap = iota + 1
	// The next two follow a request that was carried out, so a push has landed.
	hangHalfway
	cutHalfway
)

// remote is a seed's use of a server.
type remote struct {
	seed string
	use  use
}

type use string

const (
	gitFetch     use = "git fetch"
	gitPush      use = "git push"
	registryPull use = "registry"
	chartPull    use = "Helm repository"
	alertPost    use = "alerts"
)

// remoteFaults holds the mishaps that wait for the next requests.
type remoteFaults struct {
	mu      sync.Mutex
	waiting map[remote][]mishap
}

func (f *remoteFaults) plan(target remote, mishaps []mishap) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.waiting == nil {
		f.waiting = map[remote][]mishap{}
	}
	f.waiting[target] = mishaps
}

func (f *remoteFaults) heal() {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.waiting)
}

// start puts a server behind the faults.
func (f *remoteFaults) start(purpose use, server http.Handler) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.serve(w, r, purpose, server) }))
}

func (f *remoteFaults) next(r *http.Request, purpose use) mishap {
	target := remote{seedName.FindString(r.URL.Path), purpose}
	switch {
	case strings.HasPrefix(r.UserAgent(), testregistry.PushAgent):
		return 0
	case strings.HasSuffix(r.URL.Path, "/git-receive-pack"):
		target.use = gitPush
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	waiting := f.waiting[target]
	if len(waiting) == 0 {
		return 0
	}
	f.waiting[target] = waiting[1:]
	return waiting[0]
}

func (f *remoteFaults) serve(w http.ResponseWriter, r *http.Request, purpose use, server http.Handler) {
	befalls := f.next(r, purpose)
	switch befalls {
	case 0:
		server.ServeHTTP(w, r)
		return
	case hang:
		// The server notices that a client has left only once it has read the request.
		_, _ = io.Copy(io.Discard, r.Body)
	default:
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, r.WithContext(context.WithoutCancel(r.Context())))
		// The headers alone would be the whole of an answer with no body.
		if answer.Body.Len() > 0 {
			relay(w, answer, answer.Body.Len()/2)
		}
	}
	if befalls != cutHalfway {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

// relay sends the first bytes of a recorded answer.
func relay(w http.ResponseWriter, answer *httptest.ResponseRecorder, length int) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:length])
	_ = http.NewResponseController(w).Flush()
}
