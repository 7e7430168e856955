package registry

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"fairlead.dev/internal/remote/outbound"
)

// A registry that asks for a longer pause is asked again after this.
const maxRetryAfter = time.Hour

// guard sees every request, those for tokens and after redirects included.
type guard struct {
	pool     *outbound.Pool
	insecure bool

	mu sync.Mutex
	// sent holds the last credential of each scheme, for masking.
	sent    map[string]string
	limited *RateLimitError
}

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !g.insecure {
		return nil, errPlainHTTP
	}
	if err := g.admit(request); err != nil {
		return nil, err
	}
	response, err := g.pool.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
	_ = response.Body.Close()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.limited = &RateLimitError{RetryAt: retryAt(response.Header.Get("Retry-After"), time.Now())}
	return nil, g.limited
}

func (g *guard) admit(request *http.Request) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limited != nil && time.Now().Before(g.limited.RetryAt) {
		return g.limited
	}
	if scheme, credential, found := strings.Cut(request.Header.Get("Authorization"), " "); found {
		if g.sent == nil {
			g.sent = map[string]string{}
		}
		g.sent[scheme] = credential
	}
	return nil
}

func (g *guard) secrets() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return append([]string{g.sent["Basic"], g.sent["Bearer"]}, g.pool.Secrets...)
}

func retryAt(header string, now time.Time) time.Time {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return now.Add(min(time.Duration(seconds)*time.Second, maxRetryAfter))
	}
	if date, err := http.ParseTime(header); err == nil {
		return now.Add(min(date.Sub(now), maxRetryAfter))
	}
	return time.Time{}
}
