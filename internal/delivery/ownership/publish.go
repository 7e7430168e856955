package ownership

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
)

// PublishAfter writes the app's status.declared as it is now, and no other field, after a delay.
// stop calls that off, or waits until it is done.
func PublishAfter(ctx context.Context, delay time.Duration, api client.Client, kind schema.GroupVersionKind, app core.Deliverer) (stop func()) {
	patch, _ := json.Marshal([]map[string]any{ //nolint:errchkjson // API types always encode.
		{"op": "test", "path": "/metadata/uid", "value": app.GetUID()}, {"op": "add", "path": "/status/declared", "value": app.Delivery().Declared},
	})
	obj, done := &unstructured.Unstructured{}, make(chan struct{})
	obj.SetGroupVersionKind(kind)
	obj.SetNamespace(app.GetNamespace())
	obj.SetName(app.GetName())
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		// The end of the pass saves it anyway.
		_ = api.Status().Patch(ctx, obj, client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(core.LifecycleFieldManager))
	})
	return sync.OnceFunc(func() {
		if !timer.Stop() {
			<-done
		}
	})
}
