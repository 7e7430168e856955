package testenv

import (
	"testing"
	"time"
)

// patience is long because a busy two-core machine can stall a server for many seconds. Only a failing test uses it up.
const patience = 90 * time.Second

// Eventually polls until check returns nil, or ends the test with the last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still not so after %s: %v", patience, err)
		}
		time.Sleep(pause)
	}
}
