package main

import (
	"slices"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

// This test is not parallel, so that every pass is its own.
func TestAReleaseTakesFewRequests(t *testing.T) {
	p := newProject(t, app(nil))
	seen := 0
	expect := func(what string, most int) {
		t.Helper()
		testenv.AwaitPasses(t, process, 3)
		all := p.requests()
		fresh := slices.Clone(all[seen:])
		if seen = len(all); len(fresh) > most {
			t.Errorf("%s took %d requests, want at most %d: %v", what, len(fresh), most, fresh)
		}
	}
	p.release("interval: 100ms")
	p.AwaitEvent("app", "InstallSucceeded")
	expect("installing one object", 19)

	p.commit(files{"chart/values.yaml": "value: next\n"})
	p.AwaitEvent("app", "UpgradeSucceeded")
	expect("upgrading it", 14)

	p.commit(files{"unrelated.md": "x"})
	p.await("app", p.current)
	expect("a commit that leaves the chart alone", 1)
}
