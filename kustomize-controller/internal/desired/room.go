package desired

import (
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

const reasonInventoryTooLarge = "InventoryTooLarge"

// CheckRoom refuses a build whose objects could not all be recorded beside those that are.
func (s *Set) CheckRoom(recorded inventory.Set, rollsBack bool) error {
	objects := s.Declared()
	for _, hook := range s.Hooks {
		objects = append(objects, hook.Object)
	}
	wanted, createdBytes := make(inventory.Set, len(objects)), 0
	for _, obj := range objects {
		// The manifest of a cluster-scoped object may name a namespace, which its entry does not.
		id, global := obj.ID, manifest.ID{Group: obj.Group, Kind: obj.Kind, Name: obj.Name}
		if _, found := recorded[global]; found {
			id = global
		}
		if _, found := recorded[id]; !found && rollsBack {
			// A rollout lists what it creates, and so does the record of its rollback.
			createdBytes += 2 * len(`"`+id.Encode()+`",`)
		}
		wanted[id] = inventory.Entry{Version: obj.Version, Keep: obj.Directives.NoPrune || obj.Directives.Ignore, Digest: s.Digests[obj.ID]}
	}
	return errclass.Retry(reasonInventoryTooLarge, recorded.CheckRoom(wanted, createdBytes))
}
