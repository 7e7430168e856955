package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testenv"
)

const (
	token      = "tok-5f1c9a7e3b"
	secretPath = "/services/T0/B0/Xq7secretPart9"
	anyRepo    = "eventSources: [{kind: GitRepository, name: '*'}]"
	theApp     = "eventSources: [{kind: Kustomization, name: app}]"
)

// team is one test's namespace.
type team struct {
	*testenv.Space
	t    *testing.T
	repo *gitserver.Repository
}

func newTeam(t *testing.T) *team { return &team{Space: env.Space(t), t: t} }

func (m *team) put(apiVersion, kind, name, rest string) {
	m.t.Helper()
	m.Apply(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s}, %s}", apiVersion, kind, name, m.Namespace, rest))
}

func (m *team) own(kind, name, spec string) {
	m.t.Helper()
	m.put("notification.fairlead.dev/v1", kind, name, "spec: {"+spec+"}")
}

func (m *team) secret(name, entries string) {
	m.t.Helper()
	m.put("v1", "Secret", name, "stringData: {"+entries+"}")
}

// idleSource makes a GitRepository that source-controller leaves alone.
func (m *team) idleSource(name string) {
	m.t.Helper()
	m.put("source.fairlead.dev/v1", "GitRepository", name, "spec: {url: '"+gitURL+"/none.git', interval: 1h, suspend: true}")
	m.AwaitEvent(name, "Suspended")
}

func configMap(value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {value: %q}}", value)
}

// deploy makes a repository, the GitRepository repo and the Kustomization app, and waits for the first commit.
func (m *team) deploy(files map[string]string) (commit string) {
	m.t.Helper()
	var err error
	m.repo, err = gitserver.Create(filepath.Join(scratch, m.Namespace+".git"), m.t.TempDir())
	check(m.t, err)
	commit = m.commit(files)
	m.put("source.fairlead.dev/v1", "GitRepository", "repo", "spec: {url: '"+gitURL+"/@NS@.git', interval: 1h}")
	m.put("kustomize.fairlead.dev/v1", "Kustomization", "app", "spec: {sourceRef: {kind: GitRepository, name: repo}, path: app, targetNamespace: '@NS@', interval: 1h, prune: true}")
	m.AwaitField("Kustomization/app", "status.lastAppliedRevision", "main@sha1:"+commit)
	m.AwaitEvent("app", "Applied")
	return commit
}

func (m *team) commit(files map[string]string) string {
	m.t.Helper()
	check(m.t, m.repo.Write(files))
	commit, err := m.repo.Commit("change")
	check(m.t, err)
	return commit
}

// push commits, and has the commit fetched without a webhook.
func (m *team) push(files map[string]string) string {
	m.t.Helper()
	commit := m.commit(files)
	m.Annotate("GitRepository/repo", core.ReconcileAnnotation, commit)
	return commit
}

// receiver makes a Receiver and returns its path.
func (m *team) receiver(name, spec string) string {
	m.t.Helper()
	m.secret("token", "token: "+token)
	m.own("Receiver", name, "secretRef: {name: token}, "+spec)
	return testenv.Await(m.Space, name, ready[*notificationv1.Receiver]()).Status.WebhookPath
}

// alert makes an Alert and a Provider of one name, and the service behind them.
func (m *team) alert(name, providerType, spec string) *inbox {
	m.t.Helper()
	box := newInbox(m.t)
	address := box.URL + secretPath
	if providerType == "github" {
		address = box.URL + "/acme/shop"
	}
	m.secret(name, fmt.Sprintf("address: %q, token: %s", address, token))
	m.own("Provider", name, fmt.Sprintf("type: %s, secretRef: {name: %s}, timeout: 5m", providerType, name))
	m.own("Alert", name, fmt.Sprintf("providerRef: {name: %s}, %s", name, spec))
	testenv.Await(m.Space, name, ready[*notificationv1.Alert]())
	return box
}

// tell writes an Event about a GitRepository, as a controller would.
func (m *team) tell(name, eventType, reason, message string, edits ...func(*corev1.Event)) {
	m.t.Helper()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: m.Namespace, GenerateName: name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "source.fairlead.dev/v1", Kind: "GitRepository", Namespace: m.Namespace, Name: name},
		Type:           eventType, Reason: reason, Message: message, Count: 1, LastTimestamp: metav1.Now(),
	}
	for _, edit := range edits {
		edit(event)
	}
	check(m.t, env.Client.Create(m.t.Context(), event))
}

// afterTheSecond waits until an Alert that is created is younger than all Events so far, whose times are in seconds.
func afterTheSecond() { <-time.After(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func ready[T core.Object](fragments ...string) testenv.Expectation[T] {
	return testenv.Condition[T]("Ready", metav1.ConditionTrue, "", fragments...)
}

func notReady[T core.Object](reason string, fragments ...string) testenv.Expectation[T] {
	return testenv.Condition[T]("Ready", metav1.ConditionFalse, reason, fragments...)
}

// letter is a request that an inbox took: a generic message or a commit status.
type letter struct {
	Reason, Severity, Message, State, Description string
	Metadata                                      map[string]string
	path                                          string
}

// inbox is a service that takes every request, unless intercept answers it.
type inbox struct {
	*httptest.Server
	t         *testing.T
	mu        sync.Mutex
	letters   []letter
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newInbox(t *testing.T) *inbox {
	box := &inbox{t: t}
	box.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		box.mu.Lock()
		intercept := box.intercept
		box.mu.Unlock()
		if intercept != nil && intercept(w, r) {
			return
		}
		taken := letter{path: r.URL.Path}
		if err := json.Unmarshal(body, &taken); err != nil {
			t.Errorf("%v: %s", err, body)
		}
		box.mu.Lock()
		defer box.mu.Unlock()
		box.letters = append(box.letters, taken)
	}))
	t.Cleanup(func() {
		box.CloseClientConnections()
		box.Close()
	})
	return box
}

func (b *inbox) answer(intercept func(http.ResponseWriter, *http.Request) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.intercept = intercept
}

// await waits until the inbox holds exactly want: the reasons of messages, or "<state> <commit>". Pending statuses
// without a plan are left out, since they depend on how fast the machine is.
func (b *inbox) await(want ...string) (letters []letter) {
	b.t.Helper()
	testenv.Eventually(b.t, func() error {
		b.mu.Lock()
		defer b.mu.Unlock()
		letters = slices.DeleteFunc(slices.Clone(b.letters), func(l letter) bool { return l.State == "pending" && !strings.HasPrefix(l.Description, "Plan") })
		var got []string
		for _, l := range letters {
			if l.State != "" {
				l.Reason = l.State + " " + strings.TrimPrefix(l.path, "/api/v3/repos/acme/shop/statuses/")
			}
			got = append(got, l.Reason)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("the inbox differs (-want +got):\n%s%+v", diff, letters)
		}
		return nil
	})
	return letters
}

func signature(body string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

// post sends a webhook with headers given as name, value, and returns the status code, or 0.
func post(t *testing.T, url, body string, headers ...string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	check(t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return 0
	}
	_ = response.Body.Close()
	return response.StatusCode
}

// awaitCode posts until the answer is want, since the server learns of a change by a watch of its own.
func awaitCode(t *testing.T, want int, url string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := post(t, url, "{}"); got != want {
			return fmt.Errorf("the answer is %d, want %d", got, want)
		}
		return nil
	})
}

func (m *team) requestOn(ref string) string {
	m.t.Helper()
	return m.Live(ref).GetAnnotations()[core.ReconcileAnnotation]
}

func wantAll(t *testing.T, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			t.Errorf("%q is not in %q", fragment, text)
		}
	}
}
