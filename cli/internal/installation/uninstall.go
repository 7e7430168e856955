package installation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
)

const suspendReason = "fairlead uninstall"

// Step is one stage of an uninstall. Advance does what it can and names what is still there; it is called
// until that is nothing.
type Step struct {
	Doing, Done string
	Advance     func(context.Context, client.Client) (left string, err error)
}

// Uninstall returns the steps that remove Fairlead, of which none may begin before the last is done. They
// can be interrupted and run again. The namespace stays: it holds keys, and often Helm's records.
func Uninstall() []Step {
	return []Step{
		{"stopping the controllers", "Stopped the controllers", stopControllers},
		{"removing their rights", "Removed their accounts, rights and services", deleteSupport},
		{"releasing Fairlead's objects", "Suspended Fairlead's objects and removed their finalizers", releaseObjects},
		{"deleting the CRDs", "Deleted the CRDs", deleteCRDs},
	}
}

func list(ctx context.Context, c client.Client, kind schema.GroupVersionKind, options ...client.ListOption) ([]unstructured.Unstructured, error) {
	objects := &unstructured.UnstructuredList{}
	objects.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := c.List(ctx, objects, options...)
	return objects.Items, client.IgnoreNotFound(err)
}

func remove(ctx context.Context, c client.Client, obj client.Object) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(c.Delete(ctx, obj, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// stopControllers is done only when a look finds nothing, since a controller that manages itself from git puts
// its Deployment back. Deployments are looked at again last, for one that the last pod made as it went.
func stopControllers(ctx context.Context, c client.Client) (left string, err error) {
	apps := schema.GroupVersion{Group: "apps", Version: "v1"}
	for _, kind := range []schema.GroupVersionKind{apps.WithKind("Deployment"), apps.WithKind("ReplicaSet"), {Version: "v1", Kind: "Pod"}, apps.WithKind("Deployment")} {
		objects, err := list(ctx, c, kind, client.InNamespace(Namespace), partOfFairlead)
		if err != nil {
			return "", err
		}
		for _, obj := range objects {
			if !isController(&obj) {
				continue
			}
			if err := remove(ctx, c, &obj); err != nil {
				return "", err
			}
			left = manifest.IDOf(&obj).String() + " is still there"
		}
	}
	return left, nil
}

func deleteSupport(ctx context.Context, c client.Client) (string, error) {
	objects, err := Objects(DefaultRegistry)
	if err != nil {
		return "", err
	}
	for _, obj := range slices.Backward(objects) {
		if obj.GetKind() == "Namespace" || obj.GetKind() == crdKind {
			continue
		}
		if obj.GetKind() == rbacv1.ServiceAccountKind {
			err = releaseAccount(ctx, c, obj)
		}
		if err := errors.Join(err, remove(ctx, c, obj)); err != nil {
			return "", err
		}
	}
	return "", nil
}

// releaseAccount takes away what a running controller adds to its account. One that was killed has left its finalizer too.
func releaseAccount(ctx context.Context, c client.Client, account *unstructured.Unstructured) error {
	patch := fmt.Appendf(nil, `{"metadata":{"$deleteFromPrimitiveList/finalizers":[%q]}}`, core.Finalizer)
	err := client.IgnoreNotFound(c.Patch(ctx, account.DeepCopy(), client.RawPatch(types.StrategicMergePatchType, patch)))
	for _, kind := range []string{"ClusterRoleBinding", "ClusterRole"} {
		obj := &unstructured.Unstructured{}
		obj.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(kind))
		obj.SetName(core.RemovalRole(account.GetName()))
		err = errors.Join(err, remove(ctx, c, obj))
	}
	return err
}

// definitions returns Fairlead's CRDs, including those that this version does not know.
func definitions(ctx context.Context, c client.Client) ([]unstructured.Unstructured, error) {
	kind := schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: crdKind}
	names := &metav1.PartialObjectMetadataList{}
	names.SetGroupVersionKind(kind.GroupVersion().WithKind(crdKind + "List"))
	if err := c.List(ctx, names); err != nil {
		return nil, err
	}
	var crds []unstructured.Unstructured
	for _, item := range names.Items {
		if _, group, _ := strings.Cut(item.Name, "."); !core.IsFairleadGroup(group) {
			continue
		}
		crd := unstructured.Unstructured{}
		crd.SetGroupVersionKind(kind)
		if err := c.Get(ctx, client.ObjectKey{Name: item.Name}, &crd); err == nil {
			crds = append(crds, crd)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return crds, nil
}

// releaseObjects also suspends each object. A controller that runs outside the cluster cannot be stopped from
// here, and a suspension keeps it from putting its finalizer back or deleting anything.
func releaseObjects(ctx context.Context, c client.Client) (left string, err error) {
	crds, err := definitions(ctx, c)
	if err != nil {
		return "", err
	}
	for _, crd := range crds {
		group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		objects, err := list(ctx, c, schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind})
		if err != nil {
			return "", err
		}
		for _, obj := range objects {
			if !markReleased(&obj) {
				continue
			}
			if err := c.Update(ctx, &obj); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
				return "", err
			}
			left = manifest.IDOf(&obj).String() + " keeps changing"
		}
	}
	return left, nil
}

// markReleased reports whether it had to change obj.
func markReleased(obj *unstructured.Unstructured) bool {
	annotations := obj.GetAnnotations()
	_, ends := annotations[core.SuspendUntilAnnotation]
	removed := controllerutil.RemoveFinalizer(obj, core.Finalizer)
	if !removed && !ends && annotations[core.SuspendAnnotation] == suspendReason {
		return false
	}
	delete(annotations, core.SuspendUntilAnnotation)
	obj.SetAnnotations(annotations)
	return unstructured.SetNestedField(obj.Object, suspendReason, "metadata", "annotations", core.SuspendAnnotation) == nil
}

func deleteCRDs(ctx context.Context, c client.Client) (left string, err error) {
	// An object may have been created since the last step.
	if left, err := releaseObjects(ctx, c); left != "" || err != nil {
		return left, err
	}
	crds, err := definitions(ctx, c)
	if err != nil {
		return "", err
	}
	for _, crd := range crds {
		if err := remove(ctx, c, &crd); err != nil {
			return "", err
		}
		left = crd.GetName() + " is still there; one of its objects may have another program's finalizer"
	}
	return left, nil
}
