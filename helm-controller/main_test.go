package main

import (
	"context"
	"flag"
	"log"
	"testing"

	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testregistry"
)

const controllerUser = "helm-controller"

// One process of each controller serves all tests. Those that restart helm-controller are not parallel.
var (
	env      *testenv.Env
	process  *testenv.Process
	registry *testregistry.Registry
	// gitURL serves the bare repositories in scratch.
	gitURL, scratch string
	adminKubeconfig string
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
	if env, err = testenv.Start(); err != nil {
		return err
	}
	defer env.Stop()
	if adminKubeconfig, err = env.Kubeconfig("someone", "system:masters"); err != nil {
		return err
	}
	if registry, err = testregistry.Start(context.Background(), testregistry.Options{}); err != nil {
		return err
	}
	defer registry.Close()
	if scratch, gitURL, err = env.ServeGit(); err != nil {
		return err
	}
	if _, err := env.StartNeighbours("source-controller", "kustomize-controller"); err != nil {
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

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
