package chartpack

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fairlead.dev/internal/source/archive"
	"fairlead.dev/internal/source/artifact"
)

func TestEachDependencyComesFromOnePlace(t *testing.T) {
	const web, db = "name: web\nversion: 1.0.0\n", "name: db\nversion: 1.0.0\n"
	const remote = "dependencies: [{name: db, version: 1.x, repository: https://charts.test}]\n"
	const locked = "dependencies: [{name: db, version: 1.2.0, repository: https://charts.test/}]\n"
	needed := []Need{{Dependency{"db", "1.2.0", "https://charts.test/"}, "charts"}}
	for _, test := range []struct {
		why    string
		source map[string]string
		files  []string
		needs  []Need
	}{{
		why:    "a vendored copy in the range needs no download",
		source: map[string]string{"web/Chart.yaml": web + remote, "web/charts/db/Chart.yaml": db},
		files:  []string{"Chart.yaml", "charts/db/Chart.yaml"},
	}, {
		why:    "one that the lock has moved past gives way, or Helm might pick it",
		source: map[string]string{"web/Chart.yaml": web + remote, "web/Chart.lock": locked, "web/charts/db/Chart.yaml": db},
		files:  []string{"Chart.lock", "Chart.yaml"}, needs: needed,
	}, {
		why:    "a subchart that is not listed stays",
		source: map[string]string{"web/Chart.yaml": web, "web/charts/db/Chart.yaml": db},
		files:  []string{"Chart.yaml", "charts/db/Chart.yaml"},
	}, {
		why:    "old charts list their dependencies apart",
		source: map[string]string{"web/Chart.yaml": web, "web/requirements.yaml": remote, "web/requirements.lock": locked},
		files:  []string{"Chart.yaml", "requirements.lock", "requirements.yaml"}, needs: needed,
	}, {
		why:    "the lock knows an alias's URL",
		source: map[string]string{"web/Chart.yaml": web + `dependencies: [{name: db, version: 1.x, repository: "@stable"}]`, "web/Chart.lock": locked},
		files:  []string{"Chart.lock", "Chart.yaml"}, needs: needed,
	}, {
		why: "a file:// folder wins over its copy, and brings its own dependencies",
		source: map[string]string{
			"web/Chart.yaml": web + `dependencies: [{name: lib, repository: "file://../lib"}]`, "web/charts/lib/Chart.yaml": "name: lib\nversion: 2.0.0",
			"lib/Chart.yaml": "name: lib\nversion: 2.0.0\n" + remote,
		},
		files: []string{"Chart.yaml", "charts/lib-2.0.0/Chart.yaml"},
		needs: []Need{{Dependency{"db", "1.x", "https://charts.test"}, "charts/lib-2.0.0/charts"}},
	}} {
		t.Run(test.why, func(t *testing.T) {
			source := map[string][]byte{}
			for name, content := range test.source {
				source[name] = []byte(content)
			}
			chart, err := Open(artifact.FromFiles(source), "web", archive.Limits{MaxBytes: 1 << 20, MaxFiles: 100})
			must(t, err)
			must(t, chart.Gather(nil))
			var packed bytes.Buffer
			must(t, chart.Write(t.Context(), &packed))
			summary, err := Inspect(&packed)
			must(t, err)
			if diff := cmp.Diff(test.files, slices.Sorted(maps.Keys(summary.Files))); diff != "" || !slices.Equal(chart.Needs, test.needs) {
				t.Errorf("needs %+v; files (-want +got):\n%s", chart.Needs, diff)
			}
		})
	}
}

func TestAliasesInChartYAMLAreBounded(t *testing.T) {
	text := "name: web\ndescription: &a " + strings.Repeat("x", 100_000) + "\nkeywords: [" + strings.Repeat("*a,", 200) + "]"
	if _, err := parseMetadata(metadataFile, []byte(text)); err == nil || !strings.Contains(err.Error(), "--max-yaml-alias-values") {
		t.Errorf("got %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
