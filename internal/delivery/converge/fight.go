package converge

import (
	"slices"
	"time"

	"fairlead.dev/internal/delivery/apply"
)

const (
	// This many repairs in a row are instant. A person, or an unknown hand, gets more.
	repairsAgainstProgram, repairsAgainstPerson = 8, 20
	firstPause, longestPause                    = 2 * time.Second, 5 * time.Minute
	// A fight is over when the object has been left alone for this long after a pause.
	truce = time.Minute
)

// fight counts the repairs of one object that follow each other closely.
type fight struct {
	repairs    int
	lastRepair time.Time
	pause      time.Duration
	announced  bool
}

// nextRepair returns the earliest time for a repair of what managers changed.
func (f *fight) nextRepair(now time.Time, managers []string) time.Time {
	if now.Sub(f.lastRepair) > f.pause+truce {
		*f = fight{}
	}
	free := repairsAgainstPerson
	if slices.ContainsFunc(managers, func(manager string) bool { return !apply.IsPerson(manager) }) {
		free = repairsAgainstProgram
	}
	if f.repairs < free {
		return now
	}
	f.pause = min(firstPause<<min(f.repairs-free, 16), longestPause)
	return f.lastRepair.Add(f.pause)
}

func (f *fight) repaired(now time.Time) {
	f.repairs++
	f.lastRepair = now
}
