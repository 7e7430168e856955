// Package helmrepository reconciles HelmRepositories: it keeps a web server's
// index in the store, byte for byte, and checks the Secrets of a registry.
package helmrepository

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/source-controller/internal/chartindex"
	"fairlead.dev/source-controller/internal/chartserver"
	"fairlead.dev/source-controller/internal/store"
	"fairlead.dev/source-controller/internal/sweeper"
)

// +kubebuilder:rbac:groups=source.fairlead.dev,resources=helmrepositories,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=helmrepositories/status,verbs=patch

// Reasons in conditions and events.
const (
	indexationFailedReason = "IndexationFailed"
	invalidProviderReason  = "InvalidProviderConfiguration"
	newArtifactReason      = "NewArtifact"
)

// Options are what the reconciler works with.
type Options struct {
	Store     *store.Store
	Connector *Connector
	// MaxIndexBytes caps an index, after decompression.
	MaxIndexBytes int64
	// SweepInterval is how often files that are no longer needed are looked for.
	SweepInterval time.Duration
}

type reconciler struct{ Options }

// state is the last download. The validators stay out of the status, because
// servers behind a balancer give one index different ones.
type state struct {
	validators chartserver.Validators
	identity   [32]byte
	digest     string
}

type pass = lifecycle.Pass[*sourcev1.HelmRepository, state]

// Register has the process reconcile HelmRepositories.
func Register(process *controller.Process, options Options) error {
	r := &reconciler{options}
	err := sweeper.Register(process, r.Store, r.SweepInterval, sweeper.Kind[*sourcev1.HelmRepository]{
		Name:     sourcev1.HelmRepositoryKind,
		Artifact: func(repository *sourcev1.HelmRepository) *core.Artifact { return repository.Status.Artifact },
		Restore:  r.restore,
	})
	if err != nil {
		return err
	}
	return lifecycle.Register(process.Host, r)
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	repository := p.Object
	if repository.Spec.Type == sourcev1.HelmRepositoryTypeOCI {
		return lifecycle.Result{Message: "The registry is asked by each HelmChart that uses it"}, r.checkRegistry(ctx, p)
	}
	if artifact := repository.Status.Artifact; artifact != nil {
		artifact.URL = r.Store.URL(artifact)
	}
	if err := r.update(ctx, p); err != nil {
		return lifecycle.Result{}, Failure(indexationFailedReason, err)
	}
	return lifecycle.Result{Message: "Stored the index " + repository.Status.Artifact.Revision}, nil
}

// Finalize implements lifecycle.Finalizer.
func (r *reconciler) Finalize(_ context.Context, p *pass) error {
	return r.Store.Remove(OwnerOf(p.Object))
}

// checkRegistry sends no request: without a chart's name there is nothing that a login could be for.
func (r *reconciler) checkRegistry(ctx context.Context, p *pass) error {
	repository := p.Object
	if repository.Status.Artifact != nil {
		if err := r.Store.Remove(OwnerOf(repository)); err != nil {
			return errclass.Retry(meta.ArtifactFailedReason, err)
		}
		repository.Status.Artifact = nil
	}
	address := strings.TrimRight(repository.Spec.URL, "/") + "/chart"
	if _, err := registry.ParseAddress(address); err != nil {
		return errclass.Terminal(meta.InvalidURLReason, err)
	}
	_, err := r.Connector.Registry(ctx, p.Watches, repository, address)
	return Failure(invalidProviderReason, err)
}

func (r *reconciler) update(ctx context.Context, p *pass) error {
	repository := p.Object
	if provider := repository.Spec.Provider; provider != "" && provider != core.ProviderGeneric {
		return errclass.Terminal(invalidProviderReason, fmt.Errorf("provider %s needs type: oci", provider))
	}
	server, err := r.Connector.Server(ctx, p.Watches, repository)
	if err != nil {
		return err
	}
	previous, fresh := repository.Status.Artifact, state{identity: server.Identity}
	var known chartserver.Validators
	if server.GaveIndexOf(repository) && p.State.identity == server.Identity && p.State.digest == previous.Digest && r.Store.Holds(previous) {
		known = p.State.validators
	}
	var artifact *core.Artifact
	fresh.validators, err = server.Index(ctx, known, r.MaxIndexBytes, func(index io.Reader) (err error) {
		artifact, err = r.Store.Publish(OwnerOf(repository), previous, IndexContent(index))
		return err
	})
	if errors.Is(err, chartserver.ErrNotModified) {
		return nil
	} else if err != nil {
		return err
	}
	artifact.Revision, artifact.Metadata = artifact.Digest, map[string]string{originKey: server.String()}
	repository.Status.Artifact, fresh.digest = artifact, artifact.Digest
	*p.State, p.Revision = fresh, artifact.Revision
	if previous != nil && previous.Digest == artifact.Digest {
		artifact.LastUpdateTime = previous.LastUpdateTime
	} else {
		p.Event(newArtifactReason, "Stored the index "+artifact.Revision)
	}
	return nil
}

// IndexContent has the store take an index that is being downloaded, and checks it on the way.
func IndexContent(index io.Reader) store.Content {
	return store.Content{Extension: ".yaml", Write: func(w io.Writer) error { return chartindex.Check(io.TeeReader(index, w)) }}
}

// restore gets a suspended object's lost index back, if the server still has that one.
func (r *reconciler) restore(ctx context.Context, watches *watch.Subscriber, repository *sourcev1.HelmRepository) error {
	server, err := r.Connector.Server(ctx, watches, repository)
	if err != nil {
		return err
	}
	_, err = server.Index(ctx, chartserver.Validators{}, r.MaxIndexBytes, func(index io.Reader) error {
		return r.Store.Restore(repository.Status.Artifact, IndexContent(index).Write)
	})
	return err
}

// OwnerOf is the repository's place in the store.
func OwnerOf(repository *sourcev1.HelmRepository) store.Owner {
	return store.Owner{Kind: sourcev1.HelmRepositoryKind, Namespace: repository.Namespace, Name: repository.Name}
}
