package apply

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/manifest/fieldset"
)

// An apply removes only fields that its manager owns. To remove what was added
// with kubectl, those fields are first folded into our manager's.

// neverFolded are added by hand on purpose, and removing them would do harm.
var neverFolded = []path{
	{"metadata", "finalizers"},
	{"metadata", "ownerReferences"},
	{"spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"},
}

// IsPerson reports whether a field manager is kubectl, and so most likely a person.
func IsPerson(manager string) bool { return strings.HasPrefix(manager, "kubectl") }

func isFoldable(entry metav1.ManagedFieldsEntry, apiVersion string) bool {
	return (IsPerson(entry.Manager) || entry.Manager == "before-first-apply") &&
		entry.Subresource == "" && entry.APIVersion == apiVersion
}

// folding is the outcome of moving the foldable fields of an object to our manager.
type folding struct {
	// entries are the object's managedFields afterwards.
	entries  []metav1.ManagedFieldsEntry
	moved    fieldset.Set
	managers []string
	// stray are the moved fields that nobody else owns, which the next apply removes.
	stray fieldset.Set
}

func (a *Applier) fold(obj *unstructured.Unstructured, ignored []path) folding {
	result := folding{moved: fieldset.Set{}}
	spared := slices.Concat(ignored, neverFolded, controlPaths(obj))
	others := fieldset.Set{}
	for _, entry := range obj.GetManagedFields() {
		if !isFoldable(entry, obj.GetAPIVersion()) {
			result.entries = append(result.entries, entry)
			continue
		}
		fields, kept := fieldset.Of(entry), fieldset.Set{}
		for _, p := range spared {
			kept.Merge(fields.Cut(obj.Object, p))
		}
		if len(fields) > 0 {
			result.moved.Merge(fields)
			result.managers = append(result.managers, entry.Manager)
		}
		if len(kept) > 0 {
			entry.FieldsV1 = kept.Encode()
			result.entries = append(result.entries, entry)
		}
	}
	if len(result.moved) == 0 {
		return folding{}
	}
	for _, entry := range result.entries {
		others.Merge(fieldset.Of(entry))
	}
	result.stray = result.moved.Without(others)
	result.entries = a.withOurFields(result.entries, result.moved, obj.GetAPIVersion())
	return result
}

func (a *Applier) withOurFields(entries []metav1.ManagedFieldsEntry, fields fieldset.Set, apiVersion string) []metav1.ManagedFieldsEntry {
	for i, entry := range entries {
		if entry.Manager == a.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" {
			ours := fieldset.Of(entry)
			ours.Merge(fields)
			entries[i].FieldsV1 = ours.Encode()
			return entries
		}
	}
	return append(entries, metav1.ManagedFieldsEntry{
		Manager: a.FieldManager, Operation: metav1.ManagedFieldsOperationApply,
		APIVersion: apiVersion, FieldsType: "FieldsV1", FieldsV1: fields.Encode(),
	})
}

// controlPaths are the fields of obj by which people steer Fairlead.
func controlPaths(obj *unstructured.Unstructured) []path {
	var paths []path
	for field, entries := range map[string]map[string]string{"labels": obj.GetLabels(), "annotations": obj.GetAnnotations()} {
		for key := range entries {
			if manifest.IsControlKey(key) {
				paths = append(paths, path{"metadata", field, key})
			}
		}
	}
	if core.IsFairleadGroup(obj.GroupVersionKind().Group) {
		paths = append(paths, path{"spec", "suspend"})
	}
	return paths
}

// writeFolding replaces the managedFields of an object that is still at version.
func (a *Applier) writeFolding(ctx context.Context, item Item, version string, entries []metav1.ManagedFieldsEntry) (*unstructured.Unstructured, error) {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": version, "managedFields": entries}})
	if err != nil {
		return nil, err
	}
	return a.Target.Endpoint(item.Location).Patch(ctx, item.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: a.FieldManager})
}
