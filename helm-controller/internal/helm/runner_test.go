package helm

import (
	"testing"
	"testing/synctest"
)

func TestLargeRevisionsTakeTurns(t *testing.T) {
	for _, c := range []struct {
		share    float64
		together int
	}{{0.001, 4}, {0.5, 2}, {0.6, 1}, {1, 1}} {
		synctest.Test(t, func(t *testing.T) {
			runner, atWork, done := NewRunner(4), make(chan struct{}, 6), make(chan struct{})
			for range cap(atWork) {
				s := &session{runner: runner, turn: runner.newTurn()}
				go func() {
					s.takeSlot()
					defer s.freeSlot()
					s.reserveMemory(c.share)
					atWork <- struct{}{}
					<-done
				}()
			}
			if synctest.Wait(); len(atWork) != c.together {
				t.Errorf("at %v of the limits, %d are at work together, want %d", c.share, len(atWork), c.together)
			}
			close(done)
			if synctest.Wait(); len(atWork) != cap(atWork) {
				t.Errorf("only %d had their turn", len(atWork))
			}
		})
	}
}
