package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"helm.sh/helm/v4/pkg/release/common"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/errclass"
)

const (
	snapshotsToKeep = 5
	// othersTurn is how long a revision that someone else has begun may stay pending.
	othersTurn = 15 * time.Second
)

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
	if b.newestSnapshot() == nil {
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
	if !b.stored.Exists() && *b.failures() == 0 && b.Status.Phase != core.PhaseAwaitingApproval {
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
		b.forgetFailures()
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
		if err := b.read(ctx, status.ReleaseIdentity); err != nil || b.stored.Exists() && b.owns(b.stored) {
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
		if mayBeOthers = b.newestSnapshot() == nil; b.stored.FluxOrigin().Name != "" {
			patience = b.hr.Spec.TimeoutOr(b.hr.Spec.Upgrade.Timeout)
		}
	}
	if mayBeOthers && b.InGracePeriod(&b.state.pendingSince, patience) {
		return errclass.Wait(meta.ProgressingReason, fmt.Errorf(
			"someone else has left revision %d of release %s %s; waiting a moment for them to finish", newest.Version, b.releaseName(), newest.Status))
	}
	if !newest.Status.IsPending() {
		return nil
	}
	if err := b.connection.Unlock(ctx, b.stored); err != nil {
		return fmt.Errorf("unlocking release %s: %w", b.releaseName(), err)
	}
	b.Event(reasonUnlocked, fmt.Sprintf("Revision %d of release %s was left %s, and now counts as failed", newest.Version, b.releaseName(), newest.Status))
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
	history := slices.DeleteFunc(b.hr.Status.History, func(snapshot helmv1.Snapshot) bool { return stored.Find(snapshot.Version) == nil })
	for i := range history {
		history[i].Status = stored.Find(history[i].Version).Status.String()
	}
	b.hr.Status.History = history
	b.state.tracer.Trace(ctx, b.observed(), b.Inventory, b.Now())
	return nil
}

func (b *backend) owns(stored *helm.Stored) bool {
	return len(stored.Revisions) > 0 && stored.Revisions[0].Owner == b.Owner()
}

// checkOwner refuses a release that another HelmRelease has and still names, in this cluster.
func (b *backend) checkOwner(ctx context.Context, stored *helm.Stored) error {
	if stored.Newest == nil || b.owns(stored) {
		return nil
	}
	if elsewhere := stored.Newest.Snapshot.Namespace; stored.Exists() && elsewhere != stored.Identity.TargetNamespace {
		return errclass.Retry(core.OwnershipConflictReason, fmt.Errorf("a release named %s is stored in %s already, for the namespace %s",
			stored.Identity.ReleaseName, stored.Identity.StorageNamespace, elsewhere))
	}
	owner := stored.Revisions[0].Owner
	if owner.Name == "" {
		return nil
	}
	if stored.Exists() && b.Target.IsOfAnotherInstall(ctx, owner, b.Owner()) {
		return errclass.Retry(core.OwnershipConflictReason, fmt.Errorf("the release %s belongs to HelmRelease %s", stored.Name(), owner.SeenBy(b.Owner())))
	}
	if owner.NamespacedName == b.Name {
		return nil
	}
	node, err := b.Graph.Node(ctx, b.Watches, depgraph.Ref{Kind: helmv1.HelmReleaseKind, Namespace: owner.Namespace, Name: owner.Name})
	other := &helmv1.HelmRelease{}
	if node == nil || node.Decode(other) != nil || other.Status.ReleaseIdentity != stored.Identity || delivery.IsRetargeted(other.Delivery(), b.Cluster) {
		return err
	}
	err = fmt.Errorf("the release %s belongs to HelmRelease %s", stored.Name(), owner)
	if node.Terminating || b.InGracePeriod(&b.state.conflictSince, depgraph.DeletionWindow) {
		return errclass.Wait(core.OwnershipConflictReason, err)
	}
	return errclass.Retry(core.OwnershipConflictReason, err)
}

func (b *backend) releaseName() string { return b.stored.Name() }

// newestSnapshot returns the status's entry for the newest revision, or nil if someone else made that.
func (b *backend) newestSnapshot() *helmv1.Snapshot {
	history := b.hr.Status.History
	if b.stored.Newest == nil || len(history) == 0 || !b.owns(b.stored) {
		return nil
	}
	if newest := b.stored.Newest.Snapshot; history[0].Version != newest.Version || !history[0].LastDeployed.Equal(&newest.LastDeployed) {
		return nil
	}
	return &history[0]
}

// record puts a revision and its objects on record.
func (b *backend) record(identity helmv1.ReleaseIdentity, release *helm.Release, snapshot helmv1.Snapshot) {
	status := &b.hr.Status
	older := slices.DeleteFunc(status.History, func(other helmv1.Snapshot) bool { return other.Version >= snapshot.Version })
	status.History = append([]helmv1.Snapshot{snapshot}, older[:min(len(older), snapshotsToKeep-1)]...)
	status.ReleaseIdentity = identity
	for id, entry := range release.Inventory() {
		entry.Job = b.Inventory[id].Job
		b.Inventory[id] = entry
	}
	b.StoreInventory()
}

// rollbackTarget is the revision to go back to, or 0. A failed upgrade leaves
// the one before it deployed; failed tests come after that was superseded.
func (b *backend) rollbackTarget() int {
	testsCount := b.hr.Spec.Test.Enable && !decide.PolicyFor(&b.hr.Spec, helmv1.ActionUpgrade).IgnoreTests
	for _, wanted := range []common.Status{common.StatusDeployed, common.StatusSuperseded} {
		for _, revision := range b.stored.Revisions[1:] {
			if revision.Status == wanted && (!testsCount || testState(b.snapshotOf(revision.Version)) != decide.TestsFailed) {
				return revision.Version
			}
		}
	}
	return 0
}

func (b *backend) snapshotOf(version int) *helmv1.Snapshot {
	if i := slices.IndexFunc(b.hr.Status.History, func(snapshot helmv1.Snapshot) bool { return snapshot.Version == version }); i >= 0 {
		return &b.hr.Status.History[i]
	}
	return nil
}

func testState(snapshot *helmv1.Snapshot) decide.TestState {
	if snapshot == nil || snapshot.TestHooks == nil {
		return decide.Untested
	}
	for _, test := range *snapshot.TestHooks {
		if test.Phase == "Failed" {
			return decide.TestsFailed
		}
	}
	return decide.TestsPassed
}

func (b *backend) forceRequest() string {
	if request := b.hr.Annotations[helmv1.ForceUpgradeAnnotation]; request != b.hr.Status.LastHandledForceAt {
		return request
	}
	return ""
}

// releaseState describes the newest revision as if it were all that is wanted.
func (b *backend) releaseState() decide.State {
	state := decide.State{LastAction: b.hr.Status.LastAttemptedReleaseAction, Failures: *b.failures(), Matches: true}
	if b.stored.Newest == nil {
		return state
	}
	state.Status, state.CanRollBack = b.stored.Revisions[0].Status, b.rollbackTarget() > 0
	state.RollbackFailed = apimeta.IsStatusConditionFalse(b.hr.Status.Conditions, helmv1.RemediatedCondition)
	state.EverDeployed = state.LastAction != helmv1.ActionInstall && len(b.stored.Revisions) > 1 ||
		slices.ContainsFunc(b.stored.Revisions, func(revision helm.Revision) bool { return revision.Status == common.StatusDeployed })
	snapshot := b.newestSnapshot()
	if state.Foreign = snapshot == nil; !state.Foreign {
		state.MadeBy, state.Tests = snapshot.Action, testState(snapshot)
	}
	return state
}

// wantedState compares the newest revision with want. Failures count only for the inputs that they happened with.
func (b *backend) wantedState() decide.State {
	state, snapshot, newest := b.releaseState(), b.newestSnapshot(), b.stored.Newest
	if state.Force = b.forceRequest() != ""; b.want.InputsID != b.hr.Status.LastAttemptedInputs {
		state.Failures = 0
	}
	state.Matches = snapshot != nil && snapshot.BuildDigest == b.want.BuildDigest && newest.Compatibility == helm.CompatibilityOf(&b.hr.Spec) &&
		newest.HasValues(b.want.Values, b.hr.Spec.Upgrade.PreserveValues)
	return state
}
