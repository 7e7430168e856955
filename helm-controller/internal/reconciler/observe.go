package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"helm.sh/helm/v4/pkg/release/common"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/claims"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/helm-controller/internal/record"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/errclass"
)

// othersTurn is how long a revision that someone else has begun may stay pending.
const othersTurn = 15 * time.Second

const reasonUnlocked = "Unlocked"

// observe finds out how the release stands. It sets isOurs, unless it fails or a job runs.
func (b *backend) observe(ctx context.Context) error {
	if err := b.connectHelm(); err != nil {
		return err
	}
	if err := b.pollJobs(ctx); err != nil || b.state.job != nil {
		return err
	}
	b.takeRequests()
	if err := b.findRelease(ctx); err != nil {
		b.MarkHealthUnknown()
		return err
	}
	// Someone else's revision is not the one that was found healthy.
	if b.record().Newest() == nil {
		b.Status.Healthy = nil
	}
	if claim, err := b.observeFlux(ctx); err != nil {
		return err
	} else if claim != nil {
		return b.leaveToFlux(claim)
	}
	if err := b.awaitOthers(ctx); err != nil {
		return err
	}
	if !b.stored.Exists() && b.record().Failures().OfAction == 0 && b.Status.Phase != core.PhaseAwaitingApproval {
		b.Status.Phase = ""
	}
	b.isOurs = true
	return nil
}

// takeRequests counts failures from zero if a person asks for it.
func (b *backend) takeRequests() {
	status := &b.hr.Status
	reset, request := b.hr.Annotations[helmv1.ResetRetriesAnnotation], b.hr.Annotations[core.ReconcileAnnotation]
	requested := b.Requested && request != b.state.request
	if requested || reset != "" && reset != status.LastHandledResetAt {
		b.record().ForgetFailures()
		b.state.attempt, b.state.upkeep = attempt{inputs: b.state.attempt.inputs}, backoff{}
	}
	if status.LastHandledResetAt = cmp.Or(reset, status.LastHandledResetAt); requested {
		b.state.request, b.state.stored = request, nil
	}
}

// findRelease reads the release that the status names or, once that is gone, the one that the spec does.
func (b *backend) findRelease(ctx context.Context) error {
	status, wanted := &b.hr.Status, b.hr.WantedRelease()
	if status.ReleaseName != "" && status.ReleaseIdentity != wanted {
		if err := b.read(ctx, status.ReleaseIdentity); err != nil || b.stored.Exists() && b.record().IsOwned() {
			return err
		}
		status.ReleaseIdentity, status.History = helmv1.ReleaseIdentity{}, nil
	}
	if err := b.read(ctx, wanted); err != nil {
		return err
	}
	return b.checkOwner(ctx, b.stored)
}

// awaitOthers deals with a revision that is under way although no job of ours runs. One that stays pending is marked as failed.
func (b *backend) awaitOthers(ctx context.Context) error {
	if !b.stored.Exists() || !b.stored.Revisions[0].Status.IsPending() && b.stored.Revisions[0].Status != common.StatusUninstalling {
		b.state.pendingSince = time.Time{}
		return nil
	}
	newest, patience := b.stored.Revisions[0], min(othersTurn, b.Spec.Timeout)
	// A second uninstall would make the first fail.
	mayBeOthers := b.state.upkeep.err == nil
	if newest.Status.IsPending() {
		// Flux sees an action through although it is suspended meanwhile.
		if mayBeOthers = b.record().Newest() == nil; b.stored.FluxOrigin().Name != "" {
			patience = b.hr.Spec.TimeoutOr(b.hr.Spec.Upgrade.Timeout)
		}
	}
	if mayBeOthers && b.InGracePeriod(&b.state.pendingSince, patience) {
		return errclass.Wait(meta.ProgressingReason, fmt.Errorf(
			"someone else has left revision %d of release %s %s; waiting a moment for them to finish", newest.Version, b.stored.Name(), newest.Status))
	}
	if !newest.Status.IsPending() {
		return nil
	}
	if err := b.connection.Unlock(ctx, b.stored); err != nil {
		return fmt.Errorf("unlocking release %s: %w", b.stored.Name(), err)
	}
	b.Event(reasonUnlocked, fmt.Sprintf("Revision %d of release %s was left %s, and now counts as failed", newest.Version, b.stored.Name(), newest.Status))
	b.state.stored = nil
	return b.read(ctx, b.stored.Identity)
}

func (b *backend) observer() helm.Observer {
	return helm.Observer{Owner: b.Owner(), Compatibility: helm.CompatibilityOf(&b.hr.Spec)}
}

func (b *backend) read(ctx context.Context, identity helmv1.ReleaseIdentity) error {
	known := b.state.stored
	stored, err := b.connection.Observe(ctx, b.Watches, b.observer(), identity, known, b.hr.Spec.Interval.Duration)
	if err != nil {
		return err
	}
	b.stored, b.state.stored = stored, stored
	if stored != known && stored.Newest != nil {
		stored.Newest.Conceal(b.state.secrets)
	}
	b.record().SyncHistory()
	b.state.tracer.Trace(ctx, b.observed(), b.Inventory, b.Now())
	return nil
}

func (b *backend) record() record.Release {
	return record.Release{HelmRelease: b.hr, Stored: b.stored, Owner: b.Owner()}
}

// recordRevision puts a revision and its objects on record.
func (b *backend) recordRevision(identity helmv1.ReleaseIdentity, release *helm.Release, snapshot helmv1.Snapshot) {
	b.record().Add(identity, snapshot)
	for id, entry := range release.Inventory() {
		entry.Job = b.Inventory[id].Job
		b.Inventory[id] = entry
	}
	b.StoreInventory()
}

func (b *backend) rivals() claims.Rivals {
	return claims.Rivals{Release: b.hr, Owner: b.Owner(), Place: b.Place, Engine: b.engine, Watches: b.Watches}
}

func (b *backend) checkOwner(ctx context.Context, stored *helm.Stored) error {
	return b.rivals().CheckOwner(ctx, stored, func() bool { return b.InGracePeriod(&b.state.conflictSince, depgraph.DeletionWindow) })
}
