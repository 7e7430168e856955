package rollout

import (
	"testing"

	"fairlead.dev/api/core"
)

type outcomes = map[Step]Outcome

func TestNext(t *testing.T) {
	const (
		awaiting, preSync, applying = core.PhaseAwaitingApproval, core.PhasePreSync, core.PhaseApplying
		verifying, pruning, done    = core.PhaseVerifying, core.PhasePruning, core.PhaseSucceeded
		failed, undoing, undone     = core.PhaseFailed, core.PhaseRollingBack, core.PhaseRolledBack
	)
	withHook := func(o *Observed) { o.HasPreSync = true }
	hookRuns := func(o *Observed) { o.HasPreSync, o.HookRunning = true, true }
	rollsBack := func(o *Observed) { o.PrunesLast, o.CanRollBack = true, true }
	helm := func(o *Observed) { o.PrunesLast, o.CanRollBack, o.Atomic = true, true, true }
	notAtHand := func(o *Observed) { o.CanAdvance = false }
	barred := func(o *Observed) { o.Barred = true }

	for _, c := range []struct {
		reason    string
		phase     core.Phase
		candidate Candidate
		outcomes  outcomes
		edit      func(*Observed)
		want      Action
	}{
		{"A gated candidate is planned, and the phase stays", done, Gated, nil, nil, Action{Plan, done}},
		{"A cleared one replaces a stuck rollout", verifying, Cleared, nil, nil, Action{Admit, verifying}},
		{"It ends a rollback too", undone, Cleared, nil, rollsBack, Action{Admit, undone}},
		{"It lets a hook end first", preSync, Cleared, nil, hookRuns, Action{PreSync, preSync}},
		{"A first revision waits as a plan", "", Held, nil, notAtHand, Action{Rest, awaiting}},
		{"A later plan leaves the phase alone", done, Held, nil, notAtHand, Action{Rest, done}},
		{"A window that closes stops a rollout", applying, Held, nil, barred, Action{Rest, awaiting}},
		{"Also while the next commit is broken", applying, Unknown, nil, barred, Action{Rest, awaiting}},
		{"It goes on once it is let through", awaiting, Same, nil, withHook, Action{PreSync, preSync}},
		{"Nothing is done beside a job", applying, Unknown, nil, notAtHand, Action{Rest, applying}},

		{"Hooks come first", preSync, Same, nil, withHook, Action{PreSync, preSync}},
		{"A hook that runs is waited for", preSync, Same, outcomes{PreSync: Running}, withHook, Action{Rest, preSync}},
		{"The objects follow it", preSync, Same, outcomes{PreSync: Done}, withHook, Action{Apply, applying}},
		{"After a restart, hooks that are over stay so", applying, Same, nil, withHook, Action{Apply, applying}},
		{"Pruning follows a full apply", applying, Same, outcomes{Apply: Done}, nil, Action{Prune, applying}},
		{"It never follows half of one", applying, Same, outcomes{Apply: Blocked}, nil, Action{Rest, applying}},
		{"Health comes next", applying, Same, outcomes{Apply: Done, Prune: Done}, nil, Action{Verify, verifying}},
		{"And ends the rollout", verifying, Same, outcomes{Apply: Done, Prune: Done, Verify: Done}, nil, Action{Rest, done}},
		{"With rollback, health comes before pruning", applying, Same, outcomes{Apply: Done}, rollsBack, Action{Verify, verifying}},
		{"And pruning last", verifying, Same, outcomes{Apply: Done, Verify: Done}, rollsBack, Action{Prune, pruning}},
		{"A deletion that fails is retried", pruning, Same, outcomes{Apply: Done, Prune: Blocked}, rollsBack, Action{Rest, pruning}},
		{"A suspended object vouches for nothing", verifying, Same, outcomes{Apply: Done, Verify: Inconclusive}, rollsBack, Action{Rest, verifying}},

		{"A waiting plan does not stop a rollout", applying, Held, nil, nil, Action{Apply, applying}},
		{"But has the say on deletions", applying, Held, outcomes{Apply: Done}, nil, Action{Verify, verifying}},
		{"A broken commit may want an object back", done, Unknown, outcomes{Apply: Done}, nil, Action{Verify, done}},
		{"It does not turn a rollback off", verifying, Unknown, outcomes{Apply: Done, Verify: Failed}, rollsBack, Action{RollBack, failed}},
		{"Nor does a waiting plan", applying, Held, outcomes{Apply: Failed}, helm, Action{RollBack, failed}},

		{"Without rollback a failure stays", verifying, Same, outcomes{Apply: Done, Prune: Done, Verify: Failed}, nil, Action{Rest, failed}},
		{"It is tried again in the next pass", failed, Same, nil, withHook, Action{PreSync, preSync}},
		{"But not in the same", failed, Same, outcomes{Apply: Failed}, withHook, Action{Rest, failed}},
		{"An outage is no failure", applying, Same, outcomes{Apply: Blocked}, rollsBack, Action{Rest, applying}},
		{"A crash long after the rollout is not rolled back", done, Same, outcomes{Apply: Done, Prune: Done, Verify: Failed}, rollsBack, Action{Rest, done}},

		{"A rollback runs no hook", undoing, Same, nil, withHook, Action{Apply, undoing}},
		{"It goes on after a restart with a broken commit", undoing, Unknown, nil, helm, Action{Apply, undoing}},
		{"It deletes what the failure created", undoing, Unknown, outcomes{Apply: Done}, rollsBack, Action{Prune, undone}},
		{"Unless a plan waits", undoing, Held, outcomes{Apply: Done}, rollsBack, Action{Verify, undone}},
		{"Helm's has done that itself", undoing, Same, outcomes{Apply: Done}, helm, Action{Verify, undone}},
		{"One that fails is not rolled back", undoing, Same, outcomes{Apply: Failed}, helm, Action{Rest, failed}},
		{"Nor is bad health after one", undone, Same, outcomes{Apply: Done, Prune: Done, Verify: Failed}, rollsBack, Action{Rest, undone}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			observed := Observed{Phase: c.phase, Candidate: c.candidate, Outcomes: c.outcomes, CanAdvance: true}
			if c.edit != nil {
				c.edit(&observed)
			}
			if got := Next(observed); got != c.want {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}
