package converge

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

// checkOwners settles a step whose object has to stay with another app. Otherwise it has applier take the object over.
func (r *round) checkOwners(ctx context.Context, s *step, live *unstructured.Unstructured, applier *apply.Applier) (settled bool, err error) {
	labels := r.Applier.Target.Tracker.Labels()
	owner, other := labels.OwnerIn(live.GetLabels()), labels.OtherKind().OwnerIn(live.GetLabels())
	if owner.Name == "" && other.Name != "" && other.Install == r.Owner.Install {
		labels, owner = labels.OtherKind(), other
	} else if !r.isForeign(owner) {
		return false, nil
	}
	isOfOtherKind := labels != r.Applier.Target.Tracker.Labels()

	may, err := r.mayAdopt(ctx, s.Item.ID, labels, owner)
	switch {
	case isUndecided(err) && s.record.verdict != Conflict:
		r.settle(ctx, s, live, Waiting, "its owner "+err.Error(), never)
		s.record.verifiedAt = never
		return true, nil
	case !may && s.Item.Manifest.Directives.IfNotPresent:
		r.settle(ctx, s, live, InSync, "", never)
		return true, nil
	case err != nil && !isUndecided(err):
		// Unwrapped, a failed download would pass for an outage of this cluster.
		return false, errors.New(err.Error())
	case !may && isOfOtherKind && !s.repair:
		// A Kustomization and a HelmRelease may share an object. But one that has been handed over is not repaired back.
		return false, nil
	case !may:
		r.settle(ctx, s, live, Conflict, "it belongs to "+owner.SeenBy(r.Owner), never)
		if isOfOtherKind {
			s.Verdict, s.record.verifiedAt = Drifted, never
		}
		return true, nil
	case isOfOtherKind:
		applier.Giver = labels.FieldManager()
	}
	// Taking an object over is a change, not a repair.
	s.repair, s.record.applied, s.takenFrom = false, hash{}, owner.NamespacedName
	return false, nil
}

func isUndecided(err error) bool {
	_, class := errclass.Of(err)
	return err != nil && class == errclass.Waiting
}

func (r *round) mayAdopt(ctx context.Context, id manifest.ID, labels tracker.OwnerLabels, from tracker.Owner) (bool, error) {
	switch {
	case labels != r.Applier.Target.Tracker.Labels():
	case r.Applier.Target.IsOfAnotherInstall(ctx, from, r.Owner):
		return false, nil
	case from.NamespacedName == r.Owner.NamespacedName:
		return true, nil
	}
	return r.MayAdopt(ctx, id, labels, from.NamespacedName)
}
