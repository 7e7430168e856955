package helm

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/manifest"
)

// UninstallForSuccessor uninstalls the release, once a trial has shown that build can be installed as next, and the owner still wants that.
func UninstallForSuccessor(build Build, next *Stored) Work {
	return func(s *session) error {
		trial := *s
		trial.Stored, trial.Inventory, trial.toUninstall = next, nil, map[manifest.ID]bool{}
		for _, leftover := range s.Leftovers {
			trial.toUninstall[leftover.ID] = leftover.Fate == prune.ToDelete || leftover.Fate == prune.Terminating
		}
		err := Trial(Install(build))(&trial)
		if errors.Is(err, ErrRefused) {
			err = trial.checkNamespaces(trial.outcome.Proposal.Release)
		}
		if err != nil {
			return fmt.Errorf("its successor %s/%s cannot be installed: %w", next.Identity.TargetNamespace, next.Identity.ReleaseName, err)
		}
		if s.Leftovers, err = s.ask(&Proposal{Release: trial.outcome.Proposal.Release, Preliminary: true}); err != nil {
			return err
		}
		return Uninstall(s)
	}
}

// checkNamespaces fails if release needs a namespace that will not be there.
func (s *session) checkNamespaces(release *Release) error {
	needed := map[string]bool{}
	for _, item := range release.Items {
		needed[item.Namespace] = !item.Resource.Empty() || needed[item.Namespace]
	}
	for _, item := range release.Items {
		if item.Group == "" && item.Kind == "Namespace" {
			needed[item.Name] = false
		}
	}
	// Helm stores a revision before it writes any object.
	needed[s.Stored.Identity.StorageNamespace], needed[""] = true, false
	if s.Spec.Install.CreateNamespace {
		needed[s.Stored.Identity.TargetNamespace] = false
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if !needed[name] {
			continue
		}
		if s.toUninstall[manifest.ID{Kind: "Namespace", Name: name}] {
			return fmt.Errorf("it needs the namespace %s, which the uninstall would delete", name)
		}
		// A tenant's account may use a namespace without the right to read it.
		if _, err := s.Connection.core.Namespaces().Get(s.ctx, name, metav1.GetOptions{}); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

// withoutUninstalled takes the objects that the uninstall will delete out of what a lookup has found.
func (s *session) withoutUninstalled(found map[string]any) map[string]any {
	leaves := func(item any) bool {
		content, _ := item.(map[string]any)
		return s.toUninstall[manifest.IDOf(&unstructured.Unstructured{Object: content})]
	}
	if items, isList := found["items"].([]any); isList {
		found["items"] = slices.DeleteFunc(items, leaves)
	}
	if leaves(found) {
		return map[string]any{}
	}
	return found
}
