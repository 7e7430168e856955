package delivery

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/delivery/planpages"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
)

// Key returns the key for the digests in the app's status.
func (a *App) Key(ctx context.Context) (plankey.Key, error) {
	return plankey.For(ctx, a.Process, a.Watches, a.Object)
}

// Admits reports whether release control lets content be written now.
func (a *App) Admits(content string) bool { return a.barrier.Admits(a.Status.Admitted, content) }

// isBarred reports whether the rest of the admitted revision has to wait. A rollback undoes what was let through, and never waits.
func (a *App) isBarred(admitted *rollout.Revision) bool {
	return !admitted.Written && !a.Status.Phase.IsRollback() && !a.Admits(admitted.Content)
}

func (a *App) classify(candidate *rollout.Revision) rollout.Candidate {
	switch {
	case candidate == nil:
		return rollout.Unknown
	case candidate.IsAdmitted && !a.isBarred(candidate):
		return rollout.Same
	case candidate.Start == core.PhaseVerifying || candidate.Start == core.PhaseSucceeded:
		return rollout.Cleared
	case a.Spec.Atomic || !a.Admits(candidate.Content):
		return rollout.Gated
	}
	return rollout.Cleared
}

// seekApproval makes a plan of the candidate, and returns whether that is Cleared or Held, and what it deletes.
func (a *App) seekApproval(ctx context.Context, candidate, admitted *rollout.Revision) (rollout.Candidate, []prune.Leftover, error) {
	// With the admitted revision verified, drift does not pass for part of the change.
	if err := a.repairDrift(ctx, admitted); err != nil {
		return rollout.Unknown, nil, errclass.Retry(core.ClusterUnavailableReason, err)
	}
	var preview Preview
	var err error
	if !a.Admits(candidate.Content) {
		// Even an empty inventory names its cluster, so that an approval holds for no other.
		a.StoreInventory()
		if preview, err = a.backend.Preview(ctx, candidate); err != nil {
			return rollout.Unknown, nil, err
		}
	}
	proposal, leftovers, err := a.propose(ctx, candidate, preview)
	switch {
	case a.keepsPlan(err):
		return rollout.Held, nil, nil
	case err != nil:
		return rollout.Unknown, nil, errclass.Retry(meta.PruneFailedReason, err)
	case !a.gate(proposal):
		return rollout.Held, nil, nil
	}
	// A revision that changes nothing is as good as written.
	candidate.Written = preview.Content != "" && len(proposal.Steps) == 0
	return rollout.Cleared, leftovers, nil
}

// propose adds to a preview what the candidate would delete, and what the guard says to that.
func (a *App) propose(ctx context.Context, candidate *rollout.Revision, preview Preview) (proposal plan.Proposal, leftovers []prune.Leftover, err error) {
	planner := a.planner(candidate, preview.Outcomes)
	if a.Spec.Prune {
		if leftovers, err = planner.Leftovers(ctx, a.Inventory); err != nil {
			return proposal, nil, err
		}
	}
	isRecreation := func(step plan.Step) bool { return step.Action == core.PlanRecreate }
	recreations := slices.DeleteFunc(slices.Clone(preview.Steps), func(step plan.Step) bool { return !isRecreation(step) })
	if proposal, err = a.proposeDeletions(ctx, candidate, planner, leftovers, recreations); err != nil {
		return proposal, nil, err
	}
	proposal.Content = preview.Content
	for _, step := range slices.DeleteFunc(slices.Clone(preview.Steps), isRecreation) {
		// A name that the server has not accepted may be a secret value, and nothing else.
		if step.Action == core.PlanCreate {
			step.Namespace, step.Name = a.Memory.SecretNames.Text(step.Namespace), a.Memory.SecretNames.Text(step.Name)
		}
		proposal.Steps = append(proposal.Steps, step)
	}
	// When the window opens the rest goes, and the guard holds the deletions by itself.
	if !a.Spec.Atomic && !a.barrier.Opens.IsZero() && len(preview.Steps) > 0 && proposal.Reason != "" {
		proposal.Barrier.Reason += ", and a part needs approval even then: " + a.Mask.Text(proposal.Reason)
		proposal.Reason = ""
	}
	return proposal, leftovers, nil
}

// gate reports whether a proposal may be carried out. If not, status.plan says what waits.
func (a *App) gate(proposal plan.Proposal) bool {
	before := a.approvedPlan()
	a.Memory.askingSince, a.Memory.warnedOfAsking = time.Time{}, false
	proposal.Revision, proposal.Reason = *a.eventRevision, a.Mask.Text(proposal.Reason)
	proceed := plan.Gate(a.Object, proposal)
	if a.wholePlan = nil; a.Status.Plan != nil {
		a.maskNewNames(a.Status.Plan.Objects)
	}
	if !proceed {
		a.Memory.moves.AskAgain()
		if a.Status.Plan.Truncated {
			a.wholePlan = plan.Objects(proposal.Steps)
			a.maskNewNames(a.wholePlan)
		}
		a.HoldBack(a.planReason(), a.describePlan())
		a.WakeAt(proposal.Barrier.Recheck)
	} else if approved := a.approvedPlan(); approved != "" {
		if a.carriedOut = approved; approved != before {
			a.Event(core.ApprovedReason, "Carrying out plan "+approved)
		}
	}
	return proceed
}

// maskNewNames leaves the names of existing objects, which the inventory has anyway, and which an approver has to know.
func (a *App) maskNewNames(objects []core.PlannedObject) {
	for i := range objects {
		if listed := &objects[i]; listed.Action == core.PlanCreate {
			listed.Namespace, listed.Name = a.Mask.Text(listed.Namespace), a.Mask.Text(listed.Name)
		}
	}
}

// syncPlanPages stores a plan that the status has truncated, or deletes the pages of one that has ended.
// A failure holds up no delivery: status.planPages shows it, and it is tried again.
func (a *App) syncPlanPages(ctx context.Context) {
	store := planpages.Store{Client: a.Process.Clients.Dynamic, Owner: a.Kind.GroupVersionKind}
	err := store.DeleteObsolete(ctx, a.Object)
	if a.Status.Plan != nil && a.wholePlan != nil {
		err = store.Write(ctx, a.Object, a.wholePlan, a.Requested)
	}
	if err != nil {
		a.WakeAt(a.Now().Add(time.Minute))
	}
}

// admit returns Same once the candidate is the admitted revision.
func (a *App) admit(ctx context.Context, candidate *rollout.Revision, deletions []prune.Leftover) (rollout.Candidate, error) {
	begun, err := a.backend.Begin(ctx, candidate, deletions)
	if err != nil {
		return rollout.Unknown, err
	}
	a.endPlanForChanges()
	a.Memory.Objects.ForgetPreview()
	switch admitted := a.Status.Admitted; {
	case candidate.Content == "":
		a.Status.Admitted = nil
	case admitted == nil || admitted.Content != candidate.Content:
		a.Status.Admitted, a.Status.HealthDeadline = &core.Admission{Content: candidate.Content}, nil
	}
	if admitted := a.Status.Admitted; admitted != nil {
		admitted.Plan, admitted.Applied = cmp.Or(a.carriedOut, admitted.Plan), admitted.Applied || candidate.Written
	}
	if !begun {
		return rollout.Unknown, nil
	}
	// Save the approval before applying, so that a restart does not ask for it again.
	a.mustSave = a.approvedPlan() != ""
	return rollout.Same, nil
}

// approvedPlan returns the id of the plan that is being carried out, or "".
func (a *App) approvedPlan() string {
	if current := a.Status.Plan; current != nil && current.Approved {
		return current.ID
	}
	return ""
}

// SpendApproval makes a revision that was given up ask again before its next attempt.
func (a *App) SpendApproval() {
	if a.Status.Admitted != nil {
		a.Status.Admitted.Plan = ""
	}
	plan.End(a.Status)
}

// endWaitingPlan retires a plan that cannot run. Its id never comes back, so an approval cannot lie in wait for the fix.
func (a *App) endWaitingPlan() {
	if a.approvedPlan() == "" {
		plan.End(a.Status)
	}
}

// endPlanForChanges retires a plan for changes that no longer need one. The prune guard looks after its own.
func (a *App) endPlanForChanges() {
	if waiting := a.Status.Plan; waiting != nil && waiting.Counts.Create+waiting.Counts.Change > 0 {
		a.endWaitingPlan()
	}
}

func (a *App) planReason() string {
	if a.Status.Plan.ScheduledAt != nil {
		return core.OutsideWindowReason
	}
	return core.AwaitingApprovalReason
}

func (a *App) describePlan() string { return plan.Describe(a.Object, a.Kind.Kind) }

// proposeDeletions makes a plan of the leftovers that are to go, of the recreations, and of all that goes along with either.
func (a *App) proposeDeletions(
	ctx context.Context, revision *rollout.Revision, planner prune.Planner, leftovers []prune.Leftover, recreations []plan.Step,
) (_ plan.Proposal, err error) {
	proposal := plan.Proposal{Barrier: a.barrier, Steps: append(prune.Steps(leftovers), recreations...)}
	if (a.Spec.Guarded || a.barrier.Reason != "") && len(proposal.Steps) > 0 {
		sizes := prune.Sizes{Baseline: a.Status.PruneBaseline, Now: a.baseline(), Declared: len(revision.Objects) + len(revision.Unchecked)}
		if proposal.Steps, proposal.Reason, err = planner.Judge(ctx, leftovers, recreations, sizes); err != nil {
			return proposal, err
		}
	}
	// Even a release without objects has hooks to run and a history to lose.
	if uninstall := revision.Uninstall; uninstall != nil {
		if proposal.Steps = append(proposal.Steps, uninstall.Record); a.Spec.Guarded {
			proposal.Reason = uninstall.Reason
		}
	}
	if proposal.Reason != "" || a.barrier.Reason != "" {
		err = planner.AddUIDs(ctx, a.Kind.GroupKind(), proposal.Steps)
	}
	return proposal, err
}
