package fence

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// processLease is global because it holds for every client of the process. It is nil without leader election.
var processLease atomic.Pointer[lease]

var errTermOver = errors.New("this replica's term as the leader is over")

// lease makes a lock safe to fence writes with. client-go's elector notices a lost Lease only after
// a whole deadline of failed renewals, and trusts that a Lease is never deleted or restored.
type lease struct {
	resourcelock.Interface
	// Writes start within validity of the last renewal, and the term ends after lifetime.
	validity, lifetime time.Duration
	// term never begins again once it has ended, since the work in memory may date from before another leader.
	term    context.Context
	endTerm func()

	mu sync.Mutex
	// seen is the record that was last read or written. It is zero if there was none.
	seen resourcelock.LeaderElectionRecord
	// notBefore keeps a standby from taking a Lease whose holder may not know that it is lost.
	notBefore time.Time
	// renewedAt is zero on a standby, whose few writes need no lease.
	renewedAt time.Time
	expiry    *time.Timer
	// renewed is closed, and replaced, at each renewal.
	renewed chan struct{}
}

// WatchLease returns the lock to elect a leader with. Once the process has led, its writes start
// only within validity of the last renewal. That must be at most two thirds of the Lease's duration.
func WatchLease(lock resourcelock.Interface, validity time.Duration) resourcelock.Interface {
	term, cancel := context.WithCancel(context.Background())
	// The lifetime ends just before a standby can take over.
	watched := &lease{Interface: lock, validity: validity, lifetime: validity * 7 / 5, term: term, endTerm: cancel, renewed: make(chan struct{})}
	processLease.Store(watched)
	return watched
}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	switch {
	case err == nil:
		l.observe(*record)
		// The elector tells renewals apart by raw, whose times are cut to seconds.
		raw = record.RenewTime.AppendFormat(raw, time.RFC3339Nano)
	case apierrors.IsNotFound(err):
		l.observe(resourcelock.LeaderElectionRecord{})
	}
	return record, raw, err
}

func (l *lease) observe(record resourcelock.LeaderElectionRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	exists := record != resourcelock.LeaderElectionRecord{}
	if l.hasLed() && exists && record.HolderIdentity != l.Identity() {
		l.endTerm()
	}
	if deletedOrRestored := record.RenewTime.Before(&l.seen.RenewTime); deletedOrRestored && l.seen.HolderIdentity != "" {
		l.notBefore = time.Now().Add(time.Duration(l.seen.LeaseDurationSeconds) * time.Second)
	}
	l.seen = record
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.hold(ctx, record, l.Interface.Create)
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if record.HolderIdentity == l.Identity() {
		return l.hold(ctx, record, l.Interface.Update)
	}
	// The elector reads the Lease just before it releases it, but does not look whose it is by then.
	l.endTerm()
	l.mu.Lock()
	holder := l.seen.HolderIdentity
	l.mu.Unlock()
	if holder != l.Identity() {
		return errors.New("the Lease is no longer this replica's")
	}
	return l.Interface.Update(ctx, record)
}

// hold acquires or renews the Lease.
func (l *lease) hold(
	ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	if err := l.mayHold(); err != nil {
		return err
	}
	// A standby's wait cannot begin before the request is sent.
	sent := time.Now()
	if err := send(ctx, record); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.expiry != nil {
		l.expiry.Stop()
	}
	l.seen, l.renewedAt, l.expiry = record, sent, time.AfterFunc(l.lifetime-time.Since(sent), l.endTerm)
	close(l.renewed)
	l.renewed = make(chan struct{})
	return nil
}

func (l *lease) mayHold() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.hasLed() && !l.renewedWithin(l.lifetime):
		return errTermOver
	case !l.hasLed() && time.Now().Before(l.notBefore):
		return errors.New("the Lease was deleted or restored, and its last holder may still be at work")
	}
	return nil
}

func (l *lease) hasLed() bool { return !l.renewedAt.IsZero() }

func (l *lease) renewedWithin(limit time.Duration) bool {
	now, end := time.Now(), l.renewedAt.Add(limit)
	// The monotonic clock stands still while a machine sleeps, so the wall clock has a say too.
	return l.term.Err() == nil && now.Before(end) && now.Round(0).Before(end)
}

// overdue returns nil if writes may start, or else a channel that is closed at the next renewal.
func (l *lease) overdue() <-chan struct{} {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.hasLed() || l.renewedWithin(l.validity) {
		return nil
	}
	return l.renewed
}
