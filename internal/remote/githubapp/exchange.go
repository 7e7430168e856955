package githubapp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"fairlead.dev/internal/redact"
)

const (
	// GitHub refuses a JWT that begins in its future or ends more than ten minutes into it.
	clockDrift  = time.Minute
	jwtLifetime = 10*time.Minute - clockDrift

	maxAnswerBytes = 1 << 20
	maxExplanation = 1024
)

// ErrRefused matches the errors that say that GitHub gives these credentials no token.
var ErrRefused = errors.New("GitHub refused the App")

// token is an installation token, as the API returns it.
type token struct {
	Value   string    `json:"token"`
	Expires time.Time `json:"expires_at"`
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

// exchange is one conversation with the API as the App itself.
type exchange struct {
	app
	route http.RoundTripper
	jwt   string
}

// newToken asks GitHub for an installation token.
func (a app) newToken(ctx context.Context, route http.RoundTripper, mask *redact.Set) (issued token, err error) {
	now := time.Now()
	claims := jwt.RegisteredClaims{Issuer: a.issuer, IssuedAt: jwt.NewNumericDate(now.Add(-clockDrift)), ExpiresAt: jwt.NewNumericDate(now.Add(jwtLifetime))}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(a.key)
	if err != nil {
		return token{}, fmt.Errorf("signing with the Secret's %q: %w", privateKeyKey, err)
	}
	mask.Add(signed)
	if issued, err = (exchange{app: a, route: route, jwt: signed}).run(ctx); err != nil {
		return token{}, mask.Error(fmt.Errorf("getting a GitHub App token from %s: %w", a.api, err))
	}
	return issued, nil
}

func (e exchange) run(ctx context.Context) (issued token, err error) {
	installation := e.installation
	if installation == "" {
		if installation, err = e.findInstallation(ctx); err != nil {
			return token{}, err
		}
	}
	switch err = e.call(ctx, http.MethodPost, "app/installations/"+installation+"/access_tokens", &issued); {
	case isNotFound(err):
		return token{}, fmt.Errorf("the App has no installation %s there: %w", installation, err)
	case err == nil && (issued.Value == "" || issued.Expires.IsZero()):
		return token{}, errors.New("the answer lacks a token or its expiry")
	}
	return issued, err
}

// findInstallation tries both kinds of account, since a name does not tell which it is.
func (e exchange) findInstallation(ctx context.Context) (string, error) {
	var found struct {
		ID int64 `json:"id"`
	}
	err := e.call(ctx, http.MethodGet, "orgs/"+e.owner+"/installation", &found)
	if isNotFound(err) {
		err = e.call(ctx, http.MethodGet, "users/"+e.owner+"/installation", &found)
	}
	if isNotFound(err) {
		return "", fmt.Errorf("the App is not installed on the account that %q names: %w", ownerKey, err)
	}
	return strconv.FormatInt(found.ID, 10), err
}

// call follows no redirect, so the JWT goes nowhere else.
func (e exchange) call(ctx context.Context, method, path string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, e.api.String()+"/"+path, nil)
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + e.jwt}, "Accept": {"application/vnd.github+json"}, "User-Agent": {"fairlead"}}
	response, err := e.route.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case response.StatusCode/100 != 2:
		return &answerError{code: response.StatusCode, message: explanation(body)}
	case err != nil:
		return err
	case json.Unmarshal(body, answer) != nil:
		// The parser's message can quote a part of the token.
		return errors.New("the answer is not that of GitHub's API")
	}
	return nil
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
