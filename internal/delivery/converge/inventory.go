package converge

import (
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

// InventoryWriter keeps an inventory in step with one round.
type InventoryWriter struct {
	Inventory inventory.Set
	Owner     tracker.Owner
	// Digests identify the manifests that a restart must not apply again.
	Digests         map[manifest.ID]string
	TargetNamespace string

	// tentative holds the entries that were made ahead of a write.
	tentative map[manifest.ID]bool
}

// Intend records objects that are about to be written. It reports whether the inventory has to be saved first.
func (w *InventoryWriter) Intend(items []apply.Item) (mustSave bool) {
	if w.tentative == nil {
		w.tentative = map[manifest.ID]bool{}
	}
	for _, item := range items {
		if _, found := w.Inventory[item.ID]; !found {
			w.tentative[item.ID] = true
		}
		entry := inventory.Entry{Version: item.Manifest.Version, Keep: IsProtected(item, w.TargetNamespace)}
		mustSave = w.Inventory.Intend(item.ID, entry) || mustSave
	}
	return mustSave
}

// Settle follows every round, failed or not. It withdraws what the round
// recorded but did not write, which the account may have no right to look for.
func (w *InventoryWriter) Settle(outcomes []Outcome) (changed bool) {
	for _, outcome := range outcomes {
		id := outcome.Item.ID
		switch before, found := w.Inventory[id]; {
		case w.tentative[id] && !outcome.Touched && outcome.Owner != w.Owner:
			delete(w.Inventory, id)
			changed = true
		case found:
			w.Inventory[id] = w.entryAfter(outcome)
			changed = changed || w.Inventory[id] != before
		}
	}
	return changed
}

// Complete follows a full apply. It records the objects that needed no write too, and lets protection lapse.
func (w *InventoryWriter) Complete(outcomes []Outcome, secretNames *redact.Set) {
	for _, outcome := range outcomes {
		item := outcome.Item
		// The server never sees an ignored object, so nobody has checked its name.
		if _, found := w.Inventory[item.ID]; !found && item.Manifest.Directives.Ignore && secretNames.Text(item.String()) != item.String() {
			continue
		}
		entry := w.entryAfter(outcome)
		entry.Keep = IsProtected(item, w.TargetNamespace)
		w.Inventory[item.ID] = entry
	}
}

func (w *InventoryWriter) entryAfter(outcome Outcome) inventory.Entry {
	entry := w.Inventory[outcome.Item.ID]
	entry.Version, entry.Keep = outcome.Item.Manifest.Version, entry.Keep || IsProtected(outcome.Item, w.TargetNamespace)
	if outcome.Applied {
		entry.Digest = w.Digests[outcome.Item.Manifest.ID]
	} else if outcome.Touched {
		entry.Digest = ""
	}
	if (outcome.Written == apply.Create || outcome.Written == apply.Recreate) && outcome.Item.GroupKind() == health.JobKind {
		entry.Job = inventory.JobIncomplete
	}
	return entry
}

// IsProtected reports whether an object is never pruned.
func IsProtected(item apply.Item, targetNamespace string) bool {
	// kustomize renames any Namespace manifest to targetNamespace, so that one
	// may well have been there first, with other people's objects in it.
	isTarget := item.GroupKind() == apply.NamespaceKind && item.Name == targetNamespace
	return item.Manifest.Directives.NoPrune || item.Manifest.Directives.Ignore || isTarget
}
