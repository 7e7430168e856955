package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

const controllerUser = "system:serviceaccount:fairlead-system:notification-controller"

// One process of each controller serves all tests. Those that restart notification-controller are not parallel.
// The cluster starts without the helm and image kinds.
var (
	env                 *testenv.Env
	process, kustomizer *testenv.Process
	// receiverURL is where process takes webhooks. gitURL serves the bare repositories in scratch.
	receiverURL, gitURL, scratch, kubeconfig string
)

func TestMain(m *testing.M) {
	testenv.RunMainIfChild(main)
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) (err error) {
	// The tests mostly wait, so more of them than cores can run at once.
	if err := flag.Set("test.parallel", "12"); err != nil {
		return err
	}
	if env, err = testenv.Start(testenv.WithoutCRDs("helm.fairlead.dev", "image.fairlead.dev")); err != nil {
		return err
	}
	defer env.Stop()
	if scratch, gitURL, err = env.ServeGit(); err != nil {
		return err
	}
	if _, err := env.StartNeighbours("source-controller"); err != nil {
		return err
	}
	if kustomizer, err = env.StartNeighbour("kustomize-controller"); err != nil {
		return err
	}
	if err := grantShippedRights(); err != nil {
		return err
	}
	if process, receiverURL, err = startController(); err != nil {
		return err
	}
	m.Run()
	if refused := env.Requests(func(r testenv.Request) bool { return r.User == controllerUser && r.Code == 403 }); len(refused) > 0 {
		return fmt.Errorf("the shipped role lacks a right: %v", refused)
	}
	return process.Stop()
}

func grantShippedRights() (err error) {
	admin, err := env.Kubeconfig("someone", "system:masters")
	if err != nil {
		return err
	}
	var manifests []string
	for _, file := range []string{"notification-controller/role.yaml", "notification-controller/account.yaml", "base/leader-election.yaml"} {
		text, err := os.ReadFile(filepath.Join("..", "manifests", file))
		if err != nil {
			return err
		}
		// kustomize would fill the namespace in.
		manifests = append(manifests, strings.ReplaceAll(string(text), "{kind: ServiceAccount,", "{kind: ServiceAccount, namespace: fairlead-system,"))
	}
	kubectl := localcluster.Kubectl{Kubeconfig: admin, CacheDir: filepath.Join(scratch, "kubectl")}
	if _, err := kubectl.Run(strings.Join(manifests, "\n---\n"), "apply", "-n", testenv.RuntimeNamespace, "-f", "-"); err != nil {
		return err
	}
	kubeconfig, err = env.ServiceAccountKubeconfig(testenv.RuntimeNamespace, "notification-controller")
	return err
}

func startController(args ...string) (started *testenv.Process, url string, err error) {
	ports, err := localcluster.FreePorts(1)
	if err != nil {
		return nil, "", err
	}
	address := fmt.Sprintf("127.0.0.1:%d", ports[0])
	started, err = env.StartControllerWithEnv(kubeconfig, []string{"PATH=", "HOME="}, append(args, "--log-level=debug", "--receiver-addr="+address)...)
	return started, "http://" + address, err
}

// restartController kills the controller and runs meanwhile before the next one starts.
func restartController(t *testing.T, meanwhile func(), args ...string) {
	t.Helper()
	process.Kill()
	defer func() {
		var err error
		process, receiverURL, err = startController(args...)
		check(t, err)
	}()
	meanwhile()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
