package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/jobttl"
)

func annotation(key string) path { return path{"metadata", "annotations", key} }

// handSet are the fields by which people steer a live Fairlead object. Once
// someone else has set one, the manifest's value no longer counts.
var handSet = []path{
	annotation(core.SuspendAnnotation), annotation(core.SuspendUntilAnnotation),
	annotation(core.ReconcileAnnotation), {"spec", "suspend"},
}

// payload returns what to send for item, and the paths that are ignored. live is
// nil for an object that is taken to be new, which gets every field.
func (a *Applier) payload(item Item, live *unstructured.Unstructured) (*unstructured.Unstructured, []path) {
	desired := item.Manifest.Content()
	desired.SetNamespace(item.Namespace)
	for _, field := range []string{"resourceVersion", "uid", "generation", "managedFields", "creationTimestamp"} {
		unstructured.RemoveNestedField(desired.Object, "metadata", field)
	}
	// Only a person can approve, and only a live object can be held.
	without(desired.Object, annotation(core.ApproveAnnotation))
	if !core.IsFairleadGroup(item.Group) {
		without(desired.Object, annotation(core.SuspendAnnotation))
		without(desired.Object, annotation(core.SuspendUntilAnnotation))
	}

	ignored := a.Ignore.pathsFor(desired)
	if live != nil {
		for _, p := range ignored {
			if len(p) > 0 {
				yield(desired, live, p, a.FieldManager)
			}
		}
		if core.IsFairleadGroup(item.Group) {
			a.yieldHandSet(desired, live)
		}
	}
	if live == nil || !jobttl.HasStarted(live) {
		jobttl.Withhold(desired)
	}
	a.label(desired)
	return desired, ignored
}

func (a *Applier) yieldHandSet(desired, live *unstructured.Unstructured) {
	for _, p := range handSet {
		// A spec.suspend that was set back to false holds nothing, so the manifest may suspend again.
		if value, _ := valueAt(live.Object, p); value == false || value == "false" {
			continue
		}
		if ownedBy(live, p, func(manager string) bool { return manager != a.FieldManager }) {
			without(desired.Object, p)
		}
	}
}

// label keeps labels that are not strings, for the server to refuse.
func (a *Applier) label(desired *unstructured.Unstructured) {
	if value, _ := valueAt(desired.Object, path{"metadata", "labels"}); value == nil {
		without(desired.Object, path{"metadata", "labels"})
	}
	if a.Labels != nil {
		// A manifest that was copied from a remote cluster must not pass for another install's.
		without(desired.Object, path{"metadata", "labels", a.Target.Tracker.Labels().Install})
	}
	for key, value := range a.Labels {
		setAt(desired.Object, path{"metadata", "labels", key}, value)
	}
}

func ignoresWhole(ignored []path) bool {
	return slices.ContainsFunc(ignored, func(p path) bool { return len(p) == 0 })
}
