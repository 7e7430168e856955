package replica

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/source-controller/internal/store"
)

const (
	listingPath = "/.listing"
	// longestWait is how long a request for the listing is held while nothing changes.
	longestWait = 30 * time.Second
	// answerTimeout is the time that a peer has to begin an answer that waits for nothing.
	answerTimeout = 5 * time.Second
	// peerHeader marks a request from a replica, which is never passed on.
	peerHeader = "Fairlead-Replica"
)

type listing struct {
	Version string        `json:"version"`
	Entries []store.Entry `json:"entries"`
}

func (m *members) authorization() string { return fmt.Sprintf("Bearer %x", m.key) }

// ServeHTTP serves the store. To anyone without the key, the listing is one more path that does not exist.
func (s *Set) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == listingPath && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(s.members.Load().authorization())) == 1:
		s.serveListing(w, r)
	case r.Header.Get(peerHeader) != "":
		s.Store.ServeHTTP(w, r)
	default:
		s.Store.ServeOr(w, r, s.passOn)
	}
}

func (s *Set) serveListing(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), longestWait)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	answer := listing{Version: s.Store.AwaitChange(ctx, r.URL.Query().Get("after"))}
	for _, kind := range s.Kinds {
		entries, err := s.Store.Entries(kind)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		answer.Entries = append(answer.Entries, entries...)
	}
	// The peer notices an answer that is cut short.
	_ = json.NewEncoder(w).Encode(answer)
}

// passOn answers from a peer, since a consumer can be quicker than the copy. The consumer checks the digest.
func (s *Set) passOn(w http.ResponseWriter, r *http.Request) {
	for address := range s.members.Load().peers {
		if s.relay(w, r, address) {
			return
		}
	}
	http.NotFound(w, r)
}

func (s *Set) relay(w http.ResponseWriter, r *http.Request, address string) bool {
	header := http.Header{artifact.KeepHeader: r.Header.Values(artifact.KeepHeader)}
	began := false
	err := s.call(r.Context(), request{method: r.Method, url: "http://" + address + r.URL.Path, header: header}, func(body io.Reader) error {
		began = true
		w.Header().Set("Content-Type", "application/octet-stream")
		_, err := io.Copy(w, body)
		return err
	})
	if began && err != nil {
		// Otherwise a part would pass for the whole.
		panic(http.ErrAbortHandler)
	}
	return began
}
