package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"fairlead.dev/internal/remote/outbound"
)

// LoginFrom finds the credentials for a repository in a Secret's entries: a
// .dockerconfigjson, a .dockercfg, or username and password. It returns nil if
// the Secret has credentials for other repositories only.
func LoginFrom(secret map[string][]byte, repository name.Repository) (authn.Authenticator, error) {
	var config struct {
		Auths map[string]json.RawMessage `json:"auths"`
	}
	// A parser's message could quote the Secret, so none is passed on.
	if text, found := secret[corev1.DockerConfigJsonKey]; found {
		if json.Unmarshal(text, &config) != nil {
			return nil, errors.New("its .dockerconfigjson is not a Docker configuration in JSON")
		}
	} else if text, found := secret[corev1.DockerConfigKey]; found {
		if json.Unmarshal(text, &config.Auths) != nil {
			return nil, errors.New("its .dockercfg is not a Docker configuration in JSON")
		}
	} else {
		login := &authn.Basic{Username: outbound.Line(secret["username"]), Password: outbound.Line(secret["password"])}
		if login.Username == "" || login.Password == "" {
			return nil, errors.New("it needs a .dockerconfigjson, or a username and a password")
		}
		return login, nil
	}
	key, found := closestKey(slices.Sorted(maps.Keys(config.Auths)), repository)
	if !found {
		return nil, nil
	}
	var login authn.AuthConfig
	if json.Unmarshal(config.Auths[key], &login) != nil {
		return nil, fmt.Errorf("its entry for %s is malformed; auth must be <username>:<password> in base64", repository.RegistryStr())
	}
	if login.Password+login.IdentityToken+login.RegistryToken == "" {
		return nil, fmt.Errorf("its entry for %s holds no password or token; credential helpers are not run", repository.RegistryStr())
	}
	return authn.FromConfig(login), nil
}

// closestKey prefers the longest path, and then a host without wildcards.
func closestKey(keys []string, repository name.Repository) (closest string, found bool) {
	best := -1
	for _, key := range keys {
		host, folder := splitKey(key)
		if !hostMatches(host, canonicalHost(repository.RegistryStr())) ||
			folder != "" && !strings.HasPrefix(repository.RepositoryStr()+"/", folder+"/") {
			continue
		}
		rank := 2 * len(folder)
		if !strings.Contains(host, "*") {
			rank++
		}
		if rank > best {
			closest, best = key, rank
		}
	}
	return closest, best >= 0
}

func splitKey(key string) (host, folder string) {
	host, folder, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
	// Keys such as https://index.docker.io/v1/ name the API and no repository.
	if first, rest, _ := strings.Cut(folder, "/"); first == "v1" || first == "v2" {
		folder = rest
	}
	return canonicalHost(host), strings.Trim(folder, "/")
}

func canonicalHost(host string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ":443")
	if host == "docker.io" || host == "registry-1.docker.io" {
		return name.DefaultRegistry
	}
	return host
}

// hostMatches lets a * stand for text within one label, as the kubelet does. The ports must be equal.
func hostMatches(pattern, host string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == host
	}
	asPath := strings.NewReplacer(".", "/", ":", "/:")
	matches, _ := path.Match(asPath.Replace(pattern), asPath.Replace(host))
	return matches
}
