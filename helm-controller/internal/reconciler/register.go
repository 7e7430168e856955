package reconciler

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/build/keyring"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
)

// Options are the controller's own flags.
type Options struct {
	tenancy        cluster.Tenancy
	keys           keyring.Options
	thirdParties   sources.ThirdParties
	verifyInterval time.Duration
}

// BindFlags adds the flags that set o.
func (o *Options) BindFlags(flags *pflag.FlagSet) {
	o.tenancy.BindFlags(flags)
	o.keys.BindFlags(flags)
	o.thirdParties.BindFlags(flags)
	flags.DurationVar(&o.verifyInterval, "verify-interval", time.Hour, "With drift detection, how often every object is verified although no watch has reported a change.")
}

// Register has process reconcile HelmReleases.
func Register(ctx context.Context, process *controller.Process, options Options) error {
	if options.verifyInterval <= 0 {
		return errors.New("--verify-interval must be positive")
	}
	options.tenancy = options.tenancy.WithFluxLimits(process.Refs, process.Namespace, cluster.FluxHelm).
		NoticingLoss(process.Clients.Dynamic, process.Manager.GetCache(), &helmv1.HelmReleaseList{})
	if err := flux.FollowRunning(ctx, process.Clients.Dynamic, options.tenancy); err != nil {
		return err
	}
	connector, err := cluster.NewConnector(process.Config, process.Refs, tracker.HelmReleaseLabels, options.tenancy)
	if err != nil {
		return err
	}
	helmrevision.StartWorker()
	reader := sources.NewReader(process.Clients, sources.Options{ThirdParties: options.thirdParties})
	return lifecycle.Register(process.Host, &reconciler{
		options: options, process: process, connector: connector,
		runner:       helm.NewRunner(process.Concurrent),
		charts:       newChartPool(process.Clients),
		fluxReleases: helm.NewFluxReleases(process.Clients),
		sources:      reader,
		artifacts:    artifact.NewCache(artifact.CacheOptions{}),
		keyring:      keyring.Keyring{Options: options.keys, Refs: process.Refs, Namespace: process.Namespace},
		graph:        depgraph.New(process.Clients, reader, options.tenancy),
	})
}
