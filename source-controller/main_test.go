package main

import (
	"flag"
	"fmt"
	"log"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

const controllerUser = "source-controller"

// One controller serves all tests. Those that restart it are not parallel, so they run alone.
var (
	env         *testenv.Env
	process     *testenv.Process
	storagePath string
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
	if storagePath, err = env.TempDir(); err != nil {
		return err
	}
	if err := env.GrantShippedRole(controllerUser); err != nil {
		return err
	}
	if err := startController(); err != nil {
		return err
	}
	m.Run()
	return process.Stop()
}

// startController takes a new port each time, and offers no program, home or ssh-agent.
func startController(args ...string) (err error) {
	kubeconfig, err := env.Kubeconfig(controllerUser)
	if err != nil {
		return err
	}
	process, err = env.StartControllerWithEnv(kubeconfig, []string{"PATH=", "HOME=", "SSH_AUTH_SOCK="}, append(args,
		"--storage-path="+storagePath, "--storage-addr=127.0.0.1:0", "--artifact-retention-ttl=1s", "--log-level=debug",
		"--max-artifact-files=500", fmt.Sprint("--max-artifact-bytes=", 1<<20), fmt.Sprint("--max-fetch-bytes=", 2<<20))...)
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
