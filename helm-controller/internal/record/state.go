package record

import (
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/desired"
	"fairlead.dev/helm-controller/internal/helm"
)

// state describes the newest revision as if it were all that is wanted.
func (r Release) state() decide.State {
	status, revisions := &r.HelmRelease.Status, r.Stored.Revisions
	state := decide.State{LastAction: status.LastAttemptedReleaseAction, Failures: r.Failures().OfAction, Matches: true}
	if r.Stored.Newest == nil {
		return state
	}
	state.Status, state.CanRollBack = revisions[0].Status, r.RollbackTarget() > 0
	state.RollbackFailed = apimeta.IsStatusConditionFalse(status.Conditions, helmv1.RemediatedCondition)
	state.EverDeployed = state.LastAction != helmv1.ActionInstall && len(revisions) > 1 ||
		slices.ContainsFunc(revisions, func(revision helm.Revision) bool { return revision.Status == common.StatusDeployed })
	snapshot := r.Newest()
	if state.Foreign = snapshot == nil; !state.Foreign {
		state.MadeBy, state.Tests = snapshot.Action, TestState(snapshot)
	}
	return state
}

// StateFor compares the newest revision with the wanted one. Failures count only for the inputs that they happened with.
func (r Release) StateFor(want *desired.Release) decide.State {
	spec, state, snapshot, newest := &r.HelmRelease.Spec, r.state(), r.Newest(), r.Stored.Newest
	if state.Force = r.ForceRequest() != ""; want.InputsID != r.HelmRelease.Status.LastAttemptedInputs {
		state.Failures = 0
	}
	state.Matches = snapshot != nil && snapshot.BuildDigest == want.BuildDigest && newest.Compatibility == helm.CompatibilityOf(spec) &&
		newest.HasValues(want.Values, spec.Upgrade.PreserveValues)
	return state
}

// StepWithout is what the newest revision needs while want, which may be nil, cannot be released.
func (r Release) StepWithout(want *desired.Release) decide.Step {
	hr, state := r.HelmRelease, r.state()
	// An upgrade that was interrupted is made again. If its inputs are gone it cannot be, and is rolled back as if it had failed.
	inputsAreGone := want != nil && want.InputsID != hr.Status.LastAttemptedInputs
	if inputsAreGone && state.MadeBy == helmv1.ActionUpgrade || hr.Status.Phase == core.PhaseRollingBack {
		interrupted := state
		if interrupted.Failures = max(state.Failures, 1); decide.Next(interrupted, &hr.Spec) == decide.Rollback {
			return decide.Rollback
		}
	}
	return decide.Next(state, &hr.Spec)
}

// RollbackTarget is the revision to go back to, or 0. A failed upgrade leaves
// the one before it deployed; failed tests come after that was superseded.
func (r Release) RollbackTarget() int {
	spec := &r.HelmRelease.Spec
	testsCount := spec.Test.Enable && !decide.PolicyFor(spec, helmv1.ActionUpgrade).IgnoreTests
	for _, wanted := range []common.Status{common.StatusDeployed, common.StatusSuperseded} {
		for _, revision := range r.Stored.Revisions[1:] {
			if revision.Status == wanted && (!testsCount || TestState(r.Snapshot(revision.Version)) != decide.TestsFailed) {
				return revision.Version
			}
		}
	}
	return 0
}

// TestState says how a revision's tests went. snapshot may be nil.
func TestState(snapshot *helmv1.Snapshot) decide.TestState {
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

// ForceRequest returns a request for an upgrade that has not been acted on, or "".
func (r Release) ForceRequest() string {
	if request := r.HelmRelease.Annotations[helmv1.ForceUpgradeAnnotation]; request != r.HelmRelease.Status.LastHandledForceAt {
		return request
	}
	return ""
}

// UninstallReason says why the release has to go before the wanted one can come, or is empty. renamed may be nil.
func (r Release) UninstallReason(renamed *helm.ChartRenamedError) string {
	switch from, to := r.Stored.Identity, r.HelmRelease.WantedRelease(); {
	case from.TargetNamespace != to.TargetNamespace:
		return fmt.Sprintf("targetNamespace changed from %s to %s", from.TargetNamespace, to.TargetNamespace)
	case from.StorageNamespace != to.StorageNamespace:
		return fmt.Sprintf("storageNamespace changed from %s to %s", from.StorageNamespace, to.StorageNamespace)
	case from != to:
		return fmt.Sprintf("releaseName changed from %s to %s", from.ReleaseName, to.ReleaseName)
	case renamed != nil && r.Stored.Exists():
		return renamed.Error()
	}
	return ""
}
