package receiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/manifest/suspension"
	"fairlead.dev/internal/text/phrase"
)

// answerWithin is less than the 10 s that GitHub and GitLab wait.
const answerWithin = 8 * time.Second

type server struct {
	listener net.Listener
	routes   *routes
	triggers *triggers
	log      logr.Logger
}

// NeedLeaderElection is false because the Service sends webhooks to every replica.
func (*server) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable.
func (s *server) Start(ctx context.Context) error {
	go s.routes.follow(ctx)
	web := &http.Server{
		Handler: s, MaxHeaderBytes: 64 << 10, ConnState: newConnections(int(limits.WebhookConnections.Get())).track,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// Webhooks that are under way still get their annotation written.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerWithin+time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		return web.Close()
	}
	return nil
}

// ServeHTTP logs neither the path nor anything that the sender wrote.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := s.routes.checkLoaded(r); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	found := s.routes.find(r.URL.Path)
	if found == nil {
		http.Error(w, "no Receiver has this path", http.StatusNotFound)
		return
	}
	code, answer := s.handle(w, r, found)
	s.log.Info("webhook", "namespace", found.receiver.Namespace, "name", found.receiver.Name, "code", code, "answer", answer)
	http.Error(w, answer, code)
}

func (s *server) handle(w http.ResponseWriter, r *http.Request, found *hook) (code int, answer string) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return http.StatusMethodNotAllowed, "a webhook must be a POST"
	}
	authentic, wellFormed, err := inspect(w, r, found)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return http.StatusRequestEntityTooLarge, "the body is larger than " + limits.WebhookBytes.Stated()
	case err != nil:
		return http.StatusBadRequest, "the body could not be read"
	case !authentic:
		return http.StatusUnauthorized, "the signature or token is missing or wrong"
	case !wellFormed:
		return http.StatusBadRequest, fmt.Sprintf("the body is not what %s sends for a push", found.receiver.Spec.Type)
	case found.receiver.Spec.Suspend || suspension.Read(found.receiver.Annotations, time.Now()).Active:
		return http.StatusServiceUnavailable, "the Receiver is suspended"
	case !found.wantsEvent(r.Header):
		return http.StatusOK, "ignored: the event is not in spec.events"
	}
	ctx, cancel := context.WithTimeout(r.Context(), answerWithin)
	defer cancel()
	asked, err := s.triggers.askAll(ctx, found.targets)
	if err != nil {
		return http.StatusServiceUnavailable, "the API server has not taken the request yet; it is being retried"
	}
	return http.StatusOK, "asked " + phrase.Count(asked, "object") + " to reconcile"
}

// inspect reads the body without keeping it, so that many large requests cannot use up
// the memory. It does not wait for a body that is announced as too large.
func inspect(w http.ResponseWriter, r *http.Request, found *hook) (authentic, wellFormed bool, err error) {
	maxBodyBytes := limits.WebhookBytes.Get()
	if r.ContentLength > maxBodyBytes {
		w.Header().Set("Connection", "close")
		return false, false, &http.MaxBytesError{Limit: maxBodyBytes}
	}
	body := http.MaxBytesReader(w, r.Body, maxBodyBytes)
	// No type needs the body for both checks. The reader repeats an error that either has met.
	authentic, wellFormed = found.isAuthentic(r.Header, body), found.isWellFormed(body)
	_, err = io.Copy(io.Discard, body)
	return authentic, wellFormed, err
}
