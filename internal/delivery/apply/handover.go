package apply

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/manifest/fieldset"
)

// HandOver moves an object from one kind of owner to the other, if it exists and isDue. The giver's labels go and labels
// come. The giver's fields become the receiver's, whose next apply removes those that its manifest lacks.
func HandOver(
	ctx context.Context, target *cluster.Target, at cluster.Location, from tracker.OwnerLabels, labels map[string]string,
	isDue func(live *unstructured.Unstructured) bool,
) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := target.Read(ctx, at)
		if live == nil || !isDue(live) {
			return err
		}
		changed := from.Removal()
		for key, value := range labels {
			changed[key] = value
		}
		metadata := map[string]any{"resourceVersion": live.GetResourceVersion(), "labels": changed}
		isGivers := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == from.FieldManager() }
		entries := live.GetManagedFields()
		for i, entry := range entries {
			// An apply removes only the fields of an earlier apply.
			if isGivers(entry) {
				entries[i].Operation = metav1.ManagedFieldsOperationApply
			}
		}
		// The new labels are the receiver's fields too, so that they go when the object moves on.
		receiver := from.OtherKind().FieldManager()
		if entries, renamed := fieldset.Rename(entries, receiver, isGivers); renamed {
			metadata["managedFields"] = entries
		}
		patch, err := json.Marshal(map[string]any{"metadata": metadata})
		if err == nil {
			_, err = target.Endpoint(at).Patch(ctx, at.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: receiver})
		}
		return err
	})
}
