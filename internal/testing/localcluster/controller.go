package localcluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
)

// RuntimeNamespace is the namespace that controllers are told they run in.
const RuntimeNamespace = "fairlead-system"

// ControllerOptions says how to run a controller beside the cluster.
type ControllerOptions struct {
	Program    string
	Kubeconfig string
	LogFile    string
	// NoKubeconfigFlag is for a program that only reads $KUBECONFIG.
	NoKubeconfigFlag bool
	// Args and Env come last, so they override what StartController sets.
	Args, Env []string
}

// Controller is a running controller.
type Controller struct {
	*Process
	metricsAddr string
}

// MetricsURL returns the address of the controller's Prometheus metrics.
func (c *Controller) MetricsURL() string { return "http://" + c.metricsAddr + "/metrics" }

// StartController runs a controller with its health and metrics on free loopback ports, and waits until it is ready.
func StartController(ctx context.Context, opts ControllerOptions) (*Controller, error) {
	ports, err := FreePorts(2)
	if err != nil {
		return nil, err
	}
	healthAddr, metricsAddr := fmt.Sprintf("127.0.0.1:%d", ports[0]), fmt.Sprintf("127.0.0.1:%d", ports[1])
	args := []string{"--health-addr=" + healthAddr, "--metrics-addr=" + metricsAddr}
	if !opts.NoKubeconfigFlag {
		args = append(args, "--kubeconfig="+opts.Kubeconfig)
	}
	cmd := exec.Command(opts.Program, append(args, opts.Args...)...)
	cmd.Env = slices.Concat(os.Environ(), []string{
		"KUBECONFIG=" + opts.Kubeconfig,
		"RUNTIME_NAMESPACE=" + RuntimeNamespace,
		// Cloud SDKs would ask the machine's metadata service for an identity. AWS has a switch for that; Google's is
		// sent to the controller's own health port, which answers 404, and Azure's is kept to its variables.
		"AWS_EC2_METADATA_DISABLED=true",
		"GCE_METADATA_HOST=" + healthAddr,
		"AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
	}, opts.Env)
	process, err := StartProcess(cmd, opts.LogFile)
	if err != nil {
		return nil, err
	}
	if err := process.WaitForURL(ctx, "http://"+healthAddr+"/readyz"); err != nil {
		process.Kill()
		return nil, err
	}
	return &Controller{Process: process, metricsAddr: metricsAddr}, nil
}
