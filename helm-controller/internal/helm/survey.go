package helm

import (
	"context"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
)

// Survey finds the fate of the entries that staying does not have.
func Survey(ctx context.Context, pruner prune.Pruner, spec *helmv1.HelmReleaseSpec, entries inventory.Set, staying *Release) ([]prune.Leftover, error) {
	leftovers, err := SurveyAll(ctx, pruner, entries.Without(staying.Inventory()), staying)
	var residents []prune.Resident
	for _, item := range staying.Items {
		residents = append(residents, prune.Resident{Location: item.Location, Protected: item.Manifest.Directives.NoPrune})
	}
	prune.HoldOccupied(leftovers, residents, isGuarded(spec))
	return leftovers, err
}

// SurveyAll finds the fate of each entry, as for an uninstall. newest is nil if there is no revision.
func SurveyAll(ctx context.Context, pruner prune.Pruner, entries inventory.Set, newest *Release) ([]prune.Leftover, error) {
	leftovers, err := pruner.Survey(ctx, entries)
	if err != nil {
		return nil, err
	}
	if newest != nil {
		keepUntranslated(leftovers, newest)
	}
	prune.SpareContainers(leftovers)
	return leftovers, nil
}

// Deletions lists the Doomed leftovers, and what goes with them, for a plan.
func Deletions(ctx context.Context, pruner prune.Pruner, leftovers []prune.Leftover) ([]plan.Step, error) {
	return prune.Cascade{Pruner: pruner}.Expand(ctx, prune.Steps(leftovers))
}

// keepUntranslated keeps what a revision holds or skips, and what it has in the other tool's
// form. To delete the latter would take along the workloads that its twin is meant to keep.
func keepUntranslated(leftovers []prune.Leftover, revision *Release) {
	if len(leftovers) == 0 {
		return
	}
	applied := revision.Inventory()
	for i, leftover := range leftovers {
		twin, hasTwin := flux.Twin(leftover.ID)
		_, isApplied := applied[leftover.ID]
		_, twinIsApplied := applied[twin]
		if !isApplied && !leftover.Fate.IsSettled() && (revision.Withholds(leftover.ID) || hasTwin && (twinIsApplied || revision.Withholds(twin))) {
			leftovers[i].Fate = prune.Kept
		}
	}
}

func isGuarded(spec *helmv1.HelmReleaseSpec) bool { return spec.PruneGuard != core.PruneGuardDisabled }
