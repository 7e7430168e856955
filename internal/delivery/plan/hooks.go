package plan

import (
	"slices"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/manifest"
)

// Hook is a hook of a Kustomization or of a chart.
type Hook struct {
	ID       manifest.ID
	Manifest manifest.Object
	// Events are the phases or events that it runs on, as a list for people.
	Events string
	// RunsNow is false for a hook that waits for a failure, a test, a rollback or an uninstall.
	RunsNow bool
}

// HookSteps lists the hooks that a change runs, and the others that it adds, edits or removes: those would later run unasked.
// previous are the hooks that are in place, as far as they are known.
func HookSteps(previous, next []Hook, masking diff.Masking) (steps []Step) {
	earlier, removed := matchHooks(previous, next)
	for i, hook := range next {
		step := Step{ID: hook.ID, Action: core.PlanCreate, Note: "a hook for " + hook.Events, OutsideID: !hook.RunsNow}
		switch old := earlier[i]; {
		case old == nil:
			step.Diff = masking.Manifests(nil, hook.Manifest.Content())
		case old.Manifest.Hash() != hook.Manifest.Hash():
			step.Diff = masking.Manifests(old.Manifest.Content(), hook.Manifest.Content())
			if !hook.RunsNow {
				step.Action = core.PlanChange
			}
		case hook.RunsNow:
			step.Note += ", which runs again unchanged"
		default:
			continue
		}
		steps = append(steps, step)
	}
	for _, hook := range removed {
		hook.ID.Namespace, hook.ID.Name = masking.Secrets.Text(hook.ID.Namespace), masking.Secrets.Text(hook.ID.Name)
		steps = append(steps, Step{ID: hook.ID, Action: core.PlanChange, Note: "no longer a hook for " + hook.Events, OutsideID: true})
	}
	return steps
}

// matchHooks finds the earlier version of each hook in next. A chart may use one name for several hooks, so the closest matches go first.
func matchHooks(previous, next []Hook) (earlier []*Hook, unmatched []Hook) {
	earlier, unmatched = make([]*Hook, len(next)), slices.Clone(previous)
	for _, matches := range []func(a, b Hook) bool{
		func(a, b Hook) bool { return a.Manifest.Hash() == b.Manifest.Hash() },
		func(a, b Hook) bool { return a.Events == b.Events },
		func(Hook, Hook) bool { return true },
	} {
		for i, hook := range next {
			at := slices.IndexFunc(unmatched, func(old Hook) bool { return old.ID == hook.ID && matches(old, hook) })
			if earlier[i] == nil && at >= 0 {
				earlier[i] = new(unmatched[at])
				unmatched = slices.Delete(unmatched, at, at+1)
			}
		}
	}
	return earlier, unmatched
}
