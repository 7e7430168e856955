package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testregistry"
)

const (
	// patience is far below the objects' interval, so that only a controller that recovers by itself passes.
	patience = 2 * time.Minute
	// pollInterval is long because a look at a namespace takes 15 lists, which would slow the controllers down.
	pollInterval = 750 * time.Millisecond
)

// rig is the cluster, the servers and the controllers that all seeds share.
type rig struct {
	ctx context.Context
	// abort ends the run for a failure that is no seed's.
	abort    context.CancelCauseFunc
	bin, dir string

	cluster  *localcluster.Cluster
	client   dynamic.Interface
	api      *apiFront
	registry *testregistry.Registry
	charts   chartRepositories
	remotes  remoteFaults
	// These are the addresses of the git server, the Helm repositories and the service that takes alerts.
	gitURL, chartsURL, alertsURL string
	passwords                    []password

	// controllers are by the replica's name.
	controllers map[string]*supervisor
	leaders     leaders
	// stories holds the seeds of this round, by namespace.
	stories sync.Map
	// struck counts the faults, and seen what the checks have had to judge.
	struck, seen tally

	// outages are the faults that last. restarting is held during those of the cluster.
	outages     sync.WaitGroup
	restarting  sync.Mutex
	restores    restores
	stopStandIn context.CancelFunc
}

func withRig(ctx context.Context, bin, dir string, use func(*rig) error) (err error) {
	r := &rig{bin: bin, dir: dir, controllers: map[string]*supervisor{}, charts: chartRepositories{files: map[string][]byte{}}}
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
	if r.api, err = startAPIFront(r.cluster.Config, r); err != nil {
		return err
	}
	defer r.api.server.Close()
	repositories, err := gitserver.Handler(filepath.Join(dir, "git"))
	if err != nil {
		return err
	}
	git, charts := r.remotes.start(gitFetch, repositories), r.remotes.start(chartPull, &r.charts)
	alerts := r.remotes.start(alertPost, http.HandlerFunc(r.receiveAlert))
	defer git.Close()
	defer charts.Close()
	defer alerts.Close()
	r.gitURL, r.chartsURL, r.alertsURL = git.URL, charts.URL, alerts.URL
	if r.registry, err = testregistry.Start(r.ctx, testregistry.Options{}); err != nil {
		return err
	}
	defer r.registry.Close()
	r.registry.Intercept(func(w http.ResponseWriter, request *http.Request, registry http.Handler) {
		r.remotes.serve(w, request, registryPull, registry)
	})

	defer r.stopControllers()
	if err := errors.Join(r.startStandIn(), r.createNamespace(localcluster.RuntimeNamespace), r.encryptPasswords()); err != nil {
		return err
	}
	if err := r.startControllers(); err != nil {
		return err
	}
	return errors.Join(use(r), context.Cause(r.ctx))
}

func (r *rig) createNamespace(name string) error {
	return r.create("", fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name))
}

// storyOf returns the running seed that a path or a namespace belongs to, or nil.
func (r *rig) storyOf(path string) *story {
	found, _ := r.stories.Load(seedName.FindString(path))
	s, _ := found.(*story)
	return s
}

// await polls until check returns nil, or a verdict that no wait can change.
func (r *rig) await(check func() error) error {
	tick, deadline := time.Tick(pollInterval), time.After(patience)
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
