// Command kustomize-controller keeps clusters equal to what Kustomizations build.
package main

import (
	"context"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/limits"
	"fairlead.dev/kustomize-controller/internal/reconciler"
)

// These are the rights of the locked-down set-up, in which the controller only
// watches, and writes by impersonation. The default set-up is cluster-admin.
//
// +kubebuilder:rbac:groups=kustomize.fairlead.dev,resources=kustomizations;kustomizations/status,verbs=patch
// +kubebuilder:rbac:groups=*,resources=*,verbs=list;watch
// +kubebuilder:rbac:groups=kustomize.fairlead.dev,resources=kustomizations,verbs=get
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=gitrepositories;ocirepositories;buckets;helmrepositories;helmcharts,verbs=patch
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;impersonate
// +kubebuilder:rbac:groups=delivery.fairlead.dev,resources=planpages,verbs=create;deletecollection
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// These let the controller outlast its manifests for long enough to take its finalizers off.
//
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get
// +kubebuilder:rbac:groups="",resources=serviceaccounts,resourceNames=kustomize-controller,verbs=get;patch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles;clusterrolebindings,resourceNames=fairlead-kustomize-controller-removal,verbs=create;patch

func main() {
	var options reconciler.Options
	controller.Main(controller.Program{
		Name:        "kustomize-controller",
		AddToScheme: kustomizev1.AddToScheme,
		Shards:      true,
		Limits:      append([]limits.Limit{limits.RemoteFileBytes, limits.RemoteFileTimeout}, limits.Delivery...),
		BindFlags:   options.BindFlags,
		Setup: func(ctx context.Context, process *controller.Process) error {
			return reconciler.Register(ctx, process, options)
		},
	})
}
