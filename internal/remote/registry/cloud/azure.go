package cloud

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

const (
	acrScope = "https://containerregistry.azure.net/.default"
	// ACR takes a refresh token as the password of this user.
	acrUser = "00000000-0000-0000-0000-000000000000"
)

var acrHost = regexp.MustCompile(`^[a-z0-9-]+(?:\.[a-z0-9]+\.geo)?\.azurecr\.(io|cn|us)$`)

type azureIdentity struct {
	mu         sync.Mutex
	credential azcore.TokenCredential
}

func (a *azureIdentity) load() (azcore.TokenCredential, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.credential == nil {
		options := azcore.ClientOptions{Retry: policy.RetryOptions{MaxRetries: 1}}
		credential, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options})
		if err != nil {
			return nil, err
		}
		a.credential = credential
	}
	return a.credential, nil
}

func (a *azureIdentity) accessToken(ctx context.Context) (access azcore.AccessToken, err error) {
	credential, err := a.load()
	if err == nil {
		access, err = credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{acrScope}})
	}
	// The whole error has a time and a trace id, which would change the status at every retry.
	if refusal, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && refusal.RawResponse != nil {
		err = fmt.Errorf("the token service answered %s", refusal.RawResponse.Status)
	}
	if err != nil {
		return azcore.AccessToken{}, fmt.Errorf("loading the controller's Azure identity: %w", err)
	}
	return access, nil
}

// azureDomain is where the registries of the process's own Azure cloud end. The others have other operators.
func azureDomain() string {
	switch authority := strings.TrimSuffix(os.Getenv("AZURE_AUTHORITY_HOST"), "/"); {
	case strings.HasSuffix(authority, ".cn"):
		return "cn"
	case strings.HasSuffix(authority, ".us"):
		return "us"
	}
	return "io"
}

func (i *Identity) acr(host string) *issuer {
	if match := acrHost.FindStringSubmatch(host); match == nil || match[1] != azureDomain() {
		return nil
	}
	return &issuer{key: host, issue: func(ctx context.Context) (token, error) { return i.acrToken(ctx, host) }}
}

func (i *Identity) acrToken(ctx context.Context, host string) (token, error) {
	access, err := i.azure.accessToken(ctx)
	if err != nil {
		return token{}, err
	}
	form := url.Values{"grant_type": {"access_token"}, "service": {host}, "access_token": {access.Token}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+host+"/oauth2/exchange", strings.NewReader(form.Encode()))
	if err != nil {
		return token{}, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	var answer struct {
		RefreshToken string `json:"refresh_token"`
	}
	if err := i.call(request, &answer); err != nil {
		return token{}, err
	}
	if answer.RefreshToken == "" {
		return token{}, errNoToken(request)
	}
	return token{acrUser, answer.RefreshToken, expiryOf(answer.RefreshToken, access.ExpiresOn)}, nil
}

// expiryOf reads a JWT's exp without checking it: it only says when to ask again.
func expiryOf(jwt string, otherwise time.Time) time.Time {
	_, rest, _ := strings.Cut(jwt, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	var claims struct {
		Expires int64 `json:"exp"`
	}
	if text, err := base64.RawURLEncoding.DecodeString(encoded); err != nil || json.Unmarshal(text, &claims) != nil || claims.Expires == 0 {
		return otherwise
	}
	return time.Unix(claims.Expires, 0)
}
