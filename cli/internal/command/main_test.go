package command

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"k8s.io/klog/v2"

	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testenv"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const gitPassword = "correct-horse-battery"

// world is a cluster, its controllers and a git server that wants a password.
type world struct {
	*testenv.Env
	dir, kubeconfig, gitURL string
	repository              *gitserver.Repository
}

// TestLifeOfACluster runs its parts in order, since the first and the last change the whole cluster.
func TestLifeOfACluster(t *testing.T) {
	klog.SetLogger(logr.Discard())
	w := newWorld(t)
	if !t.Run("install", w.testInstall) {
		return
	}
	_, err := w.StartNeighbours("source-controller", "kustomize-controller", "helm-controller")
	check(t, err)
	if !t.Run("bootstrap", w.testBootstrap) {
		return
	}
	t.Run("inspect", w.testInspect)
	t.Run("trace", w.testTrace)
	t.Run("why", w.testWhy)
	t.Run("steer", w.testSteer)
	t.Run("approve", w.testApprove)
	t.Run("generated", w.testGenerated)
	t.Run("bootstrap again", w.testBootstrapAgain)
	t.Run("watch", w.testWatch)
	t.Run("bad input", w.testBadInput)
	t.Run("uninstall", w.testUninstall)
}

func newWorld(t *testing.T) *world {
	env, err := testenv.Start(testenv.WithoutCRDs())
	check(t, err)
	t.Cleanup(env.Stop)
	w := &world{Env: env, dir: t.TempDir()}
	w.kubeconfig, err = env.Kubeconfig("someone", "system:masters")
	check(t, err)
	check(t, env.Cluster.StartNodeStandIn(t.Context(), "fairlead-system"))
	check(t, env.Cluster.StartNodeStandIn(t.Context(), "default"))

	git, err := gitserver.Handler(w.dir)
	check(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != gitPassword {
			response.WriteHeader(http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(response, request)
	}))
	t.Cleanup(server.Close)
	w.gitURL = server.URL + "/platform.git"
	w.repository, err = gitserver.Create(filepath.Join(w.dir, "platform.git"), filepath.Join(w.dir, "work"))
	check(t, err)
	check(t, os.CopyFS(w.repository.WorkTree, os.DirFS("testdata/repository")))
	w.push(t, nil)
	return w
}

func (w *world) push(t *testing.T, files map[string]string) {
	t.Helper()
	check(t, w.repository.Write(files))
	_, err := w.repository.Commit("Change something")
	check(t, err)
}

// run returns what a user would see of a command line, without the progress lines, which depend on time.
func (w *world) run(ctx context.Context, input, line string) string {
	var out bytes.Buffer
	s := session.New(strings.NewReader(input), &out, &out)
	root := New(s)
	root.SetArgs(append([]string{"--kubeconfig=" + w.kubeconfig}, strings.Fields(line)...))
	if code := s.Finish(root.ExecuteContext(ctx)); code != 0 {
		fmt.Fprintf(&out, "[exit %d]\n", code)
	}
	return progress.ReplaceAllString(out.String(), "")
}

// await waits until a command's output holds a fragment.
func (w *world) await(t *testing.T, line, fragment string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if output := w.run(t.Context(), "", line); !strings.Contains(output, fragment) {
			return fmt.Errorf("fairlead %s does not say %q:\n%s", line, fragment, output)
		}
		return nil
	})
}

var progress = regexp.MustCompile(`(?m)^….*\n`)

// changing is what differs between runs, or with the set of controllers.
var changing = [][2]string{
	{`sha1:[0-9a-f]{40}`, "sha1:<commit>"}, {`sha1:[0-9a-f]{8}`, "sha1:<commit>"}, {`\bp[0-9a-f]{11}\b`, "<plan-id---->"},
	{`127\.0\.0\.1:\d+`, "<host>"}, {`\d{4}-\d\d-\d\dT[\d:]+Z`, "<time>"}, {`v\d+\.\d+\.\d+`, "<version>"},
	{`\([1-9]\d* objects changed`, "(<n> objects changed"}, {`use one of .*`, "use one of <kinds>"}, {`/\S*/TestLife\S*/`, "<dir>/"},
	{`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, "<uid>"}, {`\b(\d+m)?\d+s {2,}|\b\d+m {2,}`, "<t>  "},
}

// transcript gathers commands and their output, and compares them with a golden file when the test ends.
type transcript struct {
	t     *testing.T
	world *world
	text  string
}

func (w *world) transcript(t *testing.T, name string) *transcript {
	tr := &transcript{t: t, world: w}
	t.Cleanup(func() {
		for _, pair := range changing {
			tr.text = regexp.MustCompile(pair[0]).ReplaceAllString(tr.text, pair[1])
		}
		file := filepath.Join("testdata", name+".golden")
		if *update {
			check(t, os.WriteFile(file, []byte(tr.text), 0o644))
		}
		want, err := os.ReadFile(file)
		check(t, err)
		if diff := cmp.Diff(string(want), tr.text); diff != "" {
			t.Errorf("the output differs from %s (-want +got); -update rewrites it:\n%s", file, diff)
		}
	})
	return tr
}

func (tr *transcript) run(lines ...string) {
	for _, line := range lines {
		tr.answer("", line)
	}
}

func (tr *transcript) answer(input, line string) {
	tr.text += "$ fairlead " + line + "\n" + tr.world.run(tr.t.Context(), input, line) + "\n"
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got, fragment string) {
	t.Helper()
	if !strings.Contains(got, fragment) {
		t.Errorf("%q is not in:\n%s", fragment, got)
	}
}
