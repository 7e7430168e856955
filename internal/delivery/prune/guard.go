package prune

import (
	"cmp"
	"context"
	"fmt"

	"fairlead.dev/api/core"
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
