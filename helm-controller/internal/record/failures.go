package record

import (
	"errors"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/errclass"
)

const (
	firstPause = time.Second
	// LongestPause is the longest wait between two attempts.
	LongestPause = 5 * time.Minute
	// defaultRetryInterval is for the strategy RetryOnFailure.
	defaultRetryInterval = 5 * time.Minute
)

// Pause is the wait after an attempt that has been repeated so often.
func Pause(repeats int) time.Duration { return min(firstPause<<min(repeats, 16), LongestPause) }

// Failures are the counts for the last install or upgrade, and for all actions.
type Failures struct{ OfAction, All int }

// Failures reads the counts.
func (r Release) Failures() Failures {
	status := &r.HelmRelease.Status
	if status.LastAttemptedReleaseAction == helmv1.ActionInstall {
		return Failures{status.InstallFailures, status.Failures}
	}
	return Failures{status.UpgradeFailures, status.Failures}
}

// CountFailure adds one to the counts from before the action, and so may be repeated. It returns the wait before the next attempt.
func (r Release) CountFailure(before Failures) time.Duration {
	spec, status := &r.HelmRelease.Spec, &r.HelmRelease.Status
	count, strategy := &status.UpgradeFailures, spec.Upgrade.Strategy
	if status.LastAttemptedReleaseAction == helmv1.ActionInstall {
		count, strategy = &status.InstallFailures, spec.Install.Strategy
	}
	if *count, status.Failures = before.OfAction+1, before.All+1; strategy.Name == helmv1.StrategyRetryOnFailure {
		return core.DurationOr(strategy.RetryInterval, defaultRetryInterval)
	}
	return Pause(before.OfAction)
}

// ForgetFailures counts from zero again.
func (r Release) ForgetFailures() {
	status := &r.HelmRelease.Status
	status.InstallFailures, status.UpgradeFailures, status.Failures = 0, 0, 0
}

// StandingFailure words the last failure that the conditions have, and what was done about it.
func (r Release) StandingFailure() error {
	conditions := r.HelmRelease.Status.Conditions
	failure := apimeta.FindStatusCondition(conditions, helmv1.ReleasedCondition)
	if failure == nil || failure.Status != metav1.ConditionFalse {
		failure = apimeta.FindStatusCondition(conditions, helmv1.TestSuccessCondition)
	}
	if failure == nil || failure.Status != metav1.ConditionFalse {
		return errors.New("the last revision of the release has failed")
	}
	message := failure.Message
	if remedy := apimeta.FindStatusCondition(conditions, helmv1.RemediatedCondition); remedy != nil {
		message += ". " + remedy.Message
	}
	return errclass.Retry(failure.Reason, errors.New(message))
}
