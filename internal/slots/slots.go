// Package slots bounds how much work runs at once, without letting work that hangs hold up the rest.
// Work that makes no progress for a while is stalled: it goes on waiting, but its slot goes to the next.
package slots

import (
	"context"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

// Options size a Pool.
type Options struct {
	// Size is how many may be at work at once, and MaxStalled how many more may be stalled.
	Size, MaxStalled int
	// StallTime is how long work keeps its slot without progress.
	StallTime time.Duration
}

// ForApps suits the work on Kustomizations and HelmReleases, which is a series of quick requests.
func ForApps(size int) Options {
	return Options{Size: size, MaxStalled: 8 * size, StallTime: 250 * time.Millisecond}
}

// Pool hands out slots.
type Pool struct {
	options Options
	// memoryIsShort keeps stalled work in its slots, so that no more of it piles up.
	memoryIsShort func() bool

	mu sync.Mutex
	// count holds the number of active and of stalled slots.
	count [stalled + 1]int
	// waiting is sorted oldest first.
	waiting []*Slot
}

// NewPool returns a Pool whose slots are all free.
func NewPool(options Options) *Pool { return &Pool{options: options, memoryIsShort: heapIsNearLimit} }

type state int

const (
	released state = iota
	active
	stalled
)

// Slot is one piece of work's place in a Pool. It can be acquired again after a Release.
type Slot struct {
	pool    *Pool
	granted chan struct{}

	// The pool's lock guards the rest.
	state state
	timer *time.Timer
	// stallsAt is zero until the first Progress.
	stallsAt time.Time
}

// NewSlot returns a slot that has yet to be acquired.
func (p *Pool) NewSlot() *Slot { return &Slot{pool: p, granted: make(chan struct{}, 1)} }

// Acquire waits for room, and then starts the clock as Progress does.
func (s *Slot) Acquire(ctx context.Context) error {
	err := s.Reserve(ctx)
	s.Progress()
	return err
}

// Reserve waits for room. The slot cannot stall before the first Progress.
func (s *Slot) Reserve(ctx context.Context) error {
	p := s.pool
	p.mu.Lock()
	p.waiting = append(p.waiting, s)
	p.grant(false)
	p.mu.Unlock()
	select {
	case <-s.granted:
		return nil
	case <-ctx.Done():
		s.Release()
		return context.Cause(ctx)
	}
}

// Progress says that the work is moving. Stalled work counts as active again at once, even beyond the
// pool's size: it may hold a lock that the others wait for. New work then waits until there is room.
func (s *Slot) Progress() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.state != released {
		s.become(active)
		s.startClock()
	}
}

// Release frees the slot. It does nothing if the slot is not held.
func (s *Slot) Release() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = slices.DeleteFunc(p.waiting, func(other *Slot) bool { return other == s })
	select {
	case <-s.granted:
	default:
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	s.stallsAt = time.Time{}
	s.become(released)
	p.grant(false)
}

func (s *Slot) startClock() {
	wait := s.pool.options.StallTime
	if s.stallsAt = time.Now().Add(wait); s.timer == nil {
		s.timer = time.AfterFunc(wait, s.stall)
	} else {
		s.timer.Reset(wait)
	}
}

func (s *Slot) stall() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case s.state != active || s.stallsAt.IsZero() || time.Now().Before(s.stallsAt):
		// The timer had fired just before it was stopped or reset.
	case p.count[stalled] >= p.options.MaxStalled || p.memoryIsShort():
		s.startClock()
	default:
		s.become(stalled)
		// Those that arrived with the stalled work are likely to hang too.
		p.grant(true)
	}
}

func (s *Slot) become(next state) {
	s.pool.count[s.state]--
	s.pool.count[next]++
	s.state = next
}

func (p *Pool) grant(newestFirst bool) {
	for p.count[active] < p.options.Size && len(p.waiting) > 0 {
		i := 0
		if newestFirst {
			i = len(p.waiting) - 1
		}
		next := p.waiting[i]
		p.waiting = slices.Delete(p.waiting, i, i+1)
		next.become(active)
		next.granted <- struct{}{}
	}
}

// heapIsNearLimit goes by GOMEMLIMIT, which the manifests set to the container's limit.
func heapIsNearLimit() bool {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() > samples[1].Value.Uint64()/2
}
