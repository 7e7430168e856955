package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"fairlead.dev/internal/testing/localcluster"
)

const (
	sourceController       = "source-controller"
	kustomizeController    = "kustomize-controller"
	helmController         = "helm-controller"
	imageController        = "image-automation-controller"
	notificationController = "notification-controller"
)

var (
	allControllers = []string{sourceController, kustomizeController, helmController, imageController, notificationController}
	appliers       = []string{kustomizeController, helmController}
	applierFlags   = []string{"--sops-secret=" + keySecret}
)

// storage stands for the controllers' volumes.
func (r *rig) storage(names ...string) string {
	return filepath.Join(r.dir, "storage", filepath.Join(names...))
}

// startControllers gives the controllers that apply objects two replicas each.
func (r *rig) startControllers() error {
	ports, err := localcluster.FreePorts(1)
	if err = errors.Join(err, os.MkdirAll(r.storage("tmp"), 0o700)); err != nil {
		return err
	}
	address := fmt.Sprintf("127.0.0.1:%d", ports[0])
	err = errors.Join(
		r.startReplica(sourceController, "--storage-path="+r.storage("sources"), "--storage-addr="+address, "--storage-adv-addr="+address),
		r.startReplica(imageController, "--storage-path="+r.storage("images")),
		r.startReplica(notificationController, "--receiver-addr=127.0.0.1:0"))
	flags := append([]string{"--enable-leader-election", fmt.Sprint("--leader-election-lease-duration=", leaseDuration)}, applierFlags...)
	for _, name := range appliers {
		err = errors.Join(err, r.startReplica(name+".a", flags...), r.startReplica(name+".b", flags...))
	}
	return err
}

// dropReplicas leaves one process of each controller, with no Lease that an outage could end it by. No seed may be running.
func (r *rig) dropReplicas() (err error) {
	for _, name := range appliers {
		for _, replica := range []string{name + ".a", name + ".b"} {
			r.controllers[replica].stop()
			delete(r.controllers, replica)
		}
		r.leaders.note(name)
		err = errors.Join(err, r.startReplica(name, applierFlags...))
	}
	return err
}

func (r *rig) startReplica(name string, args ...string) error {
	options := localcluster.ControllerOptions{
		Program: filepath.Join(r.bin, controllerOf(name)), Args: append([]string{"--log-level=debug"}, args...),
		Kubeconfig: filepath.Join(r.dir, name+".kubeconfig"), LogFile: filepath.Join(r.dir, name), Env: []string{"TMPDIR=" + r.storage("tmp")},
	}
	if _, err := os.Stat(options.Program); err != nil {
		return err
	}
	if err := localcluster.WriteKubeconfig(r.api.configFor(name), options.Kubeconfig); err != nil {
		return err
	}
	r.controllers[name] = supervise(r.ctx, options, r.abort)
	return nil
}

func (r *rig) stopControllers() {
	r.abort(nil)
	r.outages.Wait()
	for _, controller := range r.controllers {
		controller.stop()
	}
}

func (r *rig) checkControllers() (err error) {
	for _, controller := range r.controllers {
		err = errors.Join(err, controller.checkLogs(r.checkMasked))
	}
	return err
}
