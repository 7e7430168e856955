package helmchart

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/source-controller/internal/sweeper"
)

// How long memory is held after its last use. A tree is large, and wanted only just after a commit.
const (
	treeIdle   = 5 * time.Second
	lookupIdle = 15 * time.Minute
)

func (r *reconciler) addSweepers(process *controller.Process) error {
	charts := sweeper.Kind[*sourcev1.HelmChart]{
		Name:       sourcev1.HelmChartKind,
		Artifact:   func(chart *sourcev1.HelmChart) *core.Artifact { return chart.Status.Artifact },
		CanRestore: func(chart *sourcev1.HelmChart) bool { return r.sourceIsAtHand(process.Manager.GetCache(), chart) },
		Restore: func(ctx context.Context, watches *watch.Subscriber, chart *sourcev1.HelmChart) error {
			return (&job{reconciler: r, chart: chart, watches: watches, started: time.Now()}).restore(ctx)
		},
	}
	caches := manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(context.Context) {
			r.trees.expire(treeIdle)
			r.lookups.expire(lookupIdle)
			if err := r.downloads.collect(); err != nil {
				process.Manager.GetLogger().Error(err, "sweeping downloaded charts")
			}
		}, r.SweepInterval)
		return nil
	})
	return errors.Join(sweeper.Register(process, r.Store, r.SweepInterval, charts), process.Manager.Add(caches))
}

// sourceIsAtHand keeps a restore from failing, and then backing off, only because it came before the source's.
func (r *reconciler) sourceIsAtHand(cache client.Reader, chart *sourcev1.HelmChart) bool {
	ctx, cancel := context.WithTimeout(context.Background(), r.SweepInterval)
	defer cancel()
	name := types.NamespacedName{Namespace: chart.Namespace, Name: chart.Spec.SourceRef.Name}
	switch chart.Spec.SourceRef.Kind {
	case sourcev1.GitRepositoryKind:
		var source sourcev1.GitRepository
		return cache.Get(ctx, name, &source) == nil && r.Store.Holds(source.Status.Artifact)
	case sourcev1.BucketKind:
		var source sourcev1.Bucket
		return cache.Get(ctx, name, &source) == nil && r.Store.Holds(source.Status.Artifact)
	}
	return true
}
