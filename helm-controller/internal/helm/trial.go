package helm

import (
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/delivery/plan"
)

// Trial runs an Install or Upgrade up to its proposal, which it returns in the Outcome. It writes nothing.
func Trial(work Work) Work {
	return func(s *session) error {
		s.trial = true
		return work(s)
	}
}

// foresee notes a write that is no part of the release's manifest.
func (s *session) foresee(action core.PlanAction, obj *unstructured.Unstructured) error {
	if obj.GetName() == "" {
		obj.SetName(obj.GetGenerateName())
	}
	item, err := locate(s.ctx, s.Connection.Target, obj)
	s.besides = append(s.besides, plan.Step{ID: item.ID, Action: action})
	return err
}

func (s *session) foreseeCRDs(crds []*unstructured.Unstructured) error {
	action := core.PlanCreate
	if s.rendering.crdPolicy == helmv1.CRDsCreateReplace {
		action = core.PlanChange
	}
	for _, crd := range crds {
		if err := s.foresee(action, crd); err != nil {
			return err
		}
	}
	return nil
}

// foreseeHooks notes the hooks that storing revision would go on to run.
func (s *session) foreseeHooks(revision *releasev1.Release) error {
	events, disabled := []releasev1.HookEvent{releasev1.HookPreUpgrade, releasev1.HookPostUpgrade}, s.Spec.Upgrade.DisableHooks
	if revision.Info.Status == common.StatusPendingInstall {
		events, disabled = []releasev1.HookEvent{releasev1.HookPreInstall, releasev1.HookPostInstall}, s.Spec.Install.DisableHooks
	}
	for _, hook := range revision.Hooks {
		if disabled || !slices.ContainsFunc(hook.Events, func(event releasev1.HookEvent) bool { return slices.Contains(events, event) }) {
			continue
		}
		objects, err := s.reader().Read(hook.Manifest, hook.Path)
		for i := 0; err == nil && i < len(objects); i++ {
			markAsHelms(objects[i].Unstructured, revision)
			err = s.foresee(core.PlanCreate, objects[i].Unstructured)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
