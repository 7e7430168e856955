package integration

import (
	"context"
	"errors"
	"log"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

var (
	// Each test installs the controllers anew, so none is parallel.
	env *testenv.Env
	// programs holds each controller's binary, by its name.
	programs = map[string]string{}
)

func TestMain(m *testing.M) {
	var err error
	if env, err = testenv.Start(testenv.WithoutCRDs()); err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(buildControllers(), env.Cluster.StartNodeStandIn(context.Background(), "")); err != nil {
		env.Stop()
		log.Fatal(err)
	}
	defer env.Stop()
	m.Run()
}

func buildControllers() error {
	folders, err := filepath.Glob("../../*-controller")
	if err != nil {
		return err
	}
	for _, folder := range folders {
		name := filepath.Base(folder)
		if programs[name], err = testenv.Program(name); err != nil {
			return err
		}
	}
	return nil
}

// run gives the program none of the user's settings.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + t.TempDir()}, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
