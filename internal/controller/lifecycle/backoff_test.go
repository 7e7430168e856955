package lifecycle

import (
	"errors"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/errclass"
)

func TestHowManyPassesNewsCausesInTenMinutes(t *testing.T) {
	refused := errors.New("refused")
	unhealthy := errclass.Retry(meta.HealthCheckFailedReason, refused)
	for name, c := range map[string]struct {
		failure      error
		stepFailed   bool
		every, after time.Duration
		passes       int
		longestWait  time.Duration
	}{
		"a working object":      {nil, false, time.Second, time.Millisecond, 600, time.Millisecond},
		"a busy status":         {refused, false, time.Second, time.Millisecond, 25, longestNewsGap},
		"a quiet status":        {refused, false, time.Minute, time.Millisecond, 10, firstRetry},
		"drift":                 {refused, false, time.Second, 0, 600, 0},
		"a failed health check": {unhealthy, false, time.Second, time.Millisecond, 600, firstRetry},
		"a failed repair":       {nil, true, time.Second, time.Millisecond, 25, longestNewsGap},
	} {
		var b backoff
		var due time.Time
		var longestWait time.Duration
		passes, start := 0, time.Now()
		for now := start; now.Sub(start) < 10*time.Minute; now = now.Add(c.every) {
			if !now.Before(due) {
				b.nextDelay(core.Schedule{}, c.failure, c.stepFailed)
				passes++
			}
			wait := b.delayNews(c.after, now)
			due, longestWait = now.Add(wait), max(longestWait, wait)
		}
		if passes != c.passes || longestWait != c.longestWait {
			t.Errorf("%s: %d passes and waits of up to %s, want %d and %s", name, passes, longestWait, c.passes, c.longestWait)
		}
	}
}
