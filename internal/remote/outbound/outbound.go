// Package outbound makes the HTTP connection pools that a spec's certSecretRef
// and proxySecretRef describe. Objects of one namespace with the same Secrets
// share a pool. Namespaces never do: that would lend one tenant's client
// certificate to the next.
package outbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/redact"
)

// Route says how an object reaches its server. Both references may be nil.
type Route struct {
	Namespace                     string
	CertSecretRef, ProxySecretRef *core.LocalObjectReference
}

// Pool is a connection pool. The same route yields the same pointer until a Secret changes.
type Pool struct {
	*http.Transport
	// Secrets are the values to mask in what a request's error says.
	Secrets []string
}

// Pools hands out pools, and closes each when its last user is gone.
type Pools struct {
	refs   *refs.Reader
	shared watch.Shared[poolKey, outcome]
}

type poolKey struct{ namespace, certVersion, proxyVersion string }

type outcome struct {
	pool *Pool
	err  error
}

// NewPools returns Pools that read Secrets through reader.
func NewPools(reader *refs.Reader) *Pools { return &Pools{refs: reader} }

// Get returns the pool for a route, and wakes sub when its Secrets change.
func (p *Pools) Get(ctx context.Context, sub *watch.Subscriber, route Route) (*Pool, error) {
	var certs, proxy refs.Data
	var err error
	if ref := route.CertSecretRef; ref != nil {
		if certs, err = p.refs.Secret(ctx, sub, route.Namespace, ref.Name); err != nil {
			return nil, fmt.Errorf("certSecretRef: %w", err)
		}
	}
	if ref := route.ProxySecretRef; ref != nil {
		if proxy, err = p.refs.Secret(ctx, sub, route.Namespace, ref.Name); err != nil {
			return nil, fmt.Errorf("proxySecretRef: %w", err)
		}
	}
	made := p.shared.Get(sub, poolKey{route.Namespace, certs.Version, proxy.Version}, func(ctx context.Context) outcome {
		pool, err := NewPool(certs.Entries, proxy.Entries)
		if err == nil {
			context.AfterFunc(ctx, pool.CloseIdleConnections)
		}
		return outcome{pool, err}
	})
	return made.pool, made.err
}

// NewPool makes a pool from the entries of the two Secrets. nil stands for no Secret.
func NewPool(certs, proxy map[string][]byte) (*Pool, error) {
	pool := &Pool{Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     2 * time.Minute,
		MaxIdleConnsPerHost: 16,
		ForceAttemptHTTP2:   true,
		// Without pings, a dead HTTP/2 connection would take every later poll with it.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		// A digest is over the bytes as they are stored, whatever Content-Encoding says.
		DisableCompression: true,
	}}
	var err error
	if certs != nil {
		if pool.TLSClientConfig, err = tlsConfig(certs); err != nil {
			return nil, fmt.Errorf("certSecretRef: %w", err)
		}
	}
	if proxy != nil {
		address, err := proxyAddress(proxy)
		if err != nil {
			return nil, fmt.Errorf("proxySecretRef: %w", err)
		}
		pool.Proxy = http.ProxyURL(address)
		var login redact.Set
		password, _ := address.User.Password()
		login.AddLogin(address.User.Username(), password)
		pool.Secrets = login.Values()
	}
	return pool, nil
}

func tlsConfig(secret map[string][]byte) (*tls.Config, error) {
	ca, cert, key := secret["ca.crt"], secret["tls.crt"], secret["tls.key"]
	if len(ca)+len(cert)+len(key) == 0 {
		return nil, errors.New("the Secret has none of the entries ca.crt, tls.crt and tls.key")
	}
	config := &tls.Config{}
	if len(ca) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(ca) {
			return nil, errors.New("the Secret's ca.crt holds no PEM certificate")
		}
		config.RootCAs = roots
	}
	if len(cert)+len(key) > 0 {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("the Secret's tls.crt and tls.key are not a certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func proxyAddress(secret map[string][]byte) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(string(secret["address"])))
	if err != nil || address.Hostname() == "" || strings.Contains(address.Path+address.RawQuery+address.Fragment, "@") ||
		!slices.Contains([]string{"http", "https", "socks5", "socks5h"}, address.Scheme) {
		return nil, errors.New("the Secret's address must be a URL that starts with http://, https:// or socks5://")
	}
	if username := Line(secret["username"]); username != "" {
		address.User = url.UserPassword(username, Line(secret["password"]))
	}
	return address, nil
}

// Line is a Secret's entry without the line end that an editor or echo adds.
func Line(entry []byte) string { return strings.TrimRight(string(entry), "\r\n") }
