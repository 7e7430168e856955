package converge

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/depgraph"
)

// turnOf returns a step's place in the order of the children. That is worked out only once a change needs it.
func (r *round) turnOf(s *step) int {
	if s.repair || !depgraph.Orders(s.Item.ID) {
		return depgraph.LastTurn
	}
	if r.order == nil {
		var children []*unstructured.Unstructured
		for _, obj := range r.Objects {
			if depgraph.Spans(obj.GroupKind()) {
				children = append(children, obj.Content())
			}
		}
		r.order = new(depgraph.OrderOf(children))
	}
	return r.order.Turn(s.Item.ID)
}

// postpone keeps the ConfigMaps and Secrets of dependants for the stage of the children, and returns the other steps.
func (r *round) postpone(steps []*step) []*step {
	return slices.DeleteFunc(steps, func(s *step) bool {
		turn := r.turnOf(s)
		late := turn > 0 && turn != depgraph.LastTurn
		if late {
			r.postponed = append(r.postponed, s)
		}
		return late
	})
}

// writeInTurns writes a stage. Workloads come after the ConfigMaps and Secrets that were postponed, as they would have.
func (r *round) writeInTurns(ctx context.Context, stage apply.Stage, steps []*step) error {
	turns := map[int][]*step{}
	for _, s := range steps {
		turn := depgraph.LastTurn
		if stage == apply.StageWorkloads {
			turn = r.turnOf(s)
		}
		turns[turn] = append(turns[turn], s)
	}
	for _, turn := range slices.Sorted(maps.Keys(turns)) {
		// After a failure, a dependant must not get what its dependency has not.
		due := slices.DeleteFunc(turns[turn], r.hasNoWrite)
		if err := r.inParallel(ctx, due, r.write); err != nil {
			return err
		}
		r.collect(due)
	}
	return nil
}

func (r *round) hasNoWrite(s *step) bool {
	return s.err != nil || s.change == nil || (r.repairOnly || s.later) && !s.repair
}
