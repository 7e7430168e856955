package delivery

import (
	"context"
	"slices"

	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/rollout"
)

// StoreInventory puts Inventory into the status.
func (a *App) StoreInventory() {
	a.Status.Inventory = a.Inventory.EncodeFor(a.Cluster, a.Memory.SecretNames)
}

// ReplaceInventory follows the end of a release, of which only entries remain the app's.
func (a *App) ReplaceInventory(entries inventory.Set) {
	a.Inventory, a.Status.PruneBaseline = entries, nil
	a.StoreInventory()
	plan.End(a.Status)
}

// RecordHook puts a hook on record before it is created.
func (a *App) RecordHook(ctx context.Context, revision *rollout.Revision, hook apply.Item) error {
	a.mustSave = true
	return a.saveIntent(ctx, revision, a.inventoryWriter(revision).Intend([]apply.Item{hook}))
}

func (a *App) inventoryWriter(revision *rollout.Revision) *converge.InventoryWriter {
	return &converge.InventoryWriter{Inventory: a.Inventory, Owner: a.Owner(), Digests: revision.Digests, TargetNamespace: a.Spec.TargetNamespace}
}

// saveIntent comes before each write, so that no crash can leave an object behind unrecorded, or unprotected.
func (a *App) saveIntent(ctx context.Context, revision *rollout.Revision, grew bool) error {
	if !grew {
		return a.saveIfDue(ctx)
	}
	a.StoreInventory()
	if a.Status.PruneBaseline == nil {
		a.Status.PruneBaseline = a.baseline()
	}
	err := a.Checkpoint(ctx, "Applying revision "+revision.Name)
	a.mustSave = err != nil
	return err
}

func (a *App) saveIfDue(ctx context.Context) (err error) {
	if a.mustSave {
		err = a.Save(ctx)
		a.mustSave = err != nil
	}
	return err
}

// RecordApplied follows a full apply. It reports whether all is written, which a change that waits to be recreated is not.
func (a *App) RecordApplied(revision *rollout.Revision) bool {
	outcomes := a.LastRound().Outcomes
	a.inventoryWriter(revision).Complete(outcomes, a.Memory.SecretNames)
	a.StoreInventory()
	written := !slices.ContainsFunc(outcomes, func(outcome converge.Outcome) bool { return outcome.Verdict == converge.NeedsRecreate })
	if a.Status.Admitted != nil && written {
		a.Status.Admitted.Applied = true
	}
	return written
}
