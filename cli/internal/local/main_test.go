package local_test

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"fairlead.dev/cli/internal/local"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/testing/testenv"
)

const user = "reviewer"

var (
	update = flag.Bool("update", false, "rewrite the golden files")

	env *testenv.Env
	// gitURL serves the bare repositories in scratch.
	gitURL, scratch, kubeconfig string
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) (err error) {
	if env, err = testenv.Start(); err != nil {
		return err
	}
	defer env.Stop()
	if kubeconfig, err = env.Kubeconfig(user, "system:masters"); err != nil {
		return err
	}
	if scratch, gitURL, err = env.ServeGit(); err != nil {
		return err
	}
	m.Run()
	return nil
}

// startControllers builds and runs the real controllers for as long as the test lasts.
func startControllers(t *testing.T) {
	processes, err := env.StartNeighbours("source-controller", "kustomize-controller", "helm-controller")
	check(t, err)
	for _, process := range processes {
		t.Cleanup(process.Kill)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return string(output)
}

// workTree is a copy of testdata/repository for one namespace.
type workTree struct {
	t              *testing.T
	dir, namespace string
}

func newWorkTree(t *testing.T, namespace string) workTree {
	w := workTree{t: t, dir: t.TempDir(), namespace: namespace}
	check(t, os.CopyFS(w.dir, os.DirFS("testdata/repository")))
	for _, name := range []string{"root.yaml", "cluster/apps.yaml"} {
		w.replace(name, "NAMESPACE", namespace)
	}
	return w
}

func (w workTree) path(name string) string { return filepath.Join(w.dir, name) }

func (w workTree) write(name, content string) {
	check(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	check(w.t, os.WriteFile(w.path(name), []byte(content), 0o600))
}

func (w workTree) replace(name, old, fresh string) {
	w.t.Helper()
	content, err := os.ReadFile(w.path(name))
	check(w.t, err)
	if !bytes.Contains(content, []byte(old)) {
		w.t.Fatalf("%s does not hold %q", name, old)
	}
	w.write(name, strings.ReplaceAll(string(content), old, fresh))
}

// fairlead runs a command on the work tree, and returns both streams and the exit code as text.
func (w workTree) fairlead(args ...string) string {
	var output bytes.Buffer
	s := session.New(strings.NewReader(""), &output, &output)
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	s.AddFlags(root.PersistentFlags())
	root.AddCommand(local.BuildCommand(s), local.DiffCommand(s))
	config := kubeconfig
	if w.namespace == offline {
		config = w.path("no-kubeconfig")
	}
	root.SetArgs(append([]string{"--kubeconfig", config, "-n", w.namespace, args[0], "--checkout", w.dir}, args[1:]...))
	code := s.Finish(root.ExecuteContext(w.t.Context()))
	return strings.NewReplacer(w.namespace, "NAMESPACE", w.dir, "DIR").Replace(fmt.Sprintf("%sexit %d\n", &output, code))
}

func wantGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		check(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	check(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", path, diff)
	}
	wantNone(t, got, "hunter2", "aHVudGVy")
}

func wantAll(t *testing.T, got string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(got, fragment) {
			t.Errorf("no %q in:\n%s", fragment, got)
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
