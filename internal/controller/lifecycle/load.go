package lifecycle

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/controller/watch"
)

// longestCacheLag is how long our own write wins over a cache that has not shown it. After that it may have been lost.
const longestCacheLag = 10 * time.Second

// begin loads the object and the memory of it. It returns nil if the object is gone, or another's.
func (d *driver[T, S]) begin(ctx context.Context, request reconcile.Request) (*Pass[T, S], error) {
	obj, entry, err := d.load(ctx, request)
	if apierrors.IsNotFound(err) {
		d.forget(request.NamespacedName)
	}
	if entry == nil {
		return nil, client.IgnoreNotFound(err)
	}
	saved, err := encodeStatus(obj)
	if err != nil {
		return nil, err
	}
	return &Pass[T, S]{Object: obj, State: &entry.state, Watches: entry.watches, Fence: entry.gate, driver: d, entry: entry, saved: saved}, nil
}

func (d *driver[T, S]) load(ctx context.Context, request reconcile.Request) (T, *entry[T, S], error) {
	obj := newObject[T]()
	if err := d.client.Get(ctx, request.NamespacedName, obj); err != nil {
		return obj, nil, err
	}
	if selective, is := d.reconciler.(Selective[T]); is && !selective.Drives(obj) || !d.host.drives(obj) {
		d.forget(request.NamespacedName)
		return obj, nil, nil
	}
	known := d.known(request.NamespacedName)
	switch {
	case known == nil || known.uid != obj.GetUID():
		return obj, d.startAfresh(request, obj), nil
	case known.watches.SawRestore() || known.cacheInDoubt.Load():
		return d.loadLive(ctx, request, obj, known)
	case known.written == nil || !watch.Older(obj.GetResourceVersion(), (*known.written).GetResourceVersion()):
		known.written = nil
		return obj, known, nil
	case time.Since(known.writtenAt) > longestCacheLag:
		return d.loadLive(ctx, request, obj, known)
	}
	// A stale status would lose inventory entries, so our own write wins over the cache.
	obj, _ = (*known.written).DeepCopyObject().(T)
	return obj, known, nil
}

// loadLive asks the server, until the cache agrees with it. After a restore of etcd the
// memory of the object is about a history that no longer exists, so it goes as at a restart.
func (d *driver[T, S]) loadLive(ctx context.Context, request reconcile.Request, cached T, known *entry[T, S]) (T, *entry[T, S], error) {
	live := newObject[T]()
	if err := d.host.Manager.GetAPIReader().Get(ctx, request.NamespacedName, live); err != nil {
		return live, nil, err
	}
	trim(live)
	writeWasLost := known.written != nil && watch.Older(live.GetResourceVersion(), (*known.written).GetResourceVersion())
	if writeWasLost || known.watches.SawRestore() || known.uid != live.GetUID() {
		d.logFor(live).Info("a cluster has gone back to an older state; verifying everything again")
		known = d.startAfresh(request, live)
	}
	known.written = nil
	known.cacheInDoubt.Store(live.GetResourceVersion() != cached.GetResourceVersion())
	return live, known, nil
}

// noteUpdate is told of each change in the cache, and reports whether it calls for a pass.
func (d *driver[T, S]) noteUpdate(update event.UpdateEvent) bool {
	name := client.ObjectKeyFromObject(update.ObjectNew)
	if watch.Older(update.ObjectNew.GetResourceVersion(), update.ObjectOld.GetResourceVersion()) {
		// With the cache in doubt, the passes have been reading the restored object already.
		if known := d.known(name); known != nil && !known.cacheInDoubt.Load() {
			known.watches.NoteRestore()
		}
	} else if !asksForWork(update) {
		return false
	}
	// The change may be the fix, so it does not wait among the hanging objects.
	d.queue.setHanging(reconcile.Request{NamespacedName: name}, false)
	return true
}

// peek returns the cache's own object, which must not be edited. A copy of a large inventory would cost too much at every write.
func (d *driver[T, S]) peek(name types.NamespacedName) (T, error) {
	obj := newObject[T]()
	return obj, d.client.Get(context.Background(), name, obj, client.UnsafeDisableDeepCopy)
}

func (d *driver[T, S]) remoteOf(request reconcile.Request) string {
	if obj, err := d.peek(request.NamespacedName); err == nil && obj.Schedule().KubeConfig != nil {
		return request.Namespace + "/" + obj.Schedule().KubeConfig.SecretRef.Name
	}
	return ""
}

func (d *driver[T, S]) known(name types.NamespacedName) *entry[T, S] {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.entries[name]
}

func (d *driver[T, S]) startAfresh(request reconcile.Request, obj T) *entry[T, S] {
	d.forget(request.NamespacedName)
	fresh := &entry[T, S]{uid: obj.GetUID(), reportedFailure: standingFailure(obj)}
	fresh.gate = fence.NewGate(func() error { return d.mayWriteFor(request.NamespacedName, fresh.uid) })
	fresh.watches = watch.NewSubscriber(func(after time.Duration) {
		d.queue.AddAfter(request, fresh.backoff.delayNews(after, time.Now()))
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries[request.NamespacedName] = fresh
	return fresh
}

func (d *driver[T, S]) forget(name types.NamespacedName) {
	d.mu.Lock()
	known := d.entries[name]
	delete(d.entries, name)
	d.mu.Unlock()
	if known == nil {
		return
	}
	known.gate.Close()
	known.watches.Release()
	if closer, ok := any(&known.state).(interface{ Close() }); ok {
		closer.Close()
	}
	d.queue.setHanging(reconcile.Request{NamespacedName: name}, false)
	forgetState(d.kind, name)
}
