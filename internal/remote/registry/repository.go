// Package registry reads from OCI registries: tags, digests, manifests and
// blobs. It logs in only with what it is given, never with the process's Docker
// configuration, and no error that it returns holds a credential.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"fairlead.dev/internal/remote/outbound"
)

// Options say how a repository is reached.
type Options struct {
	Pool *outbound.Pool
	// Login is nil for anonymous access.
	Login authn.Authenticator
	// Insecure allows plain HTTP, which is refused otherwise, also on this machine.
	Insecure bool
}

// Repository is one repository in a registry. It keeps its token from call to
// call. It is for one goroutine at a time.
type Repository struct {
	name  name.Repository
	login authn.Authenticator
	guard *guard
	// anonymousBecause explains a refusal when the credentials given were for other hosts.
	anonymousBecause string

	// session is nil until the registry has said how to log in.
	session *http.Client
}

// ParseAddress reads [oci://]<host>/<path>. Its errors match ErrInvalid.
func ParseAddress(address string, options ...name.Option) (name.Repository, error) {
	address = strings.TrimRight(strings.TrimPrefix(address, "oci://"), "/")
	_, path, _ := strings.Cut(address, "/")
	// The address is not quoted until it is known to hold no password.
	switch {
	case strings.Contains(address, "://"):
		return name.Repository{}, invalid("the address must be oci://<host>/<path>, with no other scheme")
	case strings.Contains(address, "@") || strings.Contains(path, ":"):
		return name.Repository{}, invalid("the address must not hold a tag, a digest or credentials")
	}
	repository, err := name.NewRepository(address, options...)
	if err != nil {
		return name.Repository{}, invalid("the address %q is not a repository: %v", address, err)
	}
	for part := range strings.SplitSeq(repository.RepositoryStr(), "/") {
		if strings.Trim(part, ".") == "" {
			return name.Repository{}, invalid("the address %q has an empty or relative part", address)
		}
	}
	return repository, nil
}

// Open returns a repository without asking the registry anything.
func Open(address string, options Options) (*Repository, error) {
	var naming []name.Option
	if options.Insecure {
		naming = append(naming, name.Insecure)
	}
	parsed, err := ParseAddress(address, naming...)
	if err != nil {
		return nil, err
	}
	r := &Repository{name: parsed, login: authn.Anonymous, guard: &guard{pool: options.Pool, insecure: options.Insecure}}
	if options.Login != nil {
		r.login = &notedLogin{next: options.Login}
	}
	return r, nil
}

// String is <host>/<path>.
func (r *Repository) String() string { return r.name.Name() }

func (r *Repository) url(kind, reference string) *url.URL {
	// The session switches to plain HTTP if that is what the registry speaks.
	return &url.URL{Scheme: "https", Host: r.name.RegistryStr(), Path: "/v2/" + r.name.RepositoryStr() + "/" + kind + "/" + reference}
}

// fetch hands a 200 answer to read. What it returns is fit for a status.
func (r *Repository) fetch(ctx context.Context, method string, target *url.URL, accept string, read func(*http.Response) error) error {
	err := r.exchange(ctx, method, target, accept, read)
	if err == nil {
		return nil
	}
	err = r.explain(err)
	if _, limited := errors.AsType[*RateLimitError](err); !limited && !errors.Is(err, ErrNotFound) {
		// The registry may have changed its scheme or its way of logging in.
		r.session = nil
	}
	return r.mask(err)
}

func (r *Repository) exchange(ctx context.Context, method string, target *url.URL, accept string, read func(*http.Response) error) error {
	if r.session == nil {
		authorized, err := transport.NewWithContext(ctx, r.name.Registry, r.login, r.guard, []string{r.name.Scope(transport.PullScope)})
		if err != nil {
			return err
		}
		r.session = &http.Client{Transport: authorized}
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), nil)
	if err != nil {
		return err
	}
	if accept != "" {
		request.Header.Set("Accept", accept)
	}
	response, err := r.session.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if err := transport.CheckError(response, http.StatusOK); err != nil {
		return err
	}
	return read(response)
}

// notedLogin remembers the last credentials, for masking.
type notedLogin struct {
	next authn.Authenticator

	mu   sync.Mutex
	last authn.AuthConfig
}

func (n *notedLogin) Authorization() (*authn.AuthConfig, error) {
	return n.AuthorizationContext(context.Background())
}

func (n *notedLogin) AuthorizationContext(ctx context.Context) (*authn.AuthConfig, error) {
	config, err := authn.Authorization(ctx, n.next)
	if err != nil {
		return nil, &loginError{fmt.Errorf("%w: %w", ErrAuthentication, err)}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.last = *config
	return config, nil
}

func (n *notedLogin) secrets() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return []string{n.last.Password, n.last.Auth, n.last.IdentityToken, n.last.RegistryToken}
}
