package helmrevision

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTemplatesSeeTheClusterAsItWillBe(t *testing.T) {
	crds, err := Decode(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.g.test},
  spec: {group: g.test, names: {kind: A}, versions: [{name: v1, served: false}, {name: v2, served: true}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		served  string
		replace bool
		// asked is the version in which a lookup of v2 reaches the cluster.
		want, asked string
	}{
		"new":                  {served: "v1", want: "g.test/v2 g.test/v2/A v1"},
		"there already":        {served: "g.test/v2 g.test/v2/A", replace: true, want: "g.test/v2 g.test/v2/A", asked: "g.test/v2"},
		"an older one is kept": {served: "g.test/v1 g.test/v1/A", want: "g.test/v1 g.test/v1/A", asked: "g.test/v1"},
		"replaced":             {served: "g.test/v1 g.test/v1/A", replace: true, want: "g.test/v2 g.test/v2/A", asked: "g.test/v1"},
		"replaced beside another kind": {
			served: "g.test/v1 g.test/v1/A g.test/v1/B", replace: true, want: "g.test/v1 g.test/v1/B g.test/v2 g.test/v2/A", asked: "g.test/v1",
		},
	} {
		var asked string
		f := forecast{served: strings.Fields(c.served), objects: crds, replace: c.replace, live: func(apiVersion, _, _, _ string) (map[string]any, error) {
			asked = apiVersion
			return map[string]any{}, nil
		}}
		if got := strings.Join(slices.Sorted(slices.Values(f.apiVersions())), " "); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
		if _, err := f.lookup("g.test/v2", "A", "", "a"); err != nil || asked != c.asked {
			t.Errorf("%s: asked for %q: %v", name, asked, err)
		}
		for crd, want := range map[string]bool{"as.g.test": true, "": true, "other": false} {
			if found, _ := f.lookup("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", crd); strings.Contains(fmt.Sprint(found), "as.g.test") != want {
				t.Errorf("%s: a lookup of the CRD %q finds %v", name, crd, found)
			}
		}
	}
}
