//go:build e2e

package e2e

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

const (
	bootstrapLine  = "kustomize build manifests | kubectl apply -f -"
	lockedDownLine = "kustomize build manifests/overlays/locked-down | kubectl apply -f -"
)

var (
	root    string
	cluster localcluster.Kubectl

	gitRoot, gitURL string
	gitPassword     = rand.Text()
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		log.Fatal(err)
	}
}

func runSuite(m *testing.M) error {
	kubeconfig, gitHost := os.Getenv("E2E_KUBECONFIG"), os.Getenv("E2E_GIT_HOST")
	if kubeconfig == "" || gitHost == "" {
		return errors.New("set E2E_KUBECONFIG to a throw-away cluster, and E2E_GIT_HOST to the address at which its pods reach this machine; see docs/development.md")
	}
	scratch, err := os.MkdirTemp("", "fairlead-e2e-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if root, err = testenv.RepositoryRoot(); err != nil {
		return err
	}
	if cluster.Kubeconfig, err = filepath.Abs(kubeconfig); err != nil {
		return err
	}
	cluster.CacheDir, gitRoot = filepath.Join(scratch, "kubectl"), filepath.Join(scratch, "git")

	server, err := serveGit(gitHost)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := loadImages(); err != nil {
		return err
	}
	// Pods of an earlier run would keep an older image of the same name.
	if _, err := cluster.Run("", "-n", "fairlead-system", "delete", "deployments", "-l", "app.kubernetes.io/part-of=fairlead", "--cascade=foreground"); err != nil {
		return err
	}
	if _, err := install(bootstrapLine); err != nil {
		return err
	}
	m.Run()
	return nil
}

func serveGit(host string) (*httptest.Server, error) {
	backend, err := gitserver.Handler(gitRoot)
	if err != nil {
		return nil, err
	}
	// A name such as host.docker.internal is one that the cluster forwards to this machine's loopback.
	address := "127.0.0.1"
	if net.ParseIP(host) != nil {
		address = host
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	if err != nil {
		return nil, fmt.Errorf("serving git at E2E_GIT_HOST: %w", err)
	}
	gitURL = "http://" + net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != gitPassword {
			http.Error(w, "wrong password", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})}}
	server.Start()
	return server, nil
}

func loadCommand() string { return cmp.Or(os.Getenv("E2E_LOAD_IMAGE"), "kind load image-archive") }

func loadImages() error {
	_, err := shell(`for archive in dist/images/*.tar dist/e2e/workload.tar; do ` + loadCommand() + ` "$archive"; done`)
	return err
}

// install runs an installation line, waits until only its pods are left and Ready, and returns what the line printed.
func install(line string) (string, error) {
	output, err := shell(line)
	if err != nil {
		return "", err
	}
	if _, err := cluster.Run("", "-n", "fairlead-system", "rollout", "status", "deployment", "--timeout=3m"); err != nil {
		return "", fmt.Errorf("%w\n%s", err, describeControllers())
	}
	// A pod that is on its way out may still be the leader.
	leaving, err := cluster.Run("", "-n", "fairlead-system", "get", "pods", "-o", "jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.name}")
	if pods := strings.Fields(leaving); err == nil && len(pods) > 0 {
		_, err = cluster.Run("", append([]string{"-n", "fairlead-system", "delete", "pod", "--ignore-not-found"}, pods...)...)
	}
	return output, err
}

func describeControllers() string {
	output, err := shell(`kubectl -n fairlead-system get pods,events
		kubectl -n fairlead-system logs -l app.kubernetes.io/part-of=fairlead --prefix --tail=40`)
	if err != nil {
		return err.Error()
	}
	return output
}

// shell runs a script in the repository's root, and returns all that it printed.
func shell(script string) (string, error) {
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = root
	cmd.Env = append(cmd.Environ(), cluster.Env()...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return string(output), nil
}
