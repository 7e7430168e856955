package reconciler

import (
	"context"

	"github.com/spf13/pflag"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/build/kustomize"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/kustomize-controller/internal/desired"
	"fairlead.dev/kustomize-controller/internal/platform"
)

// Options are the controller's own flags.
type Options struct {
	engine           delivery.Options
	allowRemoteFiles bool
}

// BindFlags adds the flags that set o.
func (o *Options) BindFlags(flags *pflag.FlagSet) {
	o.engine.BindFlags(flags)
	flags.BoolVar(&o.allowRemoteFiles, "allow-remote-files", false, "Let kustomization files name files by HTTP or HTTPS URL.")
}

// Register has process reconcile Kustomizations.
func Register(ctx context.Context, process *controller.Process, options Options) error {
	engine, err := delivery.NewEngine(ctx, process, delivery.Kind{
		GroupVersionKind: kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind), List: &kustomizev1.KustomizationList{},
		Labels: tracker.KustomizationLabels, FieldManager: core.KustomizeFieldManager, FluxController: cluster.FluxKustomize,
	}, options.engine)
	if err != nil {
		return err
	}
	kustomize.StartWorker()
	builder := &desired.Builder{
		Sources: engine.Sources, Refs: process.Refs, Artifacts: engine.Artifacts, Tenancy: engine.Tenancy, Keyring: engine.Keyring,
		Renderer: render.New(render.Options{AllowRemoteFiles: options.allowRemoteFiles}),
	}
	return lifecycle.Register(process.Host, &reconciler{
		engine: engine, builder: builder, keeper: artifact.NewKeeper(engine.Artifacts.Keep), allowRemoteFiles: options.allowRemoteFiles,
		platform: platform.NewFinder(process.Manager.GetCache(), builder, engine.Graph),
	})
}
