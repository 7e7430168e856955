// Package delivery is the engine for Kustomizations and HelmReleases. It owns admission, plans, the prune guard, the
// inventory, pruning, moves, drift, health, history, dependencies and finalizing. A Backend supplies what differs between the kinds.
package delivery

import (
	"cmp"
	"context"
	"errors"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/history"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/artifact"
)

// ErrYielded is what Backend.Render returns once the pass has given its worker to others.
var ErrYielded = errors.New("the pass has yielded")

// Reconcile is one pass over one app, from top to bottom.
func (a *App) Reconcile(ctx context.Context, backend Backend) (lifecycle.Result, error) {
	a.backend = backend
	result, err := a.deliver(ctx)
	if errors.Is(err, ErrYielded) {
		return lifecycle.Result{}, nil
	}
	a.declareAfter(ctx, result)
	a.syncPlanPages(ctx)
	return result, err
}

func (a *App) deliver(ctx context.Context) (lifecycle.Result, error) {
	if err := a.prepare(ctx); err != nil {
		return a.failUnobserved(err)
	}
	candidate, cause := a.render(ctx)
	if errors.Is(cause, ErrYielded) {
		return lifecycle.Result{}, cause
	}
	a.declareEarly(ctx, candidate)

	pass := a.advance(ctx, candidate, cause)
	// A plan that pruning has just made is a rollback's, which needs no source to run.
	if isBroken(pass.Cause) && pass.outcomes[rollout.Prune] == rollout.Due {
		a.endWaitingPlan()
	}
	if a.Status.Phase == core.PhaseAwaitingApproval && a.Status.Plan == nil && a.Status.Admitted == nil {
		a.Status.Phase = ""
	}

	// Drift and health are followed wherever the steps have stopped.
	if err := a.watchOver(ctx, pass); err != nil {
		return a.failUnobserved(err)
	}

	result, err := a.backend.Conclude(ctx, a.judge(pass))
	history.Record(a.Status, a.summarize(pass))
	a.recordSettings(pass)
	return a.conclude(pass, result, err)
}

// render returns the revision that the source asks for, or why there is none. Both are nil while it is being rendered.
func (a *App) render(ctx context.Context) (*rollout.Revision, error) {
	inputs, err := a.backend.Resolve(ctx)
	self := a.dependant()
	if err = cmp.Or(a.Graph.Validate(ctx, a.Watches, self), err); err != nil {
		return nil, err
	}
	*a.eventRevision = inputs.Artifact.Revision
	if inputs.Missing == nil {
		a.settings = depgraph.SettingsID(a.Object.GetGeneration(), inputs.Versions)
	}

	// Dependencies hold back changes only. A missing input is not reported while they do, since one of them may be about to create it.
	if inputs.Changed || inputs.Missing != nil {
		self.Source, self.Artifact, self.Settings = inputs.Source, inputs.Applies, a.settings
		if err := a.Graph.Await(ctx, a.Watches, self, a.Memory.readyExprs); err != nil {
			return nil, err
		}
	}
	return a.backend.Render(ctx, inputs)
}

func (a *App) dependant() depgraph.Dependant {
	return depgraph.Dependant{Kind: a.Kind.Kind, Object: a.Object, DependsOn: a.Spec.DependsOn}
}

// Pass is what the steps of one pass have come to.
type Pass struct {
	Candidate rollout.Candidate
	// Cause says why there is no candidate, or why it could not be planned or admitted.
	Cause error
	// Admitted is nil if that revision is not at hand.
	Admitted *rollout.Revision
	// Last is how the last step on it went. It is empty if none ran.
	Last Progress

	// name is the admitted revision's, and notAtHand says why that is nil.
	name      string
	notAtHand error
	outcomes  map[rollout.Step]rollout.Outcome
}

// isVerified reports whether the admitted revision is in place, and all that Ready waits for is healthy.
func (p Pass) isVerified() bool {
	outcome := p.outcomes[rollout.Verify]
	return p.Last.Err == nil && (outcome == rollout.Done || outcome == rollout.Inconclusive)
}

// advance takes the steps that rollout.Next asks for, until it has to wait or nothing is left to do.
func (a *App) advance(ctx context.Context, candidate *rollout.Revision, cause error) Pass {
	pass := Pass{Candidate: a.classify(candidate), Cause: cause, outcomes: map[rollout.Step]rollout.Outcome{}}
	if pass.Candidate == rollout.Same {
		a.endPlanForChanges()
	}
	canRollBack := a.Spec.RollsBack
	// deletions are what the candidate's plan deletes.
	var deletions []prune.Leftover
	for {
		if pass.Admitted, pass.notAtHand = a.backend.Admitted(ctx); pass.Admitted != nil {
			pass.name = pass.Admitted.Name
		}
		action := rollout.Next(a.observe(pass, candidate, canRollBack))
		a.Status.Phase = action.Phase

		switch action.Step {
		case rollout.Rest:
			if pass.Candidate == rollout.Cleared {
				pass.Cause = candidate.AwaitsHook
			}
			return pass
		case rollout.Plan:
			pass.Candidate, deletions, pass.Cause = a.seekApproval(ctx, candidate, pass.Admitted)
			continue
		case rollout.Admit:
			if pass.Candidate, pass.Cause = a.admit(ctx, candidate, deletions); pass.Candidate == rollout.Same {
				a.startOver(&pass, candidate.Start)
				pass.name = candidate.Name
			}
			continue
		case rollout.RollBack:
			started, err := a.backend.RollBack(ctx, pass.Last.Err)
			if canRollBack, pass.Last.Err = false, cmp.Or(err, pass.Last.Err); started {
				history.Fail(a.Status, a.summarize(pass))
				a.startOver(&pass, core.PhaseRollingBack)
				// Unless this is on record first, a restart would apply the failed revision again.
				a.mustSave, a.wrote = true, false
			}
			continue

		case rollout.PreSync, rollout.Apply:
			pass.Last = a.backend.Advance(ctx, action.Step)
		case rollout.Verify:
			if pass.Last = a.verifyHealth(ctx, pass.Admitted); pass.Last.Outcome == rollout.Done && action.Phase.IsRollout() {
				pass.Last = a.backend.Advance(ctx, action.Step)
			}
		case rollout.Prune:
			pass.Last = ProgressOf(errclass.Retry(meta.PruneFailedReason, a.noteUnanswered(a.prune(ctx, pass.Admitted))))
		}
		pass.outcomes[action.Step] = pass.Last.Outcome
	}
}

func (a *App) observe(pass Pass, candidate *rollout.Revision, canRollBack bool) rollout.Observed {
	observed := rollout.Observed{
		Phase: a.Status.Phase, Candidate: pass.Candidate, Outcomes: pass.outcomes, HookRunning: candidate != nil && candidate.AwaitsHook != nil,
		PrunesLast: a.Spec.RollsBack, CanRollBack: canRollBack, Atomic: a.Spec.Atomic,
	}
	if admitted := pass.Admitted; admitted != nil {
		observed.CanAdvance, observed.Barred = true, len(pass.outcomes) == 0 && a.isBarred(admitted)
		observed.HasPreSync = admitted.Start == core.PhasePreSync && !admitted.Written
	}
	return observed
}

// startOver forgets what the pass has found out about the revision that has just been replaced.
func (a *App) startOver(pass *Pass, phase core.Phase) {
	clear(pass.outcomes)
	a.Status.Phase, a.Status.Healthy, pass.Last, a.round, a.health = phase, nil, Progress{}, nil, nil
}

// watchOver repairs drift and reports health, unless a step has. It fails only if the cluster cannot be reached.
func (a *App) watchOver(ctx context.Context, pass Pass) error {
	err := pass.Last.Err
	if !errors.Is(err, cluster.ErrUnreachable) {
		err = a.followHealth(ctx, pass.Admitted)
	}
	if err == nil {
		return nil
	}
	// An outage has one reason, whichever step has met it.
	return &errclass.Error{Reason: core.ClusterUnavailableReason, Class: errclass.Retryable, Err: err}
}

// isBroken tells a source that cannot be built from a wait, and from an outage that says nothing about it.
func isBroken(cause error) bool {
	return errclass.IsFailure(cause) && !artifact.IsOutage(cause) && !cluster.IsTransient(cause) && !errors.Is(cause, cluster.ErrUnreachable)
}
