package testenv

import (
	"path/filepath"

	"fairlead.dev/internal/testing/localcluster"
)

// StartNeighbour runs another of Fairlead's controllers with every right until the Env stops.
func (e *Env) StartNeighbour(name string, args ...string) (*Process, error) {
	program, err := Program(name)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := e.Kubeconfig(name, "system:masters")
	if err != nil {
		return nil, err
	}
	return e.startController(localcluster.ControllerOptions{
		Program: program, Kubeconfig: kubeconfig, LogFile: filepath.Join(e.dir, name+".log"), Args: args,
	})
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
