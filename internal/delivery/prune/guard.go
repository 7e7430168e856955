package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/plan"
)

// Sizes are what the guard measures deletions against.
type Sizes struct {
	// Baseline is the last state in which nothing was left to prune, or nil. Now describes the spec and the inventory as they are.
	Baseline, Now *core.PruneBaseline
	// Declared is how many objects the revision has.
	Declared int
}

// Judge returns the steps that delete the leftovers, the recreations, and all that goes along with either.
// If the planner is Guarded, objection says why they need approval, or is empty.
func (p Planner) Judge(ctx context.Context, leftovers []Leftover, recreations []plan.Step, sizes Sizes) (steps []plan.Step, objection string, err error) {
	if steps, err = p.Expand(ctx, append(Steps(leftovers), recreations...)); err != nil || !p.Guarded {
		return steps, "", err
	}
	before, now := cmp.Or(sizes.Baseline, sizes.Now), sizes.Now
	change := plan.Circumstances{Before: before.Objects, After: sizes.Declared, Self: p.Self, Unexamined: len(WithFate(leftovers, Unknown))}
	switch {
	case before.Source != now.Source:
		change.Moved = fmt.Sprintf("spec.sourceRef changed from %s to %s", before.Source, now.Source)
	case before.Path != now.Path:
		change.Moved = fmt.Sprintf("spec.path changed from %s to %s", before.Path, now.Path)
	}
	return steps, plan.Guard(steps, change), nil
}

// AddUIDs binds a plan to the live objects of children of the owner's own kind. It asks the tracker,
// and fails rather than let the plan's id depend on whether that has caught up.
func (p Pruner) AddUIDs(ctx context.Context, kind schema.GroupKind, steps []plan.Step) error {
	owners := map[string]types.NamespacedName{}
	for _, step := range steps {
		if step.GroupKind() == kind {
			owners[step.String()] = types.NamespacedName{Namespace: step.Namespace, Name: step.Name}
		}
	}
	for i, step := range steps {
		owner, found := owners[step.Via]
		if !found {
			continue
		}
		mapping, err := p.Target.Kinds.LookupAnyVersion(ctx, step.GroupKind().WithVersion("v1"))
		if err == nil {
			view, watchErr := p.Target.Tracker.Owned(ctx, p.Watches, mapping.Resource, step.ID)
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
