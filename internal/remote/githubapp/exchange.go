package githubapp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"

	"fairlead.dev/internal/redact"
)

const (
	maxAnswerBytes = 1 << 20
	maxExplanation = 1024
)

// ErrRefused matches the errors that say that GitHub gives these credentials no token.
var ErrRefused = errors.New("GitHub refused the App")

// token is an installation token.
type token struct {
	Value   string
	Expires time.Time
}

// answerError is an answer that is not a success.
type answerError struct {
	code    int
	message string
}

func (e *answerError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the server answered %d %s: %s", e.code, http.StatusText(e.code), e.message), ": ")
}

func (e *answerError) Is(target error) bool {
	return target == ErrRefused && e.code/100 == 4 && e.code != http.StatusTooManyRequests
}

func isNotFound(err error) bool {
	answer, ok := errors.AsType[*answerError](err)
	return ok && answer.code == http.StatusNotFound
}

// exchange is one conversation with the API as the App itself. It is the signer and the transport that ghinstallation uses.
type exchange struct {
	app
	route http.RoundTripper
	mask  *redact.Set
}

// newToken asks GitHub for an installation token.
func (a app) newToken(ctx context.Context, route http.RoundTripper, mask *redact.Set) (token, error) {
	issued, err := exchange{a, route, mask}.run(ctx)
	if err != nil {
		return token{}, mask.Error(fmt.Errorf("getting a GitHub App token from %s: %w", a.api, err))
	}
	return issued, nil
}

func (e exchange) run(ctx context.Context) (issued token, _ error) {
	asApp, err := ghinstallation.NewAppsTransportWithOptions(e, 0, ghinstallation.WithSigner(e))
	if err != nil {
		return token{}, err
	}
	asApp.BaseURL = e.api.String()
	id, err := e.findInstallation(ctx, asApp)
	if err != nil {
		return token{}, err
	}
	installation := ghinstallation.NewFromAppsTransport(asApp, id)
	if issued.Value, err = installation.Token(ctx); err == nil {
		issued.Expires, _, err = installation.Expiry()
	}
	if failed, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && failed.RootCause != nil {
		err = failed.RootCause
	}
	switch {
	case isNotFound(err):
		return token{}, fmt.Errorf("the App has no installation %d there: %w", id, err)
	case err == nil && (issued.Value == "" || issued.Expires.IsZero()):
		return token{}, errors.New("the answer lacks a token or its expiry")
	}
	return issued, err
}

// findInstallation tries both kinds of account, since a name does not tell which it is.
func (e exchange) findInstallation(ctx context.Context, asApp http.RoundTripper) (id int64, err error) {
	if e.installation != "" {
		return strconv.ParseInt(e.installation, 10, 64)
	}
	for _, kind := range []string{"orgs", "users"} {
		if id, err = readID(ctx, asApp, e.api.JoinPath(kind, e.owner, "installation").String()); !isNotFound(err) {
			return id, err
		}
	}
	return 0, fmt.Errorf("the App is not installed on the account that %q names: %w", ownerKey, err)
}

func readID(ctx context.Context, asApp http.RoundTripper, address string) (int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	response, err := asApp.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	var found struct{ ID int64 }
	err = json.NewDecoder(response.Body).Decode(&found)
	return found.ID, err
}

// Sign names the issuer, since the library takes only a number and no client ID, and masks the JWT.
func (e exchange) Sign(claims jwt.Claims) (string, error) {
	if registered, ok := claims.(*jwt.RegisteredClaims); ok {
		registered.Issuer = e.issuer
	}
	signed, err := ghinstallation.NewRSASigner(jwt.SigningMethodRS256, e.key).Sign(claims)
	e.mask.Add(signed)
	return signed, err
}

// RoundTrip passes on only a success that is a JSON object of bounded size. It follows no redirect, so the JWT goes nowhere else.
func (e exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Header.Set("User-Agent", "fairlead")
	response, err := e.route.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	_ = response.Body.Close()
	var object map[string]json.RawMessage
	switch {
	case response.StatusCode/100 != 2:
		return nil, &answerError{code: response.StatusCode, message: explanation(body)}
	case err != nil:
		return nil, err
	case json.Unmarshal(body, &object) != nil || object == nil:
		// The parser's message can quote a part of the token, and the library panics on null.
		return nil, errors.New("the answer is not that of GitHub's API")
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// explanation leaves a long message out, since cutting it could leave half a JWT that masking would miss.
func explanation(body []byte) string {
	var answer struct {
		Message string `json:"message"`
	}
	if json.Unmarshal(body, &answer) != nil || len(answer.Message) > maxExplanation {
		return ""
	}
	return strings.Join(strings.Fields(answer.Message), " ")
}
