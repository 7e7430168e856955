package converge

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
)

// Preview is what converging would do.
type Preview struct {
	// Steps are the changes. Drift in objects whose manifest is unchanged is not among them.
	Steps []plan.Step
	// Report has the objects that the server serves, as InSync unless it refused them.
	Report Report
}

// Predecessor is another tool that has applied the objects so far.
type Predecessor struct {
	FieldManager string
	Labels       map[string]string
}

// dryRunResult holds while the manifest and the live object stay the same.
type dryRunResult struct {
	manifest hash
	stamp    tracker.Stamp
	// step has no Action if nothing would change.
	step plan.Step
}

// Preview finds what Converge would change, and writes nothing. It asks the
// server only about what has changed since the last call.
func (m *Memory) Preview(ctx context.Context, request Request, masking diff.Masking) (Preview, error) {
	r := m.newRound(request)
	if err := r.locate(ctx, r.steps); err != nil {
		return Preview{}, cmp.Or(r.outage.Err(), err)
	}
	results := make(map[*step]*dryRunResult, len(r.steps))
	changed := slices.DeleteFunc(slices.Clone(r.steps), func(s *step) bool { return s.repair || s.Item.Manifest.Directives.Ignore })
	for _, s := range changed {
		results[s] = &dryRunResult{}
	}
	err := r.inParallel(ctx, changed, func(ctx context.Context, s *step) (err error) {
		*results[s], err = r.dryRun(ctx, s, masking)
		return err
	})
	if err != nil {
		return Preview{}, err
	}

	var preview Preview
	m.dryRuns = make(map[manifest.ID]dryRunResult, len(changed))
	for _, s := range r.steps {
		if s.err != nil {
			r.fail(s, s.err)
		}
		if s.record != nil {
			s.Verdict, s.UID = InSync, s.record.stamp.UID
		}
		if result := results[s]; result != nil && s.err == nil {
			m.dryRuns[s.Item.Manifest.ID], s.UID = *result, result.stamp.UID
			if result.step.Action != "" {
				preview.Steps = append(preview.Steps, result.step)
			}
			if result.step.Problem != "" {
				s.Verdict = Unapplied
			}
		}
		if s.record != nil {
			preview.Report.Outcomes = append(preview.Report.Outcomes, s.Outcome)
		}
	}
	return preview, r.failure()
}

func (r *round) dryRun(ctx context.Context, s *step, masking diff.Masking) (dryRunResult, error) {
	obj := s.Item.Manifest
	result := dryRunResult{manifest: obj.Hash()}
	if s.record == nil {
		result.step = PreviewCreation(apply.Item{Location: cluster.Location{ID: obj.ID}, Manifest: obj}).Step(masking)
		if !r.definesKindOf(obj) {
			result.step.Problem = "the cluster does not serve this kind"
		}
		return result, nil
	}
	if known, found := r.memory.dryRuns[obj.ID]; found && known.manifest == result.manifest && r.isUnchanged(ctx, s, known.stamp) {
		return known, nil
	}
	live, err := r.Applier.Target.Read(ctx, s.Item.Location)
	if err != nil {
		return result, err
	}
	if live != nil {
		result.stamp = r.Applier.Target.Tracker.Stamp(live)
	}
	var preview ObjectPreview
	if r.Predecessor != nil && live != nil {
		preview = r.previewTakeover(ctx, s.Item, live)
	} else {
		preview = PreviewObject(ctx, r.Applier, r.Owner, s.Item, live)
	}
	// A new object's namespace, or something else that it needs, may be part of the same change.
	if live == nil && apierrors.IsNotFound(preview.Refusal) {
		preview.Refusal = nil
	}
	r.outage.Note(ctx, preview.Refusal)
	result.step = preview.Step(masking)
	return result, ctx.Err()
}

// previewTakeover leaves out what the takeover itself changes.
func (r *round) previewTakeover(ctx context.Context, item apply.Item, live *unstructured.Unstructured) ObjectPreview {
	applier, inherits := r.Applier, r.Applier.Target.Tracker.Stamp(live).Owner.Name == ""
	if inherits {
		// Only a dry run under its name shows which of its fields would go.
		applier.FieldManager, applier.Labels = r.Predecessor.FieldManager, r.Predecessor.Labels
	}
	preview := PreviewObject(ctx, applier, r.Owner, item, live)
	if inherits {
		preview.Action = cmp.Or(preview.Action, core.PlanChange)
	}
	for key, value := range r.Predecessor.Labels {
		if other, found := live.GetLabels()[key]; found && other != value {
			preview.Foreign = true
		}
	}
	// A Kustomization on trial is without its dependencies, so that it gets as far as a plan.
	if preview.Expected != nil && item.Group == kustomizev1.GroupVersion.Group {
		unstructured.RemoveNestedField(preview.Expected.Object, "spec", "dependsOn")
		unstructured.RemoveNestedField(preview.Live.Object, "spec", "dependsOn")
	}
	return preview
}

// isUnchanged reports whether the watch shows the live object as stamp has it.
func (r *round) isUnchanged(ctx context.Context, s *step, stamp tracker.Stamp) bool {
	view, err := r.watchAs(ctx, s, stamp)
	if err != nil || stamp.UID == "" {
		return err == nil && !view.Found
	}
	return watch.Older(view.Version, stamp.Version) || view.Found && view.Item.SameIntent(stamp)
}

// ForgetPreview has the next Preview ask the server about every change.
func (m *Memory) ForgetPreview() { m.dryRuns = nil }
