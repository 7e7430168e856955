package converge

import (
	"testing"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
)

func TestWhatARoundLeavesOnRecord(t *testing.T) {
	ours, theirs := tracker.Owner{Install: "ours"}, tracker.Owner{Install: "theirs"}
	item := apply.Item{Location: cluster.Location{ID: manifest.ID{Kind: "ConfigMap", Name: "a"}}}
	for reason, c := range map[string]struct {
		recordedBefore bool
		outcome        Outcome
		stays          bool
	}{
		"a write that failed may have landed":         {outcome: Outcome{Touched: true}, stays: true},
		"what was never sent is withdrawn":            {},
		"so is what belongs to another app":           {outcome: Outcome{Owner: theirs}},
		"what has our labels needs no write":          {outcome: Outcome{Owner: ours}, stays: true},
		"an earlier round's entry is never withdrawn": {recordedBefore: true, outcome: Outcome{Owner: theirs}, stays: true},
	} {
		writer := InventoryWriter{Inventory: inventory.Set{}, Owner: ours}
		if c.recordedBefore {
			writer.Inventory[item.ID] = inventory.Entry{}
		}
		if mustSave := writer.Intend([]apply.Item{item}); mustSave == c.recordedBefore {
			t.Errorf("%s: mustSave is %t", reason, mustSave)
		}
		c.outcome.Item = item
		writer.Settle([]Outcome{c.outcome})
		if _, stays := writer.Inventory[item.ID]; stays != c.stays {
			t.Errorf("%s: on record: %t", reason, stays)
		}
	}
}
