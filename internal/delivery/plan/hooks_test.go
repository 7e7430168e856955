package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/manifest"
)

func TestHookSteps(t *testing.T) {
	t.Parallel()
	// Each hook is "event image".
	hooks := func(specs ...string) (all []Hook) {
		for _, spec := range specs {
			event, image, _ := strings.Cut(spec, " ")
			obj, err := manifest.New(map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "h"}, "image": image}, "")
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, Hook{ID: obj.ID, Manifest: obj, Events: event, RunsNow: event == "PreSync"})
		}
		return all
	}
	for _, c := range []struct {
		previous, next []Hook
		want           []string
	}{
		{nil, hooks("PreSync a"), []string{"Create in id: a hook for PreSync [+image: a]"}},
		{hooks("PreSync a"), hooks("PreSync a"), []string{"Create in id: a hook for PreSync, which runs again unchanged []"}},
		{hooks("PreSync a"), hooks("PreSync b"), []string{"Create in id: a hook for PreSync [-image: a +image: b]"}},
		{nil, hooks("SyncFail a"), []string{"Create: a hook for SyncFail [+image: a]"}},
		{hooks("SyncFail a"), hooks("SyncFail a"), nil},
		{hooks("SyncFail a"), hooks("SyncFail b"), []string{"Change: a hook for SyncFail [-image: a +image: b]"}},
		{hooks("pre-delete a"), nil, []string{"Change: no longer a hook for pre-delete []"}},
		{hooks("test a", "pre-delete b"), hooks("pre-delete c", "test a"), []string{"Change: a hook for pre-delete [-image: b +image: c]"}},
		{hooks("test a", "pre-delete b"), hooks("test a"), []string{"Change: no longer a hook for pre-delete []"}},
	} {
		var got []string
		for _, step := range HookSteps(c.previous, c.next, diff.Masking{}) {
			images := slices.DeleteFunc(strings.Split(step.Diff, "\n"), func(line string) bool { return !strings.Contains(line, "image") })
			got = append(got, fmt.Sprintf("%s%s: %s %v", step.Action, map[bool]string{false: " in id"}[step.OutsideID], step.Note, images))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
