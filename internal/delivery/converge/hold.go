package converge

import (
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/manifest/suspension"
)

// HoldOf says whether a person has marked a live object to be left as it is. Reason is a clause for messages.
func HoldOf(id manifest.ID, live tracker.Stamp, now time.Time) suspension.State {
	// This is how a hotfix is kept under Flux, so it has to outlast a takeover.
	if live.Directives.Ignore {
		return suspension.State{Active: true, Reason: "it is marked reconcile: disabled or ssa: Ignore in the cluster"}
	}
	// Suspending a Fairlead object stops its own work, and its manifest still applies.
	if core.IsFairleadGroup(id.Group) {
		return suspension.State{}
	}
	state := suspension.Read(live.Annotations, now)
	state.Reason = "it is suspended: " + state.Reason
	return state
}
