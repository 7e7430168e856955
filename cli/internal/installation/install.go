package installation

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/manifest"
)

var partOfFairlead = client.MatchingLabels{core.PartOfLabel: core.PartOfFairlead}

// isController tells Fairlead's Deployments, and what they own, from others that share their label.
func isController(obj client.Object) bool {
	return strings.HasSuffix(obj.GetLabels()["app.kubernetes.io/name"], "-controller")
}

// Controller is one of the controllers' Deployments.
type Controller struct {
	Name  string `json:"name"`
	Image string `json:"image"`
}

// Controllers lists those that are installed.
func Controllers(ctx context.Context, c client.Client) ([]Controller, error) {
	var list appsv1.DeploymentList
	if err := c.List(ctx, &list, client.InNamespace(Namespace), partOfFairlead); err != nil {
		return nil, err
	}
	controllers := []Controller{}
	for _, deployment := range list.Items {
		if isController(&deployment) {
			controllers = append(controllers, Controller{deployment.Name, deployment.Spec.Template.Spec.Containers[0].Image})
		}
	}
	return controllers, nil
}

// RegistryInUse returns the registry of the installed controllers, or else the default.
func RegistryInUse(ctx context.Context, c client.Client) (string, error) {
	controllers, err := Controllers(ctx, c)
	if err != nil || len(controllers) == 0 {
		return DefaultRegistry, err
	}
	return path.Dir(controllers[0].Image), nil
}

// Install applies objects, and reports how many it created or changed. Unless forced, it writes nothing if
// someone else has set any field otherwise: undoing a locked-down install would hand tenants the cluster.
// beforeControllers runs once the namespace is there.
func Install(ctx context.Context, c client.Client, objects []*unstructured.Unstructured, force bool, beforeControllers func() error) (changed int, err error) {
	before := make([]*unstructured.Unstructured, len(objects))
	for i, obj := range objects {
		if before[i], err = find(ctx, c, obj); err != nil {
			return 0, err
		}
		if before[i] == nil {
			continue
		}
		if before[i].GetDeletionTimestamp() != nil {
			// A controller that starts now would take a CRD's deletion for the wish to delete every workload.
			return 0, fmt.Errorf(`%s is being deleted; run "fairlead uninstall" to let it go without harm to workloads, then install again`, manifest.IDOf(obj))
		}
		if force {
			continue
		}
		err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj.DeepCopy()), client.DryRunAll)
		if apierrors.IsConflict(err) {
			return 0, fmt.Errorf("%s was installed or changed by other means (%w); upgrade it by those, or pass --force-conflicts, which also undoes a locked-down install", manifest.IDOf(obj), err)
		} else if err != nil {
			return 0, fmt.Errorf("%s: %w", manifest.IDOf(obj), err)
		}
	}
	for i, obj := range objects {
		if i == slices.IndexFunc(objects, func(obj *unstructured.Unstructured) bool { return obj.GetKind() == "Deployment" }) {
			if err := beforeControllers(); err != nil {
				return changed, err
			}
		}
		applied := obj.DeepCopy()
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.ForceOwnership); err != nil {
			return changed, fmt.Errorf("%s: %w", manifest.IDOf(obj), err)
		}
		if before[i] == nil || before[i].GetResourceVersion() != applied.GetResourceVersion() {
			changed++
		}
	}
	return changed, nil
}

// Part is the state of one CRD or controller.
type Part struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Problem is empty if the part works.
	Problem string `json:"problem,omitempty"`
}

// Missing is the Problem of a part that does not exist.
const Missing = "it is not installed"

// Survey looks at the CRDs and Deployments among objects.
func Survey(ctx context.Context, c client.Client, objects []*unstructured.Unstructured) ([]Part, error) {
	var parts []Part
	for _, obj := range objects {
		if !slices.Contains([]string{crdKind, "Deployment"}, obj.GetKind()) {
			continue
		}
		live, err := find(ctx, c, obj)
		if err != nil {
			return nil, err
		}
		parts = append(parts, Part{Kind: obj.GetKind(), Name: obj.GetName(), Problem: problemOf(live)})
	}
	return parts, nil
}

func problemOf(live *unstructured.Unstructured) string {
	if live == nil {
		return Missing
	}
	if replicas, found, _ := unstructured.NestedInt64(live.Object, "spec", "replicas"); found && replicas == 0 {
		return "it is scaled to zero"
	}
	return health.Assess(live, nil).Message
}

// find returns the live form of obj, or nil.
func find(ctx context.Context, c client.Client, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(obj.GroupVersionKind())
	if err := c.Get(ctx, client.ObjectKeyFromObject(obj), live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}
