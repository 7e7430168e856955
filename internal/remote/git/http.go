package git

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"fairlead.dev/internal/remote/githubapp"
)

// How much of a server's own explanation is quoted in an error.
const maxExplanation = 1024

func init() {
	// go-git hides these from every listing. Azure DevOps and CodeCommit refuse a
	// client without multi_ack, and a shallow fetch is incremental only with
	// thin-pack. fetch.go decides which of them to ask for.
	transport.UnsupportedCapabilities = []capability.Capability{}
}

func (r *Remote) useHTTP() error {
	auth, err := r.httpAuth()
	if err != nil {
		return err
	}
	config, err := r.tlsConfig()
	if err != nil {
		return err
	}
	r.connect = func(context.Context) (connection, error) {
		endpoint, err := transport.NewEndpoint(r.String())
		if err != nil {
			return nil, err
		}
		client, pool := r.httpClient(config)
		session, err := client.NewUploadPackSession(endpoint, auth)
		return httpConnection{UploadPackSession: session, pool: pool}, err
	}
	r.connectToPush = func(context.Context) (pushConnection, error) {
		endpoint, err := transport.NewEndpoint(r.String())
		if err != nil {
			return nil, err
		}
		client, pool := r.httpClient(config)
		session, err := client.NewReceivePackSession(endpoint, auth)
		return httpPushConnection{ReceivePackSession: session, pool: pool}, err
	}
	return nil
}

// httpClient has a pool of its own: a shared one would lend one tenant's client certificate to the next.
func (r *Remote) httpClient(config *tls.Config) (transport.Transport, *http.Transport) {
	pool := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config}
	if r.proxy != nil {
		pool.Proxy = http.ProxyURL(r.proxy)
	}
	pool.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
		if err := tunnelRefusal(response); err != nil {
			return fmt.Errorf("proxy: %w", err)
		}
		return nil
	}
	var next http.RoundTripper = pool
	if r.app != nil {
		next = r.app.ForGit(r.url, pool)
	}
	return githttp.NewClient(&http.Client{Transport: explainer{next}}), pool
}

func (r *Remote) httpAuth() (transport.AuthMethod, error) {
	username, password, token := r.line(usernameKey), r.line(passwordKey), r.line(tokenKey)
	switch {
	case r.app != nil:
		// The token goes on each request as it is sent, since it can change between two.
		return nil, nil
	case len(r.secret[identityKey]) > 0:
		// The password beside it is the key's passphrase, which no server may see.
		return nil, fmt.Errorf("the Secret holds an SSH key, but the URL starts with %s://", r.url.Scheme)
	case token != "" && password != "":
		return nil, fmt.Errorf("the Secret has both %q and %q; keep one", tokenKey, passwordKey)
	case token != "":
		return &githttp.TokenAuth{Token: token}, nil
	case username != "":
		return &githttp.BasicAuth{Username: username, Password: password}, nil
	case password != "":
		return nil, fmt.Errorf("the Secret has %q but no %q", passwordKey, usernameKey)
	}
	known := []string{caKey, legacyCAKey, certKey, certKeyKey}
	if len(r.secret) > 0 && !slices.ContainsFunc(known, r.has) {
		return nil, fmt.Errorf("the Secret has none of the entries %s, %s, %s and %s", usernameKey, tokenKey, caKey, certKey)
	}
	return nil, nil
}

func (r *Remote) has(key string) bool {
	_, found := r.secret[key]
	return found
}

func (r *Remote) tlsConfig() (*tls.Config, error) {
	roots, err := r.trustedCAs()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: roots}
	cert, key := r.secret[certKey], r.secret[certKeyKey]
	if len(cert) == 0 && len(key) == 0 {
		return config, nil
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("the Secret's %q and %q are not a certificate and its key: %w", certKey, certKeyKey, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// trustedCAs is the system's pool plus the Secret's, or nil for the system's alone.
func (r *Remote) trustedCAs() (*x509.CertPool, error) {
	for _, key := range []string{caKey, legacyCAKey} {
		if len(r.secret[key]) == 0 {
			continue
		}
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(r.secret[key]) {
			return nil, fmt.Errorf("the Secret's %q holds no PEM certificate", key)
		}
		return roots, nil
	}
	return nil, nil
}

type httpConnection struct {
	transport.UploadPackSession
	pool *http.Transport
}

func (c httpConnection) Close() error {
	c.pool.CloseIdleConnections()
	return c.UploadPackSession.Close()
}

type httpPushConnection struct {
	transport.ReceivePackSession
	pool *http.Transport
}

func (c httpPushConnection) Close() error {
	c.pool.CloseIdleConnections()
	return c.ReceivePackSession.Close()
}

// explainer turns a refusal into a short error, where go-git would quote a whole
// web page, and bounds the size of a listing.
type explainer struct{ next http.RoundTripper }

func (e explainer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := e.next.RoundTrip(request)
	if errors.Is(err, githubapp.ErrRefused) {
		return nil, fmt.Errorf("%w: %w", ErrAuthentication, err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusBadRequest {
		if request.Method == http.MethodGet {
			response.Body = struct {
				io.Reader
				io.Closer
			}{limitListing(response.Body), response.Body}
		}
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	refusal := "the server answered " + response.Status
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxExplanation+1))
		refusal += quote(text)
	}
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		return nil, fmt.Errorf("%w: %s", ErrAuthentication, refusal)
	case http.StatusNotFound:
		return nil, fmt.Errorf("%w: %s", transport.ErrRepositoryNotFound, refusal)
	}
	return nil, errors.New(refusal)
}

// quote makes a suffix for an error from what a server said. A long text is left
// out, since cutting it could leave half a credential that masking would miss.
func quote(text []byte) string {
	line := strings.Join(strings.Fields(strings.ToValidUTF8(string(text), "?")), " ")
	if line == "" || len(text) > maxExplanation {
		return ""
	}
	return ": " + line
}
