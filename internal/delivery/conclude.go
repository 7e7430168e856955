package delivery

import (
	"errors"
	"fmt"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/history"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/artifact"
)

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

// conclude sets status.sync, and returns what Ready is to say.
func (a *App) conclude(pass Pass, result lifecycle.Result, err error) (lifecycle.Result, error) {
	if pass.Cause == nil || errclass.IsFailure(pass.Cause) {
		a.Memory.waitingSince = time.Time{}
	} else if a.InGracePeriod(&a.Memory.waitingSince, quietWait) {
		return lifecycle.Result{Undecided: true}, nil
	}
	if artifact.IsOutage(pass.Cause) {
		a.WakeAt(a.Now().Add(artifact.OutageRetry))
	}
	if pass.notAtHand != nil && len(a.Inventory) > 0 {
		a.Note(core.DriftDetectedReason, "drift repair is paused, since "+pass.notAtHand.Error())
	}

	switch {
	case pass.Cause != nil:
		result, err = lifecycle.Result{}, combine(pass.Cause, err)
		a.ObserveUnapplied(err)
	case !a.Status.Phase.IsRollback() && (pass.Last.ofHealth || pass.isVerified()):
		a.notePruningWaits(pass.Admitted)
		a.ObserveSync(pass.name)
	case a.HasWaits() && (err == nil || pass.Candidate == rollout.Held || a.Status.Phase.IsRollback()):
		a.ObserveSync(pass.name)
	case !result.Undecided:
		a.ObserveUnapplied(err)
	}
	return result, err
}

// failUnobserved ends a pass that could not look at the app's objects.
func (a *App) failUnobserved(cause error) (lifecycle.Result, error) {
	a.MarkHealthUnknown()
	a.ObserveUnapplied(cause)
	return lifecycle.Result{}, cause
}

// combine words trouble with both the candidate and the admitted revision. The first comes first, since git is
// where people act, unless it is only a wait.
func combine(candidate, admitted error) error {
	if !errclass.IsFailure(admitted) {
		return candidate
	}
	if errclass.IsFailure(candidate) {
		return fmt.Errorf("%w. Meanwhile: %s", candidate, admitted.Error())
	}
	reason, _ := errclass.Of(admitted)
	return errclass.Retry(reason, fmt.Errorf("%s. Meanwhile: %s", admitted.Error(), candidate.Error()))
}

// recordSettings tells dependants that the spec and the variables, as they are now, have been applied and verified.
func (a *App) recordSettings(pass Pass) {
	if pass.Candidate == rollout.Same && a.Status.Phase == core.PhaseSucceeded && pass.isVerified() {
		a.Status.ReadySettings = a.settings
	}
}

// summarize says what a pass means for the history.
func (a *App) summarize(pass Pass) history.Pass {
	return history.Pass{
		Revision: pass.name, Admitted: pass.Admitted, Started: a.started, Now: a.Now(), Wrote: a.wrote, Plan: a.carriedOut,
		Failed: errclass.IsFailure(pass.Last.Err), Done: pass.Last.Outcome == rollout.Done, Outcomes: a.LastRound().Outcomes, Health: a.health,
	}
}
