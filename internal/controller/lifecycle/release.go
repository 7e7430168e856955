package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"fairlead.dev/api/core"
)

const (
	parallelReleases = 32
	// eventsOfRelease bounds the events for one kind. The log has them all.
	eventsOfRelease = 200
)

// Finalizers knows the kinds on whose objects a process puts its finalizer. The zero value is usable.
type Finalizers struct {
	// Resources are those kinds.
	Resources []schema.GroupResource
	releases  []func(ctx context.Context, namespace string) error
}

// Release takes the finalizer off all their objects, of every shard, and deletes nothing. It is for a stopped
// controller that is being removed from a namespace: nobody else would ever let those objects go.
func (f *Finalizers) Release(ctx context.Context, namespace string) error {
	errs := make([]error, len(f.releases))
	var group sync.WaitGroup
	for i, release := range f.releases {
		group.Go(func() { errs[i] = release(ctx, namespace) })
	}
	group.Wait()
	return errors.Join(errs...)
}

func (d *driver[T, S]) releaseAll(ctx context.Context, namespace string) error {
	messages := map[client.ObjectKey]string{}
	// Another replica may still have been at work, so only a look that finds nothing ends this.
	for found := true; found; {
		objects, err := d.listAll(ctx)
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		var group errgroup.Group
		group.SetLimit(parallelReleases)
		found = false
		for _, obj := range objects {
			if !controllerutil.ContainsFinalizer(obj, core.Finalizer) {
				continue
			}
			found = true
			if name := client.ObjectKeyFromObject(obj); messages[name] == "" {
				if message := d.describeOrphans(obj, "Fairlead is being removed"); message != "" {
					messages[name] = message
					d.logFor(obj).Error(errors.New(message), "needs attention", "reason", core.OrphanedReason)
				}
			}
			group.Go(func() error {
				err := d.editFinalizers(ctx, &Pass[T, S]{Object: obj, entry: &entry[T, S]{}}, controllerutil.RemoveFinalizer)
				if apierrors.IsConflict(err) {
					return nil
				}
				return client.IgnoreNotFound(err)
			})
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("removing the finalizer of a %s: %w", d.kind, err)
		}
	}
	return d.warnNow(ctx, namespace, messages)
}

func (d *driver[T, S]) listAll(ctx context.Context) (objects []T, err error) {
	empty, err := d.client.Scheme().New(d.listKind)
	if err != nil {
		return nil, err
	}
	list, _ := empty.(client.ObjectList)
	if err := d.host.Manager.GetAPIReader().List(ctx, list); err != nil {
		return nil, err
	}
	err = apimeta.EachListItem(list, func(item runtime.Object) error {
		obj, _ := item.(T)
		objects = append(objects, obj)
		return nil
	})
	return objects, err
}

// warnNow does without the recorder, whose queue ends with the process.
func (d *driver[T, S]) warnNow(ctx context.Context, namespace string, messages map[client.ObjectKey]string) error {
	sent := 0
	for _, message := range messages {
		if sent++; sent > eventsOfRelease {
			break
		}
		now := metav1.Now()
		err := d.client.Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: namespace + "-"},
			InvolvedObject: *namespaceReference(namespace), Type: corev1.EventTypeWarning, Reason: core.OrphanedReason, Message: message,
			FirstTimestamp: now, LastTimestamp: now, Count: 1,
		})
		if err != nil {
			return err
		}
	}
	return nil
}
