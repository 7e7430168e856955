package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"fairlead.dev/api/core"
)

// These keep a status well below the size of an object.
const (
	objectsToList  = 500
	diffBytes      = 200 << 10
	longestProblem = 600
)

// Objects lists steps in the order of a plan, each with its whole diff.
func Objects(steps []Step) []core.PlannedObject {
	objects := make([]core.PlannedObject, len(steps))
	for i, step := range sorted(steps) {
		objects[i] = core.PlannedObject{
			Action: step.Action, Group: step.Group, Kind: step.Kind, Namespace: step.Namespace, Name: step.Name,
			UID: string(step.UID), Via: step.Via, Note: step.Note, UnifiedDiff: step.Diff, Problem: shorten(step.Problem),
		}
	}
	return objects
}

// sorted puts direct deletions first, so that a shortened list still covers what is left once the rest is done.
func sorted(steps []Step) []Step {
	var inID, others []Step
	for _, step := range steps {
		if step.OutsideID {
			others = append(others, step)
		} else {
			inID = append(inID, step)
		}
	}
	order := func(a, b Step) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Via, b.Via), a.Compare(b.ID))
	}
	slices.SortFunc(inID, order)
	slices.SortFunc(others, order)
	return append(inID, others...)
}

func (s Step) rank() int {
	if s.Action == core.PlanDelete || s.Action == core.PlanRecreate {
		return 0
	}
	return 1
}

// list counts objects, and puts as much of them into plan as a status has room for.
func list(plan *core.Plan, objects []core.PlannedObject) {
	counts := map[core.PlanAction]*int{
		core.PlanCreate: &plan.Counts.Create, core.PlanChange: &plan.Counts.Change,
		core.PlanDelete: &plan.Counts.Delete, core.PlanRecreate: &plan.Counts.Recreate,
	}
	for _, object := range objects {
		*counts[object.Action]++
	}
	plan.Objects = slices.Clone(objects[:min(len(objects), objectsToList)])
	bySize := make([]*core.PlannedObject, len(plan.Objects))
	for i := range plan.Objects {
		bySize[i] = &plan.Objects[i]
	}
	// Short diffs go first, so that one new CRD does not crowd out all other changes.
	slices.SortStableFunc(bySize, func(a, b *core.PlannedObject) int { return cmp.Compare(len(a.UnifiedDiff), len(b.UnifiedDiff)) })
	room := diffBytes
	plan.Truncated = len(objects) > objectsToList
	for _, listed := range bySize {
		whole, kept := *listed, 0
		for line := range strings.Lines(whole.UnifiedDiff) {
			if room >= 0 {
				room -= sizeInJSON(line)
			}
			if room < 0 {
				break
			}
			kept += len(line)
		}
		listed.UnifiedDiff, listed.OmittedLines = whole.UnifiedDiff[:kept], strings.Count(whole.UnifiedDiff[kept:], "\n")
		listed.Note = shorten(whole.Note)
		plan.Truncated = plan.Truncated || listed.OmittedLines > 0 || listed.Note != whole.Note
	}
}

// sizeInJSON counts the escapes too: each < takes six bytes.
func sizeInJSON(text string) int {
	encoded, _ := json.Marshal(text) //nolint:errchkjson // A string always encodes.
	return len(encoded) - len(`""`)
}

// shorten cuts out the middle, where the server quotes the object. The field comes first, and the cause last.
func shorten(problem string) string {
	if len(problem) <= longestProblem {
		return problem
	}
	return strings.ToValidUTF8(problem[:longestProblem/2]+"…"+problem[len(problem)-longestProblem/2:], "")
}
