package plan

import (
	"testing"

	"fairlead.dev/api/core"
)

func TestGuard(t *testing.T) {
	t.Parallel()
	deletions := func(count int) []Step { return steps(core.PlanDelete, count) }
	database := step(core.PlanDelete, "Database", "orders")
	database.HoldsData = true
	cascade := deletions(11)
	for i := range cascade[1:] {
		cascade[i+1].Via = "Kustomization/shop/child"
	}
	for _, c := range []struct {
		steps  []Step
		change Circumstances
		want   string
	}{
		{nil, Circumstances{Before: 20, Moved: "the path changed", Unexamined: 20}, ""},
		{deletions(1), Circumstances{Before: 1}, ""},
		{deletions(2), Circumstances{Before: 2}, "2 objects would be deleted and none left"},
		{deletions(10), Circumstances{Before: 11, After: 1}, ""},
		{deletions(11), Circumstances{Before: 22, After: 11}, ""},
		{deletions(11), Circumstances{Before: 21, After: 10}, "11 of 21 objects would be deleted"},
		{deletions(1), Circumstances{Before: 21, After: 10, Unexamined: 10}, "11 of 21 objects would be deleted"},
		{cascade, Circumstances{Before: 12, After: 11}, ""},
		{cascade, Circumstances{Before: 11, After: 10}, "11 of 21 objects would be deleted"},
		{deletions(1), Circumstances{Before: 9, After: 8, Moved: "the path changed"}, "the path changed, which would delete 1 object"},
		{deletions(1), Circumstances{Before: 9, After: 8, Self: deletions(1)[0].ID}, "ConfigMap/shop/c0000 would delete itself"},
		{[]Step{step(core.PlanRecreate, "Service", "web")}, Circumstances{Moved: "the path changed"}, ""},
		{[]Step{step(core.PlanRecreate, "PersistentVolumeClaim", "data")}, Circumstances{}, "data could be lost with PersistentVolumeClaim/shop/data"},
		{[]Step{database}, Circumstances{Before: 9, After: 8}, "data could be lost with Database/shop/orders"},
	} {
		if got := Guard(c.steps, c.change); got != c.want {
			t.Errorf("%d steps with %+v: got %q, want %q", len(c.steps), c.change, got, c.want)
		}
	}
}
