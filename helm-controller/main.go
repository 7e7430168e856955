// Command helm-controller keeps Helm releases equal to what HelmReleases ask for.
package main

import (
	"context"
	"io"
	"log"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/reconciler"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/limits"
)

// These are the rights of the locked-down set-up, in which the controller only
// watches, and writes by impersonation. The default set-up is cluster-admin.
//
// +kubebuilder:rbac:groups=helm.fairlead.dev,resources=helmreleases;helmreleases/status,verbs=patch
// +kubebuilder:rbac:groups=*,resources=*,verbs=list;watch
// +kubebuilder:rbac:groups=helm.fairlead.dev,resources=helmreleases,verbs=get
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=helmcharts,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=gitrepositories;ocirepositories;buckets;helmrepositories,verbs=patch
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;impersonate
// +kubebuilder:rbac:groups=delivery.fairlead.dev,resources=planpages,verbs=create;deletecollection
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// These let the controller outlast its manifests for long enough to take its finalizers off.
//
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get
// +kubebuilder:rbac:groups="",resources=serviceaccounts,resourceNames=helm-controller,verbs=get;patch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles;clusterrolebindings,resourceNames=fairlead-helm-controller-removal,verbs=create;patch

func main() {
	// Helm's warnings go to the standard logger, and quote values.
	log.SetOutput(io.Discard)

	var options delivery.Options
	controller.Main(controller.Program{
		Name:        "helm-controller",
		AddToScheme: helmv1.AddToScheme,
		Shards:      true,
		Limits:      append([]limits.Limit{limits.UnpackedChartBytes}, limits.Delivery...),
		BindFlags:   options.BindFlags,
		Setup: func(ctx context.Context, process *controller.Process) error {
			helmchart.ApplyLimit()
			return reconciler.Register(ctx, process, options)
		},
	})
}
