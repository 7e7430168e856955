package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
)

// proposeDeletions makes a plan of the leftovers that are to go, of the recreations, and of all that goes along with either.
func (a *App) proposeDeletions(
	ctx context.Context, revision *Revision, planner prune.Planner, leftovers []prune.Leftover, recreations []plan.Step,
) (_ plan.Proposal, err error) {
	proposal := plan.Proposal{Barrier: a.barrier, Steps: append(prune.Steps(leftovers), recreations...)}
	if (a.Spec.Guarded || a.barrier.Reason != "") && len(proposal.Steps) > 0 {
		if proposal.Steps, err = planner.Expand(ctx, proposal.Steps); err != nil {
			return proposal, err
		}
	}
	if a.Spec.Guarded {
		proposal.Reason = plan.Guard(proposal.Steps, a.circumstances(revision, leftovers))
	}
	// Even a release without objects has hooks to run and a history to lose.
	if uninstall := revision.Uninstall; uninstall != nil {
		if proposal.Steps = append(proposal.Steps, uninstall.Record); a.Spec.Guarded {
			proposal.Reason = uninstall.Reason
		}
	}
	if proposal.Reason != "" || a.barrier.Reason != "" {
		err = a.addUIDs(ctx, proposal.Steps)
	}
	return proposal, err
}

func (a *App) baseline() *core.PruneBaseline {
	return &core.PruneBaseline{Source: a.Spec.Source, Path: a.Spec.Path, Objects: len(a.Inventory)}
}

func (a *App) circumstances(revision *Revision, leftovers []prune.Leftover) plan.Circumstances {
	now := a.baseline()
	before := cmp.Or(a.Status.PruneBaseline, now)
	change := plan.Circumstances{
		Before: before.Objects, After: len(revision.Objects) + len(revision.Unchecked),
		Self: a.self(), Unexamined: len(prune.WithFate(leftovers, prune.Unknown)),
	}
	switch {
	case before.Source != now.Source:
		change.Moved = fmt.Sprintf("spec.sourceRef changed from %s to %s", before.Source, now.Source)
	case before.Path != now.Path:
		change.Moved = fmt.Sprintf("spec.path changed from %s to %s", before.Path, now.Path)
	}
	return change
}

// addUIDs binds a plan to the live objects of children of the app's own kind. It asks the tracker,
// and fails rather than let the plan's id depend on whether that has caught up.
func (a *App) addUIDs(ctx context.Context, steps []plan.Step) error {
	owners := map[string]types.NamespacedName{}
	for _, step := range steps {
		if step.Group == a.Kind.Group && step.Kind == a.Kind.Kind {
			owners[step.String()] = types.NamespacedName{Namespace: step.Namespace, Name: step.Name}
		}
	}
	for i, step := range steps {
		owner, found := owners[step.Via]
		if !found {
			continue
		}
		mapping, err := a.Target.Kinds.LookupAnyVersion(ctx, step.GroupKind().WithVersion("v1"))
		if err == nil {
			view, watchErr := a.Target.Tracker.Owned(ctx, a.Watches, mapping.Resource, step.ID)
			if err = watchErr; view.Item.Owner.NamespacedName == owner {
				steps[i].UID = view.Item.UID
			}
		}
		if err != nil && !errors.Is(err, cluster.ErrUnknownKind) && !watch.IsLasting(err) {
			return fmt.Errorf("looking for %s: %w", step.ID, err)
		}
	}
	return nil
}
