package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"fairlead.dev/internal/testing/testgithub"
)

func TestAGitHubAppPushesAndOpensThePullRequest(t *testing.T) {
	t.Parallel()
	p, app := newReviewedProject(t), testgithub.Start(t)
	host := p.serveProvider("github")
	var apiIsClosed atomic.Bool
	// This server takes only the App's tokens, and passes requests on with the project's password.
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isAPI := strings.HasPrefix(r.URL.Path, "/api/")
		if !app.Admits(r) || isAPI && apiIsClosed.Load() {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"message": %q}`, r.Header.Get("Authorization"))
			return
		}
		if r.SetBasicAuth("bot", gitToken); isAPI {
			r.Header.Set("Authorization", "Bearer "+gitToken)
		}
		p.mux.ServeHTTP(w, r)
	}))
	defer func() {
		p.Delete("ImageUpdateAutomation/web")
		front.Close()
	}()
	p.secret("app", app.Secret())
	p.Apply(fmt.Sprintf("{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: web, namespace: @NS@}, spec: {url: '%s/team/app.git', interval: 1h, provider: github, secretRef: {name: app}}}", front.URL))
	p.automate(reviewed + "{provider: github}")
	p.automation(ready[*automationObject]("waits for review at " + host.url(1)))
	p.awaitFile("updates", "app.yaml", "tag: 1.0.0 # @TAG@\n")
	if got := app.Issued(); got != 1 {
		t.Errorf("clone, push and pull request took %d tokens", got)
	}

	app.Revoke()
	p.push("1.1.0")
	p.awaitFile("updates", "app.yaml", "tag: 1.1.0 # @TAG@\n")

	apiIsClosed.Store(true)
	p.rerun()
	p.automation(failing[*automationObject]("PullRequestFailed", "401", "Bearer ***"))
	shown := fmt.Sprint(p.Field("ImageUpdateAutomation/web", "status"), p.Events("web"), process.Logs())
	for _, secret := range app.Confidential() {
		if strings.Contains(shown, secret) {
			t.Errorf("%q is shown", secret)
		}
	}
}
