package converge

import (
	"slices"
	"time"

	"fairlead.dev/internal/delivery/apply"
)

const (
	// This many repairs in a row are instant. A person, or an unknown field manager, gets more.
	repairsAgainstProgram, repairsAgainstPerson = 8, 20
	firstPause, longestPause                    = 2 * time.Second, 5 * time.Minute
	// The back-off is reset once the object has been left alone for this long after a pause.
	resetAfter = time.Minute
)

// repairBackoff counts the repairs of one object that follow each other closely.
type repairBackoff struct {
	repairs    int
	lastRepair time.Time
	pause      time.Duration
	announced  bool
}

// nextRepair returns the earliest time for a repair of what managers changed.
func (b *repairBackoff) nextRepair(now time.Time, managers []string) time.Time {
	if now.Sub(b.lastRepair) > b.pause+resetAfter {
		*b = repairBackoff{}
	}
	free := repairsAgainstPerson
	if slices.ContainsFunc(managers, func(manager string) bool { return !apply.IsPerson(manager) }) {
		free = repairsAgainstProgram
	}
	if b.repairs < free {
		return now
	}
	b.pause = min(firstPause<<min(b.repairs-free, 16), longestPause)
	return b.lastRepair.Add(b.pause)
}

func (b *repairBackoff) repaired(now time.Time) {
	b.repairs++
	b.lastRepair = now
}
