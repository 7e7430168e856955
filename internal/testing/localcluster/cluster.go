// Package localcluster runs a real etcd and kube-apiserver on loopback, for tests, the sandbox and benchmarks.
//
// The cluster has RBAC and service account tokens, but no node and no controller manager: no pod runs, nothing is
// garbage collected, a deleted Namespace stays Terminating and aggregated ClusterRoles (admin, edit, view) stay empty.
// It never reads or writes the user's kubeconfig.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// AdminUser is the user that Cluster.Config authenticates as.
const AdminUser = "admin"

// Options says how to start a cluster.
type Options struct {
	// Dir receives the data, keys and logs. It must exist, and the caller removes it.
	Dir string
	// CRDFiles are installed before Start returns.
	CRDFiles []string
	// Audit records every request for Cluster.Requests.
	Audit bool
	// ServerEnv holds more environment variables for etcd and the API server, each as NAME=value.
	ServerEnv []string
}

// Cluster is a running API server.
type Cluster struct {
	// Config has every right and no rate limit.
	Config *rest.Config

	dir       string
	serverEnv []string
	authority *authority
	audit     *auditLog
	etcd      *Process
	apiServer *Process
	// These are kept for a restart.
	etcdURL, etcdPeerURL string
	apiServerArgs        []string
}

// Start returns once the API server is ready and serves the CRDs. The context bounds only the start.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	c := &Cluster{dir: opts.Dir, serverEnv: opts.ServerEnv}
	var err error
	if c.authority, err = newAuthority(opts.Dir); err != nil {
		return nil, fmt.Errorf("making the cluster's keys: %w", err)
	}
	if opts.Audit {
		if c.audit, err = newAuditLog(opts.Dir); err != nil {
			return nil, err
		}
	}
	if err := RetryOnTakenPort(func() error { return c.start(ctx) }); err != nil {
		return nil, err
	}
	if err := c.InstallCRDs(ctx, opts.CRDFiles...); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends both servers. Nothing in them is worth a graceful exit.
func (c *Cluster) Stop() {
	for _, p := range []*Process{c.apiServer, c.etcd} {
		if p != nil {
			p.Kill()
		}
	}
}

func (c *Cluster) start(ctx context.Context) (err error) {
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	c.etcdURL, c.etcdPeerURL = fmt.Sprintf("http://127.0.0.1:%d", ports[0]), fmt.Sprintf("http://127.0.0.1:%d", ports[1])
	if err := c.runEtcd(ctx); err != nil {
		return err
	}
	return c.startAPIServer(ctx, ports[2])
}

func (c *Cluster) runEtcd(ctx context.Context) (err error) {
	c.etcd, err = c.run("etcd",
		"--data-dir", c.etcdDir(), "--unsafe-no-fsync", "--log-level", "warn",
		"--listen-client-urls", c.etcdURL, "--advertise-client-urls", c.etcdURL, "--listen-peer-urls", c.etcdPeerURL)
	if err != nil {
		return err
	}
	return c.etcd.WaitForURL(ctx, c.etcdURL+"/health")
}

func (c *Cluster) startAPIServer(ctx context.Context, port int) (err error) {
	args := []string{
		"--etcd-servers", c.etcdURL, "--bind-address", "127.0.0.1", "--secure-port", fmt.Sprint(port),
		// Together these let the server start on a machine with no default route.
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
		"--service-cluster-ip-range", "10.96.0.0/16", "--authorization-mode", "RBAC", "--allow-privileged",
		"--tls-cert-file", filepath.Join(c.dir, serverCertFile), "--tls-private-key-file", filepath.Join(c.dir, serverKeyFile),
		"--client-ca-file", filepath.Join(c.dir, authorityFile),
		"--service-account-issuer", "https://kubernetes.default.svc",
		"--service-account-key-file", filepath.Join(c.dir, serverKeyFile),
		"--service-account-signing-key-file", filepath.Join(c.dir, serverKeyFile),
		// Nothing creates the default ServiceAccount that this plugin would demand for a Pod.
		"--disable-admission-plugins", "ServiceAccount",
	}
	if c.audit != nil {
		args = append(args, c.audit.flags()...)
	}
	if c.Config, err = c.authority.userConfig(fmt.Sprintf("https://127.0.0.1:%d", port), AdminUser, "system:masters"); err != nil {
		return err
	}
	c.apiServerArgs = args
	return c.runAPIServer(ctx)
}

// RestartAPIServer kills the API server, and returns once a new one is ready at the same address.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.apiServer.Kill()
	return RetryOnTakenPort(func() error { return c.runAPIServer(ctx) })
}

func (c *Cluster) runAPIServer(ctx context.Context) error {
	clients, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	if c.apiServer, err = c.run("kube-apiserver", c.apiServerArgs...); err != nil {
		return err
	}
	return c.apiServer.WaitUntil(ctx, func(ctx context.Context) error {
		return errors.Join(
			clients.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(),
			clients.RESTClient().Get().AbsPath("/api/v1/namespaces/default").Do(ctx).Error())
	})
}

func (c *Cluster) run(tool string, args ...string) (*Process, error) {
	path, err := FindTool(tool)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...)
	cmd.Env = append(cmd.Environ(), c.serverEnv...)
	return StartProcess(cmd, filepath.Join(c.dir, tool+".log"))
}

// FindTool returns the absolute path of a program, looking in KUBEBUILDER_ASSETS and then on PATH.
func FindTool(name string) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return filepath.Abs(path)
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither in KUBEBUILDER_ASSETS nor on PATH (`make test` and `make demo` fetch it): %w", name, err)
	}
	return filepath.Abs(path)
}
