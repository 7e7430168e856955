// Package rollout is the state machine of delivery. It is pure: the engine observes, asks Next, acts, and asks again.
// docs/architecture.md has the diagram.
package rollout

import "fairlead.dev/api/core"

// Candidate says how the revision that the source asks for stands to the admitted one.
type Candidate string

// The states of a candidate.
const (
	// Unknown is broken, waits for a dependency, or is still being rendered.
	Unknown Candidate = "Unknown"
	// Same is the admitted revision, or the one that was rolled back.
	Same Candidate = "Same"
	// Gated has to be planned, since the sync mode, a window or the prune guard may hold it.
	Gated Candidate = "Gated"
	// Held waits for the approval of its plan, or for a window.
	Held Candidate = "Held"
	// Cleared may replace the admitted revision.
	Cleared Candidate = "Cleared"
)

// Step is one thing that the engine can do.
type Step string

// The steps. The first two are about the candidate, and the others about the admitted revision.
const (
	Plan     Step = "Plan"
	Admit    Step = "Admit"
	PreSync  Step = "PreSync"
	Apply    Step = "Apply"
	Verify   Step = "Verify"
	Prune    Step = "Prune"
	RollBack Step = "RollBack"
	// Rest ends the pass.
	Rest Step = "Rest"
)

// Outcome says how a step went in this pass. Every step can be repeated, and then only repairs drift.
type Outcome string

// The outcomes.
const (
	// Due steps have not run yet.
	Due  Outcome = ""
	Done Outcome = "Done"
	// Running steps wait for a hook, a wave or health.
	Running Outcome = "Running"
	// Blocked steps have met trouble that says nothing about the revision, such as an outage. They are retried.
	Blocked Outcome = "Blocked"
	// Inconclusive is a verification that found nothing wrong, but had to leave out a suspended object.
	Inconclusive Outcome = "Inconclusive"
	// Failed steps show that the revision does not work.
	Failed Outcome = "Failed"
)

// Observed is all that Next goes by.
type Observed struct {
	Phase     core.Phase
	Candidate Candidate
	Outcomes  map[Step]Outcome

	// CanAdvance says that the admitted revision is at hand, and that no work on it runs beside the pass.
	CanAdvance bool
	// Barred says that the revision went without approval and is not written in full, and now a window or Manual mode forbids the rest.
	Barred bool
	// HasPreSync says that it has PreSync hooks, and is not written in full.
	HasPreSync bool
	// HookRunning says that one of its hooks is at work. A migration that is cut off halfway can leave its data broken.
	HookRunning bool

	// PrunesLast keeps what a rollback would need until the revision is verified.
	PrunesLast bool
	// CanRollBack says that a rollback is wanted, and has not been found impossible in this pass.
	CanRollBack bool
	// Atomic says that a rollback does its own deleting.
	Atomic bool
}

// Action is a step, and the phase to be in while it runs.
type Action struct {
	Step  Step
	Phase core.Phase
}

// Next asks two independent questions. May the candidate replace the admitted revision? If not, whatever the
// cause, what is the admitted revision's next step? So a broken or waiting commit disturbs no rollout or rollback.
func Next(o Observed) Action {
	switch {
	case o.Candidate == Gated:
		return Action{Plan, o.Phase}
	case o.Candidate == Cleared && !o.HookRunning:
		return Action{Admit, o.Phase}
	case o.Barred, o.Candidate == Held && o.Phase == "" && !o.CanAdvance:
		return Action{Rest, core.PhaseAwaitingApproval}
	case !o.CanAdvance:
		return Action{Rest, o.Phase}
	}
	actions, end := o.route()
	for _, action := range actions {
		switch outcome := o.Outcomes[action.Step]; {
		case outcome == Done || !o.needs(action.Step):
			continue
		case outcome == Due:
			return action
		case outcome == Failed && o.Phase.IsRollout() && o.CanRollBack:
			return Action{RollBack, core.PhaseFailed}
		case outcome == Failed && (o.Phase.IsRollout() || action.Phase == core.PhaseRollingBack):
			return Action{Rest, core.PhaseFailed}
		}
		return Action{Rest, action.Phase}
	}
	return Action{Rest, end}
}

// route lists the steps of a pass in their order, and the phase that follows the last.
func (o Observed) route() ([]Action, core.Phase) {
	switch {
	case o.Phase.IsRollback():
		return []Action{{Apply, o.Phase}, {Prune, core.PhaseRolledBack}, {Verify, core.PhaseRolledBack}}, core.PhaseRolledBack
	case o.Phase.IsVerified():
		return []Action{{Apply, o.Phase}, {Prune, o.Phase}, {Verify, core.PhaseSucceeded}}, core.PhaseSucceeded
	case o.PrunesLast:
		return []Action{
			{PreSync, core.PhasePreSync}, {Apply, core.PhaseApplying}, {Verify, core.PhaseVerifying}, {Prune, core.PhasePruning},
		}, core.PhaseSucceeded
	}
	return []Action{
		{PreSync, core.PhasePreSync}, {Apply, core.PhaseApplying}, {Prune, core.PhaseApplying}, {Verify, core.PhaseVerifying},
	}, core.PhaseSucceeded
}

func (o Observed) needs(step Step) bool {
	switch {
	case step == PreSync:
		return o.HasPreSync && o.Outcomes[Apply] == Due && o.Phase != core.PhaseApplying && o.Phase != core.PhaseVerifying
	case step == Prune && o.Phase.IsRollback():
		// A waiting plan has the say on deletions.
		return !o.Atomic && o.Candidate != Held
	case step == Prune:
		// Any other candidate may want an object back that the admitted revision has dropped.
		return o.Candidate == Same
	}
	return true
}
