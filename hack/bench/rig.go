package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/dynamic"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/localcluster"
)

const (
	namespace = "default"
	// controllerUser is whose requests are counted.
	controllerUser = "controllers"
)

// rig is one run's cluster, git server and controllers. After a failure its methods do nothing, so that a workload reads as a script.
type rig struct {
	ctx      context.Context
	engine   engine
	workload workload
	dir      string
	results  *table
	// profiles is empty unless profiles are wanted.
	profiles string
	err      error

	cluster     *localcluster.Cluster
	client      dynamic.Interface
	repository  *gitserver.Repository
	gitURL      string
	storagePort int
	controllers map[string]*localcluster.Controller
	workerPeaks map[string]*atomic.Int64
	profileURLs map[string]string
	mirrors     map[string]*mirror
}

func runOnce(ctx context.Context, w workload, e engine, results *table, profiles string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dir, err := os.MkdirTemp("", "fairlead-bench")
	if err != nil {
		return err
	}
	r := &rig{
		ctx: ctx, engine: e, workload: w, dir: dir, results: results,
		controllers: map[string]*localcluster.Controller{}, profileURLs: map[string]string{}, mirrors: map[string]*mirror{},
		workerPeaks: map[string]*atomic.Int64{},
	}
	if e.name == fairlead {
		r.profiles = profiles
	}
	if err := r.run(cancel); err != nil {
		return fmt.Errorf("%w\nThe logs are in %s", err, dir)
	}
	return os.RemoveAll(dir)
}

func (r *rig) run(stopWatching func()) (err error) {
	if r.cluster, err = localcluster.Start(r.ctx, localcluster.Options{Dir: r.dir, CRDFiles: r.engine.crds, Audit: true}); err != nil {
		return err
	}
	defer r.cluster.Stop()
	defer stopWatching()
	gitDir := filepath.Join(r.dir, "git")
	if r.repository, err = gitserver.Create(filepath.Join(gitDir, "repo.git"), filepath.Join(r.dir, "work")); err != nil {
		return err
	}
	handler, err := gitserver.Handler(gitDir)
	if err != nil {
		return err
	}
	git := httptest.NewServer(handler)
	defer git.Close()
	r.gitURL = git.URL + "/repo.git"
	if r.client, err = dynamic.NewForConfig(r.cluster.Config); err != nil {
		return err
	}
	config, err := r.cluster.UserConfig(controllerUser, "system:masters")
	if err != nil {
		return err
	}
	r.fail(localcluster.WriteKubeconfig(config, filepath.Join(r.dir, "kubeconfig")))
	r.storagePort = r.freePort()
	r.create(1, func(int) object {
		return object{"kind": "Namespace", "metadata": object{"name": localcluster.RuntimeNamespace}}
	})
	defer r.killControllers()
	r.startControllers()
	if r.err == nil {
		r.workload.run(r)
	}
	return r.err
}

// fail keeps the first error.
func (r *rig) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *rig) freePort() int {
	ports, err := localcluster.FreePorts(1)
	if r.fail(err); err != nil {
		return 0
	}
	return ports[0]
}

func (r *rig) startControllers() {
	for _, name := range append([]string{"source-controller"}, r.workload.controllers...) {
		args := slices.Clone(r.engine.flags)
		if name == "source-controller" {
			address, storage := fmt.Sprintf("127.0.0.1:%d", r.storagePort), filepath.Join(r.dir, "artifacts")
			r.fail(os.MkdirAll(storage, 0o700))
			args = append(args, "--storage-path="+storage, "--storage-addr="+address, "--storage-adv-addr="+address)
		}
		if r.profiles != "" {
			address := fmt.Sprintf("127.0.0.1:%d", r.freePort())
			args, r.profileURLs[name] = append(args, "--pprof-addr="+address), "http://"+address+"/debug/pprof/"
		}
		if r.err != nil {
			return
		}
		controller, err := localcluster.StartController(r.ctx, localcluster.ControllerOptions{
			Program: filepath.Join(r.engine.bin, name), Args: args, LogFile: filepath.Join(r.dir, name+".log"),
			Kubeconfig: filepath.Join(r.dir, "kubeconfig"), NoKubeconfigFlag: true,
		})
		if r.fail(err); err == nil {
			r.controllers[name], r.workerPeaks[name] = controller, sampleWorkers(controller.PID())
		}
	}
}

func (r *rig) killControllers() {
	for name, controller := range r.controllers {
		controller.Kill()
		delete(r.controllers, name)
	}
}

// standInForNode is for workloads that wait for rollouts.
func (r *rig) standInForNode() { r.fail(r.cluster.StartNodeStandIn(r.ctx, namespace)) }

// push returns the new commit's hash. No controller knows of it until notify.
func (r *rig) push(files map[string]string) string {
	if r.fail(r.repository.Write(files)); r.err != nil {
		return ""
	}
	commit, err := r.repository.Commit("Change")
	r.fail(err)
	return commit
}
