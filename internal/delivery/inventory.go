package delivery

import (
	"context"

	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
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
func (a *App) RecordHook(ctx context.Context, revision *Revision, hook apply.Item) error {
	a.mustSave = true
	return a.recordIntent(ctx, revision, []apply.Item{hook}, map[manifest.ID]bool{})
}

// recordIntent puts objects into the inventory before they are written, so that no crash can leave one behind
// unrecorded, or unprotected. It adds the new entries to tentative.
func (a *App) recordIntent(ctx context.Context, revision *Revision, intended []apply.Item, tentative map[manifest.ID]bool) error {
	grew := false
	for _, item := range intended {
		if _, found := a.Inventory[item.ID]; !found {
			tentative[item.ID] = true
		}
		grew = a.Inventory.Intend(item.ID, inventory.Entry{Version: item.Manifest.Version, Keep: a.keeps(item)}) || grew
	}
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

// recordOutcomes follows every round, failed or not. It withdraws what the round
// recorded but did not write, which the account may have no right to look for.
func (a *App) recordOutcomes(revision *Revision, outcomes []converge.Outcome, tentative map[manifest.ID]bool) {
	changed := false
	for _, outcome := range outcomes {
		id := outcome.Item.ID
		switch before, found := a.Inventory[id]; {
		case tentative[id] && !outcome.Touched && outcome.Owner != a.Owner():
			delete(a.Inventory, id)
			changed = true
		case found:
			a.Inventory[id] = a.entryAfter(revision, outcome)
			changed = changed || a.Inventory[id] != before
		}
	}
	if changed {
		a.StoreInventory()
	}
}

func (a *App) entryAfter(revision *Revision, outcome converge.Outcome) inventory.Entry {
	entry := a.Inventory[outcome.Item.ID]
	entry.Version, entry.Keep = outcome.Item.Manifest.Version, entry.Keep || a.keeps(outcome.Item)
	if outcome.Applied {
		entry.Digest = revision.Digests[outcome.Item.Manifest.ID]
	} else if outcome.Touched {
		entry.Digest = ""
	}
	if (outcome.Written == apply.Create || outcome.Written == apply.Recreate) && outcome.Item.GroupKind() == health.JobKind {
		entry.Job = inventory.JobIncomplete
	}
	return entry
}

// RecordApplied follows a full apply. It records the objects that needed no write too, and lets protection lapse.
// It reports whether all is written, which a change that waits to be recreated is not.
func (a *App) RecordApplied(revision *Revision) (written bool) {
	written = true
	for _, outcome := range a.LastRound().Outcomes {
		item := outcome.Item
		written = written && outcome.Verdict != converge.NeedsRecreate
		// The server never sees an ignored object, so nobody has checked its name.
		if _, found := a.Inventory[item.ID]; !found && item.Manifest.Directives.Ignore && a.Memory.SecretNames.Text(item.String()) != item.String() {
			continue
		}
		entry := a.entryAfter(revision, outcome)
		entry.Keep = a.keeps(item)
		a.Inventory[item.ID] = entry
	}
	a.StoreInventory()
	if a.Status.Admitted != nil && written {
		a.Status.Admitted.Applied = true
	}
	return written
}

func (a *App) keeps(item apply.Item) bool {
	// kustomize renames any Namespace manifest to targetNamespace, so that one
	// may well have been there first, with other people's objects in it.
	isTarget := item.GroupKind() == apply.NamespaceKind && item.Name == a.Spec.TargetNamespace
	return item.Manifest.Directives.NoPrune || item.Manifest.Directives.Ignore || isTarget
}
