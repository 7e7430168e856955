package artifact_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/artifact"
)

func stored(source string, number int) core.Artifact {
	path := fmt.Sprint(source, "/", number)
	return core.Artifact{Path: path, URL: "http://store.test/" + path, LastUpdateTime: metav1.Unix(int64(number), 0)}
}

func TestKeeper(t *testing.T) {
	t.Parallel()
	type needs = []core.Artifact
	a1, a2, a3, b1 := stored("a", 1), stored("a", 2), stored("a", 3), stored("b", 1)
	var asked []string
	var failure error
	keeper := artifact.NewKeeper(func(_ context.Context, url string, names ...string) error {
		asked = append(asked, strings.TrimPrefix(url, "http://store.test/")+fmt.Sprint(names))
		return failure
	})
	now := time.Unix(0, 0)
	for _, step := range []struct {
		reason, app string
		after       time.Duration
		needs       needs
		fails       bool
		want        string
		wantNext    time.Duration
	}{
		{reason: "the first app asks, once", app: "x", needs: needs{a1, a1}, want: "a/1[1]", wantNext: time.Hour},
		{reason: "the second need not", app: "y", after: time.Minute, needs: needs{a1}, wantNext: 59 * time.Minute},
		{reason: "a new artifact renews what others need", app: "x", needs: needs{a2}, want: "a/2[2 1]", wantNext: time.Hour},
		{reason: "but not what nobody does", app: "x", needs: needs{a3}, want: "a/3[3 1]", wantNext: time.Hour},
		{reason: "another source has its own", app: "z", needs: needs{b1}, want: "b/1[1]", wantNext: time.Hour},
		{reason: "one request renews a source", app: "y", after: time.Hour, needs: needs{a1}, want: "a/3[3 1]", wantNext: time.Hour},
		{reason: "for all its apps", app: "x", needs: needs{a3}, wantNext: time.Hour},
		{reason: "a failure pauses", app: "z", needs: needs{b1}, fails: true, want: "b/1[1]", wantNext: 15 * time.Second},
		{reason: "all apps of the source", app: "w", needs: needs{b1}, wantNext: 15 * time.Second},
		{reason: "ever longer", app: "w", after: 15 * time.Second, needs: needs{b1}, fails: true, want: "b/1[1]", wantNext: 30 * time.Second},
		{reason: "until it is over", app: "z", after: 30 * time.Second, needs: needs{b1}, want: "b/1[1]", wantNext: time.Hour},
		{reason: "another publisher is not asked", app: "y", needs: needs{{URL: "http://other.test/a"}}},
		{reason: "what was given up is asked for anew", app: "y", needs: needs{a1}, want: "a/3[3 1]", wantNext: time.Hour},
	} {
		if asked, failure, now = nil, nil, now.Add(step.after); step.fails {
			failure = errors.New("away")
		}
		next := max(keeper.Keep(t.Context(), step.app, now, step.needs...).Sub(now), 0)
		if got := strings.Join(asked, " "); got != step.want || next != step.wantNext {
			t.Errorf("%s: asked %q and again in %s, want %q and %s", step.reason, got, next, step.want, step.wantNext)
		}
	}

	keeper.Forget("x")
	if keeper.Keep(t.Context(), "y", now.Add(time.Hour), a1); asked[len(asked)-1] != "a/1[1]" {
		t.Errorf("an app that has gone still counts: %q", asked)
	}
}
