package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/equality"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/fluxclaim"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/errclass"
)

// Finalize implements lifecycle.Finalizer.
func (r *reconciler) Finalize(ctx context.Context, p *pass) error {
	b := r.newBackend(p)
	err := b.App.Finalize(ctx, b)
	if b.ended.cancel(); err != nil {
		return err
	}
	return b.chart.DeleteOwn(ctx)
}

// Remove implements delivery.Backend.
func (b *backend) Remove(ctx context.Context) error {
	if job := b.state.job; job != nil && job.mayCancel() {
		job.Cancel()
	}
	if err := b.connectHelm(); err != nil {
		return err
	}
	if err := b.pollJobs(ctx); err != nil || b.hr.Status.ReleaseName == "" {
		return err
	}
	if b.state.job == nil {
		if err := b.startRemoval(ctx); err != nil || b.state.job == nil {
			return err
		}
	}
	message := "uninstalling release " + b.hr.Status.ReleaseName
	if _, progress, _ := b.state.job.Poll(); len(progress.Problems) > 0 {
		message += ": waiting for " + progress.Problems[0]
	}
	return cmp.Or(b.state.upkeep.err, errclass.Wait(meta.ProgressingReason, errors.New(message)))
}

// startRemoval starts no job if the release is gone, or is to stay.
func (b *backend) startRemoval(ctx context.Context) error {
	if reason, _ := errclass.Of(b.state.upkeep.err); reason != failed(decide.Uninstall) && reason != failed(decide.HandBack) {
		b.state.upkeep = backoff{}
	}
	if err := b.read(ctx, b.hr.Status.ReleaseIdentity); err != nil {
		return err
	}
	claims, err := b.findFluxClaims(ctx, nil)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(claims, func(claim fluxclaim.Claim) bool { return !claim.Suspended }) {
		return b.startUpkeep(decide.HandBack, helm.HandBack, nil).Err
	}
	historyToPurge := b.stored.Newest != nil && !b.hr.Spec.Uninstall.KeepHistory
	if b.stored.Newest != nil && !b.owns(b.stored) || !b.stored.Exists() && !historyToPurge && len(b.Inventory) == 0 {
		return nil
	}
	if heir, err := b.findHeir(ctx); err != nil || heir != "" {
		if err == nil {
			b.Event(core.OrphanedReason, fmt.Sprintf("Release %s stays, because HelmRelease %s names it too", b.releaseName(), heir))
		}
		return err
	}
	if !b.stored.Exists() && !historyToPurge {
		return b.DeleteAll(ctx)
	}
	leftovers, err := b.Leftovers(ctx, b.removal())
	if err != nil {
		return errclass.Retry(failed(decide.Uninstall), err)
	}
	return b.startUpkeep(decide.Uninstall, helm.Uninstall, leftovers).Err
}

// findHeir names another HelmRelease that wants our release, as after a rename.
// It asks the server, since the heir may have been made a moment ago.
func (b *backend) findHeir(ctx context.Context) (string, error) {
	var list helmv1.HelmReleaseList
	if err := b.Process.Manager.GetAPIReader().List(ctx, &list); err != nil {
		return "", err
	}
	i := slices.IndexFunc(list.Items, func(other helmv1.HelmRelease) bool {
		// In another namespace, the same words name another kubeconfig.
		elsewhere := other.Namespace != b.hr.Namespace && other.Spec.KubeConfig != nil && delivery.IsRetargeted(other.Delivery(), b.Cluster)
		access := cluster.Access{Namespace: other.Namespace, ServiceAccountName: other.Spec.ServiceAccountName, KubeConfig: other.Spec.KubeConfig}
		return !elsewhere && other.DeletionTimestamp == nil && other.WantedRelease() == b.stored.Identity &&
			b.Tenancy.MayClaim(ctx, b.Watches, access, b.hr.Namespace) && equality.Semantic.DeepEqual(other.Spec.KubeConfig, b.hr.Spec.KubeConfig)
	})
	if i < 0 {
		return "", nil
	}
	return list.Items[i].Namespace + "/" + list.Items[i].Name, nil
}
