package testenv

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"fairlead.dev/internal/testing/localcluster"
)

// BuildNeighbour builds one of Fairlead's controllers, and returns the program's path.
func (e *Env) BuildNeighbour(name string) (string, error) {
	root, err := RepositoryRoot()
	if err != nil {
		return "", err
	}
	program := filepath.Join(e.dir, name)
	if output, err := exec.Command("go", "build", "-C", filepath.Join(root, name), "-ldflags=-s -w", "-o", program).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return program, nil
}

// StartNeighbour builds another of Fairlead's controllers, and runs it with every right until the Env stops.
func (e *Env) StartNeighbour(name string, args ...string) (*Process, error) {
	program, err := e.BuildNeighbour(name)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := e.Kubeconfig(name, "system:masters")
	if err != nil {
		return nil, err
	}
	var process *Process
	err = localcluster.RetryOnTakenPort(func() (err error) {
		process, err = localcluster.StartController(context.Background(), localcluster.ControllerOptions{
			Program: program, Kubeconfig: kubeconfig, LogFile: program + ".log", Args: args,
		})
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

// StartNeighbours is StartNeighbour for several controllers, with the flags that they cannot do without.
func (e *Env) StartNeighbours(names ...string) (processes []*Process, err error) {
	for _, name := range names {
		var args []string
		if name == "source-controller" {
			args = []string{"--storage-path=" + e.StorePath(), "--storage-addr=127.0.0.1:0"}
		}
		process, err := e.StartNeighbour(name, args...)
		if err != nil {
			return nil, err
		}
		processes = append(processes, process)
	}
	return processes, nil
}

// StorePath is the folder in which a neighbouring source-controller keeps its artifacts.
func (e *Env) StorePath() string { return filepath.Join(e.dir, "artifacts") }
