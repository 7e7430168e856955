// Package window says whether change windows let a change go at a given time, and when next.
package window

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // Where the controller runs there may be no zone files.

	"github.com/robfig/cron/v3"

	"fairlead.dev/api/core"
)

// maxHops bounds the search for an opening among windows that follow each other without a gap.
const maxHops = 5000

// Calendar is a list of compiled windows. The zero value is always open.
type Calendar []window

type window struct {
	deny     bool
	schedule *cron.SpecSchedule
	zone     *time.Location
	duration time.Duration
}

// Compile checks and compiles windows.
func Compile(windows []core.Window) (Calendar, error) {
	calendar := make(Calendar, len(windows))
	for i, spec := range windows {
		zone, err := time.LoadLocation(spec.TimeZone)
		if err != nil {
			return nil, fmt.Errorf("sync.windows[%d].timeZone %q is not an IANA time zone", i, spec.TimeZone)
		}
		schedule, err := parse(spec.Schedule)
		if err != nil {
			return nil, fmt.Errorf("sync.windows[%d].schedule %q is not a valid cron line: %w", i, spec.Schedule, err)
		}
		calendar[i] = window{deny: spec.Kind == core.WindowDeny, schedule: schedule, zone: zone, duration: spec.Duration.Duration}
	}
	return calendar, nil
}

func parse(line string) (*cron.SpecSchedule, error) {
	parsed, err := cron.ParseStandard(line)
	if err != nil {
		return nil, err
	}
	schedule, fixed := parsed.(*cron.SpecSchedule)
	if !fixed || schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, errors.New("it names no time that ever comes")
	}
	return schedule, nil
}

// State is what a Calendar says at one moment.
type State struct {
	Open bool
	// Opens is when a closed calendar opens, or zero if that is not in sight.
	Opens time.Time
	// Recheck is when to ask a closed calendar again.
	Recheck time.Time
}

// At returns the state at now.
func (c Calendar) At(now time.Time) State {
	at := now
	for range maxHops {
		earliest := c.earliestFrom(at)
		if earliest.Equal(at) {
			if at.Equal(now) {
				return State{Open: true}
			}
			return State{Opens: at, Recheck: at}
		}
		at = earliest
	}
	return State{Recheck: at}
}

// earliestFrom returns t if the calendar is open then, and otherwise a later
// time before which it surely stays closed.
func (c Calendar) earliestFrom(t time.Time) time.Time {
	earliest, allowed := t, time.Time{}
	for _, w := range c {
		start := w.nextStart(t.Add(-w.duration))
		switch inside := !start.After(t); {
		case w.deny && inside:
			earliest = later(earliest, start.Add(w.duration))
		case !w.deny && (allowed.IsZero() || start.Before(allowed)):
			allowed = start
		}
	}
	return later(earliest, allowed)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// nextStart returns the first start after t. A start in the hour that the
// clocks skip is not lost: it comes as if they had not been put forward.
func (w window) nextStart(t time.Time) time.Time {
	next := w.nextIn(w.zone, t)
	const longestSkip = 3 * time.Hour
	for _, reference := range []time.Time{t.Add(-longestSkip), t} {
		_, offset := reference.In(w.zone).Zone()
		candidate := w.nextIn(time.FixedZone("", offset), t)
		changed, _ := candidate.In(w.zone).ZoneBounds()
		_, newOffset := candidate.In(w.zone).Zone()
		if skipped := time.Duration(newOffset-offset) * time.Second; candidate.Before(changed.Add(skipped)) && candidate.Before(next) {
			next = candidate
		}
	}
	return next
}

func (w window) nextIn(zone *time.Location, t time.Time) time.Time {
	schedule := *w.schedule
	schedule.Location = zone
	if next := schedule.Next(t); !next.IsZero() {
		return next
	}
	// The library looks five years ahead, and two 29ths of February can be eight apart.
	return t.AddDate(5, 0, 0)
}
