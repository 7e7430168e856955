package helm

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/semaphore"
)

// slowWork is how long a worker process can keep other jobs from their turn.
const slowWork = 5 * time.Second

// Runner runs jobs outside the reconcilers' workers. It bounds how many render
// and write at once; one that waits does not count.
type Runner struct {
	slots *semaphore.Weighted
	size  int64
}

// NewRunner returns a Runner for that many jobs at once.
func NewRunner(concurrent int) *Runner {
	return &Runner{slots: semaphore.NewWeighted(int64(concurrent)), size: int64(concurrent)}
}

func (s *session) takeSlots() {
	// It fails only with its context.
	_ = s.runner.slots.Acquire(context.Background(), s.slots)
}

func (s *session) freeSlots() { s.runner.slots.Release(s.slots) }

// idle gives the job's slots to others while wait runs.
func (s *session) idle(wait func()) {
	s.freeSlots()
	defer s.takeSlots()
	wait()
}

// weigh has a large revision take more slots, and one at the limits take all. Helm parses and encodes it in this
// process, so the jobs that are at work together must stay within the memory of one such revision.
func (s *session) weigh(share float64) {
	if slots := min(int64(math.Ceil(share*float64(s.runner.size))), s.runner.size); slots > s.slots {
		s.idle(func() { s.slots = slots })
	}
}

// inWorker runs a call to a worker process. If that takes long, the job's slots go to others meanwhile.
func (s *session) inWorker(call func()) {
	freed := make(chan struct{})
	timer := time.AfterFunc(slowWork, func() {
		s.freeSlots()
		close(freed)
	})
	defer func() {
		if !timer.Stop() {
			<-freed
			s.takeSlots()
		}
	}()
	call()
}
