package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/phrase"
)

// A Kustomization or HelmRelease that goes with its namespace or its CRD leaves its objects: nobody has asked for those to go.

const orphansToShow = 50

var (
	namespaceResource = corev1.SchemeGroupVersion.WithResource("namespaces")
	crdResource       = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
)

func newTerminationPool(clients watch.Clients) *watch.Pool[bool] {
	isTerminating := func(obj metav1.Object) bool { return obj.GetDeletionTimestamp() != nil }
	return watch.NewMetadataPool(clients, isTerminating, func(before, after bool) (bool, time.Duration) { return before != after, 0 })
}

// namespaceIsTerminating stops an app before Kubernetes empties its namespace. Its optional variables and
// values may go first, and a build without them could drop objects in other namespaces.
func (d *driver[T, S]) namespaceIsTerminating(ctx context.Context, pass *Pass[T, S]) bool {
	if d.namespaces == nil {
		return false
	}
	feed := d.namespaces.Feed(ctx, pass.Watches, watch.Scope{Resource: namespaceResource})
	view, _ := feed.Get(pass.Watches, types.NamespacedName{Name: pass.Object.GetNamespace()})
	return view.Item
}

// reportCascade reports whether a deleted app goes with its namespace or CRD, and then says what it leaves.
func (d *driver[T, S]) reportCascade(ctx context.Context, pass *Pass[T, S]) (bool, error) {
	if d.namespaces == nil {
		return false, nil
	}
	obj := pass.Object
	if goes, err := d.goesWith(ctx, obj, namespaceResource, obj.GetNamespace()); goes || err != nil {
		if message := d.describeOrphans(obj, "its namespace is being deleted"); goes && message != "" {
			d.logFor(obj).Error(errors.New(message), "needs attention", "reason", core.OrphanedReason)
			d.host.Recorder.Event(namespaceReference(obj.GetNamespace()), corev1.EventTypeWarning, core.OrphanedReason, message)
		}
		return goes, err
	}
	goes, err := d.goesWith(ctx, obj, crdResource, d.resource.String())
	if message := d.describeOrphans(obj, "its CRD is being deleted"); goes && message != "" {
		pass.Warn(core.OrphanedReason, message)
	}
	return goes, err
}

// goesWith asks the server, since a watch of the container can be behind that of obj.
func (d *driver[T, S]) goesWith(ctx context.Context, obj T, resource schema.GroupVersionResource, name string) (bool, error) {
	// A locked-down controller may list, but not get.
	list, err := d.host.Clients.Metadata.Resource(resource).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil {
		return false, fmt.Errorf("asking whether %s %s is being deleted: %w", resource.Resource, name, err)
	}
	if len(list.Items) == 0 {
		return true, nil
	}
	// A container that was forced out and made again brings back what was being deleted in it.
	container := list.Items[0]
	return container.DeletionTimestamp != nil || obj.GetDeletionTimestamp().Before(&container.CreationTimestamp), nil
}

// namespaceReference is the subject of an event about what is in a terminating namespace, which takes no events.
// Kubernetes keeps those about a namespace in default.
func namespaceReference(name string) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: name}
}

// describeOrphans returns "" if obj has applied nothing.
func (d *driver[T, S]) describeOrphans(obj T, cause string) string {
	app, applies := any(obj).(core.Deliverer)
	if !applies {
		return ""
	}
	orphans := ListInventory(app.Delivery())
	if orphans == "" {
		return ""
	}
	return shorten(fmt.Sprintf("%s %s/%s does not delete its objects, because %s. Left in place: %s",
		d.kind, obj.GetNamespace(), obj.GetName(), cause, orphans), maxEventBytes)
}

// ListInventory names an app's objects for a message, with secret names masked.
func ListInventory(status *core.DeliveryStatus) string {
	if status.Inventory == nil {
		return ""
	}
	var ids []manifest.ID
	for _, entry := range status.Inventory.Entries {
		if id, err := manifest.ParseID(entry.ID); err == nil {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, manifest.ID.Compare)
	var mask redact.Set
	mask.Add(status.Inventory.SecretNames...)
	return mask.Text(phrase.List(phrase.Strings(ids), ", ", orphansToShow))
}
