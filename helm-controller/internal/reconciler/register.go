package reconciler

import (
	"context"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/chartsource"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
)

// Register has process reconcile HelmReleases.
func Register(ctx context.Context, process *controller.Process, options delivery.Options) error {
	engine, err := delivery.NewEngine(ctx, process, delivery.Kind{
		GroupVersionKind: helmv1.GroupVersion.WithKind(helmv1.HelmReleaseKind), List: &helmv1.HelmReleaseList{},
		Labels: tracker.HelmReleaseLabels, FieldManager: core.HelmFieldManager, FluxController: cluster.FluxHelm,
	}, options)
	if err != nil {
		return err
	}
	helmrevision.StartWorker()
	return lifecycle.Register(process.Host, &reconciler{
		engine: engine, runner: helm.NewRunner(process.Concurrent),
		charts: chartsource.NewPool(process.Clients), fluxReleases: helm.NewFluxReleases(process.Clients),
	})
}
