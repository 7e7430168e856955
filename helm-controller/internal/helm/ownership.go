package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest/fieldset"
)

// otherHelms are the field managers of the helm command and of Flux.
var otherHelms = []string{"helm", flux.HelmFieldManager}

// CompatibilityOf returns spec.compatibility, with its default.
func CompatibilityOf(spec *helmv1.HelmReleaseSpec) core.Compatibility {
	return cmp.Or(spec.Compatibility, core.CompatibilityNone)
}

func (s *session) revisionLabels() map[string]string {
	return with(s.Connection.Target.Tracker.Labels().For(s.Owner), map[string]string{helmrevision.CompatibilityLabel: string(s.compatibility)})
}

// ErrOtherInstall ends a job, before it has changed anything, that would take an object from another Fairlead install.
var ErrOtherInstall = errors.New("another install keeps it")

func (s *session) checkInstall(release *Release) error {
	target := s.Connection.Target
	for _, item := range release.Items {
		if item.Resource.Empty() {
			continue
		}
		live, err := target.Lookup(s.ctx, s.watches, item.Location, 0)
		if err != nil {
			return err
		}
		if owner := live.Owner; target.IsOfAnotherInstall(s.ctx, owner, s.Owner) {
			return fmt.Errorf("%s belongs to HelmRelease %s: %w", item, owner.SeenBy(s.Owner), ErrOtherInstall)
		}
	}
	return nil
}

// labelRevision merges labels into those of a storage Secret.
func (s *session) labelRevision(ctx context.Context, revision Revision, labels any) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": revision.UID, "labels": labels}})
	if err == nil {
		_, err = s.Connection.core.Secrets(s.Stored.Identity.StorageNamespace).Patch(ctx, revision.Secret, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: core.HelmFieldManager})
	}
	return err
}

// patch merges metadata and other fields into an object that is still at live's version.
func (s *session) patch(ctx context.Context, at cluster.Location, live *unstructured.Unstructured, manager string, metadata, fields map[string]any) error {
	metadata["resourceVersion"] = live.GetResourceVersion()
	change := map[string]any{"metadata": metadata}
	maps.Copy(change, fields)
	patch, err := json.Marshal(change)
	if err == nil {
		_, err = s.Connection.Target.Endpoint(at).Patch(ctx, at.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: manager})
	}
	return err
}

func renameManagers(entries []metav1.ManagedFieldsEntry, from []string, to string) (result []metav1.ManagedFieldsEntry, renamed bool) {
	return fieldset.Rename(entries, to, func(entry metav1.ManagedFieldsEntry) bool { return slices.Contains(from, entry.Manager) })
}
