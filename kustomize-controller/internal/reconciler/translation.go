package reconciler

import (
	"context"
	"slices"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/kustomize-controller/internal/desired"
)

var heldApp = &health.Verdict{Phase: health.Failed, Message: "it is held; status.translation says why"}

// recordedWithheld are the entries of objects that were applied once, and are now held or skipped.
func (r *run) recordedWithheld(set *desired.Set) inventory.Set {
	entries := inventory.Set{}
	for _, obj := range set.Withheld {
		for _, id := range []manifest.ID{obj.ID, {Group: obj.Group, Kind: obj.Kind, Name: obj.Name}} {
			if entry, found := r.inventory[id]; found {
				entry.Keep = entry.Keep || obj.Directives.NoPrune || obj.Directives.Ignore
				entries[id] = entry
			}
		}
	}
	return entries
}

// isTranslatedAway reports whether an object has only left the build because spec.compatibility has
// changed. Its deletion would take along the workloads that its twin is meant to keep.
func (r *run) isTranslatedAway(id manifest.ID) bool {
	twin, found := flux.Twin(id)
	return found && r.latest != nil && slices.ContainsFunc(r.latest.Declared(), func(obj manifest.Object) bool { return obj.ID == twin })
}

// predecessor is Flux during the trial of a takeover, and otherwise nil.
func (r *run) predecessor() *converge.Predecessor {
	if r.ks.Annotations[flux.AdoptionAnnotation] != flux.AdoptionTrial {
		return nil
	}
	return &converge.Predecessor{FieldManager: flux.KustomizeFieldManager, Labels: flux.KustomizeLabels.For(tracker.Owner{NamespacedName: r.name})}
}

// addHeld keeps wait from passing while a child that would bring workloads has never been applied.
func (r *run) addHeld(ctx context.Context, list *roster) {
	if r.State.set == nil || !r.ks.Spec.Wait || r.heldAtWave != nil {
		return
	}
	for _, obj := range r.State.set.Withheld {
		if !flux.IsApp(obj.ID) || obj.Directives.Ignore {
			continue
		}
		mapping, err := r.target.Kinds.Lookup(ctx, obj.GroupVersionKind())
		if list.outage.Note(ctx, err); err != nil {
			list.unlocated = append(list.unlocated, obj.String()+": "+err.Error())
		} else {
			list.add(health.Subject{Location: mapping.Locate(obj.ID), Gates: true, IfAbsent: heldApp})
		}
	}
}

// healthChecks follows Flux, where wait replaces them, for a repository that was written for it.
func (r *run) healthChecks() []core.ObjectReference {
	if r.ks.Spec.Wait && r.ks.Spec.Compatibility == core.CompatibilityFlux {
		return nil
	}
	return r.ks.Spec.HealthChecks
}
