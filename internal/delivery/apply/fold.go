package apply

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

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

func (a *Applier) isFoldable(entry metav1.ManagedFieldsEntry, apiVersion string) bool {
	return (IsPerson(entry.Manager) || entry.Manager == "before-first-apply" || a.Giver != "" && entry.Manager == a.Giver) &&
		entry.Subresource == "" && entry.APIVersion == apiVersion
}

// folding is the outcome of moving the foldable fields of an object to our manager.
type folding struct {
	// entries are the object's managedFields afterwards, or nil if nothing moves.
	entries  []metav1.ManagedFieldsEntry
	managers []string
	// stray names the moved fields that nobody else owns, which the next apply removes.
	stray []string
}

func (a *Applier) fold(obj *unstructured.Unstructured, ignored []path) folding {
	var result folding
	spared := slices.Concat(ignored, neverFolded, controlPaths(obj))
	moved := fieldpath.NewSet()
	for _, entry := range obj.GetManagedFields() {
		if !a.isFoldable(entry, obj.GetAPIVersion()) {
			result.entries = append(result.entries, entry)
			continue
		}
		all := fieldset.Of(entry)
		moving := all
		for _, p := range spared {
			moving = fieldset.Without(moving, obj.Object, p)
		}
		if !moving.Empty() {
			moved, result.managers = moved.Union(moving), append(result.managers, entry.Manager)
		}
		if kept := all.Difference(moving); !kept.Empty() {
			entry.FieldsV1 = fieldset.Encode(kept)
			result.entries = append(result.entries, entry)
		}
	}
	if moved.Empty() {
		return folding{}
	}
	result.stray = fieldset.Names(fieldset.Exclusive(moved, fieldset.Of(result.entries...)))
	result.entries = fieldset.Add(result.entries, metav1.ManagedFieldsEntry{
		Manager: a.FieldManager, Operation: metav1.ManagedFieldsOperationApply,
		APIVersion: obj.GetAPIVersion(), FieldsType: "FieldsV1", FieldsV1: fieldset.Encode(moved),
	})
	return result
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
