package localcluster

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: None, users: ["system:apiserver"]}
- {level: Metadata}
`

// Request is one request that the API server received.
type Request struct {
	Time time.Time
	// User authenticated, and acted as Impersonated if that is set.
	User, Impersonated string
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is the plural, such as "configmaps". It is empty for discovery and health requests.
	Group, Resource, Subresource string
	Namespace, Name              string
	DryRun                       bool
	URI                          string
	// Code is the HTTP status, or 0 if there is no answer yet.
	Code int
}

// IsWrite reports whether the request asks to change something. A dry run does not.
func (r Request) IsWrite() bool {
	return !r.DryRun && slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// String describes the request in one line.
func (r Request) String() string {
	user := r.User
	if r.Impersonated != "" {
		user += " as " + r.Impersonated
	}
	return fmt.Sprintf("%s %s by %s: %d", r.Verb, r.URI, user, r.Code)
}

// Requests returns every request that arrived before the call, oldest first. It needs Options.Audit.
func (c *Cluster) Requests() ([]Request, error) { return c.RequestsIn("") }

// RequestsIn is Requests for one namespace or, given "", for all. It does not wait for a request that hangs elsewhere.
func (c *Cluster) RequestsIn(namespace string) ([]Request, error) {
	if c.audit == nil {
		return nil, errors.New("the cluster was started without an audit log")
	}
	return c.audit.read(namespace)
}

// auditLog follows the server's audit log. The server writes one line before it handles a request, so none that was
// answered is missing, and a second with the outcome and the impersonated user, which may trail the answer.
type auditLog struct {
	path, policyPath string

	mu         sync.Mutex
	offset     int64
	requests   []Request
	unanswered map[string]int // audit id -> index in requests
}

func newAuditLog(dir string) (*auditLog, error) {
	a := &auditLog{path: filepath.Join(dir, "audit.log"), policyPath: filepath.Join(dir, "audit-policy.yaml"), unanswered: map[string]int{}}
	return a, os.WriteFile(a.policyPath, []byte(auditPolicy), 0o600)
}

func (a *auditLog) flags() []string {
	const megabytesBeforeRotation = "1000000"
	return []string{
		"--audit-policy-file", a.policyPath, "--audit-log-path", a.path,
		"--audit-log-mode", "blocking", "--audit-log-maxsize", megabytesBeforeRotation,
	}
}

func (a *auditLog) read(namespace string) ([]Request, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.catchUp(); err != nil {
		return nil, err
	}
	var wanted []int
	for index := range a.requests {
		if namespace == "" || a.requests[index].Namespace == namespace {
			wanted = append(wanted, index)
		}
	}
	for a.awaitsAnswer(wanted) {
		// Other readers need not wait for these requests.
		a.mu.Unlock()
		time.Sleep(10 * time.Millisecond)
		a.mu.Lock()
		if err := a.catchUp(); err != nil {
			return nil, err
		}
	}
	requests := make([]Request, len(wanted))
	for i, index := range wanted {
		requests[i] = a.requests[index]
	}
	return requests, nil
}

func (a *auditLog) awaitsAnswer(wanted []int) bool {
	for _, index := range a.unanswered {
		if _, isWanted := slices.BinarySearch(wanted, index); isWanted && time.Since(a.requests[index].Time) < probeTimeout {
			return true
		}
	}
	return false
}

func (a *auditLog) catchUp() error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // A half-written line is read again next time.
		} else if err != nil {
			return err
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return fmt.Errorf("reading %s: %w", a.path, err)
		}
		a.offset += int64(len(line))
		if event.Stage == "RequestReceived" {
			a.unanswered[event.AuditID] = len(a.requests)
			a.requests = append(a.requests, event.request())
		} else if index, ok := a.unanswered[event.AuditID]; ok {
			a.requests[index] = event.request()
			delete(a.unanswered, event.AuditID)
		}
	}
}

type auditEvent struct {
	AuditID, Stage, Verb, RequestURI string
	RequestReceivedTimestamp         time.Time
	User, ImpersonatedUser           struct{ Username string }
	ObjectRef                        struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus                   struct{ Code int }
}

func (e auditEvent) request() Request {
	uri, err := url.ParseRequestURI(e.RequestURI)
	return Request{
		Time: e.RequestReceivedTimestamp, User: e.User.Username, Impersonated: e.ImpersonatedUser.Username, Verb: e.Verb,
		Group: e.ObjectRef.APIGroup, Resource: e.ObjectRef.Resource, Subresource: e.ObjectRef.Subresource,
		Namespace: e.ObjectRef.Namespace, Name: e.ObjectRef.Name,
		DryRun: err == nil && uri.Query().Has("dryRun"), URI: e.RequestURI, Code: e.ResponseStatus.Code,
	}
}
