// Package refs reads the Secrets and ConfigMaps that specs refer to. Each has a
// watch of its own, so memory does not grow with the ones nobody refers to,
// reading again is free, and a change wakes the reader.
package refs

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/controller/watch"
)

// ErrNotFound says that the object does not exist.
var ErrNotFound = errors.New("not found")

// Data is the content of a Secret or ConfigMap. It is shared: do not edit it.
type Data struct {
	Entries map[string][]byte
	// Version changes whenever Entries do, and reveals nothing about them.
	Version string
}

// Reader reads referenced objects from one cluster.
type Reader struct {
	pool *watch.Pool[Data]
}

// NewReader returns a Reader that needs the rights to list and watch.
func NewReader(clients watch.Clients) *Reader {
	return &Reader{pool: watch.NewPool(clients, project, func(before, after Data) (bool, time.Duration) {
		// A new version with equal entries matters too, since a dependant waits until its dependency has recorded it.
		return before.Version != after.Version, 0
	})}
}

// Secret reads a Secret, and wakes sub when it appears, changes or goes.
func (r *Reader) Secret(ctx context.Context, sub *watch.Subscriber, namespace, name string) (Data, error) {
	return r.read(ctx, sub, "Secret", types.NamespacedName{Namespace: namespace, Name: name})
}

// ConfigMap is like Secret.
func (r *Reader) ConfigMap(ctx context.Context, sub *watch.Subscriber, namespace, name string) (Data, error) {
	return r.read(ctx, sub, "ConfigMap", types.NamespacedName{Namespace: namespace, Name: name})
}

// Lags reports whether the watch of a Secret or ConfigMap has yet to reach a resourceVersion.
func (r *Reader) Lags(kind string, name types.NamespacedName, version string) bool {
	return r.pool.Lags(scopeOf(kind, name), version)
}

func scopeOf(kind string, name types.NamespacedName) watch.Scope {
	return watch.Scope{Resource: corev1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s"), Namespace: name.Namespace, Name: name.Name}
}

func (r *Reader) read(ctx context.Context, sub *watch.Subscriber, kind string, name types.NamespacedName) (Data, error) {
	// An empty part would widen the watch to other objects.
	if name.Namespace == "" || name.Name == "" {
		return Data{}, fmt.Errorf("%s %q: a namespace and a name are needed", kind, name)
	}
	view, err := r.pool.Feed(ctx, sub, scopeOf(kind, name)).Get(sub, name)
	if err != nil {
		return Data{}, fmt.Errorf("reading %s %s: %w", kind, name, err)
	}
	if !view.Found {
		return Data{}, fmt.Errorf("%s %s %w", kind, name, ErrNotFound)
	}
	return view.Item, nil
}

// VersionOf returns the Version of a Secret or ConfigMap.
func VersionOf(obj metav1.Object) string {
	return string(obj.GetUID()) + "/" + obj.GetResourceVersion()
}

func project(obj *unstructured.Unstructured) Data {
	data := Data{Entries: map[string][]byte{}, Version: VersionOf(obj)}
	for field, encoded := range map[string]bool{"data": obj.GetKind() == "Secret", "binaryData": true} {
		entries, _ := obj.Object[field].(map[string]any)
		for key, value := range entries {
			text, _ := value.(string)
			data.Entries[key] = []byte(text)
			if encoded {
				// The API server wrote this base64, so it is valid.
				data.Entries[key], _ = base64.StdEncoding.DecodeString(text)
			}
		}
	}
	return data
}
