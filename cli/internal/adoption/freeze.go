package adoption

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/manifest/fieldset"
)

// mostFreezes allows for a parent that was applying an object just as it was suspended.
const mostFreezes = 3

// freezer suspends Flux's objects, and waits until no reconcile is in flight.
type freezer struct {
	*Adoption
	freezes map[manifest.ID]int
}

func (f *freezer) advance(ctx context.Context, c *census) (pending string, err error) {
	// Objects may have come since the trial.
	if err := refuse(c.objections()); err != nil {
		return "", err
	}
	for _, p := range c.where(func(p *pair) bool { return p.theirs != nil && p.theirs.GetDeletionTimestamp() == nil }) {
		switch {
		case !isFrozen(p):
			if f.freezes[p.ID] == mostFreezes {
				return "", fmt.Errorf("%s is resumed again and again%s; stop that, and run this again", p, byWhom(p))
			}
			if err := f.freeze(ctx, p); err != nil {
				return "", err
			}
			f.freezes[p.ID]++
			pending = p.String() + " was only just suspended"
		case p.isApp() && p.isOpen() && !f.FluxStopped && !hasAnswered(p.theirs):
			pending = fmt.Sprintf("Flux has not confirmed the suspension of %s: a reconcile is in flight or, if Flux does not run, --flux-stopped is needed", p)
		}
	}
	return pending, nil
}

func isFrozen(p *pair) bool {
	annotations := p.theirs.GetAnnotations()
	shielded := !slices.ContainsFunc(shieldsOf(p.theirs), func(key string) bool { return annotations[key] != disabled })
	// These kinds lack spec.suspend, at least in older versions, and write to nothing but their status.
	passive := p.Kind == "ExternalArtifact" || p.Kind == "ImagePolicy"
	return p.phase() != untouched && shielded && (isSuspended(p.theirs) || passive)
}

// freeze also asks for a reconcile. Flux echoes that only at the end of a pass that has seen the suspension,
// and never runs two passes over one object at once.
func (f *freezer) freeze(ctx context.Context, p *pair) error {
	r := recordOf(p.theirs)
	if r.Phase == untouched {
		r.Phase = frozen
	}
	annotations := fields{handoverAnnotation: r.encode()}
	for _, key := range shieldsOf(p.theirs) {
		annotations[key] = disabled
	}
	if p.isApp() {
		annotations[requestAnnotation] = newRequest()
	}
	return f.patch(ctx, p.theirs, suspending(p.theirs, true, annotations))
}

func byWhom(p *pair) string {
	entries := p.theirs.GetManagedFields()
	i := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return fieldset.Has(entry, p.theirs.Object, "spec", "suspend")
	})
	if i < 0 || isSuspended(p.theirs) {
		return ""
	}
	return " by " + entries[i].Manager
}
