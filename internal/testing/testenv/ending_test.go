package testenv_test

import (
	"fmt"
	"strings"
	"testing"
)

// failedTest is a test that has failed, and keeps its log.
type failedTest struct {
	testing.TB
	log strings.Builder
}

func (*failedTest) Failed() bool { return true }

func (f *failedTest) Logf(format string, args ...any) { fmt.Fprintf(&f.log, format, args...) }

func TestAFailedTestPrintsEachStatusOnceAndBriefly(t *testing.T) {
	t.Parallel()
	var failed failedTest
	t.Run("a test that removes its objects", func(t *testing.T) {
		failed.TB = t
		space := env.Space(&failed)
		space.Apply(`{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: repo, namespace: @NS@, finalizers: [a.test/hold]},
  spec: {interval: 1h, url: "https://git.test/repo"}}`)
		space.SetStatus("GitRepository/repo", "{lastHandledReconcileAt: landmark"+strings.Repeat("x", 10_000)+"}")
		space.RemoveAll("GitRepository")
		space.WantAbsent("GitRepository/repo")
		space.Apply(`{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: later, namespace: @NS@},
  spec: {interval: 1h, url: "https://git.test/repo"}}`)
	})
	if log := failed.log.String(); strings.Count(log, "GitRepository/") != 1 || !strings.Contains(log, "landmark") || len(log) > 4_000 {
		t.Errorf("the log is %s", log)
	}
}
