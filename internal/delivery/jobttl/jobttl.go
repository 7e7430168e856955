// Package jobttl keeps a Job's ttlSecondsAfterFinished back until its outcome
// is on record. Otherwise the Job could be removed before anyone has seen how it ended.
package jobttl

import (
	"context"
	"encoding/json"
	"math"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
)

const (
	field = "ttlSecondsAfterFinished"
	// annotation holds the TTL meanwhile, so that it can be started without the manifest.
	annotation = core.Domain + "/ttl-seconds-after-finished"
)

// JobKind is the kind of a Job.
var JobKind = schema.GroupKind{Group: "batch", Kind: "Job"}

// Of returns the TTL in the spec of obj, if that is a Job and the value is valid.
func Of(obj *unstructured.Unstructured) (seconds int64, found bool) {
	seconds, found, _ = unstructured.NestedInt64(obj.Object, "spec", field)
	return seconds, found && seconds >= 0 && seconds <= math.MaxInt32 && obj.GroupVersionKind().GroupKind() == JobKind
}

// Remove takes the TTL out of a manifest, for a caller that starts it by itself.
func Remove(desired *unstructured.Unstructured) {
	if _, found := Of(desired); found {
		unstructured.RemoveNestedField(desired.Object, "spec", field)
	}
}

// Withhold moves the TTL of a manifest into an annotation.
func Withhold(desired *unstructured.Unstructured) {
	seconds, found := Of(desired)
	if !found {
		return
	}
	if annotations, _, _ := unstructured.NestedFieldNoCopy(desired.Object, "metadata", "annotations"); annotations == nil {
		desired.SetAnnotations(map[string]string{})
	}
	// Annotations that are no map stay as they are, for the server to refuse.
	if unstructured.SetNestedField(desired.Object, strconv.FormatInt(seconds, 10), "metadata", "annotations", annotation) == nil {
		Remove(desired)
	}
}

// Withheld returns the TTL that a live Job has yet to get.
func Withheld(live *unstructured.Unstructured) (seconds int64, found bool) {
	if live.GroupVersionKind().GroupKind() != JobKind {
		return 0, false
	}
	seconds, err := strconv.ParseInt(live.GetAnnotations()[annotation], 10, 32)
	return seconds, err == nil
}

// HasStarted reports whether a live Job has its TTL.
func HasStarted(live *unstructured.Unstructured) bool {
	_, found := Of(live)
	_, withheld := Withheld(live)
	return found && !withheld
}

// Start gives a Job its TTL. That it has gone is no error.
func Start(ctx context.Context, target *cluster.Target, at cluster.Location, uid types.UID, seconds int64) error {
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"uid": uid, "annotations": map[string]any{annotation: nil}},
		"spec":     map[string]any{field: seconds},
	})
	if err == nil {
		_, err = target.Endpoint(at).Patch(ctx, at.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: core.LifecycleFieldManager})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
