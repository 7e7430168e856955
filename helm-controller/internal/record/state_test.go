package record

import (
	"testing"

	"helm.sh/helm/v4/pkg/release/common"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/helm"
)

func TestRollbackTarget(t *testing.T) {
	failedTests := &map[string]helmv1.TestHookStatus{"smoke": {Phase: "Failed"}}
	for reason, c := range map[string]struct {
		// statuses are those of revisions 3, 2 and 1. The tests of revision 2 have failed.
		statuses []common.Status
		test     helmv1.Test
		want     int
	}{
		"a failed upgrade leaves its predecessor deployed": {statuses: []common.Status{"failed", "failed", "deployed"}, want: 1},
		"the deployed one comes before a superseded one":   {statuses: []common.Status{"failed", "superseded", "deployed"}, want: 1},
		"failed tests come after it was superseded":        {statuses: []common.Status{"deployed", "superseded", "superseded"}, want: 2},
		"one that has failed its own tests is no target": {
			statuses: []common.Status{"deployed", "superseded", "superseded"}, test: helmv1.Test{Enable: true}, want: 1,
		},
		"unless tests are ignored": {
			statuses: []common.Status{"deployed", "superseded", "superseded"}, test: helmv1.Test{Enable: true, IgnoreFailures: true}, want: 2,
		},
		"nothing has ever worked": {statuses: []common.Status{"failed", "failed", "failed"}},
	} {
		release := Release{HelmRelease: &helmv1.HelmRelease{}, Stored: &helm.Stored{}}
		release.HelmRelease.Spec.Test, release.HelmRelease.Status.History = c.test, []helmv1.Snapshot{{Version: 2, TestHooks: failedTests}}
		for i, status := range c.statuses {
			release.Stored.Revisions = append(release.Stored.Revisions, helm.Revision{Version: 3 - i, Status: status})
		}
		if got := release.RollbackTarget(); got != c.want {
			t.Errorf("%s: got revision %d, want %d", reason, got, c.want)
		}
	}
}
