package integration

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testregistry"
)

const bootstrap = `
apiVersion: v1
kind: Namespace
metadata: {name: flux-system}
---
apiVersion: v1
kind: Secret
metadata: {name: sops-age, namespace: flux-system}
stringData: {age.agekey: %q}
---
apiVersion: source.fairlead.dev/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1m, url: %s/fleet.git, ref: {branch: main}}
---
apiVersion: kustomize.fairlead.dev/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec:
  compatibility: Flux
  interval: 10m
  path: ./clusters/prod
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
`

func TestAFluxRepositoryRunsUnchanged(t *testing.T) {
	registry := startRegistry(t)
	install(t, settings{manifests: defaultInstall})
	repository, gitURL, key := publish(t, registry)
	env.KubectlWithInput(t, fmt.Sprintf(bootstrap, key, gitURL), "apply", "-f", "-")
	get := func(namespace, object, path string) string {
		return env.Kubectl(t, "-n", namespace, "get", object, "--ignore-not-found", "-o", "jsonpath="+path)
	}

	for _, app := range []string{"flux-system", "infrastructure", "apps", "shop", "tenants"} {
		awaitConditions(t, "flux-system", "Kustomization/"+app, "Ready=True")
	}
	awaitConditions(t, "flux-system", "ImageUpdateAutomation/shop", "Ready=True")
	for _, c := range []struct{ what, namespace, object, path, want string }{
		{"a chart from an OCIRepository", "network", "deployment/gateway", "{.spec.replicas}", "1"},
		{"substituted values", "shop", "deployment/shop", "{.spec.replicas} {..args[0]}", "2 shop.prod.example.com"},
		{"a patch inside a patch", "shop", "helmrelease/shop", "{.spec.maxHistory} {.spec.install.remediation.retries}", "3 2"},
		{"Flux's default", "shop", "helmrelease/shop", "{.spec.chart.spec.reconcileStrategy}", "ChartVersion"},
		{"a component with a decrypted variable", "shop", "secret/backup", "{.data.password}", "WnE3cGxhbnRlZA=="},
		{"a tenant's child", "team", "configmap/page", "{.data.title}", "Welcome"},
		{"Flux's controller", "flux-system", "deployment/kustomize-controller", "{.kind}", ""},
		{"Flux's CRD", "", "crd/kustomizations.kustomize.toolkit.fluxcd.io", "{.kind}", ""},
		{"the root's account of them", "flux-system", "kustomization/flux-system", `{.status.translation[?(@.outcome=="Skipped")].outcome}`, "Skipped Skipped Skipped"},
		{"the root's own translation", "flux-system", "kustomization/flux-system", "{.spec.compatibility}", "Flux"},
	} {
		if got := get(c.namespace, c.object, c.path); got != c.want {
			t.Errorf("%s: %s of %s is %q, not %q", c.what, c.path, c.object, got, c.want)
		}
	}
	if commits := run(t, repository.Bare, "git", "rev-list", "--count", "main"); commits != "1" {
		t.Fatalf("the repository has %s commits, so a file was changed", commits)
	}

	// Flux's marker gets a tag, and no digest.
	_, err := registry.Push(t.Context(), "shop:1.1.0", nil)
	check(t, err)
	env.Kubectl(t, "-n", "flux-system", "annotate", "imagerepository/shop", "fairlead.dev/reconcile=now")
	testenv.Eventually(t, func() error {
		if run(t, repository.Bare, "git", "rev-list", "--count", "main") == "1" {
			return errors.New("the new tag has not been committed")
		}
		return nil
	})
	env.Kubectl(t, "-n", "flux-system", "annotate", "gitrepository/flux-system", "fairlead.dev/reconcile=now")
	testenv.Eventually(t, func() error {
		if image := get("shop", "deployment/shop", "{..image}"); image != registry.Host+"/shop:1.1.0" {
			return fmt.Errorf("the shop has the image %s", image)
		}
		return nil
	})
	if changed := run(t, repository.Bare, "git", "diff", "--shortstat", "main~", "main"); changed != "1 file changed, 1 insertion(+), 1 deletion(-)" {
		t.Errorf("the new tag made this change: %s", changed)
	}
}

func startRegistry(t *testing.T) *testregistry.Registry {
	registry, err := testregistry.Start(t.Context(), testregistry.Options{})
	check(t, err)
	t.Cleanup(registry.Close)
	_, err = registry.Push(t.Context(), "shop:1.0.0", nil)
	check(t, err)
	chart, err := filepath.Abs("testdata/flux/chart")
	check(t, err)
	dir := t.TempDir()
	run(t, dir, "helm", "package", chart)
	run(t, dir, "helm", "push", "--plain-http", "server-1.0.0.tgz", "oci://"+registry.Host+"/charts")
	return registry
}

// publish serves testdata/flux/repository, with this run's addresses and its Secret encrypted.
func publish(t *testing.T, registry *testregistry.Registry) (repository *gitserver.Repository, url, key string) {
	dir := t.TempDir()
	handler, err := gitserver.Handler(dir)
	check(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	repository, err = gitserver.Create(filepath.Join(dir, "fleet.git"), t.TempDir())
	check(t, err)
	files, addresses := os.DirFS("testdata/flux/repository"), strings.NewReplacer("GIT_URL", server.URL, "REGISTRY", registry.Host)
	check(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		check(t, err)
		return repository.Write(map[string]string{name: addresses.Replace(string(content))})
	}))
	run(t, dir, "age-keygen", "-o", "key")
	run(t, dir, "sops", "encrypt", "--in-place", "--encrypted-regex=^stringData$", "--age="+run(t, dir, "age-keygen", "-y", "key"),
		filepath.Join(repository.WorkTree, "infrastructure/settings.sops.yaml"))
	_, err = repository.Commit("Bootstrap")
	check(t, err)
	identity, err := os.ReadFile(filepath.Join(dir, "key"))
	check(t, err)
	return repository, server.URL, string(identity)
}
