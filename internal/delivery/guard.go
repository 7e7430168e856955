package delivery

import (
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
		err = a.addUIDs(ctx, proposal.Steps)
	}
	return proposal, err
}

func (a *App) baseline() *core.PruneBaseline {
	return &core.PruneBaseline{Source: a.Spec.Source, Path: a.Spec.Path, Objects: len(a.Inventory)}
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
