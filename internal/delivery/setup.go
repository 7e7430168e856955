package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/build/keyring"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
)

// Options are the flags that both controllers have.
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
	flags.DurationVar(&o.verifyInterval, "verify-interval", time.Hour,
		"How often every object that is checked for drift is verified with the server, although no watch has reported a change.")
}

// Kind describes Kustomizations or HelmReleases.
type Kind struct {
	schema.GroupVersionKind
	List         client.ObjectList
	Labels       tracker.OwnerLabels
	FieldManager string
	// FluxController is the controller of Flux whose limits on tenants hold for the kind.
	FluxController string
}

// Engine is what all apps of one kind share.
type Engine struct {
	Kind      Kind
	Process   *controller.Process
	Tenancy   cluster.Tenancy
	Connector *cluster.Connector
	Sources   *sources.Reader
	Artifacts *artifact.Cache
	Keyring   keyring.Keyring
	Graph     *depgraph.Graph
	Index     *ownership.Index

	verifyInterval time.Duration
}

// NewEngine sets up delivery for a kind in a process.
func NewEngine(ctx context.Context, process *controller.Process, kind Kind, options Options) (*Engine, error) {
	if options.verifyInterval <= 0 {
		return nil, errors.New("--verify-interval must be positive")
	}
	tenancy := options.tenancy.WithFluxLimits(process.Refs, process.Namespace, kind.FluxController).
		NoticingLoss(process.Clients.Dynamic, process.Manager.GetCache(), kind.List)
	if err := flux.FollowRunning(ctx, process.Clients.Dynamic, tenancy); err != nil {
		return nil, err
	}
	connector, err := cluster.NewConnector(process.Config, process.Refs, kind.Labels, tenancy)
	if err != nil {
		return nil, err
	}
	reader := sources.NewReader(process.Clients, sources.Options{ThirdParties: options.thirdParties})
	artifacts := artifact.NewCache(artifact.CacheOptions{})
	return &Engine{
		Kind: kind, Process: process, Tenancy: tenancy, Connector: connector, Sources: reader,
		Artifacts:      artifacts,
		Index:          ownership.NewIndex(ownership.Readers{Clients: process.Clients, Sources: reader, Refs: process.Refs, Artifacts: artifacts, Tenancy: tenancy}),
		Keyring:        keyring.Keyring{Options: options.keys, Refs: process.Refs, Namespace: process.Namespace},
		Graph:          depgraph.New(process.Clients, reader, tenancy),
		verifyInterval: options.verifyInterval,
	}, nil
}
