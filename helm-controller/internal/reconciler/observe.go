package reconciler

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/errclass"
)

const snapshotsToKeep = 5

// observe reads the release that the status names or, once that is gone, the one that the spec does.
func (r *run) observe(ctx context.Context) error {
	status, wanted := &r.hr.Status, r.hr.WantedRelease()
	if status.ReleaseName != "" && status.ReleaseIdentity != wanted {
		if err := r.read(ctx, status.ReleaseIdentity); err != nil || r.stored.Exists() && r.ownsRelease() {
			return err
		}
		status.ReleaseIdentity, status.History = helmv1.ReleaseIdentity{}, nil
	}
	if err := r.read(ctx, wanted); err != nil {
		return err
	}
	return r.checkOwner(ctx)
}

func (r *run) observer() helm.Observer {
	return helm.Observer{Owner: r.owner(), Compatibility: helm.CompatibilityOf(&r.hr.Spec)}
}

func (r *run) read(ctx context.Context, identity helmv1.ReleaseIdentity) error {
	known := r.State.stored
	stored, err := r.connection.Observe(ctx, r.Watches, r.observer(), identity, known, r.hr.Spec.Interval.Duration)
	if err != nil {
		return err
	}
	r.stored, r.State.stored = stored, stored
	if stored != known && stored.Newest != nil {
		stored.Newest.Conceal(r.State.secrets)
	}
	history := slices.DeleteFunc(r.hr.Status.History, func(snapshot helmv1.Snapshot) bool { return stored.Find(snapshot.Version) == nil })
	for i := range history {
		history[i].Status = stored.Find(history[i].Version).Status.String()
	}
	r.hr.Status.History = history
	r.traceSecrets(ctx)
	return nil
}

func (r *run) ownsRelease() bool {
	return len(r.stored.Revisions) > 0 && r.stored.Revisions[0].Owner == r.owner()
}

// checkOwner refuses a release that another HelmRelease has and still names, in this cluster.
func (r *run) checkOwner(ctx context.Context) error {
	if r.stored.Newest == nil || r.ownsRelease() {
		return nil
	}
	if elsewhere := r.stored.Newest.Snapshot.Namespace; r.stored.Exists() && elsewhere != r.stored.Identity.TargetNamespace {
		return errclass.Retry(delivery.ReasonOwnershipConflict, fmt.Errorf("a release named %s is stored in %s already, for the namespace %s",
			r.stored.Identity.ReleaseName, r.stored.Identity.StorageNamespace, elsewhere))
	}
	owner := r.stored.Revisions[0].Owner
	if owner.Name == "" {
		return nil
	}
	if r.stored.Exists() && r.connection.Target.IsOfAnotherInstall(ctx, owner, r.owner()) {
		return errclass.Retry(delivery.ReasonOwnershipConflict, fmt.Errorf("the release %s belongs to HelmRelease %s", r.releaseName(), owner.SeenBy(r.owner())))
	}
	if owner.NamespacedName == r.name {
		return nil
	}
	node, err := r.graph.Node(ctx, r.Watches, depgraph.Ref{Kind: helmv1.HelmReleaseKind, Namespace: owner.Namespace, Name: owner.Name})
	other := &helmv1.HelmRelease{}
	if node == nil || node.Decode(other) != nil || other.Status.ReleaseIdentity != r.stored.Identity || delivery.IsRetargeted(other.Delivery(), r.cluster) {
		return err
	}
	err = fmt.Errorf("the release %s belongs to HelmRelease %s", r.releaseName(), owner)
	if node.Terminating || r.IsBrief(&r.State.waitingSince, depgraph.Together) {
		return errclass.Wait(delivery.ReasonOwnershipConflict, err)
	}
	return errclass.Retry(delivery.ReasonOwnershipConflict, err)
}

func (r *run) releaseName() string {
	return r.stored.Identity.TargetNamespace + "/" + r.stored.Identity.ReleaseName
}

// newestSnapshot returns the status's entry for the newest revision, or nil if someone else made that.
func (r *run) newestSnapshot() *helmv1.Snapshot {
	history := r.hr.Status.History
	if r.stored.Newest == nil || len(history) == 0 || !r.ownsRelease() {
		return nil
	}
	if newest := r.stored.Newest.Snapshot; history[0].Version != newest.Version || !history[0].LastDeployed.Equal(&newest.LastDeployed) {
		return nil
	}
	return &history[0]
}

// record puts a revision and its objects on record.
func (r *run) record(identity helmv1.ReleaseIdentity, release *helm.Release, snapshot helmv1.Snapshot) {
	status := &r.hr.Status
	older := slices.DeleteFunc(status.History, func(other helmv1.Snapshot) bool { return other.Version >= snapshot.Version })
	status.History = append([]helmv1.Snapshot{snapshot}, older[:min(len(older), snapshotsToKeep-1)]...)
	status.ReleaseIdentity = identity
	maps.Copy(r.inventory, release.Inventory())
	r.saveInventory(r.inventory)
}

func (r *run) saveInventory(set inventory.Set) {
	r.inventory, r.hr.Status.Inventory = set, set.EncodeFor(r.cluster, &r.State.trace.Names)
}

// rollbackTarget is the revision to go back to, or 0. A failed upgrade leaves
// the one before it deployed; failed tests come after that was superseded.
func (r *run) rollbackTarget() int {
	testsCount := r.hr.Spec.Test.Enable && !decide.PolicyFor(&r.hr.Spec, helmv1.ActionUpgrade).IgnoreTests
	for _, wanted := range []common.Status{common.StatusDeployed, common.StatusSuperseded} {
		for _, revision := range r.stored.Revisions[1:] {
			if revision.Status == wanted && (!testsCount || testState(r.snapshotOf(revision.Version)) != decide.TestsFailed) {
				return revision.Version
			}
		}
	}
	return 0
}

func (r *run) snapshotOf(version int) *helmv1.Snapshot {
	if i := slices.IndexFunc(r.hr.Status.History, func(snapshot helmv1.Snapshot) bool { return snapshot.Version == version }); i >= 0 {
		return &r.hr.Status.History[i]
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

// failures points at the count for the last install or upgrade.
func (r *run) failures() *int {
	if r.hr.Status.LastAttemptedReleaseAction == helmv1.ActionInstall {
		return &r.hr.Status.InstallFailures
	}
	return &r.hr.Status.UpgradeFailures
}

func (r *run) forceRequest() string {
	if request := r.hr.Annotations[helmv1.ForceUpgradeAnnotation]; request != r.hr.Status.LastHandledForceAt {
		return request
	}
	return ""
}

func (r *run) releaseState() decide.State {
	state := decide.State{LastAction: r.hr.Status.LastAttemptedReleaseAction, Failures: *r.failures(), Force: r.forceRequest() != ""}
	if r.stored.Newest == nil {
		return state
	}
	state.Status, state.CanRollBack = r.stored.Revisions[0].Status, r.rollbackTarget() > 0
	state.EverDeployed = slices.ContainsFunc(r.stored.Revisions, func(revision helm.Revision) bool { return revision.Status == common.StatusDeployed }) ||
		state.LastAction != helmv1.ActionInstall && len(r.stored.Revisions) > 1
	snapshot := r.newestSnapshot()
	if state.Foreign = snapshot == nil; !state.Foreign {
		state.MadeBy, state.Tests = snapshot.Action, testState(snapshot)
		state.Matches = snapshot.BuildDigest == r.want.buildDigest && r.stored.Newest.Compatibility == helm.CompatibilityOf(&r.hr.Spec) &&
			r.stored.Newest.HasValues(r.want.values, r.hr.Spec.Upgrade.PreserveValues)
	}
	return state
}
