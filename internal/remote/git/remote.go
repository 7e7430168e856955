// Package git reads commits from remote repositories, and pushes new ones, over HTTP and SSH.
//
// A Remote is an address with its credentials. Its Listing resolves a Ref to a
// Target, and Clones fetches that Target and shows it as a file system. A
// Draft on top of it becomes a commit.
//
// The package runs no program and reads neither a home directory nor an
// ssh-agent. It speaks to go-git's transports directly, never through its
// process-wide protocol table, so no address can lead to a local repository.
package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/remote/githubapp"
)

// The entries of a credentials Secret and of a proxy Secret.
const (
	usernameKey   = "username"
	passwordKey   = "password"
	tokenKey      = "bearerToken"
	caKey         = "ca.crt"
	legacyCAKey   = "caFile"
	certKey       = "tls.crt"
	certKeyKey    = "tls.key"
	identityKey   = "identity"
	knownHostsKey = "known_hosts"
	addressKey    = "address"
)

// ErrAuthentication is in the chain of errors that say that the remote did not
// accept the credentials, or did not prove who it is.
var ErrAuthentication = errors.New("authentication failed")

// ErrInvalidURL is in the chain of errors about the form of an address.
var ErrInvalidURL = errors.New("invalid URL")

var (
	defaultPorts = map[string]string{"http": "80", "https": "443", "ssh": "22"}
	scpAddress   = regexp.MustCompile(`^([^/:@]+@[^/:@]+):/?(.*)$`)
)

// Remote is a repository's address and the means to reach it. No error that it
// leads to holds a credential.
type Remote struct {
	url     *url.URL // Without user and password.
	secret  map[string][]byte
	proxy   *url.URL
	secrets *redact.Set
	// app, if set, logs in, in place of any password or token in secret.
	app *githubapp.Login

	connect       func(context.Context) (connection, error)
	connectToPush func(context.Context) (pushConnection, error)
}

// connection is one conversation with git-upload-pack: a listing, then at most one fetch.
type connection interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	Close() error
}

// NewRemote checks an address and the data of its credentials Secret and proxy
// Secret, either of which may be nil. It makes no connection.
func NewRemote(address string, secret, proxySecret map[string][]byte) (*Remote, error) {
	return parseRemote(address, secret, proxySecret, nil)
}

// NewAppRemote is like NewRemote, for a Secret that describes a GitHub App.
func NewAppRemote(address string, secret, proxySecret map[string][]byte, tokens *githubapp.Tokens) (*Remote, error) {
	return parseRemote(address, secret, proxySecret, tokens)
}

func parseRemote(address string, secret, proxySecret map[string][]byte, tokens *githubapp.Tokens) (*Remote, error) {
	location, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	secrets := &redact.Set{}
	proxy, err := parseProxy(proxySecret, secrets)
	if err != nil {
		return nil, err
	}
	var app *githubapp.Login
	switch {
	case tokens == nil && githubapp.IsIn(secret):
		err = errors.New("the Secret describes a GitHub App, which needs provider: github in the GitRepository")
	case tokens == nil:
	case location.Scheme == "ssh":
		err = errors.New("provider github needs a URL that starts with https://: an App cannot log in over SSH")
	case secret == nil:
		err = errors.New("provider github needs a secretRef that describes a GitHub App")
	default:
		app, err = tokens.Login(githubapp.Options{Secret: secret, Repository: location, Route: fmt.Sprint(proxy), Mask: secrets})
	}
	if err != nil {
		return nil, err
	}
	return newRemote(location, secret, app, proxy, secrets)
}

func newRemote(location *url.URL, secret map[string][]byte, app *githubapp.Login, proxy *url.URL, secrets *redact.Set) (*Remote, error) {
	r := &Remote{url: location, secret: map[string][]byte{}, app: app, proxy: proxy, secrets: secrets}
	maps.Copy(r.secret, secret)
	if user := location.User; user != nil {
		location.User = nil
		password, _ := user.Password()
		secrets.AddLogin(user.Username(), password)
		switch {
		case location.Scheme == "ssh":
			r.secret[usernameKey] = []byte(user.Username())
		case r.line(passwordKey) == "" && r.line(tokenKey) == "":
			r.secret[usernameKey], r.secret[passwordKey] = []byte(user.Username()), []byte(password)
		case r.line(usernameKey) == "" && r.line(tokenKey) == "":
			r.secret[usernameKey] = []byte(user.Username())
		}
	}
	secrets.AddLogin(r.line(usernameKey), r.line(passwordKey))
	secrets.Add(r.line(tokenKey))

	var err error
	if location.Scheme == "ssh" {
		err = r.useSSH()
	} else {
		err = r.useHTTP()
	}
	if err != nil {
		return nil, secrets.Error(err)
	}
	return r, nil
}

// String is the address without user and password.
func (r *Remote) String() string { return r.url.String() }

// Token is what an HTTP remote logs in with, for the API of the same server.
// It is empty for an App, and for SSH, where the password is the key's passphrase.
func (r *Remote) Token() string {
	if r.url.Scheme == "ssh" || r.app != nil {
		return ""
	}
	if token := cmp.Or(r.line(tokenKey), r.line(passwordKey)); token != "" || len(r.line(usernameKey)) < redact.TokenLength {
		return token
	}
	return r.line(usernameKey)
}

// App is the GitHub App that the remote logs in as, or nil.
func (r *Remote) App() *githubapp.Login { return r.app }

// line reads a one-line entry. Those made from a file often end in a line break.
func (r *Remote) line(key string) string {
	return strings.TrimRight(string(r.secret[key]), "\r\n")
}

// fingerprint differs between remotes that might be shown different objects. An App's token is no part of it.
func (r *Remote) fingerprint() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", r.url, r.secret, fmt.Sprint(r.proxy))))
}

// submodule resolves an address from .gitmodules. Only the parent's own server
// gets its credentials; any other shares just its proxy and its trusted CAs.
func (r *Remote) submodule(address string) (*Remote, error) {
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		location := *r.url
		location.Path, location.RawPath = path.Join("/", location.Path, address), ""
		return newRemote(&location, r.secret, r.app, r.proxy, r.secrets)
	}
	location, err := parseAddress(scpAddress.ReplaceAllString(address, "ssh://$1/$2"))
	if err != nil {
		return nil, err
	}
	if location.Scheme == r.url.Scheme && hostAndPort(location) == hostAndPort(r.url) {
		return newRemote(location, r.secret, r.app, r.proxy, r.secrets)
	}
	if location.Scheme == "ssh" {
		return nil, fmt.Errorf("ssh://%s needs a key, and credentials go only to %s://%s", location.Host, r.url.Scheme, r.url.Host)
	}
	trust := map[string][]byte{caKey: r.secret[caKey], legacyCAKey: r.secret[legacyCAKey]}
	return newRemote(location, trust, nil, r.proxy, r.secrets)
}

// parseAddress never quotes the address: where it does not parse, nobody can
// tell which part is the password.
func parseAddress(address string) (*url.URL, error) {
	const escaping = "special characters in a password must be percent-encoded"
	var problem string
	location, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil:
		problem = "a port must be a number (write git@host:path as ssh://git@host/path), and " + escaping
	case defaultPorts[location.Scheme] == "":
		problem = "it must start with http://, https:// or ssh://"
	case location.Hostname() == "":
		problem = "it names no host"
	case location.RawQuery != "" || location.Fragment != "":
		problem = "it must not hold ? or #, and " + escaping
	case strings.Contains(location.EscapedPath(), "@") && strings.Contains(location.User.String()+location.Host, ":"):
		// A slash in the password has ended the host early.
		problem = "an @ in the path must be written %40, and " + escaping
	default:
		location.Path = strings.TrimRight(location.Path, "/")
		return location, nil
	}
	return nil, fmt.Errorf("%w: %s", ErrInvalidURL, problem)
}

func hostAndPort(location *url.URL) string {
	port := location.Port()
	if port == "" {
		port = defaultPorts[location.Scheme]
	}
	return net.JoinHostPort(strings.ToLower(location.Hostname()), port)
}
