package delivery

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/phrase"
)

// Reasons for conditions and events.
const (
	ReasonClusterUnavailable = "ClusterUnavailable"
	ReasonOwnershipConflict  = "OwnershipConflict"
	ReasonPruned             = "Pruned"
	ReasonOrphaned           = lifecycle.OrphanedReason
	ReasonDriftRepaired      = "DriftRepaired"
	ReasonDriftDetected      = "DriftDetected"
	ReasonObjectSuspended    = "ObjectSuspended"
	ReasonAwaitingApproval   = "AwaitingApproval"
	ReasonOutsideWindow      = "OutsideWindow"
	ReasonApproved           = "Approved"
	ReasonPruneWaiting       = "PruneWaiting"
	ReasonUnobserved         = core.UnobservedReason
	// ReasonUnsupported is given while an object that was written for Flux is held.
	ReasonUnsupported = "Unsupported"

	reasonApplied       = "Applied"
	reasonRelabelFailed = "RelabelFailed"
)

// ItemsToShow bounds the lists in messages.
const ItemsToShow = 10

// quietWait is how long a wait for a source or a dependency goes unreported. After most commits it is over sooner.
const quietWait = time.Second

// judge says what the steps mean for Ready. While a plan waits, Ready goes on describing the admitted revision.
func (a *App) judge(pass Pass) Verdict {
	last, phase := pass.Last, a.Status.Phase
	verdict := Verdict{Pass: pass, Err: last.Err, Verified: pass.isVerified()}
	switch {
	case last.Outcome == "" && pass.Candidate == rollout.Held && phase != core.PhaseSucceeded:
		verdict.Err = errclass.Wait(a.planReason(), errors.New(a.describePlan()))
	case last.Outcome != rollout.Running:
	case !last.ofHealth:
		verdict.Result = lifecycle.Result{Progressing: true, Message: fmt.Sprintf("Rolling out revision %s: waiting for %s", pass.name, last.Message)}
	case phase.IsRollout() || !a.wasReady:
		// What has passed once stays Ready through a hiccup, until the timeout.
		verdict.Result = lifecycle.Result{Progressing: true, Message: fmt.Sprintf("Waiting for revision %s to become healthy: %s", pass.name, last.Message)}
	}
	return verdict
}

// report sets status.sync, and returns what Ready is to say.
func (a *App) report(pass Pass, result lifecycle.Result, err error) (lifecycle.Result, error) {
	if pass.Cause == nil || isFailure(pass.Cause) {
		a.Memory.waitingSince = time.Time{}
	} else if a.InGracePeriod(&a.Memory.waitingSince, quietWait) {
		return lifecycle.Result{Undecided: true}, nil
	}
	if artifact.IsOutage(pass.Cause) {
		a.WakeAt(a.Now().Add(artifact.OutageRetry))
	}
	if pass.notAtHand != nil && len(a.Inventory) > 0 {
		a.Note(ReasonDriftDetected, "drift repair is paused, since "+pass.notAtHand.Error())
	}

	switch {
	case pass.Cause != nil:
		result, err = lifecycle.Result{}, combine(pass.Cause, err)
		a.observeUnapplied(err)
	case !a.Status.Phase.IsRollback() && (pass.Last.ofHealth || pass.isVerified()):
		a.notePruningWaits(pass.Admitted)
		a.observeSync(pass)
	case len(a.held) > 0 && (err == nil || pass.Candidate == rollout.Held || a.Status.Phase.IsRollback()):
		a.observeSync(pass)
	case !result.Undecided:
		a.observeUnapplied(err)
	}
	return result, err
}

// failUnobserved ends a pass that could not look at the app's objects.
func (a *App) failUnobserved(cause error) (lifecycle.Result, error) {
	a.MarkHealthUnknown()
	a.observeUnapplied(cause)
	return lifecycle.Result{}, cause
}

// combine words trouble with both the candidate and the admitted revision. The first comes first, since git is
// where people act, unless it is only a wait.
func combine(candidate, admitted error) error {
	if !isFailure(admitted) {
		return candidate
	}
	if isFailure(candidate) {
		return fmt.Errorf("%w. Meanwhile: %s", candidate, admitted.Error())
	}
	reason, _ := errclass.Of(admitted)
	return errclass.Retry(reason, fmt.Errorf("%s. Meanwhile: %s", admitted.Error(), candidate.Error()))
}

// isFailure tells a failure from a wait, and from nil.
func isFailure(err error) bool {
	_, class := errclass.Of(err)
	return err != nil && class != errclass.Waiting
}

type difference struct {
	reason, message string
}

func (d difference) String() string { return d.message }

// Note notes a change that waits, and needs nobody's attention.
func (a *App) Note(reason, message string) { a.held = append(a.held, difference{reason, message}) }

// HoldBack notes a change that waits, and warns of it unless the status shows it already.
func (a *App) HoldBack(reason, message string) {
	a.held = slices.Insert(a.held, 0, difference{reason, message})
	if !a.isShown(message) {
		a.Warn(reason, message)
	}
}

// isShown reports whether the status has a difference already, which was then announced, perhaps before a restart.
func (a *App) isShown(message string) bool {
	shown := apimeta.FindStatusCondition(a.Object.Lifecycle().Conditions, core.SyncedCondition)
	return shown != nil && strings.Contains(shown.Message, redact.Logins(a.Mask.Text(message)))
}

var differenceReasons = map[converge.Verdict]string{
	converge.Drifted:  ReasonDriftDetected,
	converge.Held:     ReasonObjectSuspended,
	converge.Waiting:  meta.ProgressingReason,
	converge.Conflict: ReasonOwnershipConflict,
}

// noteDrift tells of the drift that a round repaired, and notes what it left different.
func (a *App) noteDrift(round converge.Report) {
	a.WakeAt(round.WakeAt)
	var repaired []string
	a.drift = nil
	for _, outcome := range round.Outcomes {
		if outcome.Drift != "" {
			repaired = append(repaired, fmt.Sprintf("%s: %s", outcome.Item, outcome.Drift))
		}
		reason, differs := differenceReasons[outcome.Verdict]
		if !differs {
			continue
		}
		found := difference{reason: reason, message: fmt.Sprintf("%s: %s", outcome.Item, outcome.Note)}
		a.drift = append(a.drift, found)
		if outcome.NoteChanged && outcome.Verdict == converge.Drifted {
			a.Warn(found.reason, found.message)
		} else if outcome.NoteChanged && outcome.Verdict == converge.Held && !a.isShown(found.message) {
			a.Event(found.reason, found.message)
		}
	}
	if len(repaired) > 0 {
		a.Event(ReasonDriftRepaired, "Repaired drift in "+phrase.List(repaired, "; ", ItemsToShow))
	}
}

// observeSync sets status.sync from what was noted.
func (a *App) observeSync(pass Pass) {
	differences := slices.Concat(a.held, a.drift)
	if held := DescribeHeld(a.Status.Translation); held != "" {
		differences = append(differences, difference{ReasonUnsupported, held})
	}
	if len(differences) == 0 {
		a.Status.Sync = core.Synced
		a.Observe(core.SyncedCondition, metav1.ConditionTrue, string(core.Synced), "The cluster equals revision "+pass.name)
		return
	}
	a.Status.Sync = core.OutOfSync
	a.Observe(core.SyncedCondition, metav1.ConditionFalse, differences[0].reason, phrase.List(phrase.Strings(differences), "; ", ItemsToShow))
}

// observeUnapplied sets status.sync while cause, or else a rollout, keeps the source from being applied in full.
func (a *App) observeUnapplied(cause error) {
	reason, message := meta.ProgressingReason, "The source is not applied in full; the Ready condition says why"
	if cause != nil {
		reason, _ = errclass.Of(cause)
	}
	if len(a.held) > 0 {
		message += ". Besides, " + phrase.List(phrase.Strings(a.held), "; ", ItemsToShow)
	}
	a.Status.Sync = core.OutOfSync
	a.Observe(core.SyncedCondition, metav1.ConditionFalse, reason, message)
}

// NoteTranslation sets status.translation. A held object makes its owner OutOfSync, and is warned of once.
func (a *App) NoteTranslation(notes []core.TranslationNote) {
	fresh := slices.DeleteFunc(slices.Clone(notes), func(note core.TranslationNote) bool { return slices.Contains(a.Status.Translation, note) })
	if message := DescribeHeld(fresh); message != "" {
		a.Warn(ReasonUnsupported, message)
	}
	a.Status.Translation = notes
}

// DescribeHeld names the held objects among notes and says why, or returns "".
func DescribeHeld(notes []core.TranslationNote) string {
	var held []string
	for _, note := range notes {
		if note.Outcome != core.TranslationHeld {
			continue
		}
		object := note.Object
		if note.File != "" {
			object += " in " + note.File
		}
		held = append(held, object+" is held: "+note.Message)
	}
	return phrase.List(held, "; ", ItemsToShow)
}
