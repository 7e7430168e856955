package adoption_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"fairlead.dev/cli/internal/command"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/testing/testenv"
)

// The command covers the whole cluster, so these tests run one after another, and each clears up.
var (
	env *testenv.Env
	// gitURL serves the bare repositories in scratch.
	gitURL, scratch, kubeconfig string
)

var controllers = []string{"source-controller", "kustomize-controller", "helm-controller"}

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	// The command lists every kind at each step, and these tests have none of these groups.
	if env, err = testenv.Start(testenv.WithoutCRDs("image.fairlead.dev", "notification.fairlead.dev")); err != nil {
		return err
	}
	defer env.Stop()
	if scratch, gitURL, err = env.ServeGit(); err != nil {
		return err
	}
	if kubeconfig, err = env.Kubeconfig("someone", "system:masters"); err != nil {
		return err
	}
	if err := errors.Join(env.Cluster.StartNodeStandIn(ctx, ""), installFluxKinds(ctx)); err != nil {
		return err
	}
	if _, err := env.StartNeighbours(controllers...); err != nil {
		return err
	}
	m.Run()
	return nil
}

// adoptVia returns both streams and the exit code as text.
func adoptVia(t *testing.T, config, input string, flags ...string) string {
	var out bytes.Buffer
	s := session.New(strings.NewReader(input), &out, &out)
	root := command.New(s)
	root.SetArgs(append([]string{"--kubeconfig=" + config, "flux", "adopt", "--timeout=90s"}, flags...))
	code := s.Finish(root.ExecuteContext(t.Context()))
	return fmt.Sprintf("%sexit %d\n", &out, code)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantAll(t *testing.T, got string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(got, fragment) {
			t.Fatalf("no %q in:\n%s", fragment, got)
		}
	}
}

func wantNone(t *testing.T, got string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(got, fragment) {
			t.Errorf("%q is in:\n%s", fragment, got)
		}
	}
}
