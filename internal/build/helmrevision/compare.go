package helmrevision

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmchart"
)

// Comparison sets a stored revision against what a HelmRelease with the same values asks for.
type Comparison struct {
	Stored *releasev1.Release
	Spec   *helmv1.HelmReleaseSpec
	Chart  helmchart.Source `json:"-"`
	// Vouched says that Stored is known to have been post-rendered as Spec asks.
	Vouched bool

	// Capabilities and Lookup serve templates.
	Capabilities *common.Capabilities
	Lookup       Lookup `json:"-"`
}

// Equal reports whether the revision needs no upgrade. It runs in a worker process.
func (c Comparison) Equal(ctx context.Context) (bool, error) {
	encoded, err := json.Marshal(c)
	if err != nil {
		return false, err
	}
	out, err := runInWorker(ctx, task{Chart: c.Chart, Comparison: encoded}, c.Lookup)
	return out.Equal, err
}

// comparer is a Comparison inside the worker.
type comparer struct {
	Comparison
	chart  *chart.Chart
	lookup Lookup
}

// equal compares charts and not manifests where it can, because few charts render the same twice.
func (c comparer) equal() (bool, error) {
	// The stored chart has been through this step.
	if err := chartutil.ProcessDependencies(c.chart, c.Stored.Config); err != nil || !c.sameChart() {
		return false, err
	}
	ctx := context.Background()
	// Flux post-renders every release, so its mark on a manifest leaves open what else was edited.
	edited := helmchart.NewPostRenderer(ctx, c.Spec) != nil || FluxOrigin(c.Stored).Name != ""
	// Helm stores no subcharts, so only their output can tell whether they are the same.
	hasSubcharts := len(c.chart.Dependencies()) > 0 || strings.Contains(c.Stored.Manifest, "# Source: "+c.chart.Name()+"/charts/")
	return !hasSubcharts && (c.Vouched || !edited) || c.rendersAlike(ctx), nil
}

// BareVersion leaves out the OCI digest or commit that Flux adds to a chart's version.
func BareVersion(c *chart.Chart) string {
	version, _, _ := strings.Cut(c.Metadata.Version, "+")
	return version
}

func (c comparer) sameChart() bool {
	a, b := c.chart, c.Stored.Chart
	sameDependency := func(a, b *chart.Dependency) bool { return a.Name == b.Name && a.Version == b.Version }
	return a.Name() == b.Name() && BareVersion(a) == BareVersion(b) && a.AppVersion() == b.AppVersion() &&
		slices.EqualFunc(a.Metadata.Dependencies, b.Metadata.Dependencies, sameDependency) &&
		// An upgrade that preserves values stores them in place of the chart's.
		(c.Spec.Upgrade.PreserveValues || SameValues(a.Values, b.Values)) && SameFiles(a, b)
}

// SameValues compares values in the form in which Helm stores them.
func SameValues(a, b map[string]any) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return len(a)+len(b) == 0 || firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// SameFiles compares the templates and other files of two charts, less their subcharts.
func SameFiles(a, b *chart.Chart) bool {
	files := func(c *chart.Chart) map[string][]byte {
		byName := map[string][]byte{}
		for _, file := range slices.Concat(c.Templates, c.Files) {
			// Packaging decides whether this one is there.
			if file.Name != ".helmignore" {
				byName[file.Name] = file.Data
			}
		}
		return byName
	}
	return maps.EqualFunc(files(a), files(b), bytes.Equal)
}
