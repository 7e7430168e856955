package plan

import (
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/window"
)

// Barrier is what keeps any change from going without approval. The zero value keeps none.
type Barrier struct {
	Reason string
	// Opens is when it falls by itself, and Recheck when to look again. Either may be zero.
	Opens, Recheck time.Time
}

// BarrierAt returns the barrier that a mode and a calendar raise at now.
func BarrierAt(mode core.SyncMode, calendar window.Calendar, now time.Time) Barrier {
	state := calendar.At(now)
	closed := "the change windows are closed, with no opening in sight"
	if !state.Opens.IsZero() {
		closed = "the change windows are closed until " + state.Opens.UTC().Format(time.RFC3339)
	}
	switch {
	case mode == core.SyncManual && !state.Open:
		return Barrier{Reason: "sync.mode is Manual, and " + closed, Recheck: state.Recheck}
	case mode == core.SyncManual:
		return Barrier{Reason: "sync.mode is Manual"}
	case !state.Open:
		return Barrier{Reason: closed, Opens: state.Opens, Recheck: state.Recheck}
	}
	return Barrier{}
}

// Admits reports whether content may be written, given what was admitted last.
// A change that went without approval stops again if a barrier rises before it is in place.
func (b Barrier) Admits(admitted *core.Admission, content string) bool {
	return b.Reason == "" || admitted != nil && admitted.Content == content && (admitted.Plan != "" || admitted.Applied)
}
