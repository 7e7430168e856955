package adoption

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest/fieldset"
	"fairlead.dev/internal/view/model"
)

// Undo returns the steps that hand back to Flux. They delete the counterparts, and nothing that those have applied.
func (a *Adoption) Undo() []Step {
	return []Step{
		a.EndTrial(),
		a.step("suspending Fairlead's objects", "Suspended Fairlead's objects", twice(a.pauseAll)),
		a.step("handing back", "Handed labels and field ownership back", a.handBackAll),
		a.step("removing the counterparts", "Removed the counterparts", func(ctx context.Context, c *census) (string, error) {
			return a.discard(ctx, c, leaving)
		}),
		a.step("resuming Flux's objects", "Resumed Flux's objects", a.resumeAll),
	}
}

// returning are the counterparts, and all that they have made since.
func (c *census) returning() []*pair {
	parent := func(p *pair) []*pair {
		if p.ours == nil {
			return nil
		}
		return []*pair{c.parentOf(p.ours)}
	}
	return c.where(func(p *pair) bool {
		return p.ours != nil && search([]*pair{p}, parent, func(above *pair) bool { return above.isAdopted() || above.mark() == leaving }) != nil
	})
}

// CheckUndo refuses to leave anything without a controller. It returns the objects of Flux's that will stay suspended,
// because their counterparts have been deleted.
func (a *Adoption) CheckUndo(ctx context.Context) (left []string, err error) {
	c, err := a.takeCensus(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.pairs, func(p *pair) bool { return p.mark() != "" || p.phase() != untouched }) {
		return nil, errors.New("nothing in this cluster was taken over from Flux; check --context")
	}
	found, err := a.findPrograms(ctx)
	if err != nil {
		return nil, err
	}
	var causes []string
	for _, name := range []string{sourceController, kustomizeController} {
		if theirs := found.theirs[name]; len(theirs) > 0 && !slices.ContainsFunc(theirs, hasPods) {
			causes = append(causes, fmt.Sprintf("Flux's %s is scaled to zero; start it first", name))
		}
	}
	for _, p := range c.where(func(p *pair) bool { return p.isAdopted() && p.theirs == nil }) {
		if parent := c.parentOf(p.ours); parent == nil || parent == p || p.isSource() && c.feedsAncestor(p) {
			causes = append(causes, fmt.Sprintf("Flux's %s is gone, and no other object of Flux's would make it again; apply its manifest with spec.suspend: true first", p))
		}
	}
	for _, p := range c.returning() {
		if p.theirs == nil && p.isApp() && p.mark() != leaving && p.isSuspendedByUser() && !isSuspendedInGit(p.ours) {
			causes = append(causes, fmt.Sprintf("%s is suspended by hand, and Flux would make its own from git and run it; resume it, or apply its manifest with spec.suspend: true first", p))
		}
		if p.mark() != leaving && !p.isSuspendedByUser() && p.holdsBackLoss() {
			causes = append(causes, fmt.Sprintf("%s has a plan with deletions that Flux would carry out unasked; approve it, revert the change in git, or suspend the object", p))
		}
	}
	for _, p := range c.where(a.isDropped) {
		left = append(left, p.String())
	}
	return left, refuse(causes)
}

// holdsBackLoss reports whether a plan waits with a deletion that an empty inventory does not keep Flux from.
func (p *pair) holdsBackLoss() bool {
	plan := model.StatusOf(p.ours).Plan
	return plan != nil && (plan.Counts.Recreate > 0 || p.Kind == helmReleaseKind && plan.Counts.Delete > 0)
}

// isSuspendedInGit reports whether a parent has set spec.suspend, and would under Flux too.
func isSuspendedInGit(ours *unstructured.Unstructured) bool {
	return isSuspended(ours) && slices.ContainsFunc(ours.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		byParent := entry.Manager == core.KustomizeFieldManager || entry.Manager == core.HelmFieldManager
		return byParent && fieldset.Has(entry, ours.Object, "spec", "suspend")
	})
}

// feedsAncestor reports whether a source is needed to apply its own manifest.
func (c *census) feedsAncestor(p *pair) bool {
	needs := func(q *pair) []*pair {
		if q.ours == nil {
			return nil
		}
		return append(c.ourInputs(q), c.parentOf(q.ours))
	}
	return search(needs(p), needs, func(q *pair) bool { return q == p }) != nil
}

// isDropped reports whether resuming an object would bring back what was deleted under Fairlead.
func (a *Adoption) isDropped(p *pair) bool {
	id, _ := flux.Counterpart(p.ID)
	_, installed := a.kinds[id.GroupKind()]
	return p.phase() == dropped || p.phase() == handedOver && p.ours == nil && p.needsCounterpart() && installed
}

func (a *Adoption) pauseAll(ctx context.Context, c *census) (pending string, err error) {
	found, err := a.findPrograms(ctx)
	if err != nil {
		return "", err
	}
	for _, p := range c.returning() {
		switch {
		case p.mark() != leaving || !p.isPaused() && !p.isSuspendedByUser():
			if err := a.pause(ctx, p, leaving); err != nil {
				return "", err
			}
			pending = p.String() + " was only just suspended"
		case !p.isApp() || !hasPods(found.ours[controllers[p.Group]]) || p.ours.GetDeletionTimestamp() != nil:
		case !p.hasStopped():
			pending = fmt.Sprintf("Fairlead has not confirmed the suspension of %s; if its controller is broken, scale that to zero", p)
		case p.Kind == helmReleaseKind:
			_, stored, err := a.newestRevision(ctx, p.ours)
			if err != nil {
				return "", fmt.Errorf("%s: %w", p, err)
			}
			if stored != nil && stored.Info.Status.IsPending() {
				pending = fmt.Sprintf("revision %d of %s is %s; if it is stuck, scale Fairlead's helm-controller to zero", stored.Version, p, stored.Info.Status)
			}
		}
	}
	return pending, nil
}

func (a *Adoption) handBackAll(ctx context.Context, c *census) (string, error) {
	for _, p := range c.where(func(p *pair) bool { return p.mark() == leaving || p.phase() == frozen || p.phase() == handedOver }) {
		var err error
		switch r := recordOf(p.theirs); {
		case r.Phase == handedBack:
		case a.isDropped(p):
			r.Phase = dropped
			err = a.patch(ctx, p.theirs, annotating(fields{handoverAnnotation: r.encode()}))
		default:
			err = a.handBack(ctx, c, p)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", p, err)
		}
	}
	return "", nil
}

func (a *Adoption) handBack(ctx context.Context, c *census, p *pair) error {
	if p.isApp() {
		if err := a.transferBack(ctx, p); err != nil {
			return err
		}
	}
	if p.theirs == nil {
		return nil
	}
	r := recordOf(p.theirs)
	if p.ours == nil {
		r.Stale = r.Phase == handedOver
	} else if _, observed := readiness(p.ours); p.needsCounterpart() {
		r.Stale, r.Suspended = observed > 0 || text(p.ours, "status", "lastAttemptedRevision") != "", c.staysSuspended(p)
	} else {
		r.Stale = true
	}
	// Flux prunes the difference between its inventory and its build, which would carry out deletions that
	// Fairlead's guard holds. It fills the inventory again with its next apply.
	if r.Stale && p.Kind == kustomizationKind {
		if err := a.patch(ctx, p.theirs, fields{"status": fields{"inventory": nil}}, "status"); err != nil {
			return err
		}
	}
	// Flux uninstalls a release whose name or chart differs from its history, which has happened once already.
	if p.Kind == helmReleaseKind && p.ours != nil && hasBeenReplaced(p) {
		if err := a.patch(ctx, p.theirs, fields{"status": fields{"history": nil}}, "status"); err != nil {
			return err
		}
	}
	r.Phase = handedBack
	annotations := fields{handoverAnnotation: r.encode()}
	for _, key := range shieldsOf(p.theirs) {
		if annotations[key] = nil; r.Annotations[key] != "" {
			annotations[key] = r.Annotations[key]
		}
	}
	return a.patch(ctx, p.theirs, annotating(annotations))
}

// staysSuspended includes what reads a source that was suspended under Fairlead, since Flux's artifact of it is older,
// and what has come to hold back a deletion since CheckUndo.
func (c *census) staysSuspended(p *pair) bool {
	return p.isSuspendedByUser() || p.holdsBackLoss() || search(c.ourInputs(p), c.ourInputs, func(input *pair) bool {
		return input.isSuspendedByUser() && text(input.ours, "status", "artifact", "revision") != ""
	}) != nil
}

// transferBack also goes by Flux's inventory, for a Fairlead that has been uninstalled.
func (a *Adoption) transferBack(ctx context.Context, p *pair) error {
	target, err := a.targetOf(ctx, cmp.Or(p.ours, p.theirs))
	if err != nil {
		return err
	}
	entries, err := inventoryOf(p.theirs)
	if err != nil {
		return err
	}
	ours, err := inventoryOf(p.ours)
	if err != nil {
		return err
	}
	maps.Copy(entries, ours)
	holdings, err := readAll(ctx, target, entries)
	if err != nil {
		return err
	}
	if p.Kind == helmReleaseKind && p.ours != nil {
		if err := a.releaseBack(ctx, target, p, holdings); err != nil {
			return err
		}
	}
	return transfer(ctx, target, holdings, p.name(), owners[p.Kind].ours, owners[p.Kind].theirs)
}
