package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"strings"
	"sync"
	"testing"

	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testregistry"
)

const controllerUser = "image-automation-controller"

// One process serves all tests. Those that restart it are not parallel.
var (
	env                 *testenv.Env
	process             *testenv.Process
	images              *testregistry.Registry
	scratch, kubeconfig string
	// interceptors holds a testregistry.Interceptor for each namespace that wants one.
	interceptors sync.Map
)

func TestMain(m *testing.M) {
	testenv.RunMainIfChild(main)
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) (err error) {
	// The tests mostly wait, so more of them than cores can run at once.
	if err := flag.Set("test.parallel", "6"); err != nil {
		return err
	}
	if env, err = testenv.Start(testenv.WithoutCRDs("kustomize.fairlead.dev", "helm.fairlead.dev")); err != nil {
		return err
	}
	defer env.Stop()
	if scratch, err = env.TempDir(); err != nil {
		return err
	}
	if images, err = testregistry.Start(context.Background(), testregistry.Options{}); err != nil {
		return err
	}
	defer images.Close()
	images.Intercept(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		namespace, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v2/"), "/")
		found, _ := interceptors.Load(namespace)
		if intercept, ok := found.(testregistry.Interceptor); ok {
			intercept(w, r, registry)
			return
		}
		registry.ServeHTTP(w, r)
	})
	if err := env.GrantShippedRole(controllerUser); err != nil {
		return err
	}
	if kubeconfig, err = env.Kubeconfig(controllerUser); err != nil {
		return err
	}
	if err := startController(); err != nil {
		return err
	}
	m.Run()
	return process.Stop()
}

func startController(args ...string) (err error) {
	process, err = env.StartControllerWithEnv(kubeconfig, []string{"PATH=", "HOME="}, append(args, "--log-level=debug", "--storage-path="+scratch)...)
	return err
}

// restartController kills the controller and runs meanwhile before the next one starts.
func restartController(t *testing.T, meanwhile func(), args ...string) {
	t.Helper()
	process.Kill()
	defer func() { check(t, startController(args...)) }()
	meanwhile()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRunsWithoutTheSourceCRDsAndNoticesTheirArrival(t *testing.T) {
	const crd = "../manifests/crds/source.fairlead.dev_gitrepositories.yaml"
	p := newProject(t)
	restartController(t, func() { env.Kubectl(t, "delete", "-f", crd) })
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n"})
	p.push("1.0.0")
	p.follow(anyVersion)
	p.automate("")
	p.policy(picks("1.0.0"))
	p.automation(failing[*automationObject]("SourceNotReady", "not installed"))
	env.Kubectl(t, "create", "-f", crd)
	env.Kubectl(t, "wait", "--for=condition=Established", "-f", crd)
	p.source("")
	p.awaitFile("main", "app.yaml", "tag: 1.0.0 # @TAG@\n")
}
