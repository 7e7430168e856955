package prune

import (
	"slices"
	"testing"

	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
)

func TestWhatLeavesTheInventory(t *testing.T) {
	for reason, c := range map[string]struct {
		leftover, other Leftover
		stays, isOrphan bool
	}{
		"what is gone":                                {leftover: Leftover{Fate: Gone}},
		"what is protected is an orphan":              {leftover: Leftover{Fate: Kept}, isOrphan: true},
		"what is terminating":                         {leftover: Leftover{Fate: Terminating}},
		"unless another deletion waits for it":        {leftover: Leftover{Fate: Terminating}, other: Leftover{Fate: Deferred}, stays: true},
		"not what waits for approval":                 {leftover: Leftover{Fate: ToDelete}, stays: true},
		"not what could not be read":                  {leftover: Leftover{Fate: Unknown}, stays: true},
		"not what has yet to be left to its co-owner": {leftover: Leftover{Fate: Kept, shared: true}, stays: true},
	} {
		id := manifest.ID{Kind: "ConfigMap", Name: "a"}
		c.leftover.ID, c.leftover.Recorded = id, id
		recorded := inventory.Set{id: {}}
		orphans, _ := Settle(recorded, []Leftover{c.leftover, c.other})
		if _, stays := recorded[id]; stays != c.stays || slices.Contains(orphans, id) != c.isOrphan {
			t.Errorf("%s: on record: %t, orphans: %v", reason, stays, orphans)
		}
	}
}
