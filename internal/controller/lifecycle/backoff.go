package lifecycle

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/errclass"
)

const (
	firstRetry = 500 * time.Millisecond
	// defaultRetryCap serves kinds that have no interval.
	defaultRetryCap = 10 * time.Minute
	// longestNewsGap is how late a failing object can learn of a status change.
	longestNewsGap = 30 * time.Second
)

// backoff paces the passes of a failing object. Watches call it concurrently.
type backoff struct {
	mu sync.Mutex
	// failures counts the failed passes in a row.
	failures int
	// repeatsRequests says that the next pass will send a request again that has failed.
	repeatsRequests bool
	// newsDue is when the next pass for news comes, after a wait of newsGap.
	newsDue time.Time
	newsGap time.Duration
}

// nextDelay takes in the end of a pass, and says when to come back unasked. Zero means never.
// stepFailed says that a step has failed which does not fail the pass.
func (b *backoff) nextDelay(schedule core.Schedule, failure error, stepFailed bool) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	reason, class := errclass.Of(failure)
	retries := failure != nil && class == errclass.Retryable
	// A failed health check repeats no request, and only a status change can end it.
	if b.repeatsRequests = stepFailed || retries && reason != meta.HealthCheckFailedReason; !b.repeatsRequests {
		b.newsDue = time.Time{}
	}
	if !retries {
		if b.failures = 0; class == errclass.Permanent {
			return 0
		}
		// The jitter keeps objects that were created together from polling together.
		return schedule.Interval + rand.N(schedule.Interval/20+1)
	}
	b.failures++
	limit := schedule.RetryInterval
	if limit == 0 {
		limit = defaultRetryCap
	}
	return min(firstRetry<<min(b.failures-1, 20), limit)
}

// delayNews puts off a wake that can wait, such as one for an object's status. If every pass
// repeats a step that failed, news that keeps coming is looked at after ever longer gaps.
func (b *backoff) delayNews(after time.Duration, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case after == 0 || b.failures == 0 && !b.repeatsRequests:
		return after
	case !b.repeatsRequests:
		return max(after, firstRetry)
	case now.Sub(b.newsDue) > longestNewsGap:
		b.newsGap = firstRetry
		b.newsDue = now.Add(b.newsGap)
	case !now.Before(b.newsDue):
		b.newsGap = min(2*b.newsGap, longestNewsGap)
		b.newsDue = now.Add(b.newsGap)
	}
	return max(after, b.newsDue.Sub(now))
}
