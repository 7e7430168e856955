// Package provider turns Providers into clients for Alerts to send with, and
// shows in each Provider's status how that fares.
package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/githubapp"
	"fairlead.dev/internal/remote/outbound"
	"fairlead.dev/notification-controller/internal/service"
)

const reasonProviderNotReady = "ProviderNotReady"

// Directory looks Providers up.
type Directory struct {
	refs      *refs.Reader
	pools     *outbound.Pools
	providers *watch.Pool[*notificationv1.Provider]
	lines     watch.Shared[types.UID, *Line]
	appTokens watch.Shared[*outbound.Pool, *githubapp.Tokens]
}

// Destination is a Provider that is ready for use.
type Destination struct {
	*service.Client
	*Line
	Provider *notificationv1.Provider
	Setup    Setup
}

// Setup changes whenever a Provider or one of its Secrets does.
type Setup struct {
	uid           types.UID
	generation    int64
	secretVersion string
	pool          *outbound.Pool
}

// NewDirectory returns a Directory that reads by watch.
func NewDirectory(process *controller.Process) *Directory {
	project := func(obj *unstructured.Unstructured) *notificationv1.Provider {
		provider := &notificationv1.Provider{}
		// The CRD's schema has vouched for the types.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, provider)
		return provider
	}
	compare := func(before, after *notificationv1.Provider) (bool, time.Duration) {
		return before.UID != after.UID || before.Generation != after.Generation || !maps.Equal(before.Annotations, after.Annotations), 0
	}
	return &Directory{refs: process.Refs, pools: outbound.NewPools(process.Refs), providers: watch.NewPool(process.Clients, project, compare)}
}

// Find returns the named Provider, and wakes sub when it or its Secrets change.
func (d *Directory) Find(ctx context.Context, sub *watch.Subscriber, name types.NamespacedName) (*Destination, error) {
	view, err := d.providers.Feed(ctx, sub, watch.Scope{Resource: notificationv1.GroupVersion.WithResource("providers")}).Get(sub, name)
	if err != nil {
		return nil, err
	}
	if !view.Found {
		return nil, errclass.Terminal(reasonProviderNotReady, fmt.Errorf("the Provider %s does not exist", name.Name))
	}
	destination, err := d.open(ctx, sub, view.Item)
	if err != nil {
		_, class := errclass.Of(err)
		return nil, &errclass.Error{Reason: reasonProviderNotReady, Class: class, Err: fmt.Errorf("the Provider %s: %w", name.Name, err)}
	}
	return destination, nil
}

func (d *Directory) open(ctx context.Context, sub *watch.Subscriber, provider *notificationv1.Provider) (*Destination, error) {
	var secret refs.Data
	var err error
	if ref := provider.Spec.SecretRef; ref != nil {
		if secret, err = d.refs.Secret(ctx, sub, provider.Namespace, ref.Name); errors.Is(err, refs.ErrNotFound) {
			return nil, errclass.Terminal(core.InvalidSpecReason, fmt.Errorf("secretRef: %w", err))
		} else if err != nil {
			return nil, err
		}
	}
	route := outbound.Route{Namespace: provider.Namespace, CertSecretRef: provider.Spec.CertSecretRef, ProxySecretRef: provider.Spec.ProxySecretRef}
	// An App's Secret brings its own CA, as it does for a GitRepository.
	if route.CertSecretRef == nil && service.UsesApp(provider.Spec.Type, secret.Entries) && len(secret.Entries["ca.crt"])+len(secret.Entries["tls.crt"]) > 0 {
		route.CertSecretRef = provider.Spec.SecretRef
	}
	pool, err := d.pools.Get(ctx, sub, route)
	if err != nil {
		return nil, err
	}
	client, err := service.New(service.Config{
		ProviderSpec: provider.Spec, Secret: secret.Entries, Pool: pool, Instance: fmt.Sprintf("%.8s", provider.UID),
		AppTokens: d.appTokens.Get(sub, pool, func(context.Context) *githubapp.Tokens { return &githubapp.Tokens{} }),
	})
	if err != nil {
		return nil, errclass.Terminal(core.InvalidSpecReason, err)
	}
	return &Destination{
		Client: client, Provider: provider,
		Line:  d.lines.Get(sub, provider.UID, func(context.Context) *Line { return &Line{} }),
		Setup: Setup{uid: provider.UID, generation: provider.Generation, secretVersion: secret.Version, pool: pool},
	}, nil
}
