package watch

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestWhichListsShowARestore(t *testing.T) {
	type versions = map[types.NamespacedName]string
	a, b, c := types.NamespacedName{Name: "a"}, types.NamespacedName{Name: "b"}, types.NamespacedName{Name: "c"}
	feed := &Feed[bool]{version: "100", versions: versions{a: "20", b: "100"}}
	for name, test := range map[string]struct {
		version  string
		items    versions
		restored bool
	}{
		"nothing has changed":             {"100", versions{a: "20", b: "100"}, false},
		"changes were missed":             {"120", versions{b: "110", c: "115"}, false},
		"the server is behind":            {"99", versions{a: "20"}, true},
		"an object is older":              {"120", versions{a: "20", b: "50"}, true},
		"a deleted object is back":        {"120", versions{a: "20", b: "100", c: "30"}, true},
		"versions that cannot be ordered": {"", versions{a: ""}, false},
	} {
		if got := feed.contradicts(snapshot[bool]{version: test.version, versions: test.items}); got != test.restored {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
