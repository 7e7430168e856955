package prune

import (
	"context"
	"fmt"
	"slices"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
)

// IsMoving reports whether another app surely wants the object.
func (l Leftover) IsMoving() bool { return l.moving }

// SpareMoving gives the leftovers that another app wants the fate for that receiver. It holds those that one might want.
func SpareMoving(leftovers []Leftover, claims map[manifest.ID]ownership.Claim, fateFor func(ownership.Claim) Fate) {
	for i := range leftovers {
		leftover := &leftovers[i]
		switch claim, claimed := claims[leftover.ID]; {
		case !claimed || leftover.Fate != ToDelete:
		case claim.Doubt == "", claim.Redeclared:
			// A parent that waits for us to go cannot end a doubt about its children.
			leftover.Fate, leftover.Reserved, leftover.moving = fateFor(claim), true, true
			leftover.Note = "it is moving to " + ownership.Describe(claim.By)
		default:
			leftover.Fate, leftover.Reserved, leftover.Until = Held, true, claim.Until
			leftover.Note = fmt.Sprintf("it may be moving to %s, but %s", ownership.Describe(claim.By), claim.Doubt)
		}
	}
}

// SpareMovingFromChild returns a Spare that leaves out what does not go with a child, because it has moved or is moving.
func (c Cascade) SpareMovingFromChild(
	index *ownership.Index, question ownership.Question,
) func(context.Context, manifest.ID, []manifest.ID, []plan.Step) ([]manifest.ID, error) {
	return func(ctx context.Context, child manifest.ID, objects []manifest.ID, steps []plan.Step) ([]manifest.ID, error) {
		ours := map[manifest.ID]bool{}
		for _, resident := range c.Residents {
			ours[resident.ID] = child != c.Self
		}
		// A child still lists what has just been taken over from it.
		objects = slices.DeleteFunc(objects, func(id manifest.ID) bool { return ours[id] })
		// The apps of another cluster are in no index here.
		if question.Cluster != (core.ClusterIdentity{}) {
			return objects, nil
		}
		question.Leaving = map[manifest.ID]bool{}
		for _, step := range steps {
			question.Leaving[step.ID] = true
		}
		claims, err := index.Claims(ctx, question, objects)
		return slices.DeleteFunc(objects, func(id manifest.ID) bool {
			claim, found := claims[id]
			return found && claim.Doubt == ""
		}), err
	}
}
