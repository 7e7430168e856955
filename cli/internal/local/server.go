package local

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
)

// server is the cluster that holds the Kustomizations and HelmReleases.
type server struct {
	// own acts as the user.
	own        *cluster.Target
	connectors map[string]*cluster.Connector
	tenancies  map[string]cluster.Tenancy
	watches    *watch.Subscriber
	known      map[manifest.ID]*manifest.Object
}

func connect(ctx context.Context, config *rest.Config, tenancy cluster.Tenancy) (*server, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	clients, err := watch.NewClients(config)
	if err != nil {
		return nil, err
	}
	s := &server{connectors: map[string]*cluster.Connector{}, watches: watch.NewSubscriber(func(time.Duration) {}), known: map[manifest.ID]*manifest.Object{}}
	s.tenancies = map[string]cluster.Tenancy{}
	reader := refs.NewReader(clients)
	for kind, labels := range map[string]tracker.OwnerLabels{
		kustomizev1.KustomizationKind: tracker.KustomizationLabels,
		helmv1.HelmReleaseKind:        tracker.HelmReleaseLabels,
	} {
		s.tenancies[kind] = s.withFluxLimits(ctx, tenancy, reader, kind)
		if s.connectors[kind], err = cluster.NewConnector(config, reader, labels, s.tenancies[kind]); err != nil {
			return nil, err
		}
	}
	plain, err := cluster.NewConnector(config, nil, tracker.OwnerLabels{}, cluster.Tenancy{})
	if err != nil {
		return nil, err
	}
	if s.own, err = plain.Connect(ctx, s.watches, cluster.Access{}); err != nil {
		return nil, err
	}
	_, err = s.own.Discovery.ServerVersion()
	return s, err
}

// read returns nil if there is no such object, or no cluster.
func (s *server) read(ctx context.Context, id manifest.ID) (*manifest.Object, error) {
	if s == nil {
		return nil, nil
	}
	if obj, found := s.known[id]; found {
		return obj, nil
	}
	mapping, err := s.own.Kinds.Lookup(ctx, id.GroupKind().WithVersion("v1"))
	if errors.Is(err, cluster.ErrUnknownKind) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	live, err := s.own.Read(ctx, mapping.Locate(id))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", id, err)
	}
	if live == nil {
		return nil, nil
	}
	obj, err := manifest.New(live.Object, "")
	if err != nil {
		return nil, err
	}
	s.known[id] = &obj
	return &obj, nil
}

// target connects as the controller would for an app.
func (s *server) target(ctx context.Context, a *app) (*cluster.Target, error) {
	return s.connectors[a.Kind].Connect(ctx, s.watches, a.access)
}
