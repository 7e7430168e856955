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
	// unhealthy says that the failure is one of health, which only a status change can end.
	unhealthy bool
	// newsDue is when the next pass for news comes, after a wait of newsGap.
	newsDue time.Time
	newsGap time.Duration
}

// nextDelay takes in the end of a pass, and says when to come back unasked. Zero means never.
func (b *backoff) nextDelay(schedule core.Schedule, failure error) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	reason, class := errclass.Of(failure)
	switch {
	case failure == nil || class == errclass.Waiting:
		b.failures, b.newsDue = 0, time.Time{}
		// The jitter keeps objects that were created together from polling together.
		return schedule.Interval + rand.N(schedule.Interval/20+1)
	case class == errclass.Permanent:
		b.failures, b.newsDue = 0, time.Time{}
		return 0
	}
	b.failures++
	b.unhealthy = reason == meta.HealthCheckFailedReason
	limit := schedule.RetryInterval
	if limit == 0 {
		limit = defaultRetryCap
	}
	return min(firstRetry<<min(b.failures-1, 20), limit)
}

// delayNews puts off a wake that can wait, such as one for an object's status. Every pass repeats
// the step that failed, so news that keeps coming is looked at after ever longer gaps.
func (b *backoff) delayNews(after time.Duration, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case after == 0 || b.failures == 0:
		return after
	case b.unhealthy:
		// Such a pass repeats no request, and the health monitor paces its reads.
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
