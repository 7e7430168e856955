package fence

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// processLease is global because it holds for every client of the process. It is nil without leader election.
var processLease atomic.Pointer[lease]

// lease notes the renewals of a lock. client-go's elector notices a lost lease only after
// a whole deadline of failed renewals, and a process that was frozen works on meanwhile.
type lease struct {
	resourcelock.Interface
	validity time.Duration

	mu sync.Mutex
	// led is false on a standby, whose few writes need no lease.
	led bool
	// transitions identifies our term as the leader.
	transitions int
	// validUntil is zero once the lease has been released.
	validUntil time.Time
	// renewed is closed, and replaced, at each renewal.
	renewed chan struct{}
}

// WatchLease returns the lock to elect a leader with. Once the process has led, its
// writes start only within validity of the last renewal.
func WatchLease(lock resourcelock.Interface, validity time.Duration) resourcelock.Interface {
	watched := &lease{Interface: lock, validity: validity, renewed: make(chan struct{})}
	processLease.Store(watched)
	return watched
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *lease) write(
	ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	holds := record.HolderIdentity == l.Identity()
	// The elector releases a Lease that it has failed to renew, without looking whose that is by now.
	if !holds && l.overdue() != nil {
		return errors.New("the Lease may be another replica's by now")
	}
	l.mu.Lock()
	deposed := l.led && record.LeaderTransitions != l.transitions
	if !holds {
		l.validUntil = time.Time{}
	}
	l.mu.Unlock()
	// The work in memory dates from before the other leader, so a second term needs a new process.
	if deposed {
		return errors.New("another replica has led since the last renewal")
	}
	// A standby's wait cannot begin before the request is sent.
	sent := time.Now()
	if err := send(ctx, record); err != nil || !holds {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.led, l.transitions, l.validUntil = true, record.LeaderTransitions, sent.Add(l.validity)
	close(l.renewed)
	l.renewed = make(chan struct{})
	return nil
}

// overdue returns nil if writes may start, or else a channel that is closed at the next renewal.
func (l *lease) overdue() <-chan struct{} {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// The monotonic clock stands still while a machine sleeps, so the wall clock has a say too.
	if now := time.Now(); !l.led || now.Before(l.validUntil) && now.Round(0).Before(l.validUntil) {
		return nil
	}
	return l.renewed
}
