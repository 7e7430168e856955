// Package generator reconciles ArtifactGenerators, and the ExternalArtifacts
// that they own. A generator publishes all of its artifacts in one write of its
// status, or none.
package generator

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/compose"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/source-controller/internal/store"
	"fairlead.dev/source-controller/internal/sweeper"
)

// +kubebuilder:rbac:groups=source.fairlead.dev,resources=artifactgenerators,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=externalartifacts,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=artifactgenerators/status;externalartifacts/status,verbs=patch

// Reasons in conditions and events.
const (
	newArtifactReason      = "NewArtifact"
	validationFailedReason = "ValidationFailed"
)

const (
	// parallelBuilds bounds memory, since a build holds its sources unpacked.
	parallelBuilds = 2
	// A lost artifact that is made again changes no status, so no watch tells of it.
	lostArtifactPoll = time.Second
	namesToShow      = 10
)

// Options are what the reconciler works with.
type Options struct {
	Store        *store.Store
	Limits       archive.Limits
	Tenancy      cluster.Tenancy
	ThirdParties sources.ThirdParties
	// SweepInterval is how often files that are no longer needed are looked for.
	SweepInterval time.Duration
}

type reconciler struct {
	Options
	// client reads from the cache, and live from the server.
	client  client.Client
	live    client.Reader
	sources *sources.Reader
	// lastGood also gives the artifact of a source that is failing.
	lastGood  *sources.Reader
	externals *watch.Pool[*sourcev1.ExternalArtifact]
	downloads *artifact.Cache
	builds    *semaphore.Weighted
}

// state is the work that a pass can skip.
type state struct {
	// planned identifies the inputs that outputs were listed for.
	planned string
	outputs []compose.Output
	made    map[string]product
}

type pass = lifecycle.Pass[*sourcev1.ArtifactGenerator, state]

// Register has the process reconcile ArtifactGenerators and their ExternalArtifacts.
func Register(process *controller.Process, options Options) error {
	r := &reconciler{
		Options: options, live: process.Manager.GetAPIReader(),
		client:    client.WithFieldOwner(process.Manager.GetClient(), core.SourceFieldManager),
		sources:   sources.NewReader(process.Clients, sources.Options{ThirdParties: options.ThirdParties, RefuseFailing: true}),
		lastGood:  sources.NewReader(process.Clients, sources.Options{ThirdParties: options.ThirdParties}),
		externals: newExternalPool(process.Clients),
		downloads: artifact.NewCache(artifact.CacheOptions{Limits: artifact.Limits(options.Limits)}),
		builds:    semaphore.NewWeighted(parallelBuilds),
	}
	return errors.Join(
		sweeper.Register(process, r.Store, r.SweepInterval, sweeper.Kind[*sourcev1.ArtifactGenerator]{
			Name: sourcev1.ArtifactGeneratorKind, IsLost: r.hasLostFiles, Restore: r.restore,
			// The files lie in the folders of the ExternalArtifacts.
			Artifact: func(*sourcev1.ArtifactGenerator) *core.Artifact { return nil },
		}),
		sweeper.Register(process, r.Store, r.SweepInterval, sweeper.Kind[*sourcev1.ExternalArtifact]{
			Name: sourcev1.ExternalArtifactKind, Artifact: r.onOffer,
			// The generator restores them.
			IsLost: func(*sourcev1.ExternalArtifact) bool { return false },
		}),
		lifecycle.Register(process.Host, r),
		lifecycle.Register(process.Host, mirror{sources.NewReader(process.Clients, sources.Options{})}),
	)
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	r.updateURLs(&p.Object.Status)
	err := r.generate(ctx, p)
	if errors.Is(err, errLost) {
		p.WakeAt(p.Now().Add(lostArtifactPoll))
	} else if artifact.IsOutage(err) {
		p.WakeAt(p.Now().Add(artifact.OutageRetry))
	} else if err != nil && r.hasLostFiles(p.Object) {
		// The first failure is the one to report.
		_ = r.restore(ctx, p.Watches, p.Object)
	}
	if err != nil {
		return lifecycle.Result{}, err
	}
	names := make([]string, len(p.Object.Status.Inventory))
	for i, entry := range p.Object.Status.Inventory {
		names[i] = entry.Name
	}
	return lifecycle.Result{Message: "Generated " + phrase.List(names, ", ", namesToShow)}, nil
}

func (r *reconciler) generate(ctx context.Context, p *pass) error {
	in, err := r.gather(ctx, r.sources, p.Watches, p.Object)
	if err != nil {
		return err
	}
	defer in.close()
	if p.State.planned != in.id || p.Requested {
		outputs, err := compose.Plan(&p.Object.Spec, in.files(ctx))
		if err != nil {
			return errclass.Terminal(validationFailedReason, err)
		}
		p.State.planned, p.State.outputs = in.id, outputs
	}
	externals, err := r.claimExternals(ctx, p)
	if err != nil {
		return err
	}
	if err := r.buildAll(ctx, p, in); err != nil {
		return err
	}
	changed := offer(p, in, externals)
	// Consumers must have the new artifacts before an old one goes.
	if err := p.Save(ctx); err != nil {
		return err
	}
	if len(changed) > 0 {
		p.Event(newArtifactReason, "Published "+phrase.List(changed, ", ", namesToShow))
	}
	return r.deleteExternals(ctx, p, externals, func(name string) bool { return p.Object.Status.Find(name) == nil })
}

// Finalize implements lifecycle.Finalizer. What consumers have applied stays.
func (r *reconciler) Finalize(ctx context.Context, p *pass) error {
	if p.Suspended {
		return nil
	}
	externals, err := r.listExternals(ctx, p)
	if err != nil {
		return err
	}
	return r.deleteExternals(ctx, p, externals, func(string) bool { return true })
}
