package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/helm-controller/internal/claims"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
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
	if reason, _ := errclass.Of(b.state.upkeep.err); reason != decide.Uninstall.Failed() && reason != decide.HandBack.Failed() {
		b.state.upkeep = backoff{}
	}
	if err := b.read(ctx, b.hr.Status.ReleaseIdentity); err != nil {
		return err
	}
	found, err := b.findFluxClaims(ctx, nil)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(found, func(claim claims.FluxClaim) bool { return !claim.Suspended }) {
		return b.startUpkeep(decide.HandBack, helm.HandBack, nil).Err
	}
	historyToPurge := b.stored.Newest != nil && !b.hr.Spec.Uninstall.KeepHistory
	if b.stored.Newest != nil && !b.record().IsOwned() || !b.stored.Exists() && !historyToPurge && len(b.Inventory) == 0 {
		return nil
	}
	if heir, err := b.rivals().FindHeir(ctx, b.stored.Identity); err != nil || heir != "" {
		if err == nil {
			b.Event(core.OrphanedReason, fmt.Sprintf("Release %s stays, because HelmRelease %s names it too", b.stored.Name(), heir))
		}
		return err
	}
	if !b.stored.Exists() && !historyToPurge {
		return b.DeleteAll(ctx)
	}
	leftovers, err := b.Leftovers(ctx, b.removal())
	if err != nil {
		return errclass.Retry(decide.Uninstall.Failed(), err)
	}
	return b.startUpkeep(decide.Uninstall, helm.Uninstall, leftovers).Err
}
