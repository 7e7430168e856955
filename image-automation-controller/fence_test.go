package main

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestNoPushStartsAfterASuspension(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n"})
	// The server is slow to begin the first push.
	asked, released := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	stall := sync.OnceFunc(func() {
		close(asked)
		<-released
	})
	git, _ := p.mux.Handler(httptest.NewRequest(http.MethodGet, "/team/app.git/", nil))
	p.mux.HandleFunc("/team/app.git/info/refs", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("service") == "git-receive-pack" {
			stall()
		}
		git.ServeHTTP(w, r)
	})
	p.push("1.0.0")
	p.follow(anyVersion)
	p.automate("")
	<-asked
	p.SuspendWhileBusy("ImageUpdateAutomation/web")
	release()
	p.automation(testenv.Condition[*automationObject](core.SuspendedCondition, metav1.ConditionTrue, ""))
	p.wantCommits("main", "1")

	p.Annotate("ImageUpdateAutomation/web", core.SuspendAnnotation, testenv.Removed)
	p.awaitFile("main", "app.yaml", "tag: 1.0.0 # @TAG@\n")
	if p.CountEvents("web", "GitOperationFailed") > 0 {
		t.Errorf("the suspension counted as a failure: %q", p.Events("web"))
	}
}
