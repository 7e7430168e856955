// Package decide picks the next step for a release from its observed state. It is pure.
package decide

import (
	"helm.sh/helm/v4/pkg/release/common"

	helmv1 "fairlead.dev/api/helm/v1"
)

// Step is the one thing to do next.
type Step string

// The steps.
const (
	// InSync releases need nothing.
	InSync Step = "InSync"
	// GiveUp leaves a failure as it is until an input changes.
	GiveUp    Step = "GiveUp"
	Adopt     Step = "Adopt"
	Unlock    Step = "Unlock"
	Install   Step = "Install"
	Upgrade   Step = "Upgrade"
	Test      Step = "Test"
	Rollback  Step = "Rollback"
	Uninstall Step = "Uninstall"
	// HandBack is for a release that Flux reconciles, about which Next is not asked.
	HandBack Step = "HandBack"
)

// Succeeded is the reason of a condition or event about a step that has succeeded.
func (s Step) Succeeded() string { return string(s) + "Succeeded" }

// Failed is the reason for one that has failed.
func (s Step) Failed() string { return string(s) + "Failed" }

// TestState says how the newest revision's tests went.
type TestState int

// The states of tests.
const (
	Untested TestState = iota
	TestsPassed
	TestsFailed
)

// State is what is known of a release and its HelmRelease.
type State struct {
	// Status is the newest revision's, or "" if there is none.
	Status common.Status
	// Foreign says that someone else made the newest revision, and MadeBy is the action if we did.
	Foreign bool
	MadeBy  helmv1.Action
	// RollbackFailed says that the last rollback has run to its end and failed, as opposed to being interrupted.
	RollbackFailed bool
	// Matches says that it has the wanted chart and values.
	Matches bool
	Tests   TestState
	// EverDeployed says that some revision succeeded, and CanRollBack that an earlier one did.
	EverDeployed, CanRollBack bool

	// LastAction is the last install or upgrade, and Failures how many of its kind have failed for the present inputs.
	LastAction helmv1.Action
	Failures   int
	// Force asks for an upgrade whatever the state.
	Force bool
}

// Policy is how a spec wants one kind of action's failures handled.
type Policy struct {
	// Endless is true for the strategy RetryOnFailure, which undoes nothing.
	Endless       bool
	Retries       int
	RemediateLast bool
	IgnoreTests   bool
	Remedy        Step
}

// PolicyFor reads the policy for an action, with its defaults.
func PolicyFor(spec *helmv1.HelmReleaseSpec, action helmv1.Action) Policy {
	remediation, strategy, remedy, remediateLast := spec.Install.Remediation, spec.Install.Strategy, Uninstall, false
	if action != helmv1.ActionInstall {
		remediation, strategy = spec.Upgrade.Remediation.Remediation, spec.Upgrade.Strategy
		remediateLast = remediation.Retries > 0
		if spec.Upgrade.Remediation.Strategy != helmv1.RemediationUninstall {
			remedy = Rollback
		}
	}
	return Policy{
		Endless: strategy.Name == helmv1.StrategyRetryOnFailure, Retries: remediation.Retries, Remedy: remedy,
		RemediateLast: or(remediation.RemediateLastFailure, remediateLast),
		IgnoreTests:   or(remediation.IgnoreTestFailures, spec.Test.IgnoreFailures),
	}
}

func or(value *bool, fallback bool) bool {
	if value == nil {
		return fallback
	}
	return *value
}

// Next picks the step.
func Next(state State, spec *helmv1.HelmReleaseSpec) Step {
	policy := PolicyFor(spec, state.LastAction)
	mayRetry := state.Force || policy.Endless || policy.Retries < 0 || state.Failures <= policy.Retries
	testsFailed := spec.Test.Enable && state.Tests == TestsFailed && !policy.IgnoreTests

	switch {
	case state.Status.IsPending():
		return Unlock
	case state.Status == "" || state.Status == common.StatusUninstalled:
		return retryOrGiveUp(mayRetry, Install)
	case state.Foreign:
		return Adopt
	case state.Status == common.StatusUninstalling:
		return Uninstall
	case state.Status != common.StatusDeployed || state.Matches && testsFailed:
		return afterFailure(state, policy, mayRetry)
	case state.Force || !state.Matches:
		return retryOrGiveUp(mayRetry, Upgrade)
	case spec.Test.Enable && state.Tests == Untested:
		return Test
	}
	return InSync
}

func afterFailure(state State, policy Policy, mayRetry bool) Step {
	// With no failure counted, the inputs are new or the attempt was interrupted: going forward is the remedy.
	rolledBack := state.MadeBy == helmv1.ActionRollback && (state.RollbackFailed || state.Status == common.StatusDeployed)
	undo := state.Failures > 0 && !state.Force && !policy.Endless && (mayRetry || policy.RemediateLast) &&
		!rolledBack && (policy.Remedy == Uninstall || state.CanRollBack)
	switch {
	case undo:
		return policy.Remedy
	case state.EverDeployed:
		return retryOrGiveUp(mayRetry, Upgrade)
	}
	return retryOrGiveUp(mayRetry, Install)
}

func retryOrGiveUp(mayRetry bool, step Step) Step {
	if mayRetry {
		return step
	}
	return GiveUp
}
