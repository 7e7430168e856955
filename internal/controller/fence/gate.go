package fence

import (
	"context"
	"sync"
)

// Gate is the fence of one object, for work that outlasts a pass. Such work pauses at a suspension.
// It goes on only after a pass has seen the resumed object, and so has had the chance to cancel it.
type Gate struct {
	check func() error

	mu sync.Mutex
	// resumed is nil unless the gate is paused.
	resumed chan struct{}
	closed  bool
}

// NewGate takes what tells, without blocking, whether the object may be written for.
func NewGate(check func() error) *Gate { return &Gate{check: check} }

// paused returns nothing if the work may write, or else an error or a channel that is closed when that may have changed.
func (g *Gate) paused() (<-chan struct{}, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, Refuse("the controller has let go of the object")
	}
	if g.resumed == nil && g.check() != nil {
		g.resumed = make(chan struct{})
	}
	return g.resumed, nil
}

// IsOpen reports whether Wait would return nil at once.
func (g *Gate) IsOpen() bool {
	resumed, err := g.paused()
	return resumed == nil && err == nil
}

// Wait blocks while the gate is paused. It fails if the gate is closed for good, or ctx ends.
func (g *Gate) Wait(ctx context.Context) error {
	for {
		resumed, err := g.paused()
		if resumed == nil {
			return err
		}
		select {
		case <-resumed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Pause is for a pass that finds the object suspended.
func (g *Gate) Pause() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.resumed == nil {
		g.resumed = make(chan struct{})
	}
}

// Resume is for the end of a pass that has worked on the object.
func (g *Gate) Resume() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.resumed != nil {
		close(g.resumed)
		g.resumed = nil
	}
}

// Close refuses all further writes.
func (g *Gate) Close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.Resume()
}
