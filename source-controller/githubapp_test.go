package main

import (
	"net/http"
	"strings"
	"testing"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testgithub"
)

// requireApp refuses all but the App's tokens, and repeats what it got as a careless server might.
func (h *host) requireApp(app *testgithub.App) {
	h.intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if !app.Admits(r) {
			_, password, _ := r.BasicAuth()
			http.Error(w, "wrong: "+r.Header.Get("Authorization")+" "+password, http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	})
}

func (n tenant) declareForApp(wanted spec, secret files) *source {
	n.t.Helper()
	wanted.Provider, wanted.SecretRef = sourcev1.GitProviderGitHub, n.secret("app", secret)
	return n.declare("app", wanted)
}

func TestAGitHubAppKeepsItsTokenAndItsClone(t *testing.T) {
	t.Parallel()
	app, host := testgithub.Start(t), newHost(t)
	host.requireApp(app)
	repository := host.create("app.git")
	revision := "main@sha1:" + repository.commit(files{"big": noise(100_000)})
	source := newTenant(t).declareForApp(spec{URL: repository.url}, app.Secret()).readyAt(revision).reconcile()
	if tokens, listings, fetches := app.Issued(), host.listings.Load(), host.fetches.Load(); tokens != 1 || listings != 2 || fetches != 1 {
		t.Errorf("two passes took %d tokens, %d listings and %d fetches, want 1, 2 and 1", tokens, listings, fetches)
	}

	app.Revoke()
	host.sentBytes.Store(0)
	revision = "main@sha1:" + repository.commit(files{"a": "1"})
	source.reconcile().readyAt(revision)
	if tokens, sent := app.Issued(), host.sentBytes.Load(); tokens != 2 || sent > 5_000 {
		t.Errorf("a small commit after a revocation took %d bytes and token number %d", sent, tokens)
	}

	// The ids are public, and must not lead to the first tenant's token or clone.
	newTenant(t).declareForApp(spec{URL: repository.url}, app.Secret("githubAppPrivateKey", testgithub.UnregisteredKey())).
		fails("AuthenticationFailed", "getting a GitHub App token").hides(app.Confidential()...)

	host.requireHeader("something else")
	source.reconcile().fails("AuthenticationFailed", "wrong: Basic *** ***").hides(app.Confidential()...)
}

func TestAGitHubAppsTokenStaysOnTheRepositorysServer(t *testing.T) {
	t.Parallel()
	app, own, other := testgithub.Start(t), newHost(t), newHost(t)
	own.requireApp(app)
	other.requireHeader("")
	repository := own.create("app.git")
	for name, module := range map[string]*origin{"near": own.create("near.git"), "far": other.create("far.git")} {
		module.commit(files{"a": name})
		repository.git("-c", "protocol.file.allow=always", "submodule", "add", module.Bare, name)
		repository.git("config", "--file", ".gitmodules", "submodule."+name+".url", module.url)
	}
	repository.commit(nil)
	newTenant(t).declareForApp(spec{URL: repository.url, RecurseSubmodules: true}, app.Secret()).serves(files{"near/a": "near", "far/a": "far"})

	old := newHost(t)
	old.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusMovedPermanently)
	})
	newTenant(t).declareForApp(spec{URL: old.URL + "/far.git"}, app.Secret()).serves(files{"a": "far"})
}

func TestAGitHubAppGetsItsTokenThroughTheProxy(t *testing.T) {
	t.Parallel()
	app, host, tenant := testgithub.Start(t), newHost(t), newTenant(t)
	host.requireApp(app)
	repository := host.create("app.git")
	repository.commit(files{"a": "1"})
	address, _ := newProxy(t, basic("me", "right-one"))
	source := tenant.declareForApp(
		spec{URL: repository.url, ProxySecretRef: tenant.secret("proxy", files{"address": address})},
		app.Secret("githubAppInstallationID", "", "githubAppInstallationOwner", testgithub.Organization))
	if source.fails("AuthenticationFailed", "407"); app.Issued() > 0 {
		t.Error("the exchange went past the proxy")
	}
	tenant.secret("proxy", files{"address": address, "username": "me", "password": "right-one"})
	source.serves(files{"a": "1"})
}

func TestAMisconfiguredGitHubAppIsNamed(t *testing.T) {
	t.Parallel()
	app, host, tenant := testgithub.Start(t), newHost(t), newTenant(t)
	url, secret := host.URL+"/app.git", tenant.secret("git", app.Secret())
	for name, c := range map[string]struct {
		spec
		cause string
	}{
		"no-provider": {spec{URL: url, SecretRef: secret}, "needs provider: github"},
		"no-secret":   {spec{URL: url, Provider: "github"}, "needs a secretRef"},
		"ssh":         {spec{URL: strings.Replace(url, "http", "ssh", 1), Provider: "github", SecretRef: secret}, "cannot log in over SSH"},
		"no-key":      {spec{URL: url, Provider: "github", SecretRef: tenant.secret("no-key", app.Secret("githubAppPrivateKey", ""))}, `no "githubAppPrivateKey"`},
	} {
		tenant.declare(name, c.spec).fails("AuthenticationFailed", c.cause)
	}
	if host.listings.Load() > 0 || app.Issued() > 0 {
		t.Error("a request was sent all the same")
	}
}
