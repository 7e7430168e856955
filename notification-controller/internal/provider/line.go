package provider

import (
	"sync"
	"time"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/controller/watch"
)

// showAfter lets a burst of deliveries share a write of the Provider's status.
const showAfter = 500 * time.Millisecond

// Line is what the Alerts of one Provider share.
type Line struct {
	mu   sync.Mutex
	last *notificationv1.Delivery
	// quietUntil is the end of the pause that the service has asked for.
	quietUntil time.Time
	provider   *watch.Subscriber
}

// Record has the Provider's status show an attempt.
func (l *Line) Record(attempt notificationv1.Delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last = &attempt; l.provider != nil {
		l.provider.Wake(showAfter)
	}
}

// Pause keeps all Alerts from sending before until.
func (l *Line) Pause(until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until.After(l.quietUntil) {
		l.quietUntil = until
	}
}

// PausedUntil is when the last Pause ends.
func (l *Line) PausedUntil() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.quietUntil
}

// lastDelivery returns nil before the first attempt, and wakes provider after the next.
func (l *Line) lastDelivery(provider *watch.Subscriber) *notificationv1.Delivery {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.provider = provider
	return l.last
}
