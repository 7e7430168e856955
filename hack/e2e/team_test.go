//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testenv"
)

// team is one test's namespace and git repository. The GitRepository for it is named repo.
type team struct {
	t          *testing.T
	namespace  string
	repository *gitserver.Repository
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTeam(t *testing.T) *team {
	t.Helper()
	m := &team{t: t, namespace: "e2e-" + strings.ToLower(rand.Text()[:8])}
	var err error
	m.repository, err = gitserver.Create(filepath.Join(gitRoot, m.namespace+".git"), t.TempDir())
	check(t, err)
	m.push(map[string]string{"README.md": "An app.\n"})

	m.kubectl("create", "namespace", m.namespace)
	t.Cleanup(m.leave)
	m.kubectl("create", "secret", "generic", "git", "--from-literal=username=git", "--from-literal=password="+gitPassword)
	m.apply(m.gitRepository("repo"))
	return m
}

func (m *team) leave() {
	if m.t.Failed() {
		state, _ := m.try("get", "fairlead,deployments,pods,events")
		m.t.Logf("%s\n%s", state, describeControllers())
	}
	// This waits for the finalizers, so it also shows that the controllers have the rights to clean up.
	if _, err := m.try("delete", "helmreleases,kustomizations,gitrepositories", "--all", "--timeout=90s"); err != nil {
		m.t.Error(err)
	}
	m.kubectl("delete", "namespace", m.namespace, "--wait=false")
}

func (m *team) try(args ...string) (string, error) {
	return cluster.Run("", append([]string{"-n", m.namespace}, args...)...)
}

func (m *team) kubectl(args ...string) string {
	m.t.Helper()
	output, err := m.try(args...)
	check(m.t, err)
	return output
}

func (m *team) apply(manifest string, args ...string) {
	m.t.Helper()
	_, err := cluster.Run(manifest, append([]string{"-n", m.namespace, "apply", "-f", "-"}, args...)...)
	check(m.t, err)
}

// push writes files, commits all changes and returns the commit's hash.
func (m *team) push(files map[string]string) string {
	m.t.Helper()
	check(m.t, m.repository.Write(files))
	commit, err := m.repository.Commit("Change the app")
	check(m.t, err)
	return commit
}

// field returns what a JSONPath selects in an object.
func (m *team) field(object, path string) string {
	m.t.Helper()
	return m.kubectl("get", object, "-o", "jsonpath={"+path+"}")
}

// await waits until what a JSONPath selects contains some text.
func (m *team) await(object, path, text string) {
	m.t.Helper()
	testenv.Eventually(m.t, func() error {
		got, err := m.try("get", object, "-o", "jsonpath={"+path+"}")
		if err == nil && !strings.Contains(got, text) {
			err = fmt.Errorf("%s of %s is %q, want %q in it", path, object, got, text)
		}
		return err
	})
}

func condition(kind, field string) string {
	return fmt.Sprintf(".status.conditions[?(@.type==%q)].%s", kind, field)
}

func (m *team) awaitApplied(kustomization, commit string) {
	m.t.Helper()
	m.await("kustomization/"+kustomization, ".status.lastAppliedRevision", commit)
	m.await("kustomization/"+kustomization, condition("Ready", "status"), "True")
}

func (m *team) exists(object string) bool {
	m.t.Helper()
	return m.kubectl("get", object, "--ignore-not-found", "-o", "name") != ""
}

// request asks a running pod of an app, through the API server.
func (m *team) request(app, path string) (string, error) {
	return m.try("get", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/services/%s:80/proxy/%s", m.namespace, app, path))
}

func (m *team) awaitAnswer(app, want string) {
	m.t.Helper()
	testenv.Eventually(m.t, func() error {
		got, err := m.request(app, "")
		if err == nil && got != want {
			err = fmt.Errorf("%s answers %q, want %q", app, got, want)
		}
		return err
	})
}

func (m *team) gitRepository(name string) string {
	return fmt.Sprintf(`apiVersion: source.fairlead.dev/v1
kind: GitRepository
metadata: {name: %s}
spec: {url: "%s/%s.git", secretRef: {name: git}, interval: 1s}
`, name, gitURL, m.namespace)
}

// kustomization returns one for the folder of the same name. Its interval is so long that no test can pass by it.
func (m *team) kustomization(name string, moreSpec ...string) string {
	return fmt.Sprintf(`apiVersion: kustomize.fairlead.dev/v1
kind: Kustomization
metadata: {name: %[1]s}
spec:
  sourceRef: {kind: GitRepository, name: repo}
  path: %[1]s
  targetNamespace: %[2]s
  interval: 1h
  prune: true
  %[3]s
`, name, m.namespace, strings.Join(moreSpec, "\n  "))
}

// app returns a Deployment of the workload and its Service.
func app(name, message string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: localhost/fairlead/workload:e2e
        env: [{name: MESSAGE, value: %[2]q}, {name: CRASH_FILE, value: /state/crashed}]
        readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}
        volumeMounts: [{name: state, mountPath: /state}]
      volumes: [{name: state, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec:
  selector: {app: %[1]s}
  ports: [{port: 80, targetPort: 8080}]
`, name, message)
}

// settings returns a ConfigMap of that name.
func settings(value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {value: %q}\n", value)
}
