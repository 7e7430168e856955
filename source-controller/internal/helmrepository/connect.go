package helmrepository

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/outbound"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/source-controller/internal/chartserver"
)

const (
	authenticationFailedReason = "AuthenticationFailed"
	// originKey, in an index's metadata, is the address that it came from.
	originKey = "fairlead.dev/repository"
)

// Connector reaches the repository that a HelmRepository describes, with its Secrets.
type Connector struct {
	refs       *refs.Reader
	pools      *outbound.Pools
	registries *registry.Connector
}

// NewConnector returns a Connector that reads Secrets through reader.
func NewConnector(reader *refs.Reader, registries *registry.Connector) *Connector {
	return &Connector{refs: reader, pools: outbound.NewPools(reader), registries: registries}
}

// Server is a repository that is a web server.
type Server struct {
	*chartserver.Server
	// Identity is equal for two Servers only if whatever one may download the other may too. It must not be shown.
	Identity [sha256.Size]byte
}

// Server wakes sub when a Secret changes. Its errors are marked for the lifecycle driver.
func (c *Connector) Server(ctx context.Context, sub *watch.Subscriber, repository *sourcev1.HelmRepository) (*Server, error) {
	spec := repository.Spec
	pool, err := c.pools.Get(ctx, sub, outbound.Route{Namespace: repository.Namespace, CertSecretRef: spec.CertSecretRef})
	if err != nil {
		return nil, errclass.Retry(authenticationFailedReason, err)
	}
	options := chartserver.Options{Transport: pool.Transport, PassCredentials: spec.PassCredentials}
	if options.Username, options.Password, err = c.password(ctx, sub, repository); err != nil {
		return nil, errclass.Retry(authenticationFailedReason, fmt.Errorf("secretRef: %w", err))
	}
	server, err := chartserver.New(spec.URL, options)
	if err != nil {
		return nil, errclass.Terminal(meta.InvalidURLReason, err)
	}
	var certificates refs.Data
	if spec.CertSecretRef != nil {
		if certificates, err = c.refs.Secret(ctx, sub, repository.Namespace, spec.CertSecretRef.Name); err != nil {
			return nil, errclass.Retry(authenticationFailedReason, fmt.Errorf("certSecretRef: %w", err))
		}
	}
	identity := fmt.Appendf(nil, "%q %q %q %t %q", strings.TrimRight(spec.URL, "/"), options.Username, options.Password, spec.PassCredentials, certificates.Entries)
	return &Server{Server: server, Identity: sha256.Sum256(identity)}, nil
}

func (c *Connector) password(ctx context.Context, sub *watch.Subscriber, repository *sourcev1.HelmRepository) (username, password string, err error) {
	ref := repository.Spec.SecretRef
	if ref == nil {
		return "", "", nil
	}
	secret, err := c.refs.Secret(ctx, sub, repository.Namespace, ref.Name)
	if err != nil {
		return "", "", err
	}
	username, password = outbound.Line(secret.Entries["username"]), outbound.Line(secret.Entries["password"])
	if username == "" || password == "" {
		return "", "", fmt.Errorf("the Secret %s needs a username and a password; certificates belong in certSecretRef", ref.Name)
	}
	return username, password, nil
}

// Registry opens a chart's repository at address with the access that a HelmRepository gives.
func (c *Connector) Registry(ctx context.Context, sub *watch.Subscriber, repository *sourcev1.HelmRepository, address string) (*registry.Repository, error) {
	spec := repository.Spec
	return c.registries.Open(ctx, sub, address, registry.Access{
		Namespace: repository.Namespace, Provider: spec.Provider, SecretRef: spec.SecretRef, CertSecretRef: spec.CertSecretRef, Insecure: spec.Insecure,
	})
}

// GaveIndexOf reports whether the index in a HelmRepository's status came from this server, and not from an earlier URL.
func (s *Server) GaveIndexOf(repository *sourcev1.HelmRepository) bool {
	index := repository.Status.Artifact
	return index != nil && index.Metadata[originKey] == s.String()
}

// Failure marks the error of a server or a registry for the lifecycle driver. reason serves unless a login failed.
func Failure(reason string, err error) error {
	if IsRefusal(err) {
		reason = authenticationFailedReason
	}
	return errclass.Retry(reason, err)
}

// IsRefusal reports whether a server or a registry wants other credentials.
func IsRefusal(err error) bool {
	return errors.Is(err, chartserver.ErrAuthentication) || errors.Is(err, registry.ErrAuthentication)
}
