package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
)

// Cascade finds what deletions take along: the contents of a Namespace or CRD, the objects of a
// Kustomization or HelmRelease, and the data that the garbage collector or an operator would delete.
type Cascade struct {
	Pruner
	// Residents are the owner's objects that are still in its source.
	Residents []Resident
	// Spare, if set, removes from an app's objects in this cluster those that another owner is going to keep.
	// steps are the deletions that are known so far.
	Spare func(ctx context.Context, app manifest.ID, objects []manifest.ID, steps []plan.Step) ([]manifest.ID, error)
}

// Expand returns steps, each of which deletes an object, with all that goes with them. It sets their HoldsData.
func (c Cascade) Expand(ctx context.Context, steps []plan.Step) ([]plan.Step, error) {
	steps = slices.Clone(steps)
	listed, followed := map[manifest.ID]int{}, map[manifest.ID]bool{}
	var queue []int
	for i, step := range steps {
		listed[step.ID], followed[step.ID], queue = i, true, append(queue, i)
	}
	// Objects in two clusters can have one ID. They share a step, which has to answer for both.
	add := func(step plan.Step, via manifest.ID, follow bool) {
		i, found := listed[step.ID]
		if !found {
			step.Action, step.Via = core.PlanDelete, via.String()
			i, steps = len(steps), append(steps, step)
			listed[step.ID] = i
		}
		steps[i].HoldsData = steps[i].HoldsData || step.HoldsData
		if follow && !followed[step.ID] {
			followed[step.ID], queue = true, append(queue, i)
		}
	}
	data := dataFinder{Pruner: c.Pruner}
	for ; len(queue) > 0; queue = queue[1:] {
		i := queue[0]
		id := steps[i].ID
		// An app that goes with its Namespace or CRD leaves its objects.
		for _, resident := range Inside(id, c.Residents) {
			add(plan.Step{ID: resident.ID, UID: resident.UID}, id, false)
		}
		objects, here, err := c.objectsOf(ctx, id, steps)
		if err != nil {
			return nil, fmt.Errorf("finding what %s would delete: %w", id, err)
		}
		for _, object := range objects {
			add(plan.Step{ID: object, HoldsData: !here && (mayOwnData(object) || depgraph.Spans(object.GroupKind()))}, id, here)
		}
		dependents, holdsData, err := data.takenBy(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("finding the data that goes with %s: %w", id, err)
		}
		steps[i].HoldsData = steps[i].HoldsData || holdsData
		for _, dependent := range dependents {
			add(dependent, id, depgraph.Spans(dependent.GroupKind()))
		}
	}
	return steps, nil
}

// objectsOf lists what deleting an app would delete, and says whether that is in the app's own cluster.
func (c Cascade) objectsOf(ctx context.Context, app manifest.ID, steps []plan.Step) (objects []manifest.ID, here bool, err error) {
	if !depgraph.Spans(app.GroupKind()) {
		return nil, false, nil
	}
	mapping, err := c.Target.Kinds.LookupAnyVersion(ctx, app.GroupKind().WithVersion("v1"))
	if errors.Is(err, cluster.ErrUnknownKind) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	live, err := c.Target.Read(ctx, mapping.Locate(app))
	if live == nil {
		return nil, false, err
	}
	var child struct {
		Spec struct {
			Prune          bool                       `json:"prune"`
			DeletionPolicy kustomizev1.DeletionPolicy `json:"deletionPolicy"`
			KubeConfig     map[string]any             `json:"kubeConfig"`
		} `json:"spec"`
		Status struct {
			core.LifecycleStatus `json:",inline"`
			Inventory            *core.Inventory `json:"inventory"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &child); err != nil {
		return nil, false, err
	}
	policy := kustomizev1.KustomizationSpec{Prune: child.Spec.Prune || app.Kind != kustomizev1.KustomizationKind, DeletionPolicy: child.Spec.DeletionPolicy}
	entries, err := inventory.Decode(child.Status.Inventory)
	if err != nil || !policy.DeletesObjects() || apimeta.IsStatusConditionTrue(child.Status.Conditions, core.SuspendedCondition) {
		return nil, false, err
	}
	objects = slices.DeleteFunc(entries.IDs(), func(id manifest.ID) bool { return entries[id].Keep })
	if here = child.Spec.KubeConfig == nil; here && c.Spare != nil {
		objects, err = c.Spare(ctx, app, objects, steps)
	}
	return objects, here, err
}

// LosesData reports whether deleting an object could lose data. What cannot be found out could.
func (p Pruner) LosesData(ctx context.Context, id manifest.ID) bool {
	steps, err := Cascade{Pruner: p}.Expand(ctx, []plan.Step{{ID: id}})
	return err != nil || slices.ContainsFunc(steps, plan.Step.LosesData)
}

// HoldData holds the ToDelete leftovers whose deletion could lose data, for when nobody is there to approve it.
func (p Pruner) HoldData(ctx context.Context, leftovers []Leftover) (held []manifest.ID) {
	for i, leftover := range leftovers {
		if leftover.Fate == ToDelete && p.LosesData(ctx, leftover.ID) {
			leftovers[i].Fate = Held
			held = append(held, leftover.Recorded)
		}
	}
	return held
}
