// Package suspension reads the annotations that suspend an object.
package suspension

import (
	"fmt"
	"strings"
	"time"

	"fairlead.dev/api/core"
)

// State is what an object's annotations say at one moment.
type State struct {
	// Active is true while the object is suspended.
	Active bool
	// Reason says why, and until when.
	Reason string
	// Until is when an active suspension ends by itself, or zero.
	Until time.Time
	// Lapsed is true once the end has passed. The annotations should then go,
	// or the old end would cut the next suspension short.
	Lapsed bool
}

// Read interprets annotations. An end that cannot be read never comes.
func Read(annotations map[string]string, now time.Time) State {
	reason, present := annotations[core.SuspendAnnotation]
	state := State{Active: present && !strings.EqualFold(strings.TrimSpace(reason), "false"), Reason: reason}
	if reason == "" {
		state.Reason = "no reason given"
	}
	text, limited := annotations[core.SuspendUntilAnnotation]
	if !limited {
		return state
	}
	until, err := time.Parse(time.RFC3339, strings.TrimSpace(text))
	switch {
	case err != nil:
		state.Reason += fmt.Sprintf(" (with no end: %s=%q is not an RFC 3339 time, such as 2030-01-31T18:00:00Z)", core.SuspendUntilAnnotation, text)
	case !now.Before(until):
		return State{Lapsed: true}
	case state.Active:
		state.Until = until
		state.Reason += " (until " + until.UTC().Format(time.RFC3339) + ")"
	}
	return state
}

// RemovalPatch is a JSON merge patch that removes both annotations from an
// object that is still at resourceVersion.
func RemovalPatch(resourceVersion string) []byte {
	return fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:null,%q:null}}}`,
		resourceVersion, core.SuspendAnnotation, core.SuspendUntilAnnotation)
}
