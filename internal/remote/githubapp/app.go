// Package githubapp logs in to GitHub as an App. It trades a JWT, signed with the
// App's key, for an installation token, and puts that on the requests to one server.
//
// No error that it makes quotes a token or a key.
package githubapp

import (
	"crypto/rsa"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v4"
)

// The entries of an App's Secret.
const (
	appIDKey        = "githubAppID"
	installationKey = "githubAppInstallationID"
	ownerKey        = "githubAppInstallationOwner"
	privateKeyKey   = "githubAppPrivateKey"
	baseURLKey      = "githubAppBaseURL"
)

var (
	number = regexp.MustCompile(`^[0-9]{1,18}$`)
	name   = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.]{0,99}$`)
)

// app is what a Secret says. One of installation and owner is set.
type app struct {
	issuer, installation, owner string
	key                         *rsa.PrivateKey
	api                         *url.URL
}

type entries map[string][]byte

func (e entries) text(key string) string { return strings.TrimSpace(string(e[key])) }

// IsIn reports whether a Secret is meant to describe an App, however badly.
func IsIn(secret map[string][]byte) bool {
	return slices.ContainsFunc([]string{appIDKey, installationKey, ownerKey, privateKeyKey}, func(key string) bool {
		return entries(secret).text(key) != ""
	})
}

// parse quotes no value, since the key may have been put in the wrong entry.
func parse(secret entries, repository *url.URL) (a app, err error) {
	a = app{issuer: secret.text(appIDKey), installation: secret.text(installationKey), owner: secret.text(ownerKey)}
	if err := a.checkNames(); err != nil {
		return app{}, err
	}
	if secret.text(privateKeyKey) == "" {
		return app{}, fmt.Errorf("the Secret has no %q", privateKeyKey)
	}
	if a.key, err = jwt.ParseRSAPrivateKeyFromPEM(secret[privateKeyKey]); err != nil {
		return app{}, fmt.Errorf("the Secret's %q is not an unencrypted RSA private key in PEM form", privateKeyKey)
	}
	a.api, err = apiAddress(secret.text(baseURLKey), repository)
	return a, err
}

func (a app) checkNames() error {
	switch {
	case a.issuer == "":
		return fmt.Errorf("the Secret has no %q", appIDKey)
	case !name.MatchString(a.issuer):
		return fmt.Errorf("the Secret's %q is not an App's ID or client ID", appIDKey)
	case a.installation == "" && a.owner == "":
		return fmt.Errorf("the Secret has neither %q nor %q", installationKey, ownerKey)
	case a.installation != "" && a.owner != "":
		return fmt.Errorf("the Secret has both %q and %q; keep one", installationKey, ownerKey)
	case a.installation != "" && !number.MatchString(a.installation):
		return fmt.Errorf("the Secret's %q is not a number", installationKey)
	case a.owner != "" && !name.MatchString(a.owner):
		return fmt.Errorf("the Secret's %q is not the name of an organization or a user", ownerKey)
	}
	return nil
}

// apiAddress guesses only for GitHub's own hosts. A JWT opens every installation
// of the App, so the Secret, and not a spec, must name any other server that gets one.
func apiAddress(baseURL string, repository *url.URL) (*url.URL, error) {
	if baseURL != "" {
		api, err := url.Parse(strings.TrimRight(baseURL, "/"))
		if err != nil || api.Hostname() == "" || api.Scheme != "https" && api.Scheme != "http" || strings.ContainsAny(baseURL, "@?#") {
			return nil, fmt.Errorf("the Secret's %q must be a URL like https://github.example.com/api/v3", baseURLKey)
		}
		return api, nil
	}
	host := strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(repository.Host), ":443"), "www.")
	if repository.Scheme != "https" || host != "github.com" && !strings.HasSuffix(host, ".ghe.com") {
		return nil, errors.New(`the Secret needs "` + baseURLKey + `" for a repository that is not at https://github.com or on ghe.com`)
	}
	return &url.URL{Scheme: "https", Host: "api." + host}, nil
}
