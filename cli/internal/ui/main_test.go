package ui

import (
	"bufio"
	"context"
	"io"
	"log"
	"net/url"
	"strings"
	"testing"

	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/testing/testenv"
)

var (
	env             *testenv.Env
	adminKubeconfig string
)

func TestMain(m *testing.M) {
	var err error
	if env, err = testenv.Start(); err != nil {
		log.Fatal(err)
	}
	defer env.Stop()
	if adminKubeconfig, err = env.Kubeconfig("someone", "system:masters"); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runCommand(ctx context.Context, out io.Writer, args ...string) error {
	s := session.New(nil, out, io.Discard)
	command := Command(s)
	command.SilenceErrors, command.SilenceUsage = true, true
	s.AddFlags(command.Flags())
	command.SetArgs(args)
	return command.ExecuteContext(ctx)
}

// startDashboard runs `fairlead ui` until the test ends, and returns the address that it prints.
func startDashboard(t testing.TB, kubeconfig string, args ...string) *url.URL {
	t.Helper()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := runCommand(t.Context(), out, append(args, "--kubeconfig", kubeconfig)...)
		_ = out.CloseWithError(err)
		ended <- err
	}()
	line, err := bufio.NewReader(printed).ReadString('\n')
	check(t, err)
	t.Cleanup(func() { check(t, <-ended) })
	address, err := url.Parse(strings.TrimSpace(line))
	check(t, err)
	return address
}

// kustomization is the manifest of one that builds the folder of its name. spec holds further fields.
func kustomization(name, spec string) string {
	return `{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {namespace: "@NS@", name: ` + name + `},
spec: {interval: 1h, prune: true, targetNamespace: "@NS@", path: ./apps/` + name + `, sourceRef: {kind: GitRepository, name: platform}, ` + spec + `}}`
}
