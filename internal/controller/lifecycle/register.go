package lifecycle

import (
	"maps"
	"reflect"
	"strings"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest/fieldset"
)

// Host is the process that drivers run in.
type Host struct {
	Manager  manager.Manager
	Recorder record.EventRecorder
	Clock    clock.PassiveClock
	// Clients reach the cluster as the controller itself.
	Clients watch.Clients
	// Concurrent is how many passes of each kind may be at work at once.
	Concurrent int
	// Shard, if set, picks the objects to drive. The cache still holds all, since a move may cross shards.
	Shard labels.Selector
	// Queues, if set, can wake the objects of each kind that is driven.
	Queues *Queues
	// Finalizers, if set, learns of each kind that has a finalizer.
	Finalizers *Finalizers
}

func (h Host) drives(obj client.Object) bool {
	return h.Shard == nil || h.Shard.Matches(labels.Set(obj.GetLabels()))
}

// Register has the host drive the kind T, a pointer to an API type, with reconciler.
func Register[T core.Object, S any](host Host, reconciler Reconciler[T, S]) error {
	kind := reflect.TypeFor[T]().Elem().Name()
	d := &driver[T, S]{
		host: host, kind: kind, reconciler: reconciler,
		client:  client.WithFieldOwner(host.Manager.GetClient(), core.LifecycleFieldManager),
		log:     host.Manager.GetLogger().WithValues("kind", kind),
		entries: map[types.NamespacedName]*entry[T, S]{},
	}
	gvk, err := d.client.GroupVersionKindFor(newObject[T]())
	if err != nil {
		return err
	}
	// Discovery cannot be asked, since the CRD may come later.
	plural, _ := apimeta.UnsafeGuessKindToResource(gvk)
	d.resource, d.listKind = plural.GroupResource(), gvk.GroupVersion().WithKind(kind+"List")
	if _, applies := any(newObject[T]()).(core.Deliverer); applies {
		d.namespaces = newTerminationPool(host.Clients)
	}
	if d.finalizer, _ = reconciler.(Finalizer[T, S]); d.finalizer != nil && host.Finalizers != nil {
		host.Finalizers.Resources = append(host.Finalizers.Resources, d.resource)
		host.Finalizers.releases = append(host.Finalizers.releases, d.releaseAll)
	}
	options := slotsFor(host.Concurrent, d.namespaces != nil)
	newQueue := func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
		queue := priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = limiter })
		d.queue = newFairQueue(queue, options, d.remoteOf)
		host.Queues.offer(kind, func(name types.NamespacedName) { d.queue.Add(reconcile.Request{NamespacedName: name}) })
		return d.queue
	}
	return builder.ControllerManagedBy(host.Manager).
		Named(strings.ToLower(kind)).
		For(newObject[T](), builder.WithPredicates(predicate.Funcs{UpdateFunc: d.noteUpdate})).
		WithOptions(controller.Options{MaxConcurrentReconciles: options.Size + options.MaxStalled, NewQueue: newQueue}).
		Complete(d)
}

func newObject[T core.Object]() T {
	obj, _ := reflect.TypeAssert[T](reflect.New(reflect.TypeFor[T]().Elem()))
	return obj
}

// asksForWork passes over status and finalizer changes, which are the driver's own.
func asksForWork(update event.UpdateEvent) bool {
	before, after := update.ObjectOld, update.ObjectNew
	return before.GetUID() != after.GetUID() ||
		before.GetGeneration() != after.GetGeneration() ||
		!before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) ||
		len(after.GetFinalizers()) < len(before.GetFinalizers()) ||
		!maps.Equal(before.GetAnnotations(), after.GetAnnotations()) ||
		!maps.Equal(before.GetLabels(), after.GetLabels())
}

// Trim is the cache transform for a Host's manager. It drops what no reconciler
// needs, and an approval that came from a manifest and not from a person.
func Trim(cached any) (any, error) {
	if obj, ok := cached.(client.Object); ok {
		trim(obj)
	}
	return cached, nil
}

func trim(obj client.Object) {
	annotations := obj.GetAnnotations()
	if fieldset.FromSource(obj, core.ApproveAnnotation) {
		delete(annotations, core.ApproveAnnotation)
	}
	delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
	obj.SetAnnotations(annotations)
	obj.SetManagedFields(nil)
}
