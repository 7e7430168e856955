package ui

import (
	"bufio"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"fairlead.dev/api/core"
)

func send(t *testing.T, address *url.URL, method, path, body string, change func(*http.Request)) *http.Response {
	t.Helper()
	target := *address
	target.Path = path
	request, err := http.NewRequestWithContext(t.Context(), method, target.String(), strings.NewReader(body))
	check(t, err)
	if change != nil {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	return response
}

func post(t *testing.T, address *url.URL, path, body string) int {
	t.Helper()
	response := send(t, address, http.MethodPost, path, body, nil)
	check(t, response.Body.Close())
	return response.StatusCode
}

// readUntil returns all that a stream says, up to the first message that holds fragment. It calls meanwhile after the first message.
func readUntil(t *testing.T, address *url.URL, path, fragment string, meanwhile func()) string {
	t.Helper()
	response := send(t, address, http.MethodGet, path, "", nil)
	defer func() { _ = response.Body.Close() }()
	lines := bufio.NewReader(response.Body)
	for all := ""; ; {
		line, err := lines.ReadString('\n')
		check(t, err)
		if all == "" && meanwhile != nil {
			meanwhile()
		}
		if all += line; strings.Contains(line, fragment) {
			return all
		}
	}
}

func TestOnlyItsOwnPageWithTheTokenIsServed(t *testing.T) {
	t.Parallel()
	space := env.Space(t)
	address := startDashboard(t, adminKubeconfig, "-n", space.Namespace)
	if address.Hostname() != "127.0.0.1" {
		t.Errorf("it listens on %s", address.Host)
	}
	withoutToken := func(r *http.Request) { r.URL.RawQuery = "" }
	for _, c := range []struct {
		why, method, path string
		change            func(*http.Request)
		want              int
	}{
		{"the printed address works", "GET", "/", nil, 200},
		{"localhost is the same machine", "GET", "/", func(r *http.Request) { r.Host = "localhost:" + address.Port() }, 200},
		{"scripts hold nothing of the cluster", "GET", "/assets/main.js", withoutToken, 200},
		{"the page needs the token", "GET", "/", withoutToken, 401},
		{"data needs the token", "GET", "/api/objects", withoutToken, 401},
		{"an action needs the token", "POST", "/api/objects/ks/a/b/resume", withoutToken, 401},
		{"the assets are no way round it", "GET", "/assets/../api/objects", withoutToken, 401},
		{"another token is no good", "GET", "/api/objects", func(r *http.Request) { r.URL.RawQuery = "token=other" }, 401},
		{"a foreign name may have been pointed at the loopback address", "GET", "/", func(r *http.Request) { r.Host = "other.test:" + address.Port() }, 403},
		{"another site may not act", "POST", "/api/objects/ks/a/b/resume", func(r *http.Request) { r.Header.Set("Origin", "http://other.test") }, 403},
		{"another port is another site", "GET", "/api/objects", func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") }, 403},
		{"a link cannot act", "GET", "/api/objects/ks/a/b/resume", nil, 405},
		{"only Fairlead's kinds can be asked for", "GET", "/api/objects/Secret/a/b", nil, 404},
		{"an action needs its input", "POST", "/api/objects/ks/a/b/approve", nil, 400},
	} {
		response := send(t, address, c.method, c.path, "", c.change)
		check(t, response.Body.Close())
		if policy := response.Header.Get("Content-Security-Policy"); response.StatusCode != c.want || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: got %d with the policy %q, want %d", c.why, response.StatusCode, policy, c.want)
		}
	}
	err := runCommand(t.Context(), io.Discard, "--kubeconfig", adminKubeconfig, "--port", address.Port())
	if err == nil || !strings.Contains(err.Error(), "choose another --port") {
		t.Errorf("a port that is taken gave %v", err)
	}
}

func TestNoSecretValueIsSent(t *testing.T) {
	t.Parallel()
	const value = "correct-horse"
	space := env.Space(t)
	space.Kubectl("create", "secret", "generic", "login", "--from-literal=password="+value, "--save-config")
	space.Apply(kustomization("app", "suspend: true, postBuild: {substitute: {password: "+value+"}}"))
	space.SetStatus("Kustomization/app", space.Fill(`{inventory: {entries: [{id: "@NS@_login__Secret", v: v1}]}, plan: {id: one, reason: Manual, counts: {change: 1},
  objects: [{action: Change, kind: Secret, name: login, diff: [{path: stringData.password, after: `+value+`}]},
    {action: Change, kind: Secret, name: other, unifiedDiff: "@@ -5,2 +5,3 @@ data\n   name: `+value+`\n+  type: `+value+`\n kind: Secret\n"}]}}`))
	address := startDashboard(t, adminKubeconfig, "-n", space.Namespace)
	said := readUntil(t, address, "/api/objects", `"name":"app"`, nil) +
		readUntil(t, address, "/api/objects/Kustomization/"+space.Namespace+"/app", `"health":"Missing"`, func() { space.Delete("Secret/login") })
	if !strings.Contains(said, `"name":"login","health":"Healthy"`) || !strings.Contains(said, `+stringData.password: '***'`) ||
		!strings.Contains(said, `+  type: '***'\n kind: Secret`) {
		t.Errorf("the Secret is not in the tree and the plan: %s", said)
	}
	if strings.Contains(said, value) || strings.Contains(said, base64.RawStdEncoding.EncodeToString([]byte(value))) {
		t.Errorf("the value was sent: %s", said)
	}
}

func TestOnlyThePlanThatWasShownIsApproved(t *testing.T) {
	t.Parallel()
	space := env.Space(t)
	space.Apply(kustomization("app", "suspend: true"))
	space.SetStatus("Kustomization/app", "{plan: {id: newer, reason: Manual, counts: {delete: 1}}}")
	address := startDashboard(t, adminKubeconfig, "-n", space.Namespace)
	for _, c := range []struct {
		why, body, approved string
		want                int
	}{
		{"the page showed an older plan", `{"planID":"older"}`, "", 409},
		{"no id does not mean any plan", `{}`, "", 409},
		{"the page showed this plan", `{"planID":"newer"}`, "newer", 204},
	} {
		got := post(t, address, "/api/objects/Kustomization/"+space.Namespace+"/app/approve", c.body)
		if approved := space.Live("Kustomization/app").GetAnnotations()[core.ApproveAnnotation]; got != c.want || approved != c.approved {
			t.Errorf("%s: got %d and approved %q, want %d and %q", c.why, got, approved, c.want, c.approved)
		}
	}
}

func TestItHasOnlyTheUsersRights(t *testing.T) {
	t.Parallel()
	space := env.Space(t)
	space.Apply(kustomization("app", "suspend: true"))
	stranger, err := env.Kubeconfig("stranger")
	check(t, err)
	if err := runCommand(t.Context(), io.Discard, "--kubeconfig", stranger); !apierrors.IsForbidden(err) {
		t.Errorf("a user without rights got %v", err)
	}

	space.Kubectl("create", "role", "viewer", "--verb=get,list,watch", "--resource=kustomizations.kustomize.fairlead.dev")
	space.Kubectl("create", "rolebinding", "viewer", "--role=viewer", "--user=viewer")
	viewer, err := env.Kubeconfig("viewer")
	check(t, err)
	address := startDashboard(t, viewer, "-n", space.Namespace)
	if got := post(t, address, "/api/objects/Kustomization/"+space.Namespace+"/app/resume", "{}"); got != http.StatusForbidden {
		t.Errorf("a viewer's resume gave %d", got)
	}
	said := readUntil(t, address, "/api/objects", `"removed"`, func() { space.Delete("Kustomization/app") })
	if !strings.Contains(said, `"name":"app"`) || !strings.Contains(said, `"hidden":["`) {
		t.Errorf("the viewer was told: %s", said)
	}
}
