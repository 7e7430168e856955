package helm

import (
	"cmp"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
)

// Trial runs an Install or Upgrade up to its proposal, which it returns in the Outcome. It writes nothing.
func Trial(work Work) Work {
	return func(s *session) error {
		s.trial = true
		return work(s)
	}
}

// masking is blind unless all secrets in the newest revision are known, as its own Secrets and what this process has looked up are.
func (s *session) masking() diff.Masking {
	unknown := s.Stored.Exists() && s.Stored.Revisions[0].SecretInputs != "false" && !s.KnowsSecrets
	return diff.Masking{Secrets: s.Secrets, Blind: s.secretInputs && !s.outcome.LookedUpOnly || unknown}
}

// planCRDs notes the writes to the objects of the crds folders.
func (s *session) planCRDs(crds []*unstructured.Unstructured) error {
	for _, crd := range crds {
		item, err := locate(s.ctx, s.Connection.Target, crd)
		if err != nil {
			return err
		}
		preview := converge.PreviewCreation(item)
		if s.rendering.crdPolicy == helmv1.CRDsCreateReplace {
			if preview, err = s.previewReplacement(item); err != nil {
				return err
			}
		}
		step := preview.Step(s.masking())
		// The plan's id does not depend on which CRD is there: either way it is applied.
		step.UID = ""
		s.extraSteps = append(s.extraSteps, step)
	}
	return nil
}

func (s *session) previewReplacement(item apply.Item) (converge.ObjectPreview, error) {
	live, err := s.Connection.Target.Read(s.ctx, item.Location)
	if err != nil {
		return converge.ObjectPreview{}, err
	}
	item.Manifest.Directives = manifest.Directives{Merge: true}
	applier := apply.Applier{Target: s.Connection.Target, FieldManager: core.HelmFieldManager}
	// Only a dry run under the name of the Helm that wrote it shows which fields would go.
	for i := 0; live != nil && i < len(live.GetManagedFields()); i++ {
		if entry := live.GetManagedFields()[i]; slices.Contains(otherHelms, entry.Manager) && entry.Operation == metav1.ManagedFieldsOperationApply {
			applier.FieldManager = entry.Manager
		}
	}
	preview := converge.PreviewObject(s.ctx, applier, s.Owner, item, live)
	if preview.Action == "" {
		preview.Note = "a CRD that is applied again unchanged"
	}
	preview.Action = core.PlanChange
	return preview, nil
}

// planHooks notes the hooks that storing revision would go on to run, and the changes to its other hooks.
func (s *session) planHooks(revision *releasev1.Release) error {
	events, disabled := []releasev1.HookEvent{releasev1.HookPreUpgrade, releasev1.HookPostUpgrade}, s.Spec.Upgrade.DisableHooks
	if revision.Info.Status == common.StatusPendingInstall {
		events, disabled = []releasev1.HookEvent{releasev1.HookPreInstall, releasev1.HookPostInstall}, s.Spec.Install.DisableHooks
	}
	var previous, next []plan.Hook
	for _, hook := range revision.Hooks {
		runsNow := !disabled && slices.ContainsFunc(hook.Events, func(event releasev1.HookEvent) bool { return slices.Contains(events, event) })
		found, err := s.readHook(hook.Manifest, hook.Path, runsNow)
		if err != nil {
			return err
		}
		next = append(next, found...)
	}
	if s.Stored.Exists() && s.Stored.Revisions[0].Status == common.StatusDeployed {
		for _, hook := range s.Stored.Newest.hooks {
			// One that cannot be read must not block the revision that mends it, whose hook then shows as new.
			found, _ := s.readHook(hook, "", false)
			previous = append(previous, found...)
		}
	}
	for _, hook := range slices.Concat(previous, next) {
		if folded, err := render.FoldStringData(hook.Manifest); err == nil {
			s.Secrets.Add(folded.SecretValues()...)
		}
	}
	s.extraSteps = append(s.extraSteps, plan.HookSteps(previous, next, s.masking())...)
	return nil
}

func (s *session) readHook(text, path string, runsNow bool) (hooks []plan.Hook, _ error) {
	objects, err := s.reader().Read(text, path)
	if err != nil {
		return nil, err
	}
	for _, obj := range objects {
		obj.SetName(cmp.Or(obj.GetName(), obj.GetGenerateName()))
		item, err := locate(s.ctx, s.Connection.Target, obj.Unstructured)
		if err != nil {
			return nil, err
		}
		events := obj.GetAnnotations()[releasev1.HookAnnotation]
		hooks = append(hooks, plan.Hook{ID: item.ID, Manifest: item.Manifest, Events: events, RunsNow: runsNow})
	}
	return hooks, nil
}
