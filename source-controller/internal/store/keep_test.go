package store_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"testing"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/artifact"
)

// keeper returns what an app calls to have an artifact kept.
func (f fixture) keeper() func(app string, needed *core.Artifact) {
	server := httptest.NewServer(f)
	f.t.Cleanup(server.Close)
	keeper := artifact.NewKeeper(artifact.NewCache(artifact.CacheOptions{}).Keep)
	return func(app string, needed *core.Artifact) {
		keeper.Keep(f.t.Context(), app, time.Now(), core.Artifact{Path: needed.Path, URL: server.URL + "/" + needed.Path})
	}
}

func TestARequestToKeepOutlastsTheReplacement(t *testing.T) {
	t.Parallel()
	for _, publishedAgain := range []bool{false, true} {
		f := open(t)
		wanted := f.publish(nil, "wanted")
		if f.keeper()("app", wanted); publishedAgain {
			f.publish(wanted, "wanted")
		}
		current := wanted
		for i := range 10 {
			current = f.publish(current, fmt.Sprint("burst ", i))
		}
		if f.check(f.Collect(owner, current)); !f.Holds(wanted) {
			t.Errorf("the artifact was collected; published again: %t", publishedAgain)
		}
	}
}

func TestAnAppThatFollowsEveryCommitPushesOutNothingThatIsNeeded(t *testing.T) {
	t.Parallel()
	f := open(t)
	keep, wanted := f.keeper(), f.publish(nil, "wanted")
	keep("waits", wanted)
	current := wanted
	for i := range 2 * artifact.MaxKept {
		current = f.publish(current, fmt.Sprint("burst ", i))
		keep("follows", current)
	}
	f.check(f.Collect(owner, current))
	files, err := os.ReadDir(filepath.Join(f.root, path.Dir(current.Path)))
	if err != nil || !f.Holds(wanted) || len(files) > artifact.MaxKept+5 {
		t.Errorf("held: %t, files: %d, %v", f.Holds(wanted), len(files), err)
	}
}
