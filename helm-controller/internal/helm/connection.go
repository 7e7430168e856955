// Package helm runs Helm's actions and reads its storage. It gives Helm a
// Kubernetes client that labels what it applies, waits by watch, can be
// cancelled, and deletes only what Fairlead's pruning would.
package helm

import (
	"context"
	"fmt"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
)

// requestTimeout bounds the requests of one look at what a job waits for.
const requestTimeout = time.Minute

// Connection is what all releases of one Target share.
type Connection struct {
	Target *cluster.Target
	// Flux serves a remote cluster, which may run a Flux of its own.
	Flux *FluxReleases

	config    *rest.Config
	core      corev1.CoreV1Interface
	metadata  metadata.Interface
	revisions *watch.Pool[Revision]
	discovery *discoveryCache
}

// discoveryCache is shared by the copies of a Connection, and so has a config that belongs to no job.
type discoveryCache struct {
	config *rest.Config

	mu     sync.Mutex
	newest *discovered
}

// Connections shares Connections among subscribers. The zero value is ready for use.
type Connections struct {
	shared watch.Shared[*cluster.Target, func() (*Connection, error)]
}

// Get returns the Connection for target, and keeps it for as long as sub asks for it.
func (c *Connections) Get(sub *watch.Subscriber, target *cluster.Target) (*Connection, error) {
	return c.shared.Get(sub, target, func(context.Context) func() (*Connection, error) {
		return sync.OnceValues(func() (*Connection, error) { return connect(target) })
	})()
}

func connect(target *cluster.Target) (*Connection, error) {
	transport, err := rest.TransportFor(target.Config)
	if err != nil {
		return nil, err
	}
	// Helm makes a client for each object. One transport keeps them all on the same connections.
	config := &rest.Config{Host: target.Config.Host, Transport: transport, QPS: -1, UserAgent: target.Config.UserAgent, WarningHandlerWithContext: rest.NoWarnings{}}
	clients, err := watch.NewClients(config)
	if err != nil {
		return nil, err
	}
	c := &Connection{Target: target, Flux: NewFluxReleases(clients), config: rest.CopyConfig(config), metadata: clients.Metadata}
	c.discovery = &discoveryCache{config: config}
	c.revisions = watch.NewMetadataPool(clients, revisionOf, func(before, after Revision) (bool, time.Duration) { return before != after, 0 })
	c.core, err = corev1.NewForConfig(c.config)
	return c, err
}

// discovered is what a cluster served at one moment. It implements Helm's RESTClientGetter.
type discovered struct {
	at           time.Time
	config       *rest.Config
	client       discovery.CachedDiscoveryInterface
	mapper       meta.RESTMapper
	capabilities *common.Capabilities
}

// discover returns an answer that is no older than since. A chart must see the
// CRDs that its dependency has just installed, yet actions that start together
// can share one answer.
func (c *Connection) discover(since time.Time) (*discovered, error) {
	cache := c.discovery
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.newest == nil || cache.newest.at.Before(since) {
		fresh, err := discoverAnew(cache.config)
		if err != nil {
			return nil, fmt.Errorf("asking the cluster which kinds it serves: %w", err)
		}
		cache.newest = fresh
	}
	own := *cache.newest
	own.config = c.config
	return &own, nil
}

func discoverAnew(config *rest.Config) (*discovered, error) {
	direct, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	d := &discovered{at: time.Now(), client: memory.NewMemCacheClient(direct)}
	version, err := direct.ServerVersion()
	if err != nil {
		return nil, err
	}
	apiVersions, err := action.GetVersionSet(d.client)
	if err != nil {
		return nil, err
	}
	groups, err := restmapper.GetAPIGroupResources(d.client)
	if err != nil {
		return nil, err
	}
	d.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	d.capabilities = &common.Capabilities{
		APIVersions: apiVersions, HelmVersion: common.DefaultCapabilities.HelmVersion,
		KubeVersion: common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
	}
	return d, nil
}

func (d *discovered) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(d.config), nil }

func (d *discovered) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return d.client, nil
}

func (d *discovered) ToRESTMapper() (meta.RESTMapper, error) { return d.mapper, nil }

// ToRawKubeConfigLoader returns an empty configuration, so that no file is ever read.
func (d *discovered) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	overrides := &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: metav1.NamespaceDefault}}
	return clientcmd.NewDefaultClientConfig(*clientcmdapi.NewConfig(), overrides)
}
