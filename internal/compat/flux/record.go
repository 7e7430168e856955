package flux

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

// recordDelay bounds the wait for the controller's own watch to show a write.
const recordDelay = 10 * time.Second

// Confine has to succeed before an app applies a translated build. It puts the limits of an installation
// in force, as the app's own identity: so only an app that may write to the controllers' namespace can set any.
func Confine(ctx context.Context, sub *watch.Subscriber, tenancy cluster.Tenancy, target *cluster.Target, in Installation, objects []manifest.Object) error {
	if target.Host != "" {
		// A cluster without Fairlead has no such namespace, and nobody to confine.
		if err := Record(ctx, target.Client, cluster.SystemNamespace, in, objects); !apierrors.IsNotFound(err) {
			return errclass.Retry(core.AccessDeniedReason, err)
		}
		return nil
	}
	inForce := func(ctx context.Context) (bool, error) {
		limits, err := tenancy.FluxLimits(ctx, sub)
		if limits == nil || err != nil {
			return len(in.Limits.Flags) == 0, err
		}
		_, changed, conflict := limits.With(in.Limits)
		return in.Declared || !changed && conflict == nil, refuseExempt(*limits, objects)
	}
	done, err := inForce(ctx)
	if !done && err == nil {
		err = Record(ctx, target.Client, tenancy.Namespace(), in, objects)
		if apierrors.IsForbidden(err) && tenancy.IsLockedDown() {
			return nil
		} else if err == nil {
			err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, recordDelay, true, inForce)
		}
	}
	return errclass.Retry(core.AccessDeniedReason, err)
}

// opens reports whether an object lets someone deploy from its namespace.
func opens(id manifest.ID) bool { return IsApp(id) || isRoleBinding(id) }

// refuseExempt keeps a repository from putting tenants where the limits do not hold.
func refuseExempt(limits cluster.FluxLimits, objects []manifest.Object) error {
	for _, obj := range objects {
		if len(limits.Flags) > 0 && opens(obj.ID) && slices.Contains(limits.Exempt, obj.Namespace) {
			return fmt.Errorf("%s could let a tenant into a namespace where Flux's limits do not hold; "+
				"take %s out of exemptNamespaces in the ConfigMap %s", obj.Describe(), obj.Namespace, cluster.FluxLimitsName)
		}
	}
	return nil
}

// Record adds the limits of an installation to the ConfigMap in namespace. objects are about to be applied.
func Record(ctx context.Context, client dynamic.Interface, namespace string, in Installation, objects []manifest.Object) error {
	if len(in.Limits.Flags) == 0 {
		return nil
	}
	if err := record(ctx, client, namespace, in, objects); err != nil {
		return fmt.Errorf("recording Flux's limits on tenants in the ConfigMap %s/%s: %w", namespace, cluster.FluxLimitsName, err)
	}
	return nil
}

func record(ctx context.Context, client dynamic.Interface, namespace string, in Installation, objects []manifest.Object) error {
	configMaps := client.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace)
	live, err := configMaps.Get(ctx, cluster.FluxLimitsName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		live = &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
		live.SetName(cluster.FluxLimitsName)
	} else if err != nil || in.Declared {
		return err
	}
	data, _, _ := unstructured.NestedStringMap(live.Object, "data")
	before, err := cluster.ParseFluxLimits(data)
	if err != nil {
		return err
	}
	limits, changed, err := before.With(in.Limits)
	switch {
	case err != nil || !changed:
		return err
	case live.GetLabels()[kustomizev1.NameLabel] != "":
		return fmt.Errorf("it comes from git, so add these there: %s", DescribeLimits(in.Limits))
	case in.Declared:
		limits = in.Limits
	case len(before.Flags) == 0:
		// Only now can it be told who is no tenant. Later, nothing but an administrator's edit exempts anyone.
		apps, err := listApps(ctx, client)
		if err != nil {
			return err
		}
		exempt, roots := bystanders(apps, in.Namespace, objects)
		limits.Exempt, limits.Admins = slices.Concat(limits.Exempt, exempt), slices.Concat(limits.Admins, in.Limits.Admins, roots)
		limits.Exempt = slices.DeleteFunc(limits.Exempt, func(name string) bool { return name == namespace })
	}
	if err := unstructured.SetNestedStringMap(live.Object, limits.Data(), "data"); err != nil {
		return err
	}
	if live.GetUID() == "" {
		_, err = configMaps.Create(ctx, live, metav1.CreateOptions{FieldManager: core.LifecycleFieldManager})
	} else {
		_, err = configMaps.Update(ctx, live, metav1.UpdateOptions{FieldManager: core.LifecycleFieldManager})
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
		return record(ctx, client, namespace, in, objects)
	}
	return err
}

// listApps returns the Kustomizations and HelmReleases of both tools.
func listApps(ctx context.Context, client dynamic.Interface) (apps []unstructured.Unstructured, err error) {
	for theirs, resource := range map[string]string{KustomizeGroup: "kustomizations", HelmGroup: "helmreleases"} {
		for name, versions := range map[string][]string{theirs: versionsOf(theirs), groups[theirs].ours: {version}} {
			for _, version := range versions {
				list, err := client.Resource(schema.GroupVersionResource{Group: name, Version: version, Resource: resource}).List(ctx, metav1.ListOptions{})
				if err == nil {
					apps = append(apps, list.Items...)
					break
				} else if !apierrors.IsNotFound(err) {
					return nil, err
				}
			}
		}
	}
	return apps, nil
}

// bystanders returns the namespaces that hold apps but nothing that was written for Flux, and the
// roots in Flux's namespace that name no account, which the default account would lock out.
func bystanders(apps []unstructured.Unstructured, fluxNamespace string, objects []manifest.Object) (exempt, roots []string) {
	ofFlux := map[string]bool{fluxNamespace: true}
	for _, obj := range objects {
		ofFlux[obj.Namespace] = ofFlux[obj.Namespace] || opens(obj.ID)
	}
	for _, app := range apps {
		compatibility, _, _ := unstructured.NestedString(app.Object, "spec", "compatibility")
		if compatibility != "" || IsGroup(app.GroupVersionKind().Group) {
			ofFlux[app.GetNamespace()] = true
		}
	}
	for _, app := range apps {
		id, labels := manifest.IDOf(&app), app.GetLabels()
		account, _, _ := unstructured.NestedString(app.Object, "spec", "serviceAccountName")
		parent := manifest.ID{Group: id.Group, Kind: id.Kind, Namespace: labels[kustomizev1.NamespaceLabel], Name: labels[kustomizev1.NameLabel]}
		isChild := parent != id && parent.Name != "" && ofFlux[parent.Namespace] || labels[helmv1.NameLabel] != ""
		switch {
		case !ofFlux[id.Namespace]:
			exempt = append(exempt, id.Namespace)
		case id.Namespace == fluxNamespace && id.Group == kustomizev1.GroupVersion.Group &&
			account == "" && !isChild && app.GetAnnotations()[AdoptionAnnotation] == "":
			roots = append(roots, id.String())
		}
	}
	return exempt, roots
}
