package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/equality"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/errclass"
)

// Finalize implements lifecycle.Finalizer.
func (r *reconciler) Finalize(ctx context.Context, p *pass) error {
	run := r.newRun(p)
	run.IsBrief(&p.State.deletedAt, depgraph.Together)
	if err := run.uninstall(ctx); err != nil {
		return err
	}
	if err := run.deleteChart(ctx, run.hr.Status.HelmChart); err != nil || run.ownChartName() == run.hr.Status.HelmChart {
		return err
	}
	return run.deleteChart(ctx, run.ownChartName())
}

// uninstall returns nil once the release is gone, or is to stay.
func (r *run) uninstall(ctx context.Context) error {
	if r.hr.Status.ReleaseName == "" {
		return nil
	}
	if r.Suspended {
		return r.abandon("it is suspended")
	}
	err := r.connect(ctx)
	if errors.Is(err, refs.ErrNotFound) {
		return r.abandon("its kubeconfig is gone")
	}
	if err == nil {
		err = r.uninstallAsAccount(ctx)
	}
	if _, class := errclass.Of(err); err != nil && class == errclass.Retryable && isForbidden(err) && r.connection != nil && r.connection.Target.AccountIsGone(ctx) {
		return r.abandon("its ServiceAccount is gone")
	}
	return err
}

// isForbidden goes by the text, since Helm flattens some of its errors.
func isForbidden(err error) bool { return strings.Contains(err.Error(), "is forbidden") }

func (r *run) uninstallAsAccount(ctx context.Context) error {
	waiting := errclass.Wait(meta.ProgressingReason, errors.New("uninstalling release "+r.hr.Status.ReleaseName))
	if job := r.State.job; job != nil {
		if ended, _ := r.tend(ctx); !ended {
			if _, progress, _ := job.Poll(); len(progress.Problems) > 0 {
				waiting = fmt.Errorf("%w: waiting for %s", waiting, progress.Problems[0])
			}
			return cmp.Or(r.State.obstacle.err, waiting)
		}
		job.Cancel()
		// The job may have run in another cluster than the spec now names.
		if err := r.connect(ctx); err != nil {
			return err
		}
	}
	if r.hr.Status.ReleaseName == "" {
		return nil
	}
	if err := r.graph.AwaitDependants(ctx, r.Watches, r.dependant(), r.State.deletedAt, r.Now()); err != nil {
		return err
	}
	if err := r.read(ctx, r.hr.Status.ReleaseIdentity); err != nil {
		return err
	}
	claims, err := r.findFluxClaims(ctx, r.askForFlux)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(claims, func(claim fluxClaim) bool { return !claim.Suspended }) {
		return cmp.Or(r.handBack(), r.State.obstacle.err, waiting)
	}
	historyToPurge := r.stored.Newest != nil && !r.hr.Spec.Uninstall.KeepHistory
	if r.stored.Newest != nil && !r.ownsRelease() || !r.stored.Exists() && !historyToPurge && len(r.inventory) == 0 {
		return nil
	}
	if heir, err := r.findHeir(ctx); err != nil || heir != "" {
		if err == nil {
			r.Event(delivery.ReasonOrphaned, fmt.Sprintf("Release %s stays, because HelmRelease %s names it too", r.releaseName(), heir))
		}
		return err
	}
	if obstacle := r.State.obstacle; obstacle.err != nil {
		if reason, _ := errclass.Of(obstacle.err); reason != failed(decide.Uninstall) {
			r.State.obstacle.err = nil
		} else if r.Now().Before(obstacle.retryAt) {
			r.WakeAt(obstacle.retryAt)
			return obstacle.err
		}
	}
	r.start(decide.Uninstall, helm.Uninstall).remedy = false
	return cmp.Or(r.State.obstacle.err, waiting)
}

// findHeir names another HelmRelease that wants our release, as after a rename.
// It asks the server, since the heir may have been made a moment ago.
func (r *run) findHeir(ctx context.Context) (string, error) {
	var list helmv1.HelmReleaseList
	if err := r.process.Manager.GetAPIReader().List(ctx, &list); err != nil {
		return "", err
	}
	i := slices.IndexFunc(list.Items, func(other helmv1.HelmRelease) bool {
		// In another namespace, the same words name another kubeconfig.
		elsewhere := other.Namespace != r.hr.Namespace && other.Spec.KubeConfig != nil && delivery.IsRetargeted(other.Delivery(), r.cluster)
		access := cluster.Access{Namespace: other.Namespace, ServiceAccountName: other.Spec.ServiceAccountName, KubeConfig: other.Spec.KubeConfig}
		return !elsewhere && other.DeletionTimestamp == nil && other.WantedRelease() == r.stored.Identity &&
			r.options.tenancy.MayClaim(ctx, r.Watches, access, r.hr.Namespace) && equality.Semantic.DeepEqual(other.Spec.KubeConfig, r.hr.Spec.KubeConfig)
	})
	if i < 0 {
		return "", nil
	}
	return list.Items[i].Namespace + "/" + list.Items[i].Name, nil
}

// abandon reports the release that stays behind.
func (r *run) abandon(cause string) error {
	identity := r.hr.Status.ReleaseIdentity
	r.Warn(delivery.ReasonOrphaned, fmt.Sprintf("Deleted without uninstalling release %s/%s, because %s", identity.TargetNamespace, identity.ReleaseName, cause))
	return nil
}
