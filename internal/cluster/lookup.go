package cluster

import (
	"context"
	"time"

	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
)

// Lookup returns the stamp of an object with owner labels, which has no UID if there is none, and wakes sub when
// that changes. If the watch cannot tell, as when the account may not list all namespaces, Lookup reads the object.
// That answer then serves sub for maxAge.
func (t *Target) Lookup(ctx context.Context, sub *watch.Subscriber, at Location, maxAge time.Duration) (tracker.Stamp, error) {
	view, err := t.Tracker.Owned(ctx, sub, at.Resource, at.ID)
	if err == nil {
		return view.Item, nil
	}
	last := watch.Hold(sub, lookupKey{t, at}, func() (*lastRead, func()) { return &lastRead{}, func() {} })
	if time.Since(last.at) < maxAge {
		return last.stamp, nil
	}
	live, err := t.Read(ctx, at)
	if err != nil {
		return tracker.Stamp{}, err
	}
	if *last = (lastRead{at: time.Now()}); live != nil {
		last.stamp = t.Tracker.Stamp(live)
	}
	return last.stamp, nil
}

type lookupKey struct {
	target *Target
	at     Location
}

type lastRead struct {
	stamp tracker.Stamp
	at    time.Time
}
