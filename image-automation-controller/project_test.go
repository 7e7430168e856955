package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	imagev1 "fairlead.dev/api/image/v1"
	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testregistry"
)

const (
	anyVersion = "policy: {semver: {range: '>=0.0.0'}}"
	gitToken   = "t0ken-of-the-git-server"
	author     = "author: {name: Bot, email: bot@example.com}"
)

type (
	repositoryObject = imagev1.ImageRepository
	policyObject     = imagev1.ImagePolicy
	automationObject = imagev1.ImageUpdateAutomation
)

// project is a namespace with an image and a git repository. Its objects are named web.
type project struct {
	*testenv.Space
	t     *testing.T
	image string
	git   *gitserver.Repository
	// mux serves git, behind a password, and whatever a test adds.
	mux              *http.ServeMux
	server           *httptest.Server
	listings, pushes atomic.Int32
	// beforePush runs once, between the listing for a push and the push.
	beforePush atomic.Pointer[func()]
	builds     atomic.Int32
}

func newProject(t *testing.T) *project {
	p := &project{Space: env.Space(t), t: t, mux: http.NewServeMux()}
	p.image = images.Host + "/" + p.Namespace + "/web"
	root := filepath.Join(scratch, p.Namespace)
	var err error
	p.git, err = gitserver.Create(filepath.Join(root, "team", "app.git"), filepath.Join(root, "work"))
	check(t, err)
	backend, err := gitserver.Handler(root)
	check(t, err)
	p.mux.HandleFunc("/team/app.git/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != gitToken {
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
			return
		}
		if strings.HasSuffix(r.URL.Path, "git-receive-pack") {
			p.pushes.Add(1)
			if hook := p.beforePush.Swap(nil); hook != nil {
				(*hook)()
			}
		} else if r.URL.Query().Get("service") == "git-upload-pack" {
			p.listings.Add(1)
		}
		backend.ServeHTTP(w, r)
	})
	p.server = httptest.NewServer(p.mux)
	t.Cleanup(func() {
		for _, kind := range []string{"ImageUpdateAutomation", "ImageRepository"} {
			check(t, env.Client.DeleteAllOf(context.Background(), p.Named(kind+"/"), client.InNamespace(p.Namespace)))
		}
		p.server.Close()
	})
	p.source("")
	return p
}

// expand fills in @IMAGE@ and the markers @WHOLE@, @TAG@, @NAME@ and @DIGEST@.
func (p *project) expand(text string) string {
	marker := func(part string) string { return `{"$imagepolicy": "@NS@:web` + part + `"}` }
	return p.Fill(strings.NewReplacer("@IMAGE@", p.image, "@WHOLE@", marker(""), "@TAG@", marker(":tag"), "@NAME@", marker(":name"), "@DIGEST@", marker(":digest")).Replace(text))
}

func (p *project) secret(name string, entries map[string]string) {
	data, err := json.Marshal(entries)
	check(p.t, err)
	p.Apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: @NS@}, stringData: %s}", name, data))
}

func (p *project) object(kind, name, spec string) {
	p.t.Helper()
	p.Apply(p.expand(fmt.Sprintf("{apiVersion: image.fairlead.dev/v1, kind: %s, metadata: {name: %s, namespace: '@NS@'}, spec: {%s}}", kind, name, spec)))
}

func (p *project) source(extra string) {
	p.secret("git", map[string]string{"username": "bot", "password": gitToken})
	p.Apply(fmt.Sprintf("{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: web, namespace: @NS@}, spec: {url: '%s/team/app.git', interval: 1h, secretRef: {name: git}, %s}}", p.server.URL, extra))
}

// follow scans the image and applies a policy.
func (p *project) follow(policy string) {
	p.t.Helper()
	p.object("ImageRepository", "web", "image: '@IMAGE@', insecure: true, interval: 200ms")
	p.object("ImagePolicy", "web", "imageRepositoryRef: {name: web}, "+policy)
}

// automate applies an automation that only a watch can wake in time.
func (p *project) automate(git string) {
	p.t.Helper()
	if !strings.Contains(git, "commit:") {
		git = "commit: {" + author + "}, " + git
	}
	p.object("ImageUpdateAutomation", "web", "sourceRef: {name: web}, interval: 1h, git: {"+git+"}")
}

// push uploads a new image and returns its digest.
func (p *project) push(tag string) string {
	p.t.Helper()
	digest, err := images.Push(p.t.Context(), p.Namespace+"/web:"+tag, map[string]string{"build": fmt.Sprint(p.builds.Add(1))})
	check(p.t, err)
	return digest
}

func (p *project) intercept(interceptor testregistry.Interceptor) {
	interceptors.Store(p.Namespace, interceptor)
}

// listOnly has the registry's listing show just these tags.
func (p *project) listOnly(tags ...string) {
	p.intercept(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/tags/list") {
			_ = json.NewEncoder(w).Encode(map[string]any{"tags": tags})
			return
		}
		registry.ServeHTTP(w, r)
	})
}

func (p *project) run(args ...string) string {
	p.t.Helper()
	output, err := p.git.Git(args...)
	check(p.t, err)
	return output
}

// served runs git in the server's repository.
func (p *project) served(args ...string) string {
	p.t.Helper()
	return p.run(append([]string{"--git-dir", p.git.Bare}, args...)...)
}

func (p *project) commit(files map[string]string) { p.commitOn("main", files) }

// commitOn is a person's commit on the newest state of a branch. It does not force.
func (p *project) commitOn(branch string, files map[string]string) {
	p.t.Helper()
	if p.served("branch", "--list", branch) != "" {
		p.run("fetch", "origin", branch)
		p.run("checkout", "--force", "--detach", "FETCH_HEAD")
	}
	for name, content := range files {
		check(p.t, p.git.Write(map[string]string{name: p.expand(content)}))
	}
	p.run("add", "--all")
	p.run("commit", "--allow-empty", "--message", "By hand")
	p.run("push", "origin", "HEAD:refs/heads/"+branch)
}

func (p *project) hook(name, script string) {
	check(p.t, os.MkdirAll(filepath.Join(p.git.Bare, "hooks"), 0o755))
	check(p.t, os.WriteFile(filepath.Join(p.git.Bare, "hooks", name), []byte("#!/bin/sh\n"+script), 0o755))
}

// awaitFile compares hashes, so every byte counts.
func (p *project) awaitFile(branch, name, want string) {
	p.t.Helper()
	wanted := filepath.Join(p.t.TempDir(), "wanted")
	check(p.t, os.WriteFile(wanted, []byte(p.expand(want)), 0o600))
	hash := p.served("hash-object", "--no-filters", wanted)
	testenv.Eventually(p.t, func() error {
		if got, _ := p.git.Git("--git-dir", p.git.Bare, "rev-parse", branch+":"+name); got != hash {
			content, _ := p.git.Git("--git-dir", p.git.Bare, "show", branch+":"+name)
			return fmt.Errorf("%s:%s is %q, want %q; status: %s", branch, name, content, p.expand(want), p.Field("ImageUpdateAutomation/web", "status"))
		}
		return nil
	})
}

func (p *project) wantCommits(branch, want string) {
	p.t.Helper()
	if got := p.served("rev-list", "--count", branch); got != want {
		p.t.Errorf("%s has %s commits, want %s:\n%s", branch, got, want, p.served("log", "--graph", "--oneline", branch))
	}
}

// rerun asks for a run of the automation and waits for its end.
func (p *project) rerun() {
	p.t.Helper()
	request := fmt.Sprint("run-", p.builds.Add(1))
	p.Annotate("ImageUpdateAutomation/web", core.ReconcileAnnotation, request)
	p.AwaitField("ImageUpdateAutomation/web", "status.lastHandledReconcileAt", request)
}

// awaitMore waits until a counter has grown by n.
func (p *project) awaitMore(n int, count func() int) {
	p.t.Helper()
	want := count() + n
	testenv.Eventually(p.t, func() error {
		if got := count(); got < want {
			return fmt.Errorf("counted %d, want %d", got, want)
		}
		return nil
	})
}

func (p *project) scans() int { return images.Count(p.Namespace + "/web/tags/list") }
func (p *project) runs() int  { return int(p.listings.Load()) }

func (p *project) repository(expectations ...testenv.Expectation[*repositoryObject]) *repositoryObject {
	p.t.Helper()
	return testenv.Await(p.Space, "web", expectations...)
}

func (p *project) policy(expectations ...testenv.Expectation[*policyObject]) {
	p.t.Helper()
	testenv.Await(p.Space, "web", expectations...)
}

func (p *project) automation(expectations ...testenv.Expectation[*automationObject]) {
	p.t.Helper()
	testenv.Await(p.Space, "web", expectations...)
}

func ready[T core.Object](fragments ...string) testenv.Expectation[T] {
	return testenv.Condition[T](meta.ReadyCondition, metav1.ConditionTrue, "", fragments...)
}

func failing[T core.Object](reason string, fragments ...string) testenv.Expectation[T] {
	return testenv.Condition[T](meta.ReadyCondition, metav1.ConditionFalse, reason, fragments...)
}

func picks(tag string) testenv.Expectation[*policyObject] { return ready[*policyObject]("/web:" + tag) }
