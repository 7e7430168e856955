package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// write is a controller's request to change something. A dry run is none.
type write struct {
	time time.Time
	// sender names a replica.
	sender, method                         string
	namespace, resource, name, subresource string
	body                                   []byte
}

// readWrite returns nil for another request. The body can be read again afterwards.
func readWrite(r *http.Request) (*write, error) {
	if r.Method == http.MethodGet || r.URL.Query().Has("dryRun") {
		return nil, nil
	}
	w := &write{time: time.Now(), sender: senderOf(r), method: r.Method}
	_, path, _ := strings.Cut(r.URL.Path, "/namespaces/")
	parts := append(strings.Split(path, "/"), "", "", "")
	w.namespace, w.resource, w.name, w.subresource = parts[0], parts[1], parts[2], parts[3]
	var err error
	w.body, err = io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(w.body))
	return w, err
}

func senderOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (w write) String() string {
	return fmt.Sprintf("%s of %s/%s by %s at %s", w.method, w.resource, w.name, w.sender, w.time.Format(clockLayout))
}

// inspect judges a write as it arrives, whatever then becomes of it.
func (r *rig) inspect(w write) {
	s := r.storyOf(w.namespace)
	if s == nil {
		return
	}
	err := r.leaders.checkSender(w)
	if w.resource == "events" || w.subresource == "status" {
		err = errors.Join(err, r.checkMasked(w.body))
		if bytes.Contains(w.body, []byte("***")) {
			r.seen.add("statuses and Events with a masked value")
		}
	}
	if !s.tearingDown.Load() {
		err = errors.Join(err, s.checkRollout(w), s.checkHookDeletion(w))
	}
	s.violated(w, err)
}

// noteAccepted is told of a write that the server has carried out, before the controller is.
func (r *rig) noteAccepted(w write, code int) {
	if w.resource == "leases" {
		r.leaders.note(w.sender)
	} else if s := r.storyOf(w.namespace); s != nil && code == http.StatusCreated {
		s.violated(w, s.countHookRun(w))
	}
}
