package reconciler

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/build/keyring"
	"fairlead.dev/internal/build/kustomize"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/kustomize-controller/internal/claims"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// Options are the controller's own flags.
type Options struct {
	tenancy          cluster.Tenancy
	keys             keyring.Options
	thirdParties     sources.ThirdParties
	allowRemoteFiles bool
	verifyInterval   time.Duration
}

// BindFlags adds the flags that set o.
func (o *Options) BindFlags(flags *pflag.FlagSet) {
	o.tenancy.BindFlags(flags)
	o.keys.BindFlags(flags)
	o.thirdParties.BindFlags(flags)
	flags.BoolVar(&o.allowRemoteFiles, "allow-remote-files", false, "Let kustomization files name files by HTTP or HTTPS URL.")
	flags.DurationVar(&o.verifyInterval, "verify-interval", time.Hour, "How often every object is verified with the server although no watch has reported a change.")
}

// Register has process reconcile Kustomizations.
func Register(ctx context.Context, process *controller.Process, options Options) error {
	if options.verifyInterval <= 0 {
		return errors.New("--verify-interval must be positive")
	}
	options.tenancy = options.tenancy.WithFluxLimits(process.Refs, process.Namespace, cluster.FluxKustomize).
		NoticingLoss(process.Clients.Dynamic, process.Manager.GetCache(), &kustomizev1.KustomizationList{})
	if err := flux.FollowRunning(ctx, process.Clients.Dynamic, options.tenancy); err != nil {
		return err
	}
	connector, err := cluster.NewConnector(process.Config, process.Refs, tracker.KustomizationLabels, options.tenancy)
	if err != nil {
		return err
	}
	kustomize.StartWorker()
	builder := &desired.Builder{
		Sources:   sources.NewReader(process.Clients, sources.Options{ThirdParties: options.thirdParties}),
		Refs:      process.Refs,
		Artifacts: artifact.NewCache(artifact.CacheOptions{}),
		Renderer:  render.New(render.Options{AllowRemoteFiles: options.allowRemoteFiles}),
		Tenancy:   options.tenancy,
		Keyring:   keyring.Keyring{Options: options.keys, Refs: process.Refs, Namespace: process.Namespace},
	}
	graph := depgraph.New(process.Clients, builder.Sources, options.tenancy)
	return lifecycle.Register(process.Host, &reconciler{
		options: options, process: process, connector: connector, builder: builder, graph: graph,
		claims: claims.NewFinder(process.Manager.GetCache(), builder, connector, graph),
	})
}
