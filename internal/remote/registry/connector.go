package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/remote/outbound"
)

// Access holds the fields of a spec that say how to reach a registry. All but Namespace are optional.
type Access struct {
	Namespace                                string
	Provider                                 core.CloudProvider
	SecretRef, CertSecretRef, ProxySecretRef *core.LocalObjectReference
	ServiceAccountName                       string
	Insecure                                 bool
}

// CloudIdentity is the controller's own identity in the clouds.
type CloudIdentity interface {
	// Login fails, and asks nobody, if host is not a registry of that cloud.
	Login(provider core.CloudProvider, host string) (authn.Authenticator, error)
}

// Connector opens repositories for objects in a cluster. It needs the rights to
// list and watch Secrets and ServiceAccounts.
type Connector struct {
	refs     *refs.Reader
	pools    *outbound.Pools
	accounts *watch.Pool[[]string]
	identity CloudIdentity
}

// NewConnector returns a Connector. identity is nil unless the operator allows its use.
func NewConnector(clients watch.Clients, reader *refs.Reader, identity CloudIdentity) *Connector {
	accounts := watch.NewPool(clients, pullSecretsOf, func(before, after []string) (bool, time.Duration) {
		return !slices.Equal(before, after), 0
	})
	return &Connector{refs: reader, pools: outbound.NewPools(reader), accounts: accounts, identity: identity}
}

// sessionKey holds all that a Repository's token depends on.
type sessionKey struct {
	address  string
	pool     *outbound.Pool
	origin   origin
	insecure bool
}

// origin tells one set of credentials from another without holding them.
type origin struct {
	secretVersion    string
	provider         core.CloudProvider
	anonymousBecause string
}

// Open returns the repository at [oci://]<host>/<path>, and wakes sub when
// anything that access refers to changes. Until then sub, and nobody else, gets
// the same Repository again. Its errors match ErrInvalid or ErrAuthentication.
func (c *Connector) Open(ctx context.Context, sub *watch.Subscriber, address string, access Access) (*Repository, error) {
	parsed, err := ParseAddress(address)
	if err != nil {
		return nil, err
	}
	login, from, err := c.login(ctx, sub, parsed, access)
	if err != nil {
		return nil, markedError{err, ErrAuthentication}
	}
	pool, err := c.pools.Get(ctx, sub, outbound.Route{Namespace: access.Namespace, CertSecretRef: access.CertSecretRef, ProxySecretRef: access.ProxySecretRef})
	if err != nil {
		return nil, markedError{err, ErrAuthentication}
	}
	fresh, err := Open(address, Options{Pool: pool, Login: login, Insecure: access.Insecure})
	if err != nil {
		return nil, err
	}
	fresh.anonymousBecause = from.anonymousBecause
	return watch.Hold(sub, sessionKey{address, pool, from, access.Insecure}, func() (*Repository, func()) { return fresh, func() {} }), nil
}

// login takes the first that has credentials for the repository: secretRef, the
// ServiceAccount's pull secrets, the cloud.
func (c *Connector) login(ctx context.Context, sub *watch.Subscriber, repository name.Repository, access Access) (authn.Authenticator, origin, error) {
	secrets, err := c.pullSecrets(ctx, sub, access)
	if err != nil {
		return nil, origin{}, fmt.Errorf("serviceAccountName: %w", err)
	}
	if access.SecretRef != nil {
		secrets = append([]string{access.SecretRef.Name}, secrets...)
	}
	for i, secretName := range secrets {
		field := "imagePullSecrets of ServiceAccount " + access.ServiceAccountName
		isSecretRef := i == 0 && access.SecretRef != nil
		if isSecretRef {
			field = "secretRef"
		}
		secret, err := c.refs.Secret(ctx, sub, access.Namespace, secretName)
		if err != nil {
			return nil, origin{}, fmt.Errorf("%s: %w", field, err)
		}
		// A bare password names no host, so it counts only where a spec ties it to one.
		if !isSecretRef && secret.Entries[corev1.DockerConfigJsonKey] == nil && secret.Entries[corev1.DockerConfigKey] == nil {
			continue
		}
		if login, err := LoginFrom(secret.Entries, repository); err != nil {
			return nil, origin{}, fmt.Errorf("%s: Secret %s: %w", field, secretName, err)
		} else if login != nil {
			return login, origin{secretVersion: secret.Version}, nil
		}
	}
	if access.Provider != "" && access.Provider != core.ProviderGeneric {
		login, err := c.cloudLogin(repository.RegistryStr(), access)
		return login, origin{provider: access.Provider}, err
	}
	if len(secrets) > 0 || access.ServiceAccountName != "" {
		return nil, origin{anonymousBecause: fmt.Sprintf(" (no pull secret has an entry for %s)", repository)}, nil
	}
	return nil, origin{}, nil
}

func (c *Connector) cloudLogin(host string, access Access) (authn.Authenticator, error) {
	switch {
	case c.identity == nil:
		return nil, fmt.Errorf("provider %s needs the controller to run with --allow-cloud-identity", access.Provider)
	case access.Insecure || access.CertSecretRef != nil:
		// With either, whoever writes the spec could read the controller's token on its way.
		return nil, invalid("provider %s cannot be used with insecure or certSecretRef", access.Provider)
	}
	login, err := c.identity.Login(access.Provider, host)
	if err != nil {
		return nil, markedError{err, ErrInvalid}
	}
	return login, nil
}

func (c *Connector) pullSecrets(ctx context.Context, sub *watch.Subscriber, access Access) ([]string, error) {
	if access.ServiceAccountName == "" {
		return nil, nil
	}
	if access.Namespace == "" {
		return nil, errors.New("a namespace is needed")
	}
	account := types.NamespacedName{Namespace: access.Namespace, Name: access.ServiceAccountName}
	scope := watch.Scope{Resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts"), Namespace: account.Namespace, Name: account.Name}
	view, err := c.accounts.Feed(ctx, sub, scope).Get(sub, account)
	if err != nil {
		return nil, fmt.Errorf("reading ServiceAccount %s: %w", account, err)
	}
	if !view.Found {
		return nil, fmt.Errorf("ServiceAccount %s %w", account, refs.ErrNotFound)
	}
	return view.Item, nil
}

func pullSecretsOf(account *unstructured.Unstructured) []string {
	var names []string
	entries, _ := account.Object["imagePullSecrets"].([]any)
	for _, entry := range entries {
		reference, _ := entry.(map[string]any)
		if secret, _ := reference["name"].(string); secret != "" {
			names = append(names, secret)
		}
	}
	return names
}
