package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"fairlead.dev/internal/testing/testregistry"
)

// helmCommand is the real helm, with a home of its own.
type helmCommand struct {
	t    *testing.T
	home string
}

func newHelm(t *testing.T) helmCommand { return helmCommand{t: t, home: t.TempDir()} }

func (h helmCommand) run(args ...string) string {
	h.t.Helper()
	cmd := exec.CommandContext(h.t.Context(), "helm", args...)
	cmd.Env = []string{"HOME=" + h.home, "KUBECONFIG=" + filepath.Join(h.home, "none")}
	var problems strings.Builder
	cmd.Stderr = &problems
	output, err := cmd.Output()
	if err != nil {
		h.t.Fatalf("helm %s: %v\n%s", args, err, &problems)
	}
	return string(output)
}

func (h helmCommand) folder(content files) string {
	h.t.Helper()
	root := h.t.TempDir()
	for name, text := range content {
		check(h.t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		check(h.t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root
}

// pack returns the archive's path and content.
func (h helmCommand) pack(name, version, destination string) (string, []byte) {
	h.t.Helper()
	h.run("package", h.folder(chartFiles("", name, version, "")), "--destination", destination)
	archive := filepath.Join(destination, name+"-"+version+".tgz")
	content, err := os.ReadFile(archive)
	check(h.t, err)
	return archive, content
}

// push puts a chart below charts/ in a registry.
func (h helmCommand) push(registry *testregistry.Registry, name, version string, flags ...string) []byte {
	h.t.Helper()
	archive, content := h.pack(name, version, h.t.TempDir())
	h.run(append([]string{"push", archive, "oci://" + registry.Host + "/charts", "--plain-http"}, flags...)...)
	return content
}

// chartFiles is a chart that renders its name, version and values. more is the rest of its Chart.yaml.
func chartFiles(folder, name, version, more string) files {
	return files{
		folder + "Chart.yaml":  fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s", name, version, more),
		folder + "values.yaml": "from: " + name + "\n",
		folder + "templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Chart.Name }} }\n" +
			"data: {version: {{ .Chart.Version | quote }}, from: {{ .Values.from }}, files: {{ (.Files.Glob \"files/**\").AsConfig | quote }} }\n",
	}
}

func startChartRegistry(t *testing.T, options testregistry.Options) *testregistry.Registry {
	t.Helper()
	registry, err := testregistry.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(registry.Close)
	return registry
}

func chartRegistrySpec(registry *testregistry.Registry) helmRepositorySpec {
	return helmRepositorySpec{URL: "oci://" + registry.Host + "/charts", Type: "oci", Insecure: true}
}

// chartSite is a web server for a folder that helm has indexed.
type chartSite struct {
	*httptest.Server
	helm        helmCommand
	root        string
	interceptor atomic.Pointer[interceptor]

	mu sync.Mutex
	// answers holds "<status> <path>".
	answers []string
}

func newChartSite(t *testing.T) *chartSite {
	site := newUnstartedChartSite(t)
	site.Start()
	return site
}

func newUnstartedChartSite(t *testing.T) *chartSite {
	s := &chartSite{helm: newHelm(t), root: t.TempDir()}
	s.intercept(func(w http.ResponseWriter, r *http.Request, folder http.Handler) { folder.ServeHTTP(w, r) })
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		(*s.interceptor.Load())(answerRecorder{w, s, r.URL.Path}, r, http.FileServer(http.Dir(s.root)))
	}))
	t.Cleanup(s.Close)
	return s
}

type answerRecorder struct {
	http.ResponseWriter
	site *chartSite
	path string
}

func (r answerRecorder) WriteHeader(status int) {
	r.site.mu.Lock()
	defer r.site.mu.Unlock()
	r.site.answers = append(r.site.answers, fmt.Sprint(status, " ", r.path))
	r.ResponseWriter.WriteHeader(status)
}

func (s *chartSite) intercept(handler interceptor) { s.interceptor.Store(&handler) }

func (s *chartSite) count(prefix string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, answer := range s.answers {
		if strings.HasPrefix(answer, prefix) {
			count++
		}
	}
	return count
}

// requirePassword guards the paths with this suffix, and repeats a wrong password as a careless server might.
func (s *chartSite) requirePassword(suffix, password string) {
	s.intercept(func(w http.ResponseWriter, r *http.Request, folder http.Handler) {
		if _, got, _ := r.BasicAuth(); got != password && strings.HasSuffix(r.URL.Path, suffix) {
			http.Error(w, "wrong: "+got, http.StatusUnauthorized)
			return
		}
		folder.ServeHTTP(w, r)
	})
}

// publish adds a chart. flags are for helm repo index.
func (s *chartSite) publish(name, version string, flags ...string) []byte {
	s.helm.t.Helper()
	_, content := s.helm.pack(name, version, s.root)
	s.helm.run(append([]string{"repo", "index", s.root}, flags...)...)
	return content
}

func (s *chartSite) index() []byte {
	s.helm.t.Helper()
	content, err := os.ReadFile(filepath.Join(s.root, "index.yaml"))
	check(s.helm.t, err)
	return content
}

func (s *chartSite) write(name, content string) {
	s.helm.t.Helper()
	check(s.helm.t, os.WriteFile(filepath.Join(s.root, name), []byte(content), 0o600))
}
