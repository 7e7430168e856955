package main

import (
	"fmt"
	"time"
)

const (
	// closedFor is how much of each minute a window is closed.
	closedFor = 20 * time.Second
	// writeDelay is how long after its admission a change may make its first write, when requests are refused and sent again.
	writeDelay = 10 * time.Second
)

// window is an entry of spec.sync.windows that closes once a minute, by the real clock.
type window struct {
	spec string
	// closesAt counts from the start of the minute.
	closesAt time.Duration
}

// windows close at different times, so that even a short run meets a closed one.
var windows = []window{
	{fmt.Sprintf("{kind: Deny, schedule: '* * * * *', duration: %s}", closedFor), 0},
	{fmt.Sprintf("{kind: Allow, schedule: '* * * * *', duration: %s}", time.Minute-closedFor), time.Minute - closedFor},
}

// closedSince returns when the window last closed, and whether it still is.
func (w *window) closedSince(now time.Time) (time.Time, bool) {
	since := now.Add(-w.closesAt).Truncate(time.Minute).Add(w.closesAt)
	return since, now.Sub(since) < closedFor
}

// forbids reports whether a change that was published at one time cannot begin at another.
func (w *window) forbids(published, now time.Time) bool {
	since, closed := w.closedSince(now)
	return closed && (published.After(since) || now.Sub(since) > writeDelay)
}
