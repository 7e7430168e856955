package plan

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
)

// manyObjects is the most that go without approval when they are over half the inventory.
const manyObjects = 10

var dataKinds = map[schema.GroupKind]bool{
	apply.NamespaceKind: true, apply.CRDKind: true,
	{Kind: "PersistentVolume"}: true, {Kind: "PersistentVolumeClaim"}: true,
	{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}: true,
}

// LosesData reports whether data could be lost with the step's own object. prune.Cascade finds the objects that go with it.
func (s Step) LosesData() bool { return s.HoldsData || dataKinds[s.GroupKind()] }

// Circumstances are what the guard knows of a change besides its steps.
type Circumstances struct {
	// Before is the size of the inventory before the change, and After how many objects the source now has.
	Before, After int
	// Moved describes a change of path or source since then, or is empty.
	Moved string
	// Self is the owner, if it could be among the steps.
	Self manifest.ID
	// Unexamined counts further objects that have left the source, but could not be looked at.
	Unexamined int
}

// NextSize returns Circumstances.Before for the changes to come, once this one is
// done but for some held deletions. While those are many, new objects must not
// make them look few.
func NextSize(before, now, held int) int {
	if held > manyObjects {
		return min(before, now)
	}
	return now
}

// Guard says why steps need approval, or returns "" if they need none.
func Guard(steps []Step, change Circumstances) string {
	var precious []string
	deletions, before := 0, change.Before
	for _, step := range steps {
		if step.ID == change.Self {
			return step.String() + " would delete itself"
		}
		if step.LosesData() {
			precious = append(precious, step.String())
		}
		if step.Action == core.PlanDelete {
			deletions++
		}
		if step.Via != "" {
			before++
		}
	}
	if deletions > 0 {
		deletions += change.Unexamined
	}
	switch {
	case deletions > 0 && change.Moved != "":
		return fmt.Sprintf("%s, which would delete %s", change.Moved, phrase.Count(deletions, "object"))
	case len(precious) > 0:
		return "data could be lost with " + phrase.List(precious, ", ", 5)
	case deletions > 1 && change.After == 0:
		return fmt.Sprintf("%d objects would be deleted and none left", deletions)
	case deletions > manyObjects && 2*deletions > before:
		return fmt.Sprintf("%d of %d objects would be deleted", deletions, max(before, deletions))
	}
	return ""
}
