package watch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kwatch "k8s.io/apimachinery/pkg/watch"
)

// client-go's reflector would do for the happy path, but it hides whether it is
// failing, and a failing watch must never pass for "nothing changed".

const (
	pageSize     = 500
	listTimeout  = time.Minute
	watchTimeout = 20 * time.Minute
	minPause     = 100 * time.Millisecond
	maxPause     = 30 * time.Second
	// A refusal seldom ends soon.
	maxPauseWhenRefused = 5 * time.Minute
)

var crdResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// IsLasting reports whether a feed's error is an answer of the server that will not end soon.
func IsLasting(err error) bool {
	return errors.Is(err, ErrNotServed) || isRefusal(err)
}

func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
}

func (f *Feed[T]) run(ctx context.Context) {
	for pause := minPause; ctx.Err() == nil; pause *= 2 {
		started := time.Now()
		err := f.listAndWatch(ctx)
		if time.Since(started) > maxPause {
			pause = minPause
		}
		switch {
		case err == nil:
			pause = minPause
			continue
		case apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			// Routine: the next list reports whatever was missed.
		case apierrors.IsNotFound(err):
			f.replaceWithNothing()
			if f.awaitCRD(ctx) {
				pause = minPause
			}
		default:
			f.fail(fmt.Errorf("watching %s: %w", f.scope.Resource.GroupResource(), err))
		}
		if pause = min(pause, maxPauseWhenRefused); !isRefusal(err) {
			pause = min(pause, maxPause)
		}
		f.rest(ctx, pause)
	}
}

func (f *Feed[T]) rest(ctx context.Context, pause time.Duration) {
	started := time.Now()
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	case <-f.hurry:
		time.Sleep(minPause - time.Since(started))
	}
}

func (f *Feed[T]) replaceWithNothing() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name := range f.items {
		f.wake(name, 0)
	}
	f.items = nil
	f.conclude(fmt.Errorf("%s: %w", f.scope.Resource.GroupResource(), ErrNotServed))
}

// awaitCRD blocks until the CRD behind the feed exists, and reports whether it
// had to wait for that.
func (f *Feed[T]) awaitCRD(ctx context.Context) bool {
	started := time.Now()
	options := Scope{Name: f.scope.Resource.GroupResource().String()}.options()
	// Without a version the server waits for its cache to catch up with etcd, which an older etcd lets fail after three seconds.
	options.ResourceVersion = "0"
	events, err := f.pool.clients.Metadata.Resource(crdResource).Watch(ctx, options)
	if err != nil {
		return false
	}
	defer events.Stop()
	<-events.ResultChan()
	return time.Since(started) > time.Second
}

// listAndWatch returns nil if the watch has broken off. It resumes only one that has timed out: a server
// whose etcd was restored accepts any resourceVersion, and says nothing until it has counted that far again.
func (f *Feed[T]) listAndWatch(ctx context.Context) error {
	listed, err := f.list(ctx)
	if err != nil {
		return err
	}
	for version, first := listed.version, true; ; first = false {
		options, timeout := f.scope.options(), (watchTimeout + rand.N(watchTimeout)).Truncate(time.Second)
		options.ResourceVersion, options.AllowWatchBookmarks, options.TimeoutSeconds = version, true, new(int64(timeout.Seconds()))
		timesOut := time.Now().Add(timeout)
		events, err := f.pool.watch(ctx, f.scope, options)
		if err != nil {
			return err
		}
		started := time.Now()
		// Only now, because an account may be allowed to list but not to watch.
		if first {
			f.replace(listed)
		}
		switch version, err = f.follow(events, version); {
		case err != nil:
			return err
		case time.Since(started) < time.Second:
			// client-go retries some connection errors, and then returns a watch that ends at once.
			return errors.New("the server ended the watch")
		case time.Now().Before(timesOut):
			return nil
		}
	}
}

func (f *Feed[T]) list(ctx context.Context) (snapshot[T], error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	listed := snapshot[T]{items: map[types.NamespacedName]T{}, versions: map[types.NamespacedName]string{}}
	options := f.scope.options()
	options.Limit = pageSize
	for {
		page, err := f.pool.list(ctx, f.scope, options)
		if err != nil {
			return listed, err
		}
		err = meta.EachListItem(page, func(obj runtime.Object) error {
			name, version, err := identify(obj)
			listed.items[name], listed.versions[name] = f.pool.project(obj), version
			if !Older(version, listed.lastChange) {
				listed.lastChange = version
			}
			return err
		})
		if err != nil {
			return listed, err
		}
		list, err := meta.ListAccessor(page)
		if err != nil {
			return listed, err
		}
		if options.Continue, listed.version = list.GetContinue(), list.GetResourceVersion(); options.Continue == "" {
			return listed, nil
		}
	}
}

// follow takes in events until the watch ends, and returns the version to resume from.
func (f *Feed[T]) follow(events kwatch.Interface, version string) (string, error) {
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == kwatch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		name, reached, err := identify(event.Object)
		if err != nil {
			return "", err
		}
		version = reached
		if event.Type == kwatch.Deleted {
			f.remove(name, version)
		} else if event.Type != kwatch.Bookmark {
			f.put(name, f.pool.project(event.Object), version)
		}
	}
	return version, nil
}

func identify(obj runtime.Object) (types.NamespacedName, string, error) {
	accessor, err := meta.Accessor(obj)
	if err != nil {
		return types.NamespacedName{}, "", err
	}
	return types.NamespacedName{Namespace: accessor.GetNamespace(), Name: accessor.GetName()}, accessor.GetResourceVersion(), nil
}
