package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/kustomize-controller/internal/desired"
)

func (r *run) isGuarded() bool { return r.ks.Spec.PruneGuard != core.PruneGuardDisabled }

func (r *run) baseline() *kustomizev1.PruneBaseline {
	return &kustomizev1.PruneBaseline{Source: desired.SourceOf(r.ks).String(), Path: "./" + artifact.Clean(r.ks.Spec.Path), Objects: len(r.inventory)}
}

// gate reports whether the doomed leftovers may be deleted, and with them which
// live objects may be recreated. If not, status.plan says what waits.
func (r *run) gate(ctx context.Context, report converge.Report, leftovers []prune.Leftover) (bool, map[types.UID]bool, error) {
	proposal, err := r.propose(ctx, report, leftovers)
	if err != nil {
		return false, nil, err
	}
	recreate := map[types.UID]bool{}
	for _, step := range proposal.Steps {
		if step.Action == core.PlanRecreate {
			recreate[step.UID] = true
			// After a restart this change must not be taken for drift.
			r.ks.Status.AppliedInputs = ""
		}
	}
	proceed, justApproved := r.Gate(proposal)
	r.approvedPlan = cmp.Or(r.ApprovedPlan(), r.approvedPlan)
	if justApproved {
		// On record, the approval also covers what a crash or a refusal leaves of the plan.
		return true, recreate, r.Save(ctx)
	}
	return proceed, recreate, nil
}

// propose makes a plan of the doomed leftovers, and of the objects that wait to be recreated.
func (r *run) propose(ctx context.Context, report converge.Report, leftovers []prune.Leftover) (_ plan.Proposal, err error) {
	proposal := plan.Proposal{Revision: r.Revision, Steps: prune.Steps(leftovers)}
	// A rollback undoes what was let through, and does not wait for a person or a window.
	if r.ks.Status.RolledBack == nil || r.ks.Status.RolledBack.Content != r.contentOf(r.latest) {
		proposal.Barrier = r.barrier
	}
	for _, outcome := range report.Outcomes {
		if outcome.Verdict == converge.NeedsRecreate {
			proposal.Steps = append(proposal.Steps, plan.Step{ID: outcome.Item.ID, Action: core.PlanRecreate, UID: outcome.UID})
		}
	}
	if (r.isGuarded() || r.barrier.Reason != "") && len(proposal.Steps) > 0 {
		if proposal.Steps, err = r.cascade(report).Expand(ctx, proposal.Steps); err != nil {
			return proposal, err
		}
	}
	if r.isGuarded() {
		proposal.Reason = plan.Guard(proposal.Steps, r.circumstances(len(report.Outcomes), leftovers))
	}
	if proposal.Reason != "" || r.barrier.Reason != "" {
		err = r.addUIDs(ctx, proposal.Steps)
	}
	return proposal, err
}

func (r *run) circumstances(applied int, leftovers []prune.Leftover) plan.Circumstances {
	now, before := r.baseline(), r.ks.Status.PruneBaseline
	if before == nil {
		before = now
	}
	change := plan.Circumstances{Before: before.Objects, After: applied, Self: r.self(), Unexamined: len(withFate(leftovers, prune.Unknown))}
	switch {
	case before.Source != now.Source:
		change.Moved = fmt.Sprintf("spec.sourceRef changed from %s to %s", before.Source, now.Source)
	case before.Path != now.Path:
		change.Moved = fmt.Sprintf("spec.path changed from %s to %s", before.Path, now.Path)
	}
	return change
}

// admitsRecreation keeps spec.force from adding a deletion to a plan that was approved without it.
func (r *run) admitsRecreation(set *desired.Set, uid types.UID) bool {
	status := &r.ks.Status
	if r.barrier.Reason == "" || r.isApplied(set) || status.RolledBack != nil {
		return true
	}
	return r.ApprovedPlan() != "" && slices.ContainsFunc(status.Plan.Objects, func(listed core.PlannedObject) bool {
		return listed.Action == core.PlanRecreate && listed.UID == string(uid)
	})
}
