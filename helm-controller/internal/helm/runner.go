package helm

import (
	"context"
	"math"

	"golang.org/x/sync/semaphore"

	"fairlead.dev/internal/slots"
)

// Runner runs jobs outside the reconcilers' workers. It bounds how many render
// and write at once; one that waits or is stalled does not count.
type Runner struct {
	pool *slots.Pool
	// large is shared by the jobs whose revision takes more than a size-th of the limits.
	large *semaphore.Weighted
	size  int64
}

// NewRunner returns a Runner for that many jobs at once.
func NewRunner(concurrent int) *Runner {
	size := int64(concurrent)
	return &Runner{pool: slots.NewPool(slots.ForApps(concurrent)), large: semaphore.NewWeighted(size), size: size}
}

// turn is what a job holds of the Runner while it is at work.
type turn struct {
	slot *slots.Slot
	// weight is its share of the room for large revisions.
	weight int64
}

func (r *Runner) newTurn() *turn { return &turn{slot: r.pool.NewSlot()} }

func (s *session) takeSlot() {
	// These fail only with their context.
	if s.weight > 0 {
		_ = s.runner.large.Acquire(context.Background(), s.weight)
	}
	_ = s.slot.Acquire(context.Background())
}

func (s *session) freeSlot() {
	s.slot.Release()
	s.runner.large.Release(s.weight)
}

// idle gives the job's slot to others while wait runs.
func (s *session) idle(wait func()) {
	s.freeSlot()
	defer s.takeSlot()
	wait()
}

// reserveMemory has large revisions take turns. Helm parses and encodes them in this process, so
// those that are at work together must stay within the memory of one at the limits.
func (s *session) reserveMemory(share float64) {
	if weight := min(int64(math.Ceil(share*float64(s.runner.size))), s.runner.size); weight > max(s.weight, 1) {
		s.idle(func() { s.weight = weight })
	}
}

// inWorker runs a call to a worker process. A job that has stalled meanwhile counts as active again.
func (s *session) inWorker(call func()) {
	defer s.slot.Progress()
	call()
}
