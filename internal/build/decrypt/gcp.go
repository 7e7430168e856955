package decrypt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync"

	"github.com/getsops/sops/v3/gcpkms"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/oauth2/jwt"
)

const (
	gcpEntry    = "sops.gcp-kms"
	gcpAPI      = "https://cloudkms.googleapis.com/v1/"
	gcpTokenURL = "https://oauth2.googleapis.com/token"
	gcpScope    = "https://www.googleapis.com/auth/cloudkms"
)

var gcpKeyName = regexp.MustCompile(`^projects/\w[\w.:-]*/locations/[\w-]+/keyRings/[\w-]+/cryptoKeys/[\w-]+$`)

type gcpService struct {
	service

	mu           sync.Mutex
	tokens       oauth2.TokenSource
	quotaProject string
}

// gcpCredentials are the only fields that are read. Google's own loader obeys
// others, which name files, commands and URLs.
type gcpCredentials struct {
	Type         string `json:"type"`
	QuotaProject string `json:"quota_project_id"`

	Email        string `json:"client_email"`
	PrivateKey   string `json:"private_key"`
	PrivateKeyID string `json:"private_key_id"`

	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	RefreshToken string `json:"refresh_token"`
}

// loginContext is kept by a token source for all its requests, so it must not end.
func (g *gcpService) loginContext() context.Context {
	return context.WithValue(context.Background(), oauth2.HTTPClient, g.client)
}

func (g *gcpService) configure(data []byte) error {
	var entry gcpCredentials
	if json.Unmarshal(data, &entry) != nil {
		return errors.New("it is not a JSON credentials file")
	}
	switch {
	case entry.Type == "service_account" && entry.Email != "" && entry.PrivateKey != "":
		account := &jwt.Config{
			Email: entry.Email, PrivateKey: []byte(entry.PrivateKey), PrivateKeyID: entry.PrivateKeyID,
			Scopes: []string{gcpScope}, TokenURL: gcpTokenURL,
		}
		g.tokens = account.TokenSource(g.loginContext())
	case entry.Type == "authorized_user" && entry.RefreshToken != "":
		user := &oauth2.Config{
			ClientID: entry.ClientID, ClientSecret: entry.ClientSecret,
			Endpoint: oauth2.Endpoint{TokenURL: gcpTokenURL, AuthStyle: oauth2.AuthStyleInParams},
		}
		g.tokens = user.TokenSource(g.loginContext(), &oauth2.Token{RefreshToken: entry.RefreshToken})
	default:
		return errors.New("it must be a service_account with client_email and private_key, or an authorized_user with refresh_token")
	}
	g.quotaProject = entry.QuotaProject
	g.credentials.Add(entry.PrivateKey, entry.ClientSecret, entry.RefreshToken)
	return nil
}

func (g *gcpService) unwrap(ctx context.Context, key *gcpkms.MasterKey) ([]byte, error) {
	if !gcpKeyName.MatchString(key.ResourceID) {
		return nil, errors.New("this is not the resource name of a KMS key")
	}
	header, err := g.authorization(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := postCiphertext(ctx, g.client, gcpAPI+key.ResourceID+":decrypt", header, key.EncryptedKey)
	if err != nil {
		return nil, err
	}
	return answer.Plaintext, nil
}

// authorization stops waiting when ctx ends, which a token source cannot do.
func (g *gcpService) authorization(ctx context.Context) (http.Header, error) {
	var header http.Header
	done := make(chan error, 1)
	go func() {
		var err error
		header, err = g.login()
		done <- err
	}()
	select {
	case err := <-done:
		return header, err
	case <-ctx.Done():
		return nil, fmt.Errorf("logging in: %w", ctx.Err())
	}
}

func (g *gcpService) login() (http.Header, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.tokens == nil {
		if !g.useIdentity {
			return nil, errNoCredentials(gcpEntry)
		}
		own, err := google.FindDefaultCredentials(g.loginContext(), gcpScope)
		if err != nil {
			return nil, fmt.Errorf("loading the controller's GCP identity: %w", err)
		}
		g.tokens = own.TokenSource
	}
	token, err := g.tokens.Token()
	if err != nil {
		return nil, fmt.Errorf("logging in: %w", err)
	}
	g.credentials.Add(token.AccessToken)
	header := http.Header{"Authorization": {"Bearer " + token.AccessToken}}
	if g.quotaProject != "" {
		header.Set("X-Goog-User-Project", g.quotaProject)
	}
	return header, nil
}
