// Package helmchart reconciles HelmCharts: it puts the archive of one chart in
// the store, as a repository serves it or packaged from a folder in a source.
package helmchart

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/source-controller/internal/helmrepository"
	"fairlead.dev/source-controller/internal/store"
	"fairlead.dev/source-controller/internal/sweeper"
)

// +kubebuilder:rbac:groups=source.fairlead.dev,resources=helmcharts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=helmcharts/status,verbs=patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=buckets;gitrepositories;helmrepositories,verbs=list;watch

// Reasons in conditions and events.
const (
	chartPackageFailedReason    = "ChartPackageFailed"
	chartPullFailedReason       = "ChartPullFailed"
	dependencyFailedReason      = "DependencyBuildFailed"
	invalidChartReferenceReason = "InvalidChartReference"
	newArtifactReason           = "NewArtifact"
	valuesFilesFailedReason     = "ValuesFilesFailed"
	verificationFailedReason    = "VerificationFailed"
)

// Options are what the reconciler works with.
type Options struct {
	Store     *store.Store
	Connector *helmrepository.Connector
	// Limits bound a source's artifact, and a chart that is packaged here.
	Limits archive.Limits
	// MaxIndexBytes and MaxChartBytes cap downloads.
	MaxIndexBytes, MaxChartBytes int64
	// SweepInterval is how often files that are no longer needed are looked for.
	SweepInterval time.Duration
}

type reconciler struct {
	Options
	refs         *refs.Reader
	sources      *sources.Reader
	repositories *watch.Pool[*sourcev1.HelmRepository]

	downloads *downloads
	lookups   shared[lookup, finding]
	trees     shared[store.Owner, *artifact.Tree]
}

type state struct {
	// examined is the digest of the source's artifact that the status was last found right for.
	examined string
	// verified is what the last good pass checked a signature for.
	verified verified
}

type pass = lifecycle.Pass[*sourcev1.HelmChart, state]

// job is one attempt to make or restore a chart's artifact.
type job struct {
	*reconciler
	chart   *sourcev1.HelmChart
	watches *watch.Subscriber
	started time.Time
	// refresh has the ranges of dependencies resolved anew.
	refresh bool
}

// Register has the process reconcile HelmCharts.
func Register(process *controller.Process, options Options) error {
	r := &reconciler{
		Options: options, refs: process.Refs, sources: sources.NewReader(process.Clients, sources.Options{}),
		repositories: newRepositoryPool(process.Clients), downloads: newDownloads(options.Store),
	}
	if err := r.addSweepers(process); err != nil {
		return err
	}
	return lifecycle.Register(process.Host, r)
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	j := &job{reconciler: r, chart: p.Object, watches: p.Watches, started: time.Now(), refresh: p.Requested}
	status := &p.Object.Status
	if status.Artifact != nil {
		status.Artifact.URL = r.Store.URL(status.Artifact)
	}
	if p.Object.Spec.Verification == nil {
		p.Forget(sourceVerifiedCondition)
	}
	update := j.packageFromSource
	if p.Object.Spec.SourceRef.Kind == sourcev1.HelmRepositoryKind {
		update = j.pullFromRepository
	}
	err := update(ctx, p)
	if err == nil {
		return lifecycle.Result{Message: describe(p.Object)}, nil
	}
	if errors.Is(err, errLost) {
		p.WakeAt(p.Now().Add(lostArtifactPoll))
	} else if sweeper.IsLost(r.Store, ownerOf(p.Object), status.Artifact) {
		// The first failure is the one to report.
		_ = j.restore(ctx)
	}
	return lifecycle.Result{}, err
}

// Finalize implements lifecycle.Finalizer.
func (r *reconciler) Finalize(_ context.Context, p *pass) error {
	return r.Store.Remove(ownerOf(p.Object))
}

// publish makes content, the chart called name, the object's artifact.
func (j *job) publish(p *pass, name string, content store.Content, made provenance, valuesFiles []string) error {
	status := &j.chart.Status
	previous := status.Artifact
	content.Extension = ".tgz"
	published, err := j.Store.Publish(ownerOf(j.chart), previous, content)
	if err != nil {
		return errclass.Retry(meta.ArtifactFailedReason, err)
	}
	published.Metadata = made.metadata()
	status.Artifact, status.ObservedChartName, status.ObservedValuesFiles = published, name, valuesFiles
	if p.Revision = published.Revision; previous == nil || previous.Digest != published.Digest {
		p.Event(newArtifactReason, describe(j.chart))
	}
	return nil
}

// restore makes the artifact in the status again, for an object that cannot or
// may not move on to a newer one. The digest stands in for the signature check.
func (j *job) restore(ctx context.Context) error {
	if j.chart.Spec.SourceRef.Kind == sourcev1.HelmRepositoryKind {
		return j.pullAgain(ctx)
	}
	return j.packageAgain(ctx)
}

func describe(chart *sourcev1.HelmChart) string {
	return fmt.Sprintf("Stored the chart %s %s", chart.Status.ObservedChartName, chart.Status.Artifact.Revision)
}

func ownerOf(chart *sourcev1.HelmChart) store.Owner {
	return store.Owner{Kind: sourcev1.HelmChartKind, Namespace: chart.Namespace, Name: chart.Name}
}
