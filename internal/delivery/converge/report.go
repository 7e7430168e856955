package converge

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/apply"
)

// Verdict says how one object stands after a round.
type Verdict int

const (
	// Unapplied objects were not reached, because of an error or RepairOnly.
	Unapplied Verdict = iota
	// InSync objects equal their manifests.
	InSync
	// Skipped objects need nothing: they are marked so, or are Jobs with a TTL that are gone.
	Skipped
	// Drifted objects differ, and are left so for now.
	Drifted
	// Held objects carry the suspend annotation.
	Held
	// Conflict objects belong to another owner that still wants them.
	Conflict
	// Waiting objects cannot be written until something has gone or come.
	Waiting
	// NeedsRecreate objects wait for approval to be deleted and created again.
	NeedsRecreate
)

// Outcome is one object's part of a Report.
type Outcome struct {
	Item    apply.Item
	Verdict Verdict
	// Note explains a verdict other than InSync.
	Note string
	// NoteChanged is true in the round that first finds what Note says.
	NoteChanged bool
	// Written is what this round did to the object, if anything.
	Written apply.Action
	// Drift describes the drift that Written undid. It is empty for a change of the manifest.
	Drift string
	// Touched is true if a write was sent, which may have landed even if it failed.
	Touched bool
	// Applied is true if this very manifest has been applied, whatever became of the object since.
	Applied bool
	// Protected is true if the live object asks not to be pruned.
	Protected bool
	// UID, Version and Owner are the live object's.
	Version string
	UID     types.UID
	Owner   tracker.Owner
}

// Report is the outcome of a round.
type Report struct {
	// Outcomes leaves out objects of kinds that the cluster does not serve.
	Outcomes []Outcome
	// WaitingFor lists what keeps changes from being written.
	WaitingFor []string
	// Transient says that the round failed, and only because the API server did.
	Transient bool
	// WakeAt is when the next round is due if no event comes.
	WakeAt time.Time
}

func (r *Report) wakeBy(t time.Time) {
	if !t.IsZero() && (r.WakeAt.IsZero() || t.Before(r.WakeAt)) {
		r.WakeAt = t
	}
}
