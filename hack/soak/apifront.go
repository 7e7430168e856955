package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"regexp"
	"sync"

	"k8s.io/client-go/rest"
)

// seedName is in the path of whatever belongs to a seed: its namespace, its repository and its images.
var seedName = regexp.MustCompile(`seed-\d+`)

// apiFront stands between the controllers and the API server. It sees every write, and lets a fault strike at an exact one.
type apiFront struct {
	server  *httptest.Server
	backend *httputil.ReverseProxy
	witness witness

	mu sync.Mutex
	// These are by namespace. Refusals for "" hit lists, watches and discovery.
	traps    map[string]*trap
	refusals map[string][]refusal
	// deleted holds namespace/resource/name.
	deleted map[string]bool
	// held has a channel for each replica whose requests wait, which is closed to let them go.
	held map[string]chan struct{}
}

// witness is told of the controllers' writes.
type witness interface {
	inspect(write)
	noteAccepted(w write, code int)
}

type writeKey struct{}

// trap calls strike at a write in a namespace, with the name of the replica that sent it.
type trap struct {
	// counts picks the writes that the trap is for, and skip is how many of them go by first.
	counts func(write) bool
	skip   int
	// late lets the API server carry the write out first. The controller has no answer yet either way.
	late   bool
	strike func(sender string)
}

// refusal answers one request with a status code.
type refusal struct {
	code int
	// late has a write carried out all the same.
	late bool
	// retryAfter asks the client to send it again.
	retryAfter bool
}

func startAPIFront(config *rest.Config, witness witness) (*apiFront, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	silent := log.New(io.Discard, "", 0)
	f := &apiFront{
		witness: witness, traps: map[string]*trap{}, refusals: map[string][]refusal{},
		deleted: map[string]bool{}, held: map[string]chan struct{}{},
	}
	f.backend = &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: silent,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		},
		ModifyResponse: func(answer *http.Response) error {
			if sent, isWrite := answer.Request.Context().Value(writeKey{}).(write); isWrite && answer.StatusCode < http.StatusMultipleChoices {
				witness.noteAccepted(sent, answer.StatusCode)
			}
			return nil
		},
		// A server that is down gives no answer at all.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	f.server = httptest.NewUnstartedServer(f)
	f.server.EnableHTTP2, f.server.Config.ErrorLog = true, silent
	f.server.StartTLS()
	return f, nil
}

// configFor has the replica's name for a token.
func (f *apiFront) configFor(replica string) *rest.Config {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.server.Certificate().Raw})
	return &rest.Config{Host: f.server.URL, BearerToken: replica, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

func (f *apiFront) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	sender := senderOf(r)
	sent, err := readWrite(r)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if sent != nil {
		f.witness.inspect(*sent)
		r = r.WithContext(context.WithValue(r.Context(), writeKey{}, *sent))
	}
	f.awaitRelease(sender)
	sprung, refused := f.consult(r, sent)
	if sprung != nil && !sprung.late {
		sprung.strike(sender)
	}
	switch {
	case refused != nil:
		if refused.late && sent != nil {
			f.carryOut(r)
		}
		refused.answer(w)
	case sprung != nil && sprung.late:
		answer := f.carryOut(r)
		sprung.strike(sender)
		relay(w, answer, answer.Body.Len())
	default:
		f.backend.ServeHTTP(w, r)
	}
}

func (f *apiFront) carryOut(r *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	f.backend.ServeHTTP(answer, r.WithContext(context.WithoutCancel(r.Context())))
	return answer
}

func (f *apiFront) consult(r *http.Request, sent *write) (sprung *trap, refused *refusal) {
	namespace := seedName.FindString(r.URL.Path)
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Method == http.MethodDelete && sent != nil {
		f.deleted[path.Join(namespace, sent.resource, sent.name)] = true
	}
	if waiting := f.refusals[namespace]; len(waiting) > 0 {
		f.refusals[namespace] = waiting[1:]
		if waiting[0].code != http.StatusOK {
			return nil, &waiting[0]
		}
	}
	if armed := f.traps[namespace]; armed != nil && sent != nil && sent.resource != "events" && armed.counts(*sent) {
		if armed.skip--; armed.skip < 0 {
			delete(f.traps, namespace)
			return armed, nil
		}
	}
	return nil, nil
}

func (r refusal) answer(w http.ResponseWriter) {
	reason := "InternalError"
	if r.code == http.StatusTooManyRequests {
		reason = "TooManyRequests"
	}
	if r.retryAfter {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.code)
	_, _ = fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"message":"refused by the fault suite"}`, r.code, reason)
}

func (f *apiFront) arm(namespace string, t *trap) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.traps[namespace] = t
}

// disarm reports false if the trap has sprung.
func (f *apiFront) disarm(namespace string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer delete(f.traps, namespace)
	return f.traps[namespace] != nil
}

// refuse answers a namespace's next requests. One with the code 200 goes through.
func (f *apiFront) refuse(namespace string, refusals []refusal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusals[namespace] = refusals
}

// hold keeps a replica's new requests waiting until release is called.
func (f *apiFront) hold(replica string) (release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	released := make(chan struct{})
	f.held[replica] = released
	return func() { close(released) }
}

func (f *apiFront) awaitRelease(replica string) {
	f.mu.Lock()
	released := f.held[replica]
	f.mu.Unlock()
	if released != nil {
		<-released
	}
}

func (f *apiFront) heal() {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.refusals)
}

// sawDeletion reports whether a controller so much as asked to delete an object.
func (f *apiFront) sawDeletion(namespace string, object id) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.deleted[path.Join(namespace, resourceOf(object.kind).Resource, object.name)]
}
