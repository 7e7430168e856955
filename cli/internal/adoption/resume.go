package adoption

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/compat/flux"
)

// resumeAll resumes each object of Flux's once its inputs and its own spec have caught up with git.
// Any sooner, Flux would apply what it knew at the handover, and so undo every commit since.
func (a *Adoption) resumeAll(ctx context.Context, c *census) (pending string, err error) {
	for _, p := range c.where(func(p *pair) bool { return p.phase() == handedBack }) {
		r := recordOf(p.theirs)
		needs := c.awaitedBy(p)
		late := slices.IndexFunc(needs, func(needed *pair) bool { return !needed.hasCaughtUp() })
		if late >= 0 && r.Stale && !r.Suspended && isSuspended(p.theirs) {
			if pending == "" || needs[late].phase() == untouched {
				pending = fmt.Sprintf("%s waits for Flux to bring %s up to date; if that fails, resume the former by hand", p, needs[late])
			}
			continue
		}
		annotations := fields{handoverAnnotation: nil}
		if p.Kind == sourcev1.ArtifactGeneratorKind {
			annotations[requestAnnotation] = newRequest()
		}
		if err := a.patch(ctx, p.theirs, suspending(p.theirs, r.Suspended, annotations)); err != nil {
			return "", err
		}
	}
	return pending, nil
}

// theirInputs leaves out what only Fairlead has.
func (c *census) theirInputs(p *pair) []*pair {
	inputs := c.inputsOf(p.theirs)
	if p.Kind == "ImageUpdateAutomation" {
		inputs = append(inputs, c.where(func(q *pair) bool {
			return q.Group == flux.ImageGroup && q.Kind == "ImagePolicy" && q.Namespace == p.Namespace
		})...)
	}
	return slices.DeleteFunc(inputs, func(input *pair) bool { return input.theirs == nil })
}

// awaitedBy adds the parent to the inputs, unless that needs the object itself, as a root that manages its own source does.
func (c *census) awaitedBy(p *pair) []*pair {
	needs := func(q *pair) []*pair {
		if q.theirs == nil {
			return nil
		}
		return append(c.theirInputs(q), c.parentOf(q.theirs))
	}
	parent := c.parentOf(p.theirs)
	if parent == nil || parent.theirs == nil || search([]*pair{parent}, needs, func(q *pair) bool { return q == p }) != nil {
		return c.theirInputs(p)
	}
	return needs(p)
}

// hasCaughtUp is also true for an object of Flux's that is not going to.
func (p *pair) hasCaughtUp() bool {
	ready, observed := readiness(p.theirs)
	switch {
	case p.phase() == handedBack:
		return false
	case isSuspended(p.theirs) || p.Kind == sourcev1.HelmRepositoryKind && text(p.theirs, "spec", "type") == "oci":
		return true
	case p.Kind == kustomizationKind && text(p.theirs, "status", "lastAttemptedRevision") != "":
		// Ready may wait for the very children that wait for this. The inventory is back once they are applied.
		if entries, _ := inventoryOf(p.theirs); len(entries) > 0 {
			return true
		}
	case p.Kind == sourcev1.ArtifactGeneratorKind:
		return ready.Status == metav1.ConditionTrue && hasAnswered(p.theirs)
	case p.isSource() && text(p.theirs, "status", "artifact", "revision") == "":
		return true
	}
	return ready.Status == metav1.ConditionTrue && observed == p.theirs.GetGeneration() && ready.ObservedGeneration == observed
}
