package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/fence"
)

func encodeStatus(obj core.Object) ([]byte, error) {
	return json.Marshal(reflect.ValueOf(obj).Elem().FieldByName("Status").Interface())
}

// saveStatus replaces the whole status. The driver is its only writer, so the
// UID is the only precondition, and a spec change cannot make the write fail.
func (d *driver[T, S]) saveStatus(ctx context.Context, pass *Pass[T, S]) error {
	if err := pass.refused(); err != nil {
		return err
	}
	status, err := encodeStatus(pass.Object)
	if err != nil || bytes.Equal(status, pass.saved) {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},%s{"op":"add","path":"/status","value":%s}]`,
		pass.Object.GetUID(), d.stillInShard(pass.Object), status)
	answer := sameName(pass.Object)
	// What was done before a suspension still goes on record.
	if err := d.client.Status().Patch(fence.With(ctx, nil), answer, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return fmt.Errorf("saving the status: %w", err)
	}
	pass.saved = status
	pass.remember(answer)
	return nil
}

// stillInShard is a precondition that keeps a pass from overwriting the status of an object that another shard has taken.
func (d *driver[T, S]) stillInShard(obj T) (tests []byte) {
	if d.host.Shard == nil {
		return nil
	}
	labels := obj.GetLabels()
	if len(labels) == 0 {
		return []byte(`{"op":"test","path":"/metadata/labels","value":null},`)
	}
	requirements, _ := d.host.Shard.Requirements()
	for _, requirement := range requirements {
		value := "null"
		if text, found := labels[requirement.Key()]; found {
			value = strconv.Quote(text)
		}
		tests = fmt.Appendf(tests, `{"op":"test","path":"/metadata/labels/%s","value":%s},`, strings.ReplaceAll(requirement.Key(), "/", "~1"), value)
	}
	return tests
}

func (d *driver[T, S]) editFinalizers(ctx context.Context, pass *Pass[T, S], edit func(client.Object, string) bool) error {
	if !edit(pass.Object, core.Finalizer) {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": pass.Object.GetResourceVersion(), "finalizers": pass.Object.GetFinalizers(),
	}})
	if err != nil {
		return err
	}
	return d.patchMetadata(ctx, pass, patch)
}

func (d *driver[T, S]) patchMetadata(ctx context.Context, pass *Pass[T, S], patch []byte) error {
	answer := sameName(pass.Object)
	if err := d.client.Patch(ctx, answer, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}
	pass.remember(answer)
	return nil
}

func (p *Pass[T, S]) remember(answer T) {
	trim(answer)
	p.entry.written, p.entry.writtenAt = &answer, time.Now()
	// With a newer spec the version stays behind, so that a guarded write fails
	// and the next pass sees the change.
	if answer.GetGeneration() == p.Object.GetGeneration() && reflect.DeepEqual(answer.GetFinalizers(), p.Object.GetFinalizers()) {
		p.Object.SetResourceVersion(answer.GetResourceVersion())
	}
}

func sameName[T core.Object](obj T) T {
	empty := newObject[T]()
	empty.SetNamespace(obj.GetNamespace())
	empty.SetName(obj.GetName())
	return empty
}
