package reconciler

import (
	"context"

	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/kustomize-controller/internal/desired"
)

const reasonInventoryTooLarge = "InventoryTooLarge"

func (r *run) loadInventory() (err error) {
	r.inventory, err = inventory.Decode(r.ks.Status.Inventory)
	return err
}

func (r *run) storeInventory() {
	r.ks.Status.Inventory = r.inventory.EncodeFor(r.identity, &r.State.secretNames)
}

// checkRoom refuses a build whose objects could not all be recorded, before the first is written.
func (r *run) checkRoom(set *desired.Set) error {
	objects := set.Declared()
	for _, hook := range set.Hooks {
		objects = append(objects, hook.Object)
	}
	wanted, createdBytes := make(inventory.Set, len(objects)), 0
	for _, obj := range objects {
		// The manifest of a cluster-scoped object may name a namespace, which its entry does not.
		id, global := obj.ID, manifest.ID{Group: obj.Group, Kind: obj.Kind, Name: obj.Name}
		if _, found := r.inventory[global]; found {
			id = global
		}
		if _, found := r.inventory[id]; !found && r.rollsBack() {
			// A rollout lists what it creates, and so does the record of its rollback.
			createdBytes += 2 * len(`"`+id.Encode()+`",`)
		}
		wanted[id] = inventory.Entry{Version: obj.Version, Keep: obj.Directives.NoPrune || obj.Directives.Ignore, Digest: set.Digests[obj.ID]}
	}
	return errclass.Retry(reasonInventoryTooLarge, r.inventory.CheckRoom(wanted, createdBytes))
}

// recordIntent puts objects into the inventory before they are written, so that
// no crash can leave one behind unrecorded, or unprotected.
func (r *run) recordIntent(ctx context.Context, intended []apply.Item) error {
	mustSave := false
	for _, item := range intended {
		if _, found := r.inventory[item.ID]; !found {
			r.tentative[item.ID] = true
		}
		mustSave = r.inventory.Intend(item.ID, inventory.Entry{Version: item.Manifest.Version, Keep: r.keeps(item)}) || mustSave
	}
	if !mustSave {
		return nil
	}
	r.storeInventory()
	if r.ks.Status.PruneBaseline == nil {
		r.ks.Status.PruneBaseline = r.baseline()
	}
	return r.Checkpoint(ctx, "Applying revision "+r.State.set.Source.Artifact.Revision)
}

// recordOutcomes follows every round, failed or not. It withdraws what the round
// recorded but did not write, which the account may have no right to look for.
func (r *run) recordOutcomes(set *desired.Set, report converge.Report) {
	changed := false
	for _, outcome := range report.Outcomes {
		id := outcome.Item.ID
		switch before, found := r.inventory[id]; {
		case r.tentative[id] && !outcome.Touched && outcome.Owner != r.owner():
			delete(r.inventory, id)
			changed = true
		case found:
			r.inventory[id] = r.entryAfter(set, outcome)
			changed = changed || r.inventory[id] != before
		}
	}
	if changed {
		r.storeInventory()
	}
}

func (r *run) entryAfter(set *desired.Set, outcome converge.Outcome) inventory.Entry {
	entry := r.inventory[outcome.Item.ID]
	entry.Version, entry.Keep = outcome.Item.Manifest.Version, entry.Keep || r.keeps(outcome.Item)
	if outcome.Applied {
		entry.Digest = set.Digests[outcome.Item.Manifest.ID]
	} else if outcome.Touched {
		entry.Digest = ""
	}
	if outcome.Written == apply.Create || outcome.Written == apply.Recreate {
		entry.Failed = false
	}
	return entry
}

// recordApplied follows a full apply, and returns the entries of the source's objects.
func (r *run) recordApplied(set *desired.Set, report converge.Report) inventory.Set {
	applied := make(inventory.Set, len(report.Outcomes))
	for _, outcome := range report.Outcomes {
		item := outcome.Item
		// The server never sees an ignored object, so nobody has checked its name.
		if _, found := r.inventory[item.ID]; !found && item.Manifest.Directives.Ignore && r.State.secretNames.Text(item.String()) != item.String() {
			continue
		}
		entry := r.entryAfter(set, outcome)
		entry.Keep = r.keeps(item)
		applied[item.ID], r.inventory[item.ID] = entry, entry
	}
	r.ks.Status.AppliedInputs = set.InputsID
	return applied
}

func (r *run) keeps(item apply.Item) bool {
	// kustomize renames any Namespace manifest to targetNamespace, so that one
	// may well have been there first, with other people's objects in it.
	isTarget := item.GroupKind() == apply.NamespaceKind && item.Name == r.ks.Spec.TargetNamespace
	return item.Manifest.Directives.NoPrune || item.Manifest.Directives.Ignore || isTarget
}
