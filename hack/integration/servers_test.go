package integration

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testgithub"
	"fairlead.dev/internal/testing/testregistry"
)

// servers are what the tour's sources and alerts lead to. Each wants a planted credential.
type servers struct {
	Git, Charts, Proxy, Chat *httptest.Server
	SSH                      *gitserver.SSHServer
	App                      *testgithub.App
	Registry                 *testregistry.Registry
	BucketEndpoint           string
	Repository               *gitserver.Repository

	alerts transcript
}

// transcript collects what a server is sent.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) add(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.WriteString(text + "\n")
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func startServers(t *testing.T, secrets *planted, sshPublicKey string) *servers {
	s := &servers{App: testgithub.Start(t)}
	s.startGit(t, secrets, sshPublicKey)
	s.startCharts(t, secrets)
	s.startRegistry(t, secrets)
	s.startBucket(t, secrets)
	s.startProxy(t, secrets)
	s.Chat = serveTLS(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.alerts.add(string(body))
	}))
	return s
}

// serveTLS gives every server the same certificate.
func serveTLS(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("robot:"+password))
}

func guarded(admits func(*http.Request) bool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !admits(r) {
			http.Error(w, "wrong password", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *servers) startGit(t *testing.T, secrets *planted, sshPublicKey string) {
	dir := t.TempDir()
	handler, err := gitserver.Handler(dir)
	check(t, err)
	logins := map[string]bool{basic(secrets.value("git password")): true, "Bearer " + secrets.value("git token"): true}
	s.Git = serveTLS(t, guarded(func(r *http.Request) bool { return logins[r.Header.Get("Authorization")] || s.App.Admits(r) }, handler))
	s.Repository, err = gitserver.Create(filepath.Join(dir, "acme", "shop.git"), t.TempDir())
	check(t, err)
	s.SSH, err = gitserver.StartSSH(t.TempDir(), sshPublicKey)
	check(t, err)
	t.Cleanup(s.SSH.Close)
}

func (s *servers) startCharts(t *testing.T, secrets *planted) {
	dir, login := t.TempDir(), basic(secrets.value("Helm repository password"))
	run(t, ".", "helm", "package", "testdata/tour/repository/chart", "--destination", dir)
	run(t, dir, "helm", "repo", "index", ".")
	s.Charts = serveTLS(t, guarded(func(r *http.Request) bool { return r.Header.Get("Authorization") == login }, http.FileServer(http.Dir(dir))))
}

func (s *servers) startRegistry(t *testing.T, secrets *planted) {
	var err error
	s.Registry, err = testregistry.Start(t.Context(), testregistry.Options{Username: "robot", Password: secrets.value("registry password")})
	check(t, err)
	t.Cleanup(s.Registry.Close)
	_, err = s.Registry.Push(t.Context(), "shop:1.1.0", nil, testregistry.Layer{
		MediaType: "application/vnd.oci.image.layer.v1.tar+gzip",
		Content:   testenv.Tarball(t, map[string]string{"page.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: from-registry}}"}),
	})
	check(t, err)
}

func (s *servers) startBucket(t *testing.T, secrets *planted) {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "shop"), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "shop", "page.yaml"), []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: from-bucket}}"), 0o600))
	check(t, localcluster.RetryOnTakenPort(func() error {
		ports, err := localcluster.FreePorts(1)
		check(t, err)
		s.BucketEndpoint = fmt.Sprint("127.0.0.1:", ports[0])
		keys := secrets.value("bucket access key") + "," + secrets.value("bucket secret key")
		rclone, err := localcluster.StartProcess(exec.Command("rclone", "serve", "s3", dir, "--addr", s.BucketEndpoint, "--auth-key", keys, "--config="), filepath.Join(t.TempDir(), "log"))
		check(t, err)
		t.Cleanup(rclone.Kill)
		return rclone.WaitUntil(t.Context(), func(context.Context) error {
			conn, err := net.Dial("tcp", s.BucketEndpoint)
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}))
}

// startProxy tunnels to the git server, whatever it is asked for.
func (s *servers) startProxy(t *testing.T, secrets *planted) {
	login := basic(secrets.value("proxy password"))
	tunnel := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", s.Git.Listener.Addr().String())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer func() { _ = far.Close() }()
		takeOver(w, func(near net.Conn) {
			_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
			go func() {
				_, _ = io.Copy(far, near)
				_ = far.Close()
			}()
			_, _ = io.Copy(near, far)
		})
	})
	s.Proxy = serveTLS(t, guarded(func(r *http.Request) bool { return r.Header.Get("Proxy-Authorization") == login }, tunnel))
}

// takeOver hands a request's connection to talk, and then closes it.
func takeOver(w http.ResponseWriter, talk func(net.Conn)) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		talk(conn)
		_ = conn.Close()
	}
}
