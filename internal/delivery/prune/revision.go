package prune

import (
	"context"
	"maps"
	"slices"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/manifest"
)

// NewPlanner plans for a revision. outcomes are its Objects as the cluster has them, and recorded is the inventory.
func NewPlanner(pruner Pruner, revision *rollout.Revision, outcomes []converge.Outcome, recorded inventory.Set, targetNamespace string) Planner {
	p := Planner{Declared: NamesOf(revision.Objects), Withheld: NamesOf(revision.Withheld), Uninstall: revision.Uninstall != nil}
	p.Pruner = pruner
	for _, id := range revision.Hooks {
		p.Declared.Add(id)
	}
	for _, outcome := range outcomes {
		if item := outcome.Item; outcome.UID != "" || item.Manifest.Directives.Ignore {
			protected := converge.IsProtected(item, targetNamespace) || outcome.Protected || outcome.Verdict == converge.Held
			p.Residents = append(p.Residents, Resident{Location: item.Location, UID: outcome.UID, Protected: protected})
		}
	}
	for _, item := range revision.Unchecked {
		if p.Declared.Add(item.ID); !p.Uninstall {
			p.Residents = append(p.Residents, Resident{Location: item.Location, Protected: converge.IsProtected(item, targetNamespace)})
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(p.Withheld), manifest.ID.Compare) {
		if _, found := recorded[id]; found {
			p.Residents = append(p.Residents, Resident{Location: cluster.Location{ID: id}, Protected: true})
		}
	}
	return p
}

// HoldSpared holds the deletions that a revision's Spare objects to.
func HoldSpared(ctx context.Context, leftovers []Leftover, revision *rollout.Revision) error {
	for i, leftover := range leftovers {
		if revision.Spare == nil || leftover.Fate != ToDelete {
			continue
		}
		if why, err := revision.Spare(ctx, leftover.Location); err != nil {
			return err
		} else if why != "" {
			leftovers[i].Fate, leftovers[i].Note, leftovers[i].Reserved = Held, why, true
		}
	}
	return nil
}

// Settle takes from an inventory the leftovers that need nothing more. It returns those of them that stay in the cluster, and counts the others.
func Settle(recorded inventory.Set, leftovers []Leftover) (orphans []manifest.ID, pending int) {
	isAwaited := len(WithFate(leftovers, Deferred)) > 0
	for _, leftover := range leftovers {
		// A shared object has our labels until Delete has run, which may wait for approval.
		if !leftover.Fate.IsSettled() || leftover.Fate == Terminating && isAwaited || leftover.Fate == Kept && leftover.shared {
			pending++
			continue
		}
		if delete(recorded, leftover.Recorded); leftover.Fate == Kept {
			orphans = append(orphans, leftover.ID)
		}
	}
	return orphans, pending
}
