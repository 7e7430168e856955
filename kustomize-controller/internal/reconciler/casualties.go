package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/converge"
	"fairlead.dev/internal/depgraph"
	"fairlead.dev/internal/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/plan"
	"fairlead.dev/internal/prune"
	"fairlead.dev/internal/tracker"
	"fairlead.dev/internal/watch"
	"fairlead.dev/kustomize-controller/internal/claims"
)

// casualties is a growing list of deletions.
type casualties struct {
	steps    []plan.Step
	listed   map[manifest.ID]bool
	question claims.Question
}

func (c *casualties) add(step plan.Step) {
	if c.listed[step.ID] {
		return
	}
	c.steps, c.listed[step.ID] = append(c.steps, step), true
	if step.GroupKind() == claims.KustomizationKind {
		c.question.Leaving[types.NamespacedName{Namespace: step.Namespace, Name: step.Name}] = true
	}
}

// addCasualties adds what goes with steps: the source's objects in a Namespace or
// CRD, and all that a Kustomization or HelmRelease would delete in turn.
func (r *run) addCasualties(ctx context.Context, steps []plan.Step, report converge.Report) ([]plan.Step, error) {
	list := casualties{listed: map[manifest.ID]bool{}, question: r.question(r.children(report))}
	list.question.Leaving = map[types.NamespacedName]bool{}
	for _, step := range steps {
		list.add(step)
	}
	residents, ours := r.residents(report), map[manifest.ID]bool{}
	for _, resident := range residents {
		ours[resident.ID] = true
	}
	for i := 0; i < len(list.steps); i++ {
		owner := list.steps[i].ID
		for _, resident := range prune.Inside(owner, residents) {
			list.add(plan.Step{ID: resident.ID, Action: core.PlanDelete, UID: resident.UID, Via: owner.String()})
		}
		if !depgraph.Spans(owner.GroupKind()) {
			continue
		}
		doomed, here, err := r.doomedWith(ctx, owner, list.question)
		if err != nil {
			return nil, fmt.Errorf("finding what %s would delete: %w", owner, err)
		}
		for _, id := range doomed {
			// A child still lists what has just been taken over from it.
			if adopted := here && ours[id] && owner != r.self(); !adopted {
				list.add(plan.Step{ID: id, Action: core.PlanDelete, Via: owner.String()})
			}
		}
	}
	return list.steps, nil
}

// addUIDs binds a plan to the live objects of its children. It asks the tracker,
// and fails rather than let the plan's id depend on whether that has caught up.
func (r *run) addUIDs(ctx context.Context, steps []plan.Step) error {
	owners := map[string]types.NamespacedName{}
	for _, step := range steps {
		if step.GroupKind() == claims.KustomizationKind {
			owners[step.String()] = types.NamespacedName{Namespace: step.Namespace, Name: step.Name}
		}
	}
	for i, step := range steps {
		owner, found := owners[step.Via]
		if !found {
			continue
		}
		stamp, err := r.tracked(ctx, step.ID)
		if err != nil && !errors.Is(err, cluster.ErrUnknownKind) && !watch.IsLasting(err) {
			return fmt.Errorf("looking for %s: %w", step.ID, err)
		}
		if stamp.Owner.NamespacedName == owner {
			steps[i].UID = stamp.UID
		}
	}
	return nil
}

func (r *run) tracked(ctx context.Context, id manifest.ID) (tracker.Stamp, error) {
	mapping, err := r.target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion("v1"))
	if err != nil {
		return tracker.Stamp{}, err
	}
	view, err := r.target.Tracker.Owned(ctx, r.Watches, mapping.Resource, id)
	return view.Item, err
}

// doomedWith lists the objects that deleting owner would delete, and says
// whether they are in the same cluster as owner.
func (r *run) doomedWith(ctx context.Context, owner manifest.ID, question claims.Question) (doomed []manifest.ID, here bool, err error) {
	mapping, err := r.target.Kinds.LookupAnyVersion(ctx, owner.GroupKind().WithVersion("v1"))
	if err != nil {
		return nil, false, err
	}
	live, err := r.target.Read(ctx, mapping.Locate(owner))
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
	isKustomization := owner.GroupKind() == claims.KustomizationKind
	policy := kustomizev1.KustomizationSpec{Prune: child.Spec.Prune || !isKustomization, DeletionPolicy: child.Spec.DeletionPolicy}
	entries, err := inventory.Decode(child.Status.Inventory)
	if err != nil || !policy.DeletesObjects() || apimeta.IsStatusConditionTrue(child.Status.Conditions, core.SuspendedCondition) {
		return nil, false, err
	}
	question.IDs = slices.DeleteFunc(entries.IDs(), func(id manifest.ID) bool { return entries[id].Keep })
	if here = child.Spec.KubeConfig == nil; !isKustomization || !here || !r.isLocal() {
		return question.IDs, here, nil
	}
	claimed, err := r.claims.Receivers(ctx, question)
	return slices.DeleteFunc(question.IDs, func(id manifest.ID) bool {
		claim, found := claimed[id]
		return found && claim.Doubt == ""
	}), here, err
}
