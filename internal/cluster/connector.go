// Package cluster connects to the cluster that an object applies to, as the
// identity that it names, and keeps tenants' connections apart.
package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/redact"
)

// Cluster is one API server as seen with one set of credentials.
type Cluster struct {
	// Host is the server's address. It is empty for the controller's own cluster.
	Host      string
	Discovery discovery.DiscoveryInterface
	Kinds     *Kinds
	Tracker   *tracker.Tracker
	// Credentials are those of a kubeconfig, to mask in messages. It is nil for the controller's own cluster.
	Credentials *redact.Set

	config  *rest.Config
	http    *http.Client
	own     dynamic.Interface
	targets watch.Shared[string, opened[*Target]]
	// uid is that of kube-system, once the server has been asked.
	uid atomic.Pointer[string]
}

// Target is a cluster and the identity to act as. The pointer stays the same
// for as long as both do.
type Target struct {
	*Cluster
	// Config and Client carry the identity.
	Config *rest.Config
	Client dynamic.Interface

	accountNamespace, accountName string
}

// Access is the part of a spec that says where and as whom to apply.
type Access struct {
	// Namespace is that of the object with the spec.
	Namespace          string
	ServiceAccountName string
	KubeConfig         *core.KubeConfig
	// Kustomization is the object's name, if it is one.
	Kustomization string
}

// Connector makes and shares Targets.
type Connector struct {
	tenancy Tenancy
	refs    *refs.Reader
	local   *Cluster
	remotes watch.Shared[remoteKey, opened[*Cluster]]
	// cannotStoreID is set once the server has refused the ConfigMap with the install's id.
	cannotStoreID atomic.Bool
	// lastInstallID stands in for a ConfigMap that has gone.
	lastInstallID atomic.Pointer[string]
}

type remoteKey struct {
	namespace  string
	kubeconfig [sha256.Size]byte
}

type opened[T any] struct {
	value T
	err   error
}

// NewConnector takes the controller's own configuration, and the labels by
// which its trackers find applied objects.
func NewConnector(config *rest.Config, reader *refs.Reader, labels tracker.OwnerLabels, tenancy Tenancy) (*Connector, error) {
	local, err := open(config, labels, 0)
	return &Connector{tenancy: tenancy, refs: reader, local: local}, err
}

// Connect returns the Target for access, and keeps it for as long as sub asks
// for it. A changed kubeconfig wakes sub, and gives a new Target.
func (c *Connector) Connect(ctx context.Context, sub *watch.Subscriber, access Access) (*Target, error) {
	account, err := c.tenancy.Account(ctx, sub, access)
	if err != nil {
		return nil, err
	}
	if access.KubeConfig == nil {
		return c.local.as(sub, access.Namespace, account)
	}
	text, err := readKubeconfig(ctx, c.refs, sub, access.Namespace, access.KubeConfig)
	if err != nil {
		return nil, err
	}
	remote, err := c.remote(sub, access.Namespace, text)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig in Secret %s/%s: %w", access.Namespace, access.KubeConfig.SecretRef.Name, err)
	}
	return remote.as(sub, access.Namespace, account)
}

func (c *Connector) remote(sub *watch.Subscriber, namespace string, kubeconfig []byte) (*Cluster, error) {
	result := c.remotes.Get(sub, remoteKey{namespace, sha256.Sum256(kubeconfig)}, func(ctx context.Context) opened[*Cluster] {
		config, err := configFromKubeconfig(kubeconfig)
		if err != nil {
			return opened[*Cluster]{err: err}
		}
		config.UserAgent, config.QPS, config.WarningHandlerWithContext = c.local.config.UserAgent, -1, rest.NoWarnings{}
		credentials := hideCredentials(config)
		config.Wrap(controller.WrapTransport)
		remote, err := open(config, c.local.Tracker.Labels(), outageDelay)
		if err != nil {
			return opened[*Cluster]{err: err}
		}
		remote.Host, remote.Credentials = config.Host, credentials
		context.AfterFunc(ctx, func() { utilnet.CloseIdleConnectionsFor(remote.http.Transport) })
		return opened[*Cluster]{value: remote}
	})
	return result.value, result.err
}

func open(config *rest.Config, labels tracker.OwnerLabels, outageDelay time.Duration) (*Cluster, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	clients := watch.Clients{Host: config.Host, OutageDelay: outageDelay}
	if clients.Dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if clients.Metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &Cluster{
		Discovery: discoveryClient, Kinds: NewKinds(discoveryClient.RESTClient()), Tracker: tracker.New(clients, labels),
		config: config, http: httpClient, own: clients.Dynamic,
	}, nil
}

func (c *Cluster) as(sub *watch.Subscriber, namespace, account string) (*Target, error) {
	var user string
	if account != "" {
		user = "system:serviceaccount:" + namespace + ":" + account
	}
	result := c.targets.Get(sub, user, func(context.Context) opened[*Target] {
		if user == "" {
			return opened[*Target]{value: &Target{Cluster: c, Config: c.config, Client: c.own}}
		}
		config := rest.CopyConfig(c.config)
		config.Impersonate = rest.ImpersonationConfig{UserName: user}
		// Wrapping the cluster's transport keeps all identities on its connections.
		impersonating := transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: user}, cmp.Or(c.http.Transport, http.DefaultTransport))
		client, err := dynamic.NewForConfigAndClient(config, &http.Client{Transport: impersonating})
		return opened[*Target]{&Target{Cluster: c, Config: config, Client: client, accountNamespace: namespace, accountName: account}, err}
	})
	return result.value, result.err
}
