package decrypt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/getsops/sops/v3/hcvault"
)

const (
	vaultEntry        = "sops.vault-token"
	maxVaultRedirects = 3
)

var (
	defaultPorts = map[string]string{"http": "80", "https": "443"}
	// These keep a file from steering the token to another endpoint of the server.
	vaultEngine = regexp.MustCompile(`^\w[\w.@-]*(/\w[\w.@-]*)*$`)
	vaultKey    = regexp.MustCompile(`^\w[\w.@-]*$`)
)

// vaultService calls the transit engine itself, because Vault's own client
// takes tokens, addresses and TLS settings from the environment.
type vaultService struct {
	service
	origins []string
	token   string
}

// parseVaultAddress returns the form in which addresses are compared.
func parseVaultAddress(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || u.User != nil ||
		strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("a Vault address must be http(s)://host[:port]")
	}
	return origin(u), nil
}

func origin(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

func (v *vaultService) configure(data []byte) error {
	words := strings.Fields(string(data))
	if len(words) != 1 {
		return errors.New("it must hold one Vault token and nothing else")
	}
	v.token = words[0]
	v.credentials.Add(v.token)
	return nil
}

func (v *vaultService) unwrap(ctx context.Context, key *hcvault.MasterKey) ([]byte, error) {
	server, err := parseVaultAddress(key.VaultAddress)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(v.origins, server) {
		return nil, fmt.Errorf("the controller's --%s does not list %s", vaultFlag, server)
	}
	engine := strings.Trim(key.EnginePath, "/")
	if !vaultEngine.MatchString(engine) || !vaultKey.MatchString(key.KeyName) {
		return nil, errors.New("the engine path or the key name is invalid")
	}
	token, err := v.currentToken()
	if err != nil {
		return nil, err
	}
	client := *v.client
	client.CheckRedirect = v.checkRedirect
	header := http.Header{"X-Vault-Token": {token}, "X-Vault-Request": {"true"}}
	endpoint := strings.TrimRight(key.VaultAddress, "/?#") + "/v1/" + engine + "/decrypt/" + key.KeyName
	answer, err := postCiphertext(ctx, &client, endpoint, header, key.EncryptedKey)
	if err != nil {
		return nil, err
	}
	return answer.Data.Plaintext, nil
}

func (v *vaultService) currentToken() (string, error) {
	if v.token != "" {
		return v.token, nil
	}
	if !v.useIdentity {
		return "", errNoCredentials(vaultEntry)
	}
	token := strings.TrimSpace(os.Getenv("VAULT_TOKEN"))
	if token == "" {
		return "", fmt.Errorf("no Secret has a %s entry, and the controller has no VAULT_TOKEN", vaultEntry)
	}
	v.credentials.Add(token)
	return token, nil
}

// checkRedirect lets a standby server pass the request to a listed active one.
func (v *vaultService) checkRedirect(next *http.Request, previous []*http.Request) error {
	if server := origin(next.URL); !slices.Contains(v.origins, server) {
		return fmt.Errorf("the server redirects to %s, which the controller's --%s does not list", server, vaultFlag)
	}
	if len(previous) > maxVaultRedirects {
		return errors.New("the server redirects too often")
	}
	return nil
}
