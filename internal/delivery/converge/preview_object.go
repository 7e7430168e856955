package converge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/redact"
)

// ObjectPreview is what applying one manifest would do, for a plan and for fairlead diff. Only its Step is masked.
type ObjectPreview struct {
	Item apply.Item
	// Action is empty if nothing would change.
	Action core.PlanAction
	// Live is nil if there is no such object, and Expected if the outcome is not known.
	Live, Expected *unstructured.Unstructured
	// Foreign says that the live object is another app's, whose secrets may be in it.
	Foreign bool
	Note    string
	// Refusal is the error of the dry run.
	Refusal error
}

// PreviewCreation previews a new object without asking the server.
func PreviewCreation(item apply.Item) ObjectPreview {
	expected := item.Manifest.Content()
	expected.SetNamespace(item.Namespace)
	return ObjectPreview{Item: item, Action: core.PlanCreate, Expected: expected}
}

// PreviewObject previews applying item to live, which may be nil, by a dry run.
func PreviewObject(ctx context.Context, applier apply.Applier, owner tracker.Owner, item apply.Item, live *unstructured.Unstructured) ObjectPreview {
	applier.ReadOnly = true
	if live == nil {
		preview := PreviewCreation(item)
		_, preview.Refusal = applier.Probe(ctx, item)
		return preview
	}
	preview := ObjectPreview{Item: item, Action: core.PlanChange, Live: live}
	var change apply.Change
	change, preview.Expected, preview.Refusal = applier.DryRun(ctx, item, live)
	other := OtherOwner(applier, owner, live)
	switch preview.Foreign = other != ""; {
	case change.Action == apply.Recreate:
		preview.Action = core.PlanRecreate
	case change.Action == apply.None && preview.Refusal == nil:
		preview.Action, preview.Expected = "", nil
		return preview
	}

	// Fields that were added by hand go in a step of their own, which no dry run shows.
	unshown := change.Fields
	if preview.Expected != nil {
		shown := apply.ChangedFields(live, preview.Expected)
		unshown = slices.DeleteFunc(unshown, func(field string) bool { return slices.Contains(shown, field) })
	}
	var notes []string
	if preview.Foreign {
		notes = append(notes, fmt.Sprintf("it belongs to %s, and moves only if that no longer declares it", other))
	}
	if len(unshown) > 0 {
		notes = append(notes, "resets "+strings.Join(unshown, ", "))
	}
	preview.Note = strings.Join(notes, "; ")
	return preview
}

// OtherOwner names the app that has applied live, unless that is owner or none.
func OtherOwner(applier apply.Applier, owner tracker.Owner, live *unstructured.Unstructured) string {
	for _, kind := range []struct {
		name   string
		labels tracker.OwnerLabels
	}{{kustomizev1.KustomizationKind, tracker.KustomizationLabels}, {helmv1.HelmReleaseKind, tracker.HelmReleaseLabels}} {
		if found := kind.labels.OwnerIn(live.GetLabels()); found.Name != "" && (found != owner || kind.labels != applier.Target.Tracker.Labels()) {
			return kind.name + " " + found.SeenBy(owner)
		}
	}
	return ""
}

// Step words the preview for people.
func (p ObjectPreview) Step(masking diff.Masking) plan.Step {
	step := plan.Step{ID: p.Item.ID, Action: p.Action}
	if p.Live != nil {
		step.UID = p.Live.GetUID()
	}
	if p.Note != "" {
		step.Note = masking.Secrets.Text(p.Note)
	}
	if p.Refusal != nil {
		step.Problem = redact.Logins(masking.Secrets.Text(p.Refusal.Error()))
	}
	if p.Expected != nil {
		masking.Blind = masking.Blind || p.Foreign
		step.Diff = masking.Live(p.Live, p.Expected, p.Item.Manifest.Content())
	}
	return step
}
