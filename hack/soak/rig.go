package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testregistry"
)

// patience is far below the objects' interval, so that only a controller that recovers by itself passes.
const patience = 2 * time.Minute

// rig is the cluster, the servers and the controllers that all seeds share.
type rig struct {
	ctx context.Context
	// abort ends the run for a failure that is no seed's.
	abort context.CancelCauseFunc
	dir   string

	cluster     *localcluster.Cluster
	client      dynamic.Interface
	api         *apiFront
	gitURL      string
	registry    *testregistry.Registry
	remotes     remoteFaults
	controllers map[string]*supervisor
	struck      tally

	// restarting is held while the API server is down.
	restarting  sync.Mutex
	stopStandIn context.CancelFunc
}

func withRig(ctx context.Context, bin, dir string, use func(*rig) error) (err error) {
	r := &rig{dir: dir, controllers: map[string]*supervisor{}}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	crds, err := localcluster.CRDFiles(filepath.Join("manifests", "crds"))
	if err != nil {
		return err
	}
	if r.cluster, err = localcluster.Start(r.ctx, localcluster.Options{Dir: dir, CRDFiles: crds}); err != nil {
		return err
	}
	defer r.cluster.Stop()
	if r.client, err = dynamic.NewForConfig(r.cluster.Config); err != nil {
		return err
	}
	if r.api, err = startAPIFront(r.cluster.Config); err != nil {
		return err
	}
	defer r.api.server.Close()
	repositories, err := gitserver.Handler(filepath.Join(dir, "git"))
	if err != nil {
		return err
	}
	git := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { r.remotes.serve(w, request, repositories) }))
	defer git.Close()
	r.gitURL = git.URL
	if r.registry, err = testregistry.Start(r.ctx, testregistry.Options{}); err != nil {
		return err
	}
	defer r.registry.Close()
	r.registry.Intercept(r.remotes.serve)

	defer r.stopControllers()
	if err := errors.Join(r.startStandIn(), r.createNamespace(localcluster.RuntimeNamespace), r.startControllers(bin)); err != nil {
		return err
	}
	return errors.Join(use(r), context.Cause(r.ctx))
}

func (r *rig) createNamespace(name string) error {
	return r.create("", fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name))
}

// storage stands for the controllers' volumes.
func (r *rig) storage(names ...string) string {
	return filepath.Join(r.dir, "storage", filepath.Join(names...))
}

func (r *rig) startControllers(bin string) error {
	ports, err := localcluster.FreePorts(1)
	if err = errors.Join(err, os.MkdirAll(r.storage("tmp"), 0o700)); err != nil {
		return err
	}
	address := fmt.Sprintf("127.0.0.1:%d", ports[0])
	for name, args := range map[string][]string{
		sourceController:    {"--storage-path=" + r.storage("sources"), "--storage-addr=" + address, "--storage-adv-addr=" + address, "--artifact-retention-ttl=3s"},
		kustomizeController: nil,
		helmController:      nil,
		imageController:     {"--storage-path=" + r.storage("images")},
	} {
		options := localcluster.ControllerOptions{
			Program: filepath.Join(bin, name), Args: args, Env: []string{"TMPDIR=" + r.storage("tmp")},
			Kubeconfig: filepath.Join(r.dir, name+".kubeconfig"), LogFile: filepath.Join(r.dir, name),
		}
		if _, err := os.Stat(options.Program); err != nil {
			return err
		}
		if err := localcluster.WriteKubeconfig(r.api.configFor(name), options.Kubeconfig); err != nil {
			return err
		}
		r.controllers[name] = supervise(r.ctx, options, r.abort)
	}
	return nil
}

func (r *rig) stopControllers() {
	r.abort(nil)
	for _, controller := range r.controllers {
		<-controller.stopped
	}
}

func (r *rig) checkControllers() (err error) {
	for _, controller := range r.controllers {
		err = errors.Join(err, controller.checkLogs())
	}
	return err
}

func (r *rig) startStandIn() error {
	var ctx context.Context
	ctx, r.stopStandIn = context.WithCancel(r.ctx)
	return r.cluster.StartNodeStandIn(ctx, "")
}

// restartAPIServer returns at once, so that commits go on while the server is down.
func (r *rig) restartAPIServer() bool {
	if !r.restarting.TryLock() {
		return false
	}
	go func() {
		defer r.restarting.Unlock()
		// A new stand-in is there sooner than the old one's back-off ends.
		r.stopStandIn()
		if err := errors.Join(r.cluster.RestartAPIServer(r.ctx), r.startStandIn()); err != nil {
			r.abort(fmt.Errorf("restarting the API server: %w", err))
		}
	}()
	return true
}

// heal ends all faults. It repairs nothing that they broke.
func (r *rig) heal() {
	r.api.heal()
	r.remotes.heal()
	r.restarting.Lock()
	defer r.restarting.Unlock()
}

// await polls until check returns nil, or a verdict that no wait can change.
func (r *rig) await(check func() error) error {
	tick, deadline := time.Tick(300*time.Millisecond), time.After(patience)
	for {
		err := check()
		if _, final := errors.AsType[finalError](err); err == nil || final {
			return err
		}
		select {
		case <-tick:
		case <-deadline:
			return fmt.Errorf("after %s: %w", patience, err)
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
	}
}

type finalError struct{ error }
