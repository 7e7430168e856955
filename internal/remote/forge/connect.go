package forge

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	imagev1 "fairlead.dev/api/image/v1"
	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/remote/githubapp"
	"fairlead.dev/internal/remote/outbound"
)

const (
	maxAnswerBytes = 32 << 20
	maxExplanation = 1024
)

// Options say where a repository's API is.
type Options struct {
	Provider string
	// Repository is the git address, without credentials.
	Repository string
	// Address is the API's root. If it is empty, it follows from Repository.
	Address string
	Token   string
	// App, if set, logs in to GitHub in place of Token.
	App  *githubapp.Login
	Pool *outbound.Pool
}

// Forge is the API of one repository. No error that it returns holds the token.
type Forge struct {
	service service
	address string
	secrets *redact.Set
}

// Connect sends no request.
func Connect(options Options) (*Forge, error) {
	api, project, err := Locate(options.Provider, options.Repository, options.Address)
	if err != nil {
		return nil, err
	}
	forge := &Forge{address: api.String(), secrets: &redact.Set{}}
	var next http.RoundTripper = options.Pool
	if options.App != nil {
		next, forge.secrets = options.App.ForAPI(api, next), options.App.Mask()
	}
	forge.secrets.Add(options.Token)
	forge.secrets.Add(options.Pool.Secrets...)
	client := &http.Client{Transport: apiGuard{api: api, next: fence.Transport(next)}}
	owner, name, _ := strings.Cut(project, "/")
	switch options.Provider {
	case imagev1.ProviderGitHub:
		forge.service, err = newGitHub(client, forge.address, options.Token, owner, name)
	case imagev1.ProviderGitLab:
		forge.service, err = newGitLab(client, forge.address, options.Token, project)
	default:
		forge.service = &giteaService{http: client, address: forge.address, token: options.Token, owner: owner, name: name}
	}
	return forge, forge.secrets.Error(err)
}

// Locate returns the root of a repository's API, and its name there.
func Locate(provider, repository, address string) (api *url.URL, project string, err error) {
	location, err := url.Parse(repository)
	if err != nil {
		return nil, "", errors.New("the repository's address does not parse")
	}
	project = strings.TrimSuffix(strings.Trim(location.Path, "/"), ".git")
	parts := strings.Split(project, "/")
	if len(parts) < 2 {
		return nil, "", fmt.Errorf("the path of %s is not <owner>/<repository>", repository)
	}
	api = &url.URL{Scheme: location.Scheme, Host: location.Host}
	if location.Scheme == "ssh" {
		api.Scheme, api.Host = "https", strings.TrimSuffix(location.Host, ":"+location.Port())
	}
	if provider != imagev1.ProviderGitLab {
		// Only GitLab nests groups. Elsewhere, what comes before the owner is the server's own path.
		project = strings.Join(parts[len(parts)-2:], "/")
		if location.Scheme != "ssh" {
			api.Path = strings.Join(append([]string{""}, parts[:len(parts)-2]...), "/")
		}
	}
	switch host := strings.ToLower(api.Hostname()); {
	case address != "":
		if api, err = url.Parse(strings.TrimRight(address, "/")); err != nil || api.Hostname() == "" {
			return nil, "", errors.New("address is not a URL")
		}
		if provider == imagev1.ProviderGitLab && location.Scheme != "ssh" && api.Host == location.Host {
			project = strings.TrimPrefix("/"+project, strings.TrimSuffix(api.Path, "/api/v4")+"/")
			project = strings.TrimPrefix(project, "/")
		}
	case provider == imagev1.ProviderGitLab:
		api.Path = "/api/v4"
	case provider == imagev1.ProviderGitea:
		api.Path += "/api/v1"
	case host == "github.com" || host == "ssh.github.com" || strings.HasSuffix(host, ".ghe.com"):
		api = &url.URL{Scheme: "https", Host: "api." + strings.TrimPrefix(host, "ssh.")}
	default:
		api.Path += "/api/v3"
	}
	return api, project, nil
}

func (f *Forge) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return f.secrets.Error(fmt.Errorf("%s at %s: %w", action, f.address, err))
}

// apiGuard keeps every request on the API's server, since the clients put their
// tokens on redirects too. It also words refusals alike for all providers.
type apiGuard struct {
	api  *url.URL
	next http.RoundTripper
}

func (f apiGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != f.api.Scheme || !strings.EqualFold(request.URL.Host, f.api.Host) {
		return nil, fmt.Errorf("the server redirects to %s://%s, which does not get the token", request.URL.Scheme, request.URL.Host)
	}
	response, err := f.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	refusal := fmt.Sprintf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	// Cutting a long text could leave half a token, which masking would miss.
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxExplanation+1))
	if strings.Contains(response.Header.Get("Content-Type"), "json") && len(text) <= maxExplanation {
		refusal += ": " + strings.Join(strings.Fields(string(text)), " ")
	}
	return nil, errors.New(refusal)
}
