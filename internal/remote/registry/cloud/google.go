package cloud

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

var googleHost = regexp.MustCompile(`^(?:(?:[a-z]+\.)?gcr\.io|[a-z0-9-]+-docker\.pkg\.dev)$`)

func (i *Identity) google(host string) *issuer {
	if !googleHost.MatchString(host) {
		return nil
	}
	return &issuer{key: "google", issue: i.googleToken}
}

// googleToken stops waiting when ctx ends, which a token source cannot do.
func (i *Identity) googleToken(ctx context.Context) (token, error) {
	var access *oauth2.Token
	done := make(chan error, 1)
	go func() {
		own, err := google.FindDefaultCredentials(context.WithValue(ctx, oauth2.HTTPClient, i.client), googleScope)
		if err == nil {
			access, err = own.TokenSource.Token()
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return token{}, ctx.Err()
	case err := <-done:
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			err = fmt.Errorf("the token service answered %s", refusal.Response.Status)
		}
		if err != nil {
			return token{}, fmt.Errorf("loading the controller's Google identity: %w", err)
		}
		return token{"oauth2accesstoken", access.AccessToken, access.Expiry}, nil
	}
}
