package reconciler

import (
	"context"
	"fmt"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/claims"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/helm-controller/internal/tenants"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/errclass"
)

const reasonHandedBack = "HandedBack"

func (b *backend) findFluxClaims(ctx context.Context, watches *watch.Subscriber) ([]claims.FluxClaim, error) {
	return claims.FluxFinder{
		Release: b.hr, Stored: b.stored, Connection: b.connection, Local: b.fluxReleases, Watches: watches, WithoutRemote: &b.state.withoutRemoteFlux,
	}.Find(ctx)
}

// observeFlux returns the HelmRelease of Flux's that reconciles the release, if any.
func (b *backend) observeFlux(ctx context.Context) (*claims.FluxClaim, error) {
	found, err := b.findFluxClaims(ctx, b.Watches)
	// Where nothing points to Flux, a failing watch must not stop the release.
	if err != nil && b.stored.FluxOrigin().Name != "" && b.record().Newest() == nil {
		return nil, err
	}
	for _, claim := range found {
		made := claim.Name == b.stored.FluxOrigin()
		if !claim.Suspended && (claim.Begun || made) {
			return &claim, nil
		}
		b.fluxVouches = b.fluxVouches || made && claim.Vouches(b.stored.Revisions[0].Version, &b.hr.Spec)
	}
	return nil, nil
}

// leaveToFlux serves a release that Flux reconciles. It writes only to give up what was ours.
func (b *backend) leaveToFlux(claim *claims.FluxClaim) error {
	// Helm copies a revision's labels to the next, and writes them again for as long as that is pending.
	if b.hr.Status.ReleaseName == "" && (!b.record().IsOwned() || b.stored.Revisions[0].Status.IsPending()) {
		return errclass.Wait(core.OwnershipConflictReason,
			fmt.Errorf("the release %s is reconciled by Flux's HelmRelease %s; suspend that to take the release over", b.stored.Name(), claim.Name))
	}
	return b.startUpkeep(decide.HandBack, helm.HandBack, nil).Err
}

func (b *backend) recordHandBack() {
	status := &b.hr.Status
	if status.ReleaseName != "" {
		b.Event(reasonHandedBack, fmt.Sprintf("Handed release %s back to Flux", b.stored.Name()))
	}
	b.ReplaceInventory(inventory.Set{})
	b.ForgetHealth()
	b.Reset()
	status.Translation, status.Phase = nil, ""
	for _, condition := range []string{helmv1.ReleasedCondition, helmv1.TestSuccessCondition, helmv1.RemediatedCondition} {
		b.Forget(condition)
	}
}

func (b *backend) limits() tenants.Limits {
	return tenants.Limits{
		HelmRelease: b.hr, Tenancy: b.Tenancy, Target: b.Target, Watches: b.Watches, Local: b.Process.Clients.Dynamic, Secrets: b.state.secrets,
	}
}
