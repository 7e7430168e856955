package slots

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// rig starts work that holds its slot until the test releases it.
type rig struct {
	t       *testing.T
	pool    *Pool
	slots   map[string]*Slot
	started chan string
}

func inRig(t *testing.T, maxStalled int, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Options{Size: 1, MaxStalled: maxStalled, StallTime: time.Second})
		pool.memoryIsShort = func() bool { return false }
		r := &rig{t: t, pool: pool, slots: map[string]*Slot{}, started: make(chan string, 100)}
		t.Cleanup(func() {
			for _, slot := range r.slots {
				slot.Release()
			}
		})
		test(r)
	})
}

func (r *rig) arrive(ctx context.Context, names ...string) {
	for _, name := range names {
		slot := r.pool.NewSlot()
		r.slots[name] = slot
		go func() {
			if slot.Acquire(ctx) == nil {
				r.started <- name
			}
		}()
		synctest.Wait()
	}
}

// wantStarted checks what has started since the last call, after some time.
func (r *rig) wantStarted(after time.Duration, want ...string) {
	r.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	var got []string
	for len(r.started) > 0 {
		got = append(got, <-r.started)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("%v have started, want %v", got, want)
	}
}

func TestWorkThatMovesKeepsItsSlotAndTheOldestGoesNext(t *testing.T) {
	inRig(t, 5, func(r *rig) {
		r.arrive(r.t.Context(), "a", "b", "c")
		r.wantStarted(0, "a")
		for range 10 {
			r.wantStarted(900 * time.Millisecond)
			r.slots["a"].Progress()
		}
		r.slots["a"].Release()
		r.wantStarted(0, "b")
	})
}

func TestStalledWorkMakesRoomForTheNewestUpToALimit(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.arrive(r.t.Context(), "a", "b", "c", "d")
		r.wantStarted(time.Minute, "a", "d", "c")
		r.slots["a"].Release()
		r.wantStarted(time.Second, "b")
	})
}

func TestWorkThatMovesAgainCountsAgain(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.arrive(r.t.Context(), "a", "b")
		r.wantStarted(time.Second, "a", "b")
		r.slots["a"].Progress()
		r.arrive(r.t.Context(), "c")
		r.slots["b"].Release()
		r.wantStarted(0)
		r.slots["a"].Release()
		r.wantStarted(0, "c")
	})
}

func TestNothingPilesUpWhileMemoryIsShort(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.pool.memoryIsShort = func() bool { return true }
		r.arrive(r.t.Context(), "a", "b")
		r.wantStarted(time.Minute, "a")
	})
}

func TestWorkThatGivesUpWaitingTakesNoSlot(t *testing.T) {
	inRig(t, 0, func(r *rig) {
		ctx, cancel := context.WithCancel(r.t.Context())
		r.arrive(ctx, "a", "b")
		r.arrive(r.t.Context(), "c")
		cancel()
		r.wantStarted(0, "a")
		r.slots["a"].Release()
		r.wantStarted(0, "c")
	})
}
