// Package report turns what a pass over an app has found into status.sync and status.health, their conditions, and events.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/phrase"
)

// ItemsToShow bounds the lists in messages.
const ItemsToShow = 10

// Recorder writes an app's conditions and events.
type Recorder interface {
	Observe(conditionType string, status metav1.ConditionStatus, reason, message string)
	Forget(conditionType string)
	Event(reason, message string)
	Warn(reason, message string)
}

// Report collects the findings of one pass.
type Report struct {
	recorder Recorder
	app      core.Deliverer
	mask     *redact.Set
	// waiting are the changes that wait, and drift is what the last round has left different.
	waiting, drift []difference
}

// New takes the mask that recorder applies to its messages.
func New(recorder Recorder, app core.Deliverer, mask *redact.Set) *Report {
	return &Report{recorder: recorder, app: app, mask: mask}
}

type difference struct {
	reason, message string
}

func (d difference) String() string { return d.message }

// Note notes a change that waits, and needs nobody's attention.
func (r *Report) Note(reason, message string) {
	r.waiting = append(r.waiting, difference{reason, message})
}

// HoldBack notes a change that waits, and warns of it unless the status shows it already.
func (r *Report) HoldBack(reason, message string) {
	r.waiting = slices.Insert(r.waiting, 0, difference{reason, message})
	if !r.isShown(message) {
		r.recorder.Warn(reason, message)
	}
}

// HasWaits reports whether a change has been noted as waiting.
func (r *Report) HasWaits() bool { return len(r.waiting) > 0 }

// isShown reports whether the status has a difference already, which was then announced, perhaps before a restart.
func (r *Report) isShown(message string) bool {
	shown := apimeta.FindStatusCondition(r.app.Lifecycle().Conditions, core.SyncedCondition)
	return shown != nil && strings.Contains(shown.Message, redact.Logins(r.mask.Text(message)))
}

var differenceReasons = map[converge.Verdict]string{
	converge.Drifted:  core.DriftDetectedReason,
	converge.Held:     core.ObjectSuspendedReason,
	converge.Waiting:  meta.ProgressingReason,
	converge.Conflict: core.OwnershipConflictReason,
}

// NoteRound tells of what a round over a revision has written and repaired, and notes what it has left different.
// It reports whether the round has written a change, as opposed to a repair.
func (r *Report) NoteRound(revision string, outcomes []converge.Outcome) bool {
	var written, repaired []string
	r.drift = nil
	for _, outcome := range outcomes {
		if outcome.Drift != "" {
			repaired = append(repaired, fmt.Sprintf("%s: %s", outcome.Item, outcome.Drift))
		} else if outcome.Written != "" {
			written = append(written, fmt.Sprintf("%s %s", outcome.Item, outcome.Written))
		}
		reason, differs := differenceReasons[outcome.Verdict]
		if !differs {
			continue
		}
		found := difference{reason: reason, message: fmt.Sprintf("%s: %s", outcome.Item, outcome.Note)}
		r.drift = append(r.drift, found)
		if outcome.NoteChanged && outcome.Verdict == converge.Drifted {
			r.recorder.Warn(found.reason, found.message)
		} else if outcome.NoteChanged && outcome.Verdict == converge.Held && !r.isShown(found.message) {
			r.recorder.Event(found.reason, found.message)
		}
	}
	if len(repaired) > 0 {
		r.recorder.Event(core.DriftRepairedReason, "Repaired drift in "+phrase.List(repaired, "; ", ItemsToShow))
	}
	if len(written) > 0 {
		r.recorder.Event(core.AppliedReason, fmt.Sprintf("Applied revision %s: %s", revision, phrase.List(written, ", ", 2*ItemsToShow)))
	}
	return len(written) > 0
}

// ObserveSync sets status.sync from what was noted.
func (r *Report) ObserveSync(revision string) {
	status, differences := r.app.Delivery(), slices.Concat(r.waiting, r.drift)
	if held := describeHeld(status.Translation); held != "" {
		differences = append(differences, difference{core.UnsupportedReason, held})
	}
	if len(differences) == 0 {
		status.Sync = core.Synced
		r.recorder.Observe(core.SyncedCondition, metav1.ConditionTrue, string(core.Synced), "The cluster equals revision "+revision)
		return
	}
	status.Sync = core.OutOfSync
	r.recorder.Observe(core.SyncedCondition, metav1.ConditionFalse, differences[0].reason, phrase.List(phrase.Strings(differences), "; ", ItemsToShow))
}

// ObserveUnapplied sets status.sync while cause, or else a rollout, keeps the source from being applied in full.
func (r *Report) ObserveUnapplied(cause error) {
	reason, message := meta.ProgressingReason, "The source is not applied in full; the Ready condition says why"
	if cause != nil {
		reason, _ = errclass.Of(cause)
	}
	if r.HasWaits() {
		message += ". Besides, " + phrase.List(phrase.Strings(r.waiting), "; ", ItemsToShow)
	}
	r.app.Delivery().Sync = core.OutOfSync
	r.recorder.Observe(core.SyncedCondition, metav1.ConditionFalse, reason, message)
}
