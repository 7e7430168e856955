package helmrevision_test

import (
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"fairlead.dev/internal/build/helmrevision"
)

func TestMayLookUp(t *testing.T) {
	t.Parallel()
	const call = `{{ lookup "v1" "Secret" "ns" "name" }}`
	type release = releasev1.Release
	file := func(text string) []*common.File { return []*common.File{{Name: "a", Data: []byte(text)}} }
	for name, c := range map[string]struct {
		edit func(*release)
		want bool
	}{
		"a plain chart":         {func(*release) {}, false},
		"the word in a README":  {func(r *release) { r.Chart.Files = file("DNS lookup") }, false},
		"a template":            {func(r *release) { r.Chart.Templates = file(call) }, true},
		"a file for tpl":        {func(r *release) { r.Chart.Files = file(call) }, true},
		"a value for tpl":       {func(r *release) { r.Config = map[string]any{"a": call} }, true},
		"a default for tpl":     {func(r *release) { r.Chart.Values = map[string]any{"a": call} }, true},
		"a dependency":          {func(r *release) { r.Chart.Metadata.Dependencies = []*chart.Dependency{{Name: "db"}} }, true},
		"a subchart's manifest": {func(r *release) { r.Manifest += "# Source: app/charts/db/templates/a.yaml\n" }, true},
		"a subchart's hook":     {func(r *release) { r.Hooks = []*releasev1.Hook{{Path: "app/charts/db/templates/a.yaml"}} }, true},
		"a library's template":  {func(r *release) { r.Chart.Templates = file(`{{ include "library.name" . }}`) }, true},
		"no comments":           {func(r *release) { r.Manifest = "kind: ConfigMap\n" }, true},
	} {
		revision := &release{
			Chart:    &chart.Chart{Metadata: &chart.Metadata{Name: "app"}, Templates: file(`{{ define "own" }}{{ end }}{{ include "own" . }}`)},
			Manifest: "---\n# Source: app/templates/a.yaml\nkind: ConfigMap\n",
		}
		if c.edit(revision); helmrevision.MayLookUp(revision) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
