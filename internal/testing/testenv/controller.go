package testenv

import (
	"context"
	"errors"
	"os"

	"fairlead.dev/internal/testing/localcluster"
)

const childVariable = "FAIRLEAD_TESTENV_CHILD"

// canBeChild guards against a test binary that would run its tests again, without end, in place of main.
var canBeChild bool

// Process is a running controller, with Logs, MetricsURL, Kill and Stop.
type Process = localcluster.Controller

// RunMainIfChild goes first in TestMain. In a process made by StartController it runs main and exits, so that a test
// gets a real controller process without linking a second binary.
func RunMainIfChild(main func()) {
	if os.Getenv(childVariable) != "" {
		main()
		os.Exit(0)
	}
	canBeChild = true
}

// StartController runs the main given to RunMainIfChild in a new process, and waits until it is ready. It sets
// --kubeconfig, --health-addr, --metrics-addr and RUNTIME_NAMESPACE, and turns cloud metadata look-ups off.
func (e *Env) StartController(kubeconfig string, args ...string) (*Process, error) {
	return e.StartControllerWithEnv(kubeconfig, nil, args...)
}

// StartControllerWithEnv is StartController with more environment variables, each as NAME=value.
func (e *Env) StartControllerWithEnv(kubeconfig string, variables []string, args ...string) (*Process, error) {
	if !canBeChild {
		return nil, errors.New("call testenv.RunMainIfChild first in TestMain")
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	logFile, err := e.newFile("controller-*.log")
	if err != nil {
		return nil, err
	}
	return e.startController(localcluster.ControllerOptions{
		Program: program, Kubeconfig: kubeconfig, LogFile: logFile, Args: args, Env: append([]string{childVariable + "=1"}, variables...),
	})
}

// startController runs a controller until the Env stops.
func (e *Env) startController(options localcluster.ControllerOptions) (*Process, error) {
	var process *Process
	err := localcluster.RetryOnTakenPort(func() (err error) {
		process, err = localcluster.StartController(context.Background(), options)
		return err
	})
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.controllers = append(e.controllers, process)
	return process, nil
}
