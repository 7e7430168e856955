package flux

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/manifest"
)

var deploymentsResource = appsv1.SchemeGroupVersion.WithResource("deployments")

// IsPart reports whether a live object has Flux's label or image.
func IsPart(obj *unstructured.Unstructured) bool {
	return obj.GetLabels()[core.PartOfLabel] == "flux" || RunsFlux(obj)
}

// CarryLimits records the limits that a running Flux puts on tenants, and returns them. Any tenant can make a Deployment that
// looks like Flux's, so one counts only if it has Flux's rights. doubtful names the others that have limits.
func CarryLimits(ctx context.Context, client dynamic.Interface, namespace string) (limits cluster.FluxLimits, doubtful []string, err error) {
	deployments, err := cluster.Find(ctx, client.Resource(deploymentsResource), IsPart)
	if err != nil {
		return limits, nil, fmt.Errorf("looking for Flux: %w", err)
	} else if len(deployments) == 0 {
		return limits, nil, nil
	}
	var parts []*unstructured.Unstructured
	empowered := map[manifest.ID]bool{}
	bindings, err := client.Resource(rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return limits, nil, fmt.Errorf("looking for Flux: %w", err)
	}
	for i := range bindings.Items {
		binding := &bindings.Items[i]
		if IsPart(binding) || strings.HasPrefix(roleOf(binding), "crd-controller") {
			parts = append(parts, binding)
		} else if roleOf(binding) != "cluster-admin" {
			continue
		}
		for _, account := range accountsOf(binding) {
			empowered[account] = true
		}
	}
	for _, deployment := range deployments {
		account, _, _ := unstructured.NestedString(deployment.Object, "spec", "template", "spec", "serviceAccountName")
		if empowered[accountID(deployment.GetNamespace(), account)] {
			parts = append(parts, deployment)
		} else if alone, err := InstallationOf([]*unstructured.Unstructured{deployment}); err != nil || len(alone.Limits.Flags) > 0 {
			doubtful = append(doubtful, manifest.IDOf(deployment).String())
		}
	}
	found, err := InstallationOf(parts)
	if err != nil {
		return limits, nil, fmt.Errorf("reading Flux's limits on tenants: %w", err)
	}
	return found.Limits, doubtful, Record(ctx, client, namespace, found, nil)
}

// FollowRunning records the limits of a running Flux before a controller starts, and again whenever Flux gets other containers.
func FollowRunning(ctx context.Context, client dynamic.Interface, tenancy cluster.Tenancy) error {
	if tenancy.IsLockedDown() {
		return nil
	}
	carry := func(always bool) error {
		// A limit that was lifted in the ConfigMap stays lifted after a restart, whatever a stopped Flux still says.
		records, err := client.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(tenancy.Namespace()).
			List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + cluster.FluxLimitsName})
		if err == nil && (always || len(records.Items) == 0) {
			_, _, err = CarryLimits(ctx, client, tenancy.Namespace())
		}
		// Such a controller has no rights that a tenant could borrow.
		if apierrors.IsForbidden(err) {
			return nil
		}
		return err
	}
	if err := carry(false); err != nil {
		return err
	}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[bool](time.Second, time.Hour))
	context.AfterFunc(ctx, queue.ShutDown)
	go func() {
		for always, stopped := queue.Get(); !stopped; always, stopped = queue.Get() {
			if err := carry(always); err != nil {
				log.FromContext(ctx).Error(err, "Flux's limits on tenants are not in force")
				queue.AddRateLimited(always)
			} else {
				queue.Forget(always)
			}
			queue.Done(always)
		}
	}()
	informer := dynamicinformer.NewFilteredDynamicInformer(client, deploymentsResource, metav1.NamespaceAll, 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = core.PartOfLabel + "=flux" }).Informer()
	// The delay gathers the Deployments of one installation.
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(_ any, atStart bool) { queue.AddAfter(!atStart, time.Second) },
		UpdateFunc: func(before, after any) {
			if !reflect.DeepEqual(containersOf(before.(*unstructured.Unstructured)), containersOf(after.(*unstructured.Unstructured))) {
				queue.AddAfter(true, time.Second)
			}
		},
	})
	go informer.RunWithContext(ctx)
	return err
}
