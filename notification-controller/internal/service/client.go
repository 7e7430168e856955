// Package service words messages for chats, Alertmanager, plain webhooks and
// git servers, and posts them. None of its errors holds an address or a credential.
package service

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"sigs.k8s.io/yaml"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/remote/githubapp"
	"fairlead.dev/internal/remote/outbound"
)

const defaultTimeout = 15 * time.Second

// Config is a Provider with what it refers to.
type Config struct {
	notificationv1.ProviderSpec
	Secret map[string][]byte
	Pool   *outbound.Pool
	// AppTokens must serve no other Pool.
	AppTokens *githubapp.Tokens
	// Instance ends the name of a commit status, so that clusters do not overwrite each other's.
	Instance string
}

// Client sends to one service.
type Client struct {
	config  Config
	address *url.URL
	// statuses is set for a git server.
	statuses  string
	token     string
	header    http.Header
	mask      redact.Set
	transport http.RoundTripper
}

type object map[string]any

func (o object) setIfAny(key, value string) {
	if value != "" {
		o[key] = value
	}
}

// UsesApp reports whether a Provider logs in as a GitHub App. As in Flux, a token in the same Secret wins.
func UsesApp(kind notificationv1.ProviderType, secret map[string][]byte) bool {
	return kind == notificationv1.GitHubProvider && outbound.Line(secret["token"]) == "" && githubapp.IsIn(secret)
}

// New checks config. It sends nothing.
func New(config Config) (*Client, error) {
	c := &Client{config: config, token: outbound.Line(config.Secret["token"]), transport: config.Pool}
	usesApp := UsesApp(config.Type, config.Secret)
	address := strings.TrimSpace(cmp.Or(string(config.Secret["address"]), config.Address))
	var err error
	switch c.address, err = url.Parse(address); {
	case address == "":
		return nil, errors.New("there is no address in the spec or in the Secret")
	case err != nil || c.address.Hostname() == "" || c.address.Scheme != "http" && c.address.Scheme != "https":
		return nil, errors.New("the address must be a URL that starts with https:// or http://")
	case c.token == "" && !usesApp && config.Type == notificationv1.GitHubProvider:
		return nil, errors.New("the type github needs a Secret with the entry token, or with those of a GitHub App")
	case c.token == "" && !usesApp && (c.SetsCommitStatuses() || config.Type == notificationv1.GenericHMACProvider):
		return nil, fmt.Errorf("the type %s needs a Secret with the entry token", config.Type)
	}
	if c.SetsCommitStatuses() {
		if c.statuses, err = statusesURL(config.Type, c.address); err != nil {
			return nil, err
		}
	}
	if usesApp {
		if err := c.logInAsApp(); err != nil {
			return nil, err
		}
	}
	if err := c.readHeaders(); err != nil {
		return nil, err
	}
	c.maskAddress()
	c.mask.Add(append([]string{address, c.token}, config.Pool.Secrets...)...)
	return c, nil
}

// SetsCommitStatuses reports whether the service is a git server.
func (c *Client) SetsCommitStatuses() bool {
	kind := c.config.Type
	return kind == notificationv1.GitHubProvider || kind == notificationv1.GitLabProvider || kind == notificationv1.GiteaProvider
}

// KeepsState reports whether the service holds a failure open only while it is repeated, and wants to hear of its end.
func (c *Client) KeepsState() bool { return c.config.Type == notificationv1.AlertmanagerProvider }

func (c *Client) readHeaders() error {
	c.header = http.Header{"Content-Type": {"application/json; charset=utf-8"}, "User-Agent": {"fairlead"}}
	username, password := outbound.Line(c.config.Secret["username"]), outbound.Line(c.config.Secret["password"])
	switch kind := c.config.Type; {
	case kind == notificationv1.GitLabProvider:
		c.header.Set("Private-Token", c.token)
	case kind == notificationv1.GiteaProvider:
		c.header.Set("Authorization", "token "+c.token)
	case c.token != "" && kind != notificationv1.GenericHMACProvider:
		c.header.Set("Authorization", "Bearer "+c.token)
	case username != "":
		c.mask.AddLogin(username, password)
		c.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(username+":"+password)))
	}
	var extra map[string]string
	if yaml.Unmarshal(c.config.Secret["headers"], &extra) != nil {
		return errors.New("the Secret's headers must be a YAML map of names to values")
	}
	for name, value := range extra {
		c.header.Set(name, value)
		_, credential, _ := strings.Cut(value, " ")
		c.mask.Add(value, credential)
	}
	for name, values := range c.header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) {
			return errors.New("the Secret's token or headers hold a character that HTTP does not allow there")
		}
	}
	return nil
}

// maskAddress covers each part of the URL, since a server may quote any one of them.
func (c *Client) maskAddress() {
	// A shorter part is a word like "api", and no secret.
	const minSecretPart = 8
	if user := c.address.User; user != nil {
		password, _ := user.Password()
		c.mask.Add(user.Username())
		c.mask.AddLogin(user.Username(), password)
	}
	// With some webhook services the host's name is the secret.
	if len(c.config.Secret["address"]) > 0 {
		c.mask.Add(c.address.Hostname())
	}
	uri := c.address.RequestURI()
	decoded, _ := url.QueryUnescape(uri)
	parts := strings.FieldsFunc(uri+"/"+decoded, func(r rune) bool { return strings.ContainsRune("/?&=", r) })
	for _, part := range append(parts, uri, c.address.Path) {
		if len(part) >= minSecretPart {
			c.mask.Add(part)
		}
	}
}
