package helmrevision

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"text/template"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartv2util "helm.sh/helm/v4/pkg/chart/v2/util"
	kubefake "helm.sh/helm/v4/pkg/kube/fake"
	"helm.sh/helm/v4/pkg/postrenderer"
	"helm.sh/helm/v4/pkg/release"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmchart"
)

// Request asks for the next revision of a release.
type Request struct {
	Chart  helmchart.Source `json:"-"`
	Values map[string]any   `json:"-"`
	Spec   *helmv1.HelmReleaseSpec
	// Name and Namespace are the release's.
	Name, Namespace string
	// Follows is the number of the revision that an upgrade follows, and 0 for an install.
	Follows int
	// Preserved is the revision whose values an upgrade keeps, if it keeps any.
	Preserved *releasev1.Release

	// Capabilities and Lookup are nil without a cluster.
	Capabilities *common.Capabilities
	Lookup       Lookup `json:"-"`
}

// Rendered is a revision that has not been stored. As in Helm's storage, its chart has no subcharts.
type Rendered struct {
	*releasev1.Release
	// CRDs are the files of the crds folders that the request's policy has written, those of subcharts too.
	CRDs         []chart.CRD
	HasSubcharts bool
	// Size is its share of what the limits allow a build, from 0 to 1.
	Size float64
}

// CRDPolicy returns the policy for the install or upgrade, with its default.
func (r Request) CRDPolicy() helmv1.CRDsPolicy {
	if r.Follows == 0 {
		return cmp.Or(r.Spec.Install.CRDs, helmv1.CRDsCreate)
	}
	return cmp.Or(r.Spec.Upgrade.CRDs, helmv1.CRDsSkip)
}

// Render renders and post-renders in a worker process, and writes nothing. Templates see the cluster
// as it will be once the chart's CRDs are written. What comes back is small enough to be parsed.
func (r Request) Render(ctx context.Context) (*Rendered, error) {
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	out, err := runInWorker(ctx, task{Chart: r.Chart, Values: r.Values, Request: encoded}, r.Lookup)
	if err != nil {
		return nil, err
	}
	rendered := &Rendered{}
	if err := json.Unmarshal(out.Rendered, rendered); err != nil {
		return nil, err
	}
	rendered.Config = out.Config
	return rendered, nil
}

func (r Request) render(loaded *chart.Chart, ask parent) (_ *Rendered, err error) {
	if r.Values == nil {
		r.Values = map[string]any{}
	}
	if old := r.Preserved; old != nil {
		if loaded.Values, err = chartutil.CoalesceValues(old.Chart, old.Config); err != nil {
			return nil, err
		}
		r.Values = chartutil.CoalesceTables(r.Values, old.Config)
	}
	// Dropping disabled subcharts edits the chart, and Helm will want to do that itself.
	enabled := clone(loaded)
	if err := chartv2util.ProcessDependencies(enabled, r.Values); err != nil {
		return nil, err
	}
	if err := r.validate(enabled, ask.fetchSchema); err != nil {
		return nil, err
	}
	rendered := &Rendered{HasSubcharts: len(enabled.Dependencies()) > 0}
	if r.CRDPolicy() != helmv1.CRDsSkip {
		rendered.CRDs = enabled.CRDObjects()
	}
	var size outputSize
	for _, file := range rendered.CRDs {
		if err := size.add(string(file.File.Data)); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Filename, err)
		}
	}
	crds, err := (&Reader{Compatibility: r.Spec.Compatibility}).CRDs(rendered.CRDs)
	if err != nil {
		return nil, err
	}
	capabilities := cmp.Or(r.Capabilities, common.DefaultCapabilities).Copy()
	cluster := forecast{served: capabilities.APIVersions, live: ask.lookup, objects: crds, replace: r.CRDPolicy() == helmv1.CRDsCreateReplace}
	capabilities.APIVersions = slices.Concat(cluster.apiVersions(), APIVersions(r.Spec.Compatibility))
	if rendered.Release, err = r.dryRun(loaded, capabilities, cluster.lookup); err != nil {
		return nil, err
	}
	err = size.addRelease(rendered.Release)
	rendered.Size = size.share()
	return rendered, err
}

func (r Request) validate(enabled *chart.Chart, fetch helmchart.SchemaFetcher) error {
	if r.Follows == 0 && r.Spec.Install.DisableSchemaValidation || r.Follows > 0 && r.Spec.Upgrade.DisableSchemaValidation {
		return nil
	}
	values, err := chartutil.CoalesceValues(enabled, r.Values)
	if err != nil {
		return err
	}
	return helmchart.Validate(enabled, values, fetch)
}

// dryRun gives Helm a client that reaches no cluster, and a storage in memory.
func (r Request) dryRun(loaded *chart.Chart, capabilities *common.Capabilities, lookup Lookup) (*releasev1.Release, error) {
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	config.KubeClient, config.Releases = &kubefake.PrintingKubeClient{Out: io.Discard}, storage.Init(driver.NewMemory())
	config.Capabilities, config.CustomTemplateFuncs = capabilities, template.FuncMap{"lookup": lookup}
	var edits postrenderer.PostRenderer
	if renderer := helmchart.NewPostRenderer(context.Background(), r.Spec); renderer != nil {
		edits = renderer
	}
	strategy := action.PostRenderStrategy(r.Spec.PostRenderStrategy)

	var made release.Releaser
	var err error
	last := &releasev1.Release{Name: r.Name, Namespace: r.Namespace, Version: r.Follows, Info: &releasev1.Info{Status: releasecommon.StatusDeployed}}
	if r.Follows == 0 {
		install := action.NewInstall(config)
		install.ReleaseName, install.Namespace, install.DryRunStrategy = r.Name, r.Namespace, action.DryRunServer
		install.SkipCRDs, install.SkipSchemaValidation = true, true
		install.PostRenderer, install.PostRenderStrategy = edits, strategy
		made, err = install.Run(loaded, r.Values)
	} else if err = config.Releases.Create(last); err == nil {
		upgrade := action.NewUpgrade(config)
		upgrade.Namespace, upgrade.DryRunStrategy = r.Namespace, action.DryRunServer
		upgrade.ResetValues, upgrade.SkipSchemaValidation = true, true
		upgrade.PostRenderer, upgrade.PostRenderStrategy = edits, strategy
		made, err = upgrade.Run(r.Name, loaded, r.Values)
	}
	if err != nil {
		return nil, err
	}
	revision, ok := made.(*releasev1.Release)
	if !ok {
		return nil, fmt.Errorf("unknown release format %T", made)
	}
	return revision, nil
}

// clone copies what ProcessDependencies edits.
func clone(original *chart.Chart) *chart.Chart {
	copied := *original
	copied.Metadata = new(*original.Metadata)
	copied.Metadata.Dependencies = slices.Clone(original.Metadata.Dependencies)
	for i, dependency := range copied.Metadata.Dependencies {
		copied.Metadata.Dependencies[i] = new(*dependency)
	}
	copied.SetDependencies()
	for _, subchart := range original.Dependencies() {
		copied.AddDependency(clone(subchart))
	}
	return &copied
}
