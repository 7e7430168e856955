package inventory

import (
	"encoding/json"
	"fmt"
	"maps"

	"fairlead.dev/internal/limits"
)

// CheckRoom fails if a status could not hold wanted beside s. Both count, since what is new is recorded
// before what is old is pruned. reserved is what else the status needs for the same objects, in bytes.
// What adds no entry always passes, so that an inventory that is too large can still shrink.
func (s Set) CheckRoom(wanted Set, reserved int) error {
	both := Set{}
	maps.Copy(both, s)
	maps.Copy(both, wanted)
	fits := func(size int) bool { return int64(size+reserved) <= limits.InventoryBytes.Get() }
	if len(both) == len(s) || fits(both.size()) {
		return nil
	}
	advice := "split them up"
	if fits(wanted.size()) {
		advice = fmt.Sprintf("%d are there only until they are pruned, so make the change in smaller steps", len(both)-len(wanted))
	}
	return fmt.Errorf("the inventory of %d objects would take %d bytes of the status, and the limit is %s: %s",
		len(both), both.size()+reserved, limits.InventoryBytes.Stated(), advice)
}

func (s Set) size() int {
	// Strings and booleans always encode.
	encoded, _ := json.Marshal(s.Encode())
	return len(encoded)
}
