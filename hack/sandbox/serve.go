package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/localcluster"
)

// serve runs every part of the sandbox until the context ends or its folder is deleted.
func (s sandbox) serve(ctx context.Context, controllers []string) error {
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	cluster, err := s.startCluster(ctx)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if err := s.prepareCluster(ctx, cluster); err != nil {
		return err
	}
	for _, program := range controllers {
		controller, err := s.startController(ctx, program)
		if err != nil {
			return err
		}
		defer controller.Kill()
	}
	handler, err := gitserver.Handler(s.path(gitDir))
	if err != nil {
		return err
	}
	git := httptest.NewServer(handler)
	defer git.Close()

	// This file's appearing tells the demo that all is up, so it appears whole.
	if err := os.WriteFile(s.path(gitURLFile+".new"), []byte(git.URL), 0o600); err != nil {
		return err
	}
	if err := os.Rename(s.path(gitURLFile+".new"), s.path(gitURLFile)); err != nil {
		return err
	}
	return s.waitForEnd(ctx)
}

// waitForEnd also watches the folder: after `git clean`, nothing could find this process to stop it.
func (s sandbox) waitForEnd(ctx context.Context) error {
	own, err := os.Stat(s.path(lockFile))
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(2 * time.Second):
			if current, err := os.Stat(s.path(lockFile)); err != nil || !os.SameFile(own, current) {
				return errors.New("the sandbox's folder was deleted")
			}
		}
	}
}

func (s sandbox) startCluster(ctx context.Context) (*localcluster.Cluster, error) {
	crds, err := localcluster.CRDFiles(filepath.Join("manifests", "crds"))
	if err != nil {
		return nil, err
	}
	dir := s.path("cluster")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return localcluster.Start(ctx, localcluster.Options{Dir: dir, CRDFiles: crds})
}

func (s sandbox) prepareCluster(ctx context.Context, cluster *localcluster.Cluster) error {
	if err := localcluster.WriteKubeconfig(cluster.Config, s.path(kubeconfigFile)); err != nil {
		return err
	}
	if _, err := s.kubectl().Run("", "create", "namespace", localcluster.RuntimeNamespace); err != nil {
		return err
	}
	return cluster.StartNodeStandIn(ctx, "")
}

func (s sandbox) kubectl() localcluster.Kubectl {
	return localcluster.Kubectl{Kubeconfig: s.path(kubeconfigFile), CacheDir: s.path("kubectl-cache")}
}

func (s sandbox) startController(ctx context.Context, program string) (controller *localcluster.Controller, err error) {
	name := filepath.Base(program)
	err = localcluster.RetryOnTakenPort(func() error {
		opts := localcluster.ControllerOptions{Program: program, Kubeconfig: s.path(kubeconfigFile), LogFile: s.path(logsDir, name+".log")}
		if name == "source-controller" {
			ports, err := localcluster.FreePorts(1)
			if err != nil {
				return err
			}
			addr := fmt.Sprintf("127.0.0.1:%d", ports[0])
			opts.Args = []string{"--storage-path=" + s.path("artifacts"), "--storage-addr=" + addr, "--storage-adv-addr=" + addr}
		}
		if name == "notification-controller" {
			opts.Args = []string{"--receiver-addr=127.0.0.1:0"}
		}
		controller, err = localcluster.StartController(ctx, opts)
		return err
	})
	return controller, err
}
