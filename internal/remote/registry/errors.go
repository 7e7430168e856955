package registry

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"fairlead.dev/internal/redact"
)

// How much of a registry's own explanation is quoted. A longer one is left out,
// since cutting it could leave half a credential that masking would miss.
const maxExplanation = 512

// What went wrong, for errors.Is.
var (
	// ErrInvalid marks a mistake in a spec, which trying again cannot cure.
	ErrInvalid = errors.New("invalid")
	// ErrAuthentication says that credentials are missing, unusable or refused.
	ErrAuthentication = errors.New("authentication failed")
	// ErrNotFound says that the registry has no such repository, tag or blob.
	ErrNotFound = errors.New("not found")

	errPlainHTTP = errors.New("plain HTTP is refused unless the spec has insecure: true")
)

// RateLimitError is a 429 answer. Until RetryAt, the Repository returns it again without asking.
type RateLimitError struct {
	// RetryAt comes from the Retry-After header, and is zero without one.
	RetryAt time.Time
}

func (e *RateLimitError) Error() string {
	if e.RetryAt.IsZero() {
		return "the registry answered 429 Too Many Requests"
	}
	return "the registry answered 429 Too Many Requests, and is left alone until " + e.RetryAt.UTC().Format(time.RFC3339)
}

// markedError matches one of the sentinels without quoting it.
type markedError struct {
	error
	mark error
}

func (e markedError) Unwrap() []error { return []error{e.error, e.mark} }

func invalid(format string, args ...any) error {
	return markedError{fmt.Errorf(format, args...), ErrInvalid}
}

// loginError is a failure to get credentials, which needs no rewording.
type loginError struct{ error }

func (e *loginError) Unwrap() error { return e.error }

// explain drops URLs, whose queries can be signed, and whole web pages.
func (r *Repository) explain(err error) error {
	if limited, ok := errors.AsType[*RateLimitError](err); ok {
		return limited
	}
	if login, ok := errors.AsType[*loginError](err); ok {
		return login
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return r.refusal(answer)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if errors.Is(failure, http.ErrSchemeMismatch) && !r.guard.insecure {
			return errPlainHTTP
		}
		return failure.Err
	}
	// go-containerregistry puts a token service's whole answer after a line break.
	if first, _, cut := strings.Cut(err.Error(), ":\n"); cut {
		return errors.New(first)
	}
	return err
}

func (r *Repository) refusal(answer *transport.Error) error {
	text := fmt.Sprintf("the registry answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	if len(answer.Errors) > 0 && answer.Errors[0].Message != "" && len(answer.Errors[0].Message) <= maxExplanation {
		text += ": " + answer.Errors[0].Message
	}
	switch answer.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		return fmt.Errorf("%w: %s%s", ErrAuthentication, text, r.anonymousBecause)
	case http.StatusNotFound:
		return fmt.Errorf("%w: %s", ErrNotFound, text)
	}
	return &statusError{error: errors.New(text), code: answer.StatusCode}
}

// statusError is any other refusal.
type statusError struct {
	error
	code int
}

// unsupported reports whether err is how a registry turns down a part of the protocol.
func unsupported(err error) bool {
	answer, ok := errors.AsType[*statusError](err)
	return ok && (answer.code < http.StatusInternalServerError || answer.code == http.StatusNotImplemented)
}

func (r *Repository) mask(err error) error {
	var secrets redact.Set
	secrets.Add(r.guard.secrets()...)
	if noted, ok := r.login.(*notedLogin); ok {
		secrets.Add(noted.secrets()...)
	}
	return secrets.Error(err)
}
