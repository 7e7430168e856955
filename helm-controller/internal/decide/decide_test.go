package decide

import (
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
	"sigs.k8s.io/yaml"

	helmv1 "fairlead.dev/api/helm/v1"
)

func TestNext(t *testing.T) {
	const deployed, failed = common.StatusDeployed, common.StatusFailed
	const install, upgrade = helmv1.ActionInstall, helmv1.ActionUpgrade
	failedInstall := func(failures int) State { return State{Status: failed, LastAction: install, Failures: failures} }
	failedUpgrade := func(failures int, edits ...func(*State)) State {
		state := State{Status: failed, LastAction: upgrade, MadeBy: upgrade, Failures: failures, EverDeployed: true, CanRollBack: true}
		for _, edit := range edits {
			edit(&state)
		}
		return state
	}
	failedTests := func(s *State) { s.Status, s.Matches, s.Tests = deployed, true, TestsFailed }
	rolledBack := func(s *State) { s.Status, s.MadeBy = deployed, helmv1.ActionRollback }
	interruptedRollback := func(s *State) { s.MadeBy = helmv1.ActionRollback }
	const retryOnce = "upgrade: {remediation: {retries: 1}}"

	for _, c := range []struct {
		reason string
		state  State
		spec   string
		want   Step
	}{
		{"A missing release is installed", State{}, "", Install},
		{"Kept history is no release", State{Status: common.StatusUninstalled, Foreign: true}, "", Install},
		{"Helm refuses everything while a revision is pending", State{Status: common.StatusPendingUpgrade, Foreign: true}, "", Unlock},
		{"Another's revision is adopted before it is changed", State{Status: deployed, Foreign: true, Force: true}, "", Adopt},
		{"Half an uninstall is finished", State{Status: common.StatusUninstalling}, "", Uninstall},
		{"A match needs nothing", State{Status: deployed, Matches: true}, "", InSync},
		{"A difference is an upgrade", State{Status: deployed}, "", Upgrade},
		{"Force upgrades a match", State{Status: deployed, Matches: true, Force: true}, "", Upgrade},
		{"A match is tested", State{Status: deployed, Matches: true}, "test: {enable: true}", Test},
		{"A match is tested only once", State{Status: deployed, Matches: true, Tests: TestsPassed}, "test: {enable: true}", InSync},

		{"By default a failed install stays for a person to see", failedInstall(1), "", GiveUp},
		{"A retry begins with an uninstall", failedInstall(1), "install: {remediation: {retries: 1}}", Uninstall},
		{"The last failed install stays", failedInstall(2), "install: {remediation: {retries: 1}}", GiveUp},
		{"The last failed install goes if asked", failedInstall(1), "install: {remediation: {remediateLastFailure: true}}", Uninstall},
		{"After the last remedy nothing is installed", State{LastAction: install, Failures: 1}, "", GiveUp},
		{"An interrupted install runs its install hooks again", failedInstall(0), "install: {remediation: {retries: 1}}", Install},

		{"By default a failed upgrade stays", failedUpgrade(1), "", GiveUp},
		{"New inputs go forward", failedUpgrade(0), retryOnce, Upgrade},
		{"A retry begins with a rollback", failedUpgrade(1), retryOnce, Rollback},
		{"The retry follows the rollback", failedUpgrade(1, rolledBack), retryOnce, Upgrade},
		{"With retries the last failure is rolled back too", failedUpgrade(2), retryOnce, Rollback},
		{"After the last rollback nothing is tried", failedUpgrade(2, rolledBack), retryOnce, GiveUp},
		{"Negative retries never run out", failedUpgrade(99, rolledBack), "upgrade: {remediation: {retries: -1}}", Upgrade},
		{"A failed rollback is not rolled back", failedUpgrade(2, interruptedRollback, func(s *State) { s.RollbackFailed = true }), retryOnce, GiveUp},
		{"An interrupted rollback goes on", failedUpgrade(2, interruptedRollback), retryOnce, Rollback},
		{"Nothing to go back to is no reason to uninstall", failedUpgrade(1, func(s *State) { s.CanRollBack = false }), retryOnce, Upgrade},
		{"The remedy can be an uninstall", failedUpgrade(1), "upgrade: {remediation: {retries: 1, strategy: uninstall}}", Uninstall},
		{"Force skips the remedy and the count", failedUpgrade(9, func(s *State) { s.Force = true }), retryOnce, Upgrade},
		{"RetryOnFailure undoes nothing", failedUpgrade(9), "upgrade: {strategy: {name: RetryOnFailure}, remediation: {retries: 1}}", Upgrade},

		{"Failed tests are a failure", failedUpgrade(1, failedTests), retryOnce + "\ntest: {enable: true}", Rollback},
		{"Ignored tests are none", failedUpgrade(0, failedTests), "test: {enable: true, ignoreFailures: true}", InSync},
		{"The remediation has the last word on tests", failedUpgrade(1, failedTests),
			"test: {enable: true, ignoreFailures: true}\nupgrade: {remediation: {ignoreTestFailures: false}}", GiveUp},
		{"Tests that are turned off no longer count", failedUpgrade(0, failedTests), "", InSync},
	} {
		t.Run(c.reason, func(t *testing.T) {
			var spec helmv1.HelmReleaseSpec
			if err := yaml.UnmarshalStrict([]byte(c.spec), &spec); err != nil {
				t.Fatal(err)
			}
			if got := Next(c.state, &spec); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
