package testenv

import (
	"fmt"
	"time"
)

// WantBackOffDespiteStatus keeps changing a Deployment's status, and fails the test unless its failing app is
// tried again, but only after doubling gaps. tries counts the app's tries so far.
func (s *Space) WantBackOffDespiteStatus(deployment string, tries func() int) {
	s.t.Helper()
	before, started := tries(), time.Now()
	for i := range 40 {
		s.SetStatus(deployment, fmt.Sprintf("{collisionCount: %d}", i+1))
		time.Sleep(200 * time.Millisecond)
	}
	got, took := tries()-before, time.Since(started)
	// These are for the first gap of half a second, and for retries that were due anyway.
	allowed := 3
	for gap := time.Second; gap < took; gap *= 2 {
		allowed++
	}
	if got < 1 || got > allowed {
		s.t.Errorf("the app was tried %d times in %s, want 1 to %d", got, took, allowed)
	}
}
