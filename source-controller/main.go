// The source-controller fetches sources and serves each as an artifact over HTTP.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/remote/git"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/internal/remote/registry/cloud"
	"fairlead.dev/source-controller/internal/bucket"
	"fairlead.dev/source-controller/internal/generator"
	"fairlead.dev/source-controller/internal/gitrepository"
	"fairlead.dev/source-controller/internal/ocirepository"
	"fairlead.dev/source-controller/internal/store"
)

// The apps tell whether Flux's limits on tenants have been lost.
//
// +kubebuilder:rbac:groups=kustomize.fairlead.dev,resources=kustomizations,verbs=list
// +kubebuilder:rbac:groups=helm.fairlead.dev,resources=helmreleases,verbs=list

// These let the controller outlast its manifests for long enough to take its finalizers off.
//
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get
// +kubebuilder:rbac:groups="",resources=serviceaccounts,resourceNames=source-controller,verbs=get;patch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles;clusterrolebindings,resourceNames=fairlead-source-controller-removal,verbs=create;patch

func main() {
	var opts options
	controller.Main(controller.Program{
		Name:        "source-controller",
		AddToScheme: sourcev1.AddToScheme,
		Limits:      sourceLimits,
		BindFlags:   opts.bind,
		Setup:       func(ctx context.Context, process *controller.Process) error { return setUp(ctx, process, opts) },
	})
}

func setUp(ctx context.Context, process *controller.Process, opts options) error {
	opts.applyLimits()
	if err := opts.validate(); err != nil {
		return err
	}
	artifacts, err := serveArtifacts(ctx, process, opts)
	if err != nil {
		return err
	}
	clones, err := git.NewClones(filepath.Join(opts.storagePath, ".clones"), opts.maxFetchBytes)
	if err != nil {
		return fmt.Errorf("--storage-path: %w", err)
	}
	identity, registries := connectRegistries(process, opts)
	sweep := min(opts.retention/4, 15*time.Second)
	return errors.Join(
		gitrepository.Register(process, gitrepository.Options{Store: artifacts, Clones: clones, Limits: opts.limits, SweepInterval: sweep}),
		ocirepository.Register(process, ocirepository.Options{
			Store: artifacts, Registries: registries, Limits: opts.limits, MaxFetchBytes: opts.maxFetchBytes, SweepInterval: sweep,
		}),
		bucket.Register(process, bucket.Options{
			Store: artifacts, Identity: identity, Limits: opts.limits, MaxFetchBytes: opts.maxFetchBytes, SweepInterval: sweep,
		}),
		registerHelm(process, opts, artifacts, registries, sweep),
		generator.Register(process, generator.Options{
			Store: artifacts, Limits: opts.limits, ThirdParties: opts.thirdParties, SweepInterval: sweep,
			Tenancy: opts.tenancy.WithFluxLimits(process.Refs, process.Namespace, cluster.FluxSourceWatcher).
				NoticingLoss(process.Clients.Dynamic, nil, nil),
		}),
	)
}

// connectRegistries returns a nil identity unless the operator allows its use.
func connectRegistries(process *controller.Process, opts options) (*cloud.Identity, *registry.Connector) {
	if !opts.allowCloudIdentity {
		return nil, registry.NewConnector(process.Clients, process.Refs, nil)
	}
	identity := cloud.NewIdentity()
	return identity, registry.NewConnector(process.Clients, process.Refs, identity)
}

// serveArtifacts listens at once, so that a process that is ready can be downloaded from.
func serveArtifacts(ctx context.Context, process *controller.Process, opts options) (*store.Store, error) {
	listener, err := net.Listen("tcp", opts.storageAddr)
	if err != nil {
		return nil, fmt.Errorf("--storage-addr: %w", err)
	}
	address, err := opts.advertisedAddress(listener.Addr())
	if err != nil {
		return nil, err
	}
	artifacts, err := store.Open(store.Options{Root: opts.storagePath, Address: address, Retention: opts.retention})
	if err != nil {
		return nil, fmt.Errorf("--storage-path: %w", err)
	}
	handler, err := joinReplicas(ctx, process, opts.replicas, artifacts)
	if err != nil {
		return nil, err
	}
	return artifacts, process.Manager.Add(&manager.Server{
		Name:     "artifacts",
		Listener: listener,
		Server: &http.Server{
			Handler: handler, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 10 * time.Minute, IdleTimeout: 2 * time.Minute,
		},
		ShutdownTimeout: new(5 * time.Second),
	})
}
