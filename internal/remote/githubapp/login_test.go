package githubapp

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/testing/testgithub"
)

// fixture is an App, and a server that echoes the bodies of those who have its tokens.
type fixture struct {
	*testgithub.App
	server *url.URL
	tokens Tokens
	// closed makes the server refuse everybody.
	closed atomic.Bool
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{App: testgithub.Start(t)}
	f.server = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if f.closed.Load() || !f.Admits(r) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = io.Copy(w, r.Body)
	})
	return f
}

func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
}

// post logs in anew, as each pass of a controller does.
func (f *fixture) post(route string, changes ...string) error {
	secret := map[string][]byte{}
	for key, value := range f.Secret(changes...) {
		secret[key] = []byte(value)
	}
	login, err := f.tokens.Login(Options{Secret: secret, Repository: f.server, Route: route, Mask: &redact.Set{}})
	if err != nil {
		return err
	}
	client := http.Client{Transport: login.ForAPI(f.server, f.Transport())}
	response, err := client.Post(f.server.String()+"/api/v3/echo", "text/plain", strings.NewReader("hello"))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if body, _ := io.ReadAll(response.Body); string(body) != "hello" {
		return errors.New("no echo: " + response.Status)
	}
	return nil
}

func (f *fixture) wantIssued(t *testing.T, reason string, err error, want int) {
	t.Helper()
	if got := f.Issued(); err != nil || got != want {
		t.Errorf("%s: %d tokens were issued, want %d; error: %v", reason, got, want, err)
	}
}

func TestEachWayToNameTheAppLogsIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.wantIssued(t, "by ids", f.post(""), 1)
	f.wantIssued(t, "by client id", f.post("", appIDKey, testgithub.ClientID), 2)
	f.wantIssued(t, "by organization", f.post("", installationKey, "", ownerKey, testgithub.Organization), 3)
	f.wantIssued(t, "by user", f.post("", installationKey, "", ownerKey, testgithub.User), 4)
	f.wantIssued(t, "with a slash at the end", f.post("", baseURLKey, f.Secret()[baseURLKey]+"/\n"), 5)
}

func TestATokenServesOneCredentialUntilItEndsOrIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() { f.wantIssued(t, "users share one exchange", f.post(""), 1) })
	}
	users.Wait()
	if err := f.post("", privateKeyKey, testgithub.UnregisteredKey()); !errors.Is(err, ErrRefused) {
		t.Errorf("the same ids with another key gave %v", err)
	}
	f.wantIssued(t, "another proxy shares nothing", f.post("proxy"), 2)

	f.Revoke()
	f.wantIssued(t, "a revoked token is replaced, and the body sent again", f.post(""), 3)
	f.closed.Store(true)
	if err := f.post(""); err == nil || f.Issued() != 4 {
		t.Errorf("a server that refuses all gave %v after %d tokens", err, f.Issued())
	}
	f.closed.Store(false)
	f.SetLifetime(renewBefore - time.Second)
	f.wantIssued(t, "a new token that was refused is not kept", f.post(""), 5)
	f.wantIssued(t, "one that ends soon is not used again", f.post(""), 6)
}

func TestFailuresNameTheirCauseAndNoSecret(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := f.Secret()[privateKeyKey]
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed with the JWT") })
	answering := func(code int, body string) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.String())
			w.WriteHeader(code)
			_, _ = io.WriteString(w, body)
		}).String()
	}
	for _, c := range []struct {
		cause   string
		refused bool
		changes []string
	}{
		{`no "githubAppID"`, false, []string{appIDKey, ""}},
		{`neither "githubAppInstallationID" nor "githubAppInstallationOwner"`, false, []string{installationKey, ""}},
		{"keep one", false, []string{ownerKey, testgithub.User}},
		{`"githubAppID" is not an App's ID`, false, []string{appIDKey, key}},
		{`"githubAppInstallationID" is not a number`, false, []string{installationKey, "acme"}},
		{`"githubAppInstallationOwner" is not the name`, false, []string{installationKey, "", ownerKey, "acme/shop"}},
		{`no "githubAppPrivateKey"`, false, []string{privateKeyKey, ""}},
		{"not an unencrypted RSA private key", false, []string{privateKeyKey, key[:len(key)/2]}},
		{`"githubAppBaseURL" must be a URL`, false, []string{baseURLKey, f.server.Host}},
		{"401 Unauthorized: wrong signature on ***", true, []string{privateKeyKey, testgithub.UnregisteredKey()}},
		{"401 Unauthorized: no such App", true, []string{appIDKey, "1"}},
		{"no installation 2 there", true, []string{installationKey, "2"}},
		{"not installed on the account", true, []string{installationKey, "", ownerKey, "nobody"}},
		{"503 Service Unavailable", false, []string{baseURLKey, answering(503, "<html>")}},
		{"307 Temporary Redirect", false, []string{baseURLKey, answering(307, "")}},
		{"not that of GitHub's API", false, []string{baseURLKey, answering(200, "<html>")}},
		{"not that of GitHub's API", false, []string{baseURLKey, answering(201, "null")}},
		{"lacks a token", false, []string{baseURLKey, answering(201, "{}")}},
	} {
		err := f.post("", c.changes...)
		if err == nil || !strings.Contains(err.Error(), c.cause) || errors.Is(err, ErrRefused) != c.refused {
			t.Errorf("got %v, want %q and refused: %t", err, c.cause, c.refused)
			continue
		}
		for _, secret := range f.Confidential() {
			if strings.Contains(err.Error(), secret) {
				t.Errorf("%q shows a secret", err)
			}
		}
	}
}

func TestOnlyGitHubsOwnHostsHaveADefaultAPI(t *testing.T) {
	t.Parallel()
	for repository, want := range map[string]string{
		"https://github.com/acme/shop":         "https://api.github.com",
		"https://www.GitHub.com:443/acme/shop": "https://api.github.com",
		"https://acme.ghe.com/acme/shop":       "https://api.acme.ghe.com",
		"http://github.com/acme/shop":          "",
		"https://github.com.example/acme/shop": "",
		"https://git.example/acme/shop":        "",
	} {
		location, err := url.Parse(repository)
		if err != nil {
			t.Fatal(err)
		}
		api, err := apiAddress("", location)
		if want == "" && (err == nil || !strings.Contains(err.Error(), baseURLKey)) || want != "" && (err != nil || api.String() != want) {
			t.Errorf("%s: got %v, %v; want %q", repository, api, err, want)
		}
	}
}
