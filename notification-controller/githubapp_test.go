package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testgithub"
)

func TestAGitHubAppSetsCommitStatuses(t *testing.T) {
	t.Parallel()
	m, app, box := newTeam(t), testgithub.Start(t), newInbox(t)
	box.answer(func(w http.ResponseWriter, r *http.Request) bool {
		refused := !app.Admits(r)
		if refused {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	})
	setSecret := func(changes ...string) {
		entries, err := json.Marshal(app.Secret(changes...))
		check(t, err)
		m.put("v1", "Secret", "app", "stringData: "+string(entries))
	}
	first := m.deploy(map[string]string{"app/a.yaml": configMap("1")})
	setSecret("githubAppPrivateKey", "no key")
	m.own("Provider", "forge", fmt.Sprintf("type: github, address: '%s/acme/shop', secretRef: {name: app}", box.URL))
	m.own("Alert", "forge", "providerRef: {name: forge}, "+theApp)
	testenv.Await(m.Space, "forge", notReady[*notificationv1.Provider]("InvalidSpec", "githubAppPrivateKey"))

	setSecret("githubAppPrivateKey", testgithub.UnregisteredKey())
	testenv.Await(m.Space, "forge", undelivered[*notificationv1.Provider]("getting a GitHub App token", "wrong signature on ***"))

	setSecret()
	box.await("success " + first)
	second := m.push(map[string]string{"app/a.yaml": configMap("2")})
	if box.await("success "+first, "success "+second); app.Issued() != 1 {
		t.Errorf("two statuses took %d tokens", app.Issued())
	}
	app.Revoke()
	third := m.push(map[string]string{"app/a.yaml": configMap("3")})
	box.await("success "+first, "success "+second, "success "+third)

	shown := fmt.Sprint(m.Events("forge"), process.Logs())
	for _, secret := range app.Confidential() {
		if strings.Contains(shown, secret) {
			t.Errorf("%q is shown", secret)
		}
	}
}
