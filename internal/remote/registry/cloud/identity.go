// Package cloud logs in to ECR, ACR, Google's registries and S3 as the process
// itself. A token is kept until shortly before it expires, and is given out only
// for a host that belongs to its cloud.
package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"

	"fairlead.dev/api/core"
)

// A token is renewed this long before its end, so that it lasts through a download.
const renewalMargin = 5 * time.Minute

// Identity is the process's identity in each cloud, found as that cloud's SDK
// does. Nothing is looked up before a token is needed. It is safe for concurrent use.
type Identity struct {
	client *http.Client
	aws    awsIdentity
	azure  azureIdentity

	mu     sync.Mutex
	tokens map[string]*cachedToken
}

// NewIdentity returns the process's Identity.
func NewIdentity() *Identity {
	return &Identity{tokens: map[string]*cachedToken{}, client: &http.Client{
		Timeout: time.Minute,
		// A redirect would take a token in the request's body to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// token is a registry's user name and password.
type token struct {
	username, password string
	expires            time.Time
}

// issuer gets tokens. Hosts whose issuers have the same key share one.
type issuer struct {
	key   string
	issue func(context.Context) (token, error)
}

// Login implements registry.CloudIdentity.
func (i *Identity) Login(provider core.CloudProvider, host string) (authn.Authenticator, error) {
	var found *issuer
	switch provider {
	case core.ProviderAWS:
		found = i.ecr(host)
	case core.ProviderAzure:
		found = i.acr(host)
	case core.ProviderGCP:
		found = i.google(host)
	}
	if found == nil {
		return nil, fmt.Errorf("%s is not a registry of the provider %s, so the controller's identity is not sent there", host, provider)
	}
	return &login{identity: i, provider: provider, issuer: *found}, nil
}

type login struct {
	identity *Identity
	provider core.CloudProvider
	issuer
}

func (l *login) Authorization() (*authn.AuthConfig, error) {
	return l.AuthorizationContext(context.Background())
}

func (l *login) AuthorizationContext(ctx context.Context) (*authn.AuthConfig, error) {
	current, err := l.identity.cacheFor(l.key).get(ctx, l.issue)
	if err != nil {
		return nil, fmt.Errorf("provider %s: %w", l.provider, err)
	}
	return &authn.AuthConfig{Username: current.username, Password: current.password}, nil
}

func (i *Identity) cacheFor(key string) *cachedToken {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.tokens[key] == nil {
		i.tokens[key] = &cachedToken{turn: make(chan struct{}, 1)}
	}
	return i.tokens[key]
}

type cachedToken struct {
	// turn is a lock that a caller can stop waiting for.
	turn    chan struct{}
	token   token
	renewAt time.Time
}

func (c *cachedToken) get(ctx context.Context, issue func(context.Context) (token, error)) (token, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return token{}, ctx.Err()
	}
	if time.Now().Before(c.renewAt) {
		return c.token, nil
	}
	fresh, err := issue(ctx)
	if err != nil {
		if time.Now().Before(c.token.expires) {
			return c.token, nil
		}
		return token{}, err
	}
	c.token, c.renewAt = fresh, fresh.expires.Add(-min(renewalMargin, time.Until(fresh.expires)/2))
	return fresh, nil
}

// call decodes a token service's answer. A refusal's body is not quoted, since it can repeat the request.
func (i *Identity) call(request *http.Request, answer any) error {
	response, err := i.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s refused to issue a token: %d %s", request.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
	}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(answer) != nil {
		return errNoToken(request)
	}
	return nil
}

func errNoToken(request *http.Request) error {
	return fmt.Errorf("the answer of %s holds no token", request.URL.Host)
}
