package githubapp

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"fairlead.dev/internal/redact"
)

// gitUser is the name that goes with a token in git's basic authentication.
const gitUser = "x-access-token"

// Options describe a Login.
type Options struct {
	// Secret holds the App's entries.
	Secret map[string][]byte
	// Repository gives the API's address if the Secret does not.
	Repository *url.URL
	// Route tells apart the proxies and CAs, outside Secret, that the users of one Tokens have.
	Route string
	// Mask is given every token and JWT before it is sent.
	Mask *redact.Set
}

// Login is one installation of an App.
type Login struct {
	app    app
	tokens *Tokens
	key    credential
	mask   *redact.Set
}

// Login checks a Secret. It sends nothing.
func (t *Tokens) Login(options Options) (*Login, error) {
	described, err := parse(options.Secret, options.Repository)
	if err != nil {
		return nil, err
	}
	key := credentialOf(options.Secret, described.api.String(), options.Route)
	return &Login{app: described, tokens: t, key: key, mask: options.Mask}, nil
}

// ForGit returns a transport that logs in to a git server, and to no other that
// a redirect leads to. Requests, and those for tokens too, go through next.
func (l *Login) ForGit(server *url.URL, next http.RoundTripper) http.RoundTripper {
	return transport{Login: l, origin: originOf(server), next: next, scheme: "Basic", encode: func(token string) string {
		return base64.StdEncoding.EncodeToString([]byte(gitUser + ":" + token))
	}}
}

// ForAPI is like ForGit, for the REST API.
func (l *Login) ForAPI(server *url.URL, next http.RoundTripper) http.RoundTripper {
	return transport{Login: l, origin: originOf(server), next: next, scheme: "Bearer", encode: func(token string) string { return token }}
}

// Mask holds the tokens that were used, for errors that may quote one.
func (l *Login) Mask() *redact.Set { return l.mask }

type origin struct{ scheme, host, port string }

func originOf(address *url.URL) origin {
	usualPort := map[string]string{"http": "80", "https": "443"}[address.Scheme]
	return origin{address.Scheme, strings.ToLower(address.Hostname()), cmp.Or(address.Port(), usualPort)}
}

type transport struct {
	*Login
	origin origin
	next   http.RoundTripper
	scheme string
	encode func(token string) string
}

// RoundTrip tries once more if a stored token is refused: it may have been revoked.
func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if originOf(request.URL) != t.origin {
		return t.next.RoundTrip(request)
	}
	response, wasStale, err := t.send(request.Clone(request.Context()))
	if !wasStale || request.Body != nil && request.GetBody == nil {
		return response, err
	}
	_ = response.Body.Close()
	again := request.Clone(request.Context())
	if request.Body != nil {
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	response, _, err = t.send(again)
	return response, err
}

func (t transport) send(request *http.Request) (response *http.Response, wasStale bool, err error) {
	ctx := request.Context()
	value, isNew, err := t.tokens.get(ctx, t.key, func() (token, error) { return t.app.newToken(ctx, t.next, t.mask) })
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, false, err
	}
	encoded := t.encode(value)
	t.mask.Add(value, encoded)
	request.Header.Set("Authorization", t.scheme+" "+encoded)
	if response, err = t.next.RoundTrip(request); err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, false, err
	}
	t.tokens.drop(t.key, value)
	return response, !isNew, nil
}
