package apply

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// compareLabels serves an object whose content must stay as it is. If it comes
// from another owner its labels still move, or nobody would ever prune it. One
// that never had an owner gets none.
func (a *Applier) compareLabels(change Change, live *unstructured.Unstructured) Change {
	labels := live.GetLabels()
	for key, ours := range a.Labels {
		if theirs, found := labels[key]; (found || a.Giver != "") && theirs != ours {
			change.Action, change.labelsOnly, change.Fields = Update, true, []string{"metadata.labels"}
		}
	}
	return change
}

// writeLabels is a merge patch, since an apply would remove the fields that it leaves out.
func (a *Applier) writeLabels(ctx context.Context, change Change) (*unstructured.Unstructured, error) {
	metadata := map[string]any{"labels": a.Labels}
	if change.Version != "" {
		metadata["resourceVersion"] = change.Version
	}
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return nil, err
	}
	return a.Target.Endpoint(change.Item.Location).Patch(ctx, change.Item.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: a.FieldManager})
}
