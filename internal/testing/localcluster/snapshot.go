package localcluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Snapshot copies etcd's data while the cluster runs, and returns the folder to give to Restore. The folder is in Options.Dir.
func (c *Cluster) Snapshot() (string, error) {
	snapshot, err := os.MkdirTemp(c.dir, "snapshot-")
	if err != nil {
		return "", err
	}
	// A paused etcd's files are consistent, as after a crash. That spares etcdctl, which setup-envtest does not bring.
	if err := c.etcd.Pause(); err != nil {
		return "", err
	}
	err = os.CopyFS(snapshot, os.DirFS(c.etcdDir()))
	return snapshot, errors.Join(err, c.etcd.Resume())
}

// Restore kills both servers, and returns once new ones serve a snapshot at the same address.
// Resource versions go back, as after `etcdutl snapshot restore` without --bump-revision.
func (c *Cluster) Restore(ctx context.Context, snapshot string) error {
	c.Stop()
	if err := os.RemoveAll(c.etcdDir()); err != nil {
		return err
	}
	if err := os.CopyFS(c.etcdDir(), os.DirFS(snapshot)); err != nil {
		return err
	}
	if err := RetryOnTakenPort(func() error { return c.runEtcd(ctx) }); err != nil {
		return err
	}
	return RetryOnTakenPort(func() error { return c.runAPIServer(ctx) })
}

func (c *Cluster) etcdDir() string { return filepath.Join(c.dir, "etcd") }
