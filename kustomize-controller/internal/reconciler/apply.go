package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/kustomize-controller/internal/claims"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// quietConflict is how long an ownership conflict counts as a wait. A rename
// makes a short one, until the parent has pruned the old name.
const quietConflict = 2 * time.Second

// round says what one call of converge may do.
type round struct {
	repairOnly bool
	// later picks the objects whose turn has not come. It may be nil.
	later func(manifest.Object) bool
	// approved holds the live objects that a person has agreed to have recreated.
	approved map[types.UID]bool
}

// beginApply makes set the build that is applied.
func (r *run) beginApply(ctx context.Context, set *desired.Set) error {
	// After a restart, a change may have been written whose rollout is not on record.
	restarted := r.State.set == nil
	r.adopt(set)
	r.changed = r.changed || restarted && !r.isApplied(set) && r.ks.Status.HealthDeadline == nil
	return r.createNamespace(ctx, set)
}

func (r *run) adopt(set *desired.Set) {
	if r.State.set != set {
		r.State.secretNames.Add(set.SecretNames.Values()...)
	}
	r.State.set, r.State.restoreErr = set, nil
}

// isApplied reports whether all of set has been written at some time.
func (r *run) isApplied(set *desired.Set) bool {
	if admitted := r.ks.Status.Admitted; admitted != nil {
		return admitted.Applied && set == r.State.set
	}
	return set.InputsID == r.ks.Status.AppliedInputs
}

// applyAll fails unless all of set that can be is in place.
func (r *run) applyAll(ctx context.Context, set *desired.Set, options round) (converge.Report, error) {
	report, err := r.converge(ctx, set, r.withoutHeldTenants(options))
	r.State.setFailed = err != nil
	if err == nil && len(report.WaitingFor) > 0 {
		err = errclass.Wait(meta.ProgressingReason, errors.New("waiting for "+phrase.List(report.WaitingFor, "; ", delivery.ItemsToShow)))
	}
	if err == nil {
		err = cmp.Or(r.reportConflicts(ctx, report), r.tenantsWait)
	}
	if err != nil && r.changed {
		r.ks.Status.AppliedInputs = ""
	}
	return report, err
}

func (r *run) converge(ctx context.Context, set *desired.Set, options round) (converge.Report, error) {
	r.tentative = map[manifest.ID]bool{}
	report, err := r.State.memory.Converge(ctx, r.request(set, options))
	r.noteCreated(report)
	r.recordOutcomes(set, report)
	r.announce(set, report)
	return report, err
}

func (r *run) applier() apply.Applier {
	return apply.Applier{Target: r.target, FieldManager: core.KustomizeFieldManager, Ignore: r.State.ignore, Force: r.ks.Spec.Force}
}

func (r *run) request(set *desired.Set, options round) converge.Request {
	now := r.Now()
	return converge.Request{
		Objects: set.Objects, Secrets: set.Secrets, SecretNames: set.SecretNames, Owner: r.owner(), Watches: r.Watches,
		Applier: r.applier(),
		Now:     now, Interval: r.ks.Spec.Interval.Duration, VerifyInterval: r.options.verifyInterval,

		SelfHeal:       r.ks.Spec.SelfHeals(),
		RepairOnly:     options.repairOnly,
		Later:          options.later,
		AlreadyApplied: r.isApplied(set),
		WasApplied: func(item apply.Item) bool {
			digest := r.inventory[item.ID].Digest
			return digest != "" && digest == set.Digests[item.Manifest.ID]
		},
		RunAgain: func(id manifest.ID) bool { return r.Requested && r.inventory[id].Failed },

		BeforeWrite: r.recordIntent,
		MayAdopt: func(ctx context.Context, id manifest.ID, from types.NamespacedName) (bool, error) {
			return r.mayAdopt(ctx, set, id, from)
		},
		MayRecreate: func(ctx context.Context, id manifest.ID, uid types.UID) bool {
			return options.approved[uid] || (!r.isGuarded() || !r.pruner().LosesData(ctx, id)) && r.admitsRecreation(set, uid)
		},
		Saw: func(id manifest.ID, obj *unstructured.Unstructured) { r.State.monitor.Note(id, obj, now) },
	}
}

// mayAdopt says whether an object may be taken from another Kustomization.
func (r *run) mayAdopt(ctx context.Context, set *desired.Set, id manifest.ID, from types.NamespacedName) (bool, error) {
	// Pruning follows the apply, so to wait for such an owner would be to wait for ever.
	if leaving, err := r.isAboutToPrune(ctx, set, from); leaving || err != nil {
		return leaving, err
	}
	wanted, err := r.claims.StillWants(ctx, r.Watches, from, r.place(), id)
	return !wanted, err
}

// isAboutToPrune reports whether a Kustomization is a child that set drops, or goes with one.
func (r *run) isAboutToPrune(ctx context.Context, set *desired.Set, name types.NamespacedName) (bool, error) {
	for generation := 0; generation < claims.MaxGenerations && r.ks.Spec.Prune && r.isLocal() && name.Name != ""; generation++ {
		id := claims.IDOf(name)
		ks, err := r.claims.Follow(ctx, r.Watches, name)
		if ks == nil || generation > 0 && !ks.Spec.DeletesObjects() {
			return false, err
		}
		stamp := r.target.Tracker.Stamp(ks)
		if stamp.Directives.NoPrune || slices.ContainsFunc(set.Declared(), func(obj manifest.Object) bool { return obj.ID == id }) {
			return false, nil
		}
		if name = claims.ParentOf(ks); name == r.name {
			entry, recorded := r.inventory[id]
			return recorded && !entry.Keep, nil
		}
	}
	return false, nil
}

// announce reports what a round wrote, and what it left different.
func (r *run) announce(set *desired.Set, report converge.Report) {
	r.NoteDrift(report)
	var written []string
	for _, outcome := range report.Outcomes {
		if outcome.Written != "" && outcome.Drift == "" {
			written = append(written, fmt.Sprintf("%s %s", outcome.Item, outcome.Written))
		}
	}
	if len(written) > 0 {
		r.changed, r.wrote = true, true
		r.Event(reasonApplied, fmt.Sprintf("Applied revision %s: %s", set.Source.Artifact.Revision, phrase.List(written, ", ", 2*delivery.ItemsToShow)))
	}
}

// reportConflicts fails if another Kustomization has, and wants, one of our
// objects. That one goes on as before, and is told by an event.
func (r *run) reportConflicts(ctx context.Context, report converge.Report) error {
	var conflicts []string
	byOwner := map[types.NamespacedName][]string{}
	for _, outcome := range report.Outcomes {
		if outcome.Verdict == converge.Conflict {
			conflicts = append(conflicts, fmt.Sprintf("%s is also claimed by Kustomization %s, which keeps it",
				outcome.Item.Manifest.Describe(), outcome.Owner.SeenBy(r.owner())))
			if name := outcome.Owner.NamespacedName; !outcome.Owner.IsOfAnotherInstall(r.owner()) {
				byOwner[name] = append(byOwner[name], outcome.Item.String())
			}
		}
	}
	if len(conflicts) == 0 {
		r.State.conflictSince = time.Time{}
		return nil
	}
	err := errors.New(phrase.List(conflicts, "; ", delivery.ItemsToShow))
	if r.IsBrief(&r.State.conflictSince, quietConflict) {
		return errclass.Wait(delivery.ReasonOwnershipConflict, err)
	}
	if !r.failsWith(delivery.ReasonOwnershipConflict, r.Mask.Text(err.Error())) {
		for name, objects := range byOwner {
			if owner, _ := r.claims.Follow(ctx, r.Watches, name); owner != nil {
				r.process.Recorder.Eventf(owner, corev1.EventTypeWarning, delivery.ReasonOwnershipConflict,
					"%s: also claimed by Kustomization %s, which leaves it alone", r.Mask.Text(phrase.List(objects, ", ", delivery.ItemsToShow)), r.name)
			}
		}
	}
	return errclass.Retry(delivery.ReasonOwnershipConflict, err)
}
