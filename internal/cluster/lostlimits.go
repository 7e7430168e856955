package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

// Find returns the objects that keep accepts. It reads in pages, so that the others take little memory.
func Find(ctx context.Context, from dynamic.ResourceInterface, keep func(*unstructured.Unstructured) bool) (found []*unstructured.Unstructured, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return from.List(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = 100, 0
	err = pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if obj, ok := item.(*unstructured.Unstructured); ok && keep(obj) {
			found = append(found, obj)
		}
		return nil
	})
	return found, err
}

// witnesses tell FluxLimits that were lost from none at all: the apps keep their Confined condition.
type witnesses struct {
	// cache, if set, has the apps of the kind that own lists. Those of the others cost requests.
	cache  client.Reader
	own    client.ObjectList
	others []dynamic.ResourceInterface
	mu     sync.Mutex
	// none says that no app was confined when last asked. sub clears it when the ConfigMap comes or goes.
	none atomic.Bool
	sub  *watch.Subscriber
}

// NoticingLoss returns a Tenancy whose CheckNotLost asks the cluster's apps. own is an empty list of the
// kind of app that cache has. Both are nil in a controller that caches none.
func (t Tenancy) NoticingLoss(server dynamic.Interface, cache client.Reader, own client.ObjectList) Tenancy {
	w := &witnesses{cache: cache, own: own}
	w.sub = watch.NewSubscriber(func(time.Duration) { w.none.Store(false) })
	if _, cached := own.(*kustomizev1.KustomizationList); !cached {
		w.others = append(w.others, server.Resource(kustomizev1.GroupVersion.WithResource("kustomizations")))
	}
	if _, cached := own.(*helmv1.HelmReleaseList); !cached {
		w.others = append(w.others, server.Resource(helmv1.GroupVersion.WithResource("helmreleases")))
	}
	t.witnesses = w
	return t
}

// CheckNotLost fails if the ConfigMap has gone, as it does with the controllers' namespace: that must free no tenant.
// A new object cannot be told from a tenant's then, so it fails while any app was confined.
func (t Tenancy) CheckNotLost(ctx context.Context, sub *watch.Subscriber, namespace string, wasConfined bool) error {
	if namespace == t.namespace {
		return nil
	}
	limits, err := t.FluxLimits(ctx, sub)
	lost := limits == nil && wasConfined
	// Under the controller's own default account nobody gains its rights, and a tenant could forge the condition to stop all others.
	if err == nil && limits == nil && !lost && t.witnesses != nil && t.DefaultServiceAccount == "" {
		lost, err = t.askWitnesses(ctx)
	}
	if err != nil || !lost {
		return err
	}
	return errclass.Retry(core.AccessDeniedReason, fmt.Errorf(
		"the ConfigMap %s/%s, which confined tenants, is gone; restore it, or create it empty to lift the limits", t.namespace, FluxLimitsName))
}

func (t Tenancy) askWitnesses(ctx context.Context) (lost bool, err error) {
	w := t.witnesses
	w.mu.Lock()
	defer w.mu.Unlock()
	// It is set before the search, so that a ConfigMap which comes meanwhile clears it.
	if w.none.Swap(true) {
		return false, nil
	}
	if _, err = t.FluxLimits(ctx, w.sub); err == nil {
		lost, err = w.anyConfined(ctx)
	}
	if lost || err != nil {
		w.none.Store(false)
	}
	return lost, err
}

func (w *witnesses) anyConfined(ctx context.Context) (found bool, err error) {
	if w.cache != nil {
		list, _ := w.own.DeepCopyObject().(client.ObjectList)
		if err = w.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err == nil {
			err = apimeta.EachListItem(list, func(item runtime.Object) error {
				app, ok := item.(core.Object)
				found = found || ok && apimeta.FindStatusCondition(app.Lifecycle().Conditions, core.ConfinedCondition) != nil
				return nil
			})
		}
		if found || err != nil {
			return found, err
		}
	}
	for _, apps := range w.others {
		if confined, err := Find(ctx, apps, isConfined); len(confined) > 0 {
			return true, nil
		} else if err != nil && !apierrors.IsNotFound(err) {
			return false, fmt.Errorf("looking for confined apps: %w", err)
		}
	}
	return false, nil
}

func isConfined(app *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(app.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(condition any) bool {
		fields, _ := condition.(map[string]any)
		return fields["type"] == core.ConfinedCondition
	})
}
