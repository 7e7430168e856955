// Package testregistry runs a real OCI registry for tests, the demo and the
// end-to-end suite. Requests pass through a front that records them and lets a
// test answer in the registry's place.
package testregistry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"

	"fairlead.dev/internal/testing/localcluster"
)

// Options configure a Registry. The zero value is plain HTTP on loopback, open to all.
type Options struct {
	// Host is the IP address to listen on.
	Host string
	// Username and Password, if set, are needed for every request.
	Username, Password string
	// TLS serves HTTPS with a certificate made for the occasion.
	TLS bool
}

// Interceptor sees a request first. It answers it, or hands it to the registry.
type Interceptor func(w http.ResponseWriter, r *http.Request, registry http.Handler)

// Registry is a running registry.
type Registry struct {
	// Host is host:port, as in a repository's name.
	Host string
	// CA is the PEM certificate to trust, with Options.TLS.
	CA []byte

	options Options
	folder  string
	process *localcluster.Process
	front   *http.Server
	backend http.Handler

	mu          sync.Mutex
	requests    []string
	interceptor Interceptor
}

// Start runs docker-registry or registry, whichever is on PATH, until Close.
func Start(ctx context.Context, options Options) (*Registry, error) {
	folder, err := os.MkdirTemp("", "registry")
	if err != nil {
		return nil, err
	}
	r := &Registry{options: options, folder: folder}
	if err = r.startBackend(ctx); err == nil {
		err = r.startFront()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close stops the registry and removes what it stored.
func (r *Registry) Close() {
	if r.front != nil {
		_ = r.front.Close()
	}
	if r.process != nil {
		r.process.Kill()
	}
	_ = os.RemoveAll(r.folder)
}

// Intercept replaces the interceptor. nil removes it.
func (r *Registry) Intercept(interceptor Interceptor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interceptor = interceptor
}

// Count says how many requests so far had the text in "<method> <path>".
func (r *Registry) Count(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := 0
	for _, request := range r.requests {
		if strings.Contains(request, text) {
			count++
		}
	}
	return count
}

// ServeHTTP is the front, for a test that serves it under another name too.
func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request.Method+" "+request.URL.Path)
	interceptor := r.interceptor
	r.mu.Unlock()
	if interceptor == nil {
		r.backend.ServeHTTP(w, request)
		return
	}
	interceptor(w, request, r.backend)
}

func (r *Registry) startBackend(ctx context.Context) error {
	program, err := exec.LookPath("docker-registry")
	if err != nil {
		if program, err = exec.LookPath("registry"); err != nil {
			return errors.New("neither docker-registry nor registry is on PATH; `make test` fetches it")
		}
	}
	socket := filepath.Join(r.folder, "socket")
	config, err := r.writeConfig(socket)
	if err != nil {
		return err
	}
	cmd := exec.Command(program, "serve", config)
	// Version 3 would send traces to a port of this machine.
	cmd.Env = []string{"OTEL_TRACES_EXPORTER=none"}
	if r.process, err = localcluster.StartProcess(cmd, filepath.Join(r.folder, "log")); err != nil {
		return err
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", socket)
	}
	r.backend = &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: dial},
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetXForwarded()
			request.Out.URL.Scheme, request.Out.URL.Host = "http", "registry"
		},
	}
	return r.process.WaitUntil(ctx, func(ctx context.Context) error {
		conn, err := dial(ctx, "", "")
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (r *Registry) writeConfig(socket string) (string, error) {
	config := fmt.Sprintf(`version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}, delete: {enabled: true}}
http: {net: unix, addr: %q}
`, filepath.Join(r.folder, "data"), socket)
	if r.options.Username != "" {
		hash, err := bcrypt.GenerateFromPassword([]byte(r.options.Password), bcrypt.MinCost)
		if err != nil {
			return "", err
		}
		users := filepath.Join(r.folder, "htpasswd")
		if err := os.WriteFile(users, fmt.Appendf(nil, "%s:%s\n", r.options.Username, hash), 0o600); err != nil {
			return "", err
		}
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", users)
	}
	name := filepath.Join(r.folder, "config.yaml")
	return name, os.WriteFile(name, []byte(config), 0o600)
}

func (r *Registry) startFront() error {
	host := cmp.Or(r.options.Host, "127.0.0.1")
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return err
	}
	r.Host = listener.Addr().String()
	if r.options.TLS {
		var certificate tls.Certificate
		if certificate, r.CA, err = SelfSigned(host); err != nil {
			return errors.Join(err, listener.Close())
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
	}
	r.front = &http.Server{Handler: r, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = r.front.Serve(listener) }()
	return nil
}
