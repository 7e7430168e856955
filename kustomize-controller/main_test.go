package main

import (
	"context"
	"flag"
	"log"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

const controllerUser = "kustomize-controller"

// One controller process serves all tests. Those that restart it are not parallel, so they run alone.
var (
	env     *testenv.Env
	process *testenv.Process
)

func TestMain(m *testing.M) {
	testenv.RunMainIfChild(main)
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) (err error) {
	// The tests mostly wait, so more of them than cores can run at once.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return err
	}
	if env, err = testenv.Start(); err != nil {
		return err
	}
	defer env.Stop()
	// The server keeps a kind's history from its first use, and statusHistory reads that.
	if err := env.Client.List(context.Background(), &kustomizev1.KustomizationList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}); err != nil {
		return err
	}
	if err := startController(); err != nil {
		return err
	}
	m.Run()
	return process.Stop()
}

func startController(args ...string) error {
	kubeconfig, err := env.Kubeconfig(controllerUser, "system:masters")
	if err != nil {
		return err
	}
	process, err = env.StartControllerWithEnv(kubeconfig, []string{"PATH=", "HOME="}, append(args, "--log-level=debug")...)
	return err
}

// restartController kills the controller and runs meanwhile before the next one starts.
func restartController(t *testing.T, meanwhile func()) {
	t.Helper()
	process.Kill()
	defer func() { check(t, startController()) }()
	meanwhile()
}

// withFlags runs the controller with flags until the test ends.
func withFlags(t *testing.T, args ...string) {
	t.Helper()
	process.Kill()
	check(t, startController(args...))
	t.Cleanup(func() { restartController(t, func() {}) })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
