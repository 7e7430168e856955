package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/kustomize-controller/internal/claims"
)

// cascade finds what deletions take along, less what is moving to another Kustomization.
func (r *run) cascade(report converge.Report) prune.Cascade {
	residents, ours := r.residents(report), map[manifest.ID]bool{}
	for _, resident := range residents {
		ours[resident.ID] = true
	}
	question := r.question(r.children(report))
	spare := func(ctx context.Context, app manifest.ID, objects []manifest.ID, steps []plan.Step) ([]manifest.ID, error) {
		// A child still lists what has just been taken over from it.
		objects = slices.DeleteFunc(objects, func(id manifest.ID) bool { return ours[id] && app != r.self() })
		if app.GroupKind() != claims.KustomizationKind || !r.isLocal() {
			return objects, nil
		}
		question.IDs, question.Leaving = objects, map[types.NamespacedName]bool{}
		for _, step := range steps {
			if step.GroupKind() == claims.KustomizationKind {
				question.Leaving[types.NamespacedName{Namespace: step.Namespace, Name: step.Name}] = true
			}
		}
		claimed, err := r.claims.Receivers(ctx, question)
		return slices.DeleteFunc(objects, func(id manifest.ID) bool {
			claim, found := claimed[id]
			return found && claim.Doubt == ""
		}), err
	}
	return prune.Cascade{Pruner: r.pruner(), Residents: residents, Spare: spare}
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
