// Package ocirepository reconciles OCIRepositories: it turns a layer of the
// manifest that a spec names into an artifact in the store.
package ocirepository

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/source-controller/internal/store"
	"fairlead.dev/source-controller/internal/sweeper"
)

// +kubebuilder:rbac:groups=source.fairlead.dev,resources=ocirepositories,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=ocirepositories/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=secrets;serviceaccounts,verbs=list;watch

// Reasons in conditions and events.
const (
	authenticationFailedReason = "AuthenticationFailed"
	layerFailedReason          = "OCIArtifactLayerOperationFailed"
	newArtifactReason          = "NewArtifact"
	pullFailedReason           = "OCIArtifactPullFailed"
	verificationFailedReason   = "VerificationFailed"
)

// Options are what the reconciler works with.
type Options struct {
	Store      *store.Store
	Registries *registry.Connector
	Limits     archive.Limits
	// MaxFetchBytes caps a layer, both as downloaded and as unpacked.
	MaxFetchBytes int64
	// SweepInterval is how often files that are no longer needed are looked for.
	SweepInterval time.Duration
}

type reconciler struct {
	Options
	refs *refs.Reader
}

type state struct {
	// verified is the last signature check that succeeded.
	verified verdict
}

type pass = lifecycle.Pass[*sourcev1.OCIRepository, state]

// Register has the process reconcile OCIRepositories.
func Register(process *controller.Process, options Options) error {
	r := &reconciler{Options: options, refs: process.Refs}
	err := sweeper.Register(process, r.Store, r.SweepInterval, sweeper.Kind[*sourcev1.OCIRepository]{
		Name:     sourcev1.OCIRepositoryKind,
		Artifact: func(source *sourcev1.OCIRepository) *core.Artifact { return source.Status.Artifact },
		Restore:  r.restore,
	})
	if err != nil {
		return err
	}
	return lifecycle.Register(process.Host, r)
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	source := p.Object
	if artifact := source.Status.Artifact; artifact != nil {
		artifact.URL = r.Store.URL(artifact)
	}
	if err := r.update(ctx, p); err != nil {
		if sweeper.IsLost(r.Store, ownerOf(source), source.Status.Artifact) {
			// The first failure is the one to report.
			_ = r.restore(ctx, p.Watches, source)
		}
		if limited, ok := errors.AsType[*registry.RateLimitError](err); ok && limited.RetryAt.After(p.Now()) {
			p.WakeAt(limited.RetryAt)
		}
		return lifecycle.Result{}, classify(err)
	}
	return lifecycle.Result{Message: "Stored the artifact for " + source.Status.Artifact.Revision}, nil
}

// Finalize implements lifecycle.Finalizer.
func (r *reconciler) Finalize(_ context.Context, p *pass) error {
	return r.Store.Remove(ownerOf(p.Object))
}

func (r *reconciler) update(ctx context.Context, p *pass) error {
	source, status := p.Object, &p.Object.Status
	repository, err := r.open(ctx, p.Watches, source)
	if err != nil {
		return err
	}
	wanted, err := resolve(ctx, repository, source)
	if err != nil {
		return err
	}
	p.Revision = wanted.revision()
	if err := r.verify(ctx, p, repository, wanted.digest); err != nil {
		return err
	}
	previous := status.Artifact
	if !r.isCurrent(source, wanted.digest) {
		if err := r.publish(ctx, source, repository, wanted); err != nil {
			return err
		}
	} else if previous.Revision != wanted.revision() {
		// The same manifest under another tag needs no pull.
		status.Artifact = previous.DeepCopy()
		status.Artifact.Revision, status.Artifact.LastUpdateTime = wanted.revision(), metav1.Now().Rfc3339Copy()
	}
	if previous == nil || previous.Digest != status.Artifact.Digest || previous.Revision != status.Artifact.Revision {
		p.Event(newArtifactReason, "Stored the artifact for "+status.Artifact.Revision)
	}
	return nil
}

func (r *reconciler) open(ctx context.Context, watches *watch.Subscriber, source *sourcev1.OCIRepository) (*registry.Repository, error) {
	spec := source.Spec
	return r.Registries.Open(ctx, watches, spec.URL, registry.Access{
		Namespace: source.Namespace, Provider: spec.Provider, Insecure: spec.Insecure, ServiceAccountName: spec.ServiceAccountName,
		SecretRef: spec.SecretRef, CertSecretRef: spec.CertSecretRef, ProxySecretRef: spec.ProxySecretRef,
	})
}

// target is a manifest, and the tag that led to it if one did.
type target struct{ tag, digest string }

func (t target) revision() string {
	if t.tag == "" {
		return t.digest
	}
	return t.tag + "@" + t.digest
}

func digestOf(revision string) string { return revision[strings.LastIndex(revision, "@")+1:] }

func resolve(ctx context.Context, repository *registry.Repository, source *sourcev1.OCIRepository) (found target, err error) {
	switch ref := cmp.Or(source.Spec.Reference, &sourcev1.OCIReference{}); {
	case ref.Digest != "":
		// A digest cannot move, but a new address for it has to be tried once.
		if !lifecycle.IsReady(source) {
			_, err = repository.Manifest(ctx, ref.Digest)
		}
		return target{digest: ref.Digest}, err
	case ref.SemVer != "":
		if found.tag, err = repository.HighestTag(ctx, ref.SemVer, ref.SemVerFilter); err != nil {
			return target{}, err
		}
	default:
		found.tag = strings.ReplaceAll(cmp.Or(ref.Tag, "latest"), "+", "_")
	}
	found.digest, err = repository.Digest(ctx, found.tag)
	return found, err
}

// isCurrent reports whether the artifact is there, and was made from this manifest as the spec says.
func (r *reconciler) isCurrent(source *sourcev1.OCIRepository, digest string) bool {
	spec, status := source.Spec, source.Status
	return status.Artifact != nil && digestOf(status.Artifact.Revision) == digest &&
		equality.Semantic.DeepEqual(spec.Ignore, status.ObservedIgnore) &&
		equality.Semantic.DeepEqual(spec.LayerSelector, status.ObservedLayerSelector) &&
		store.BelongsTo(status.Artifact, ownerOf(source)) && r.Store.Holds(status.Artifact)
}

func (r *reconciler) publish(ctx context.Context, source *sourcev1.OCIRepository, repository *registry.Repository, wanted target) error {
	spec, status := source.Spec, &source.Status
	manifest, err := repository.Manifest(ctx, wanted.digest)
	if err != nil {
		return err
	}
	artifact, err := r.Store.Publish(ownerOf(source), status.Artifact, store.Content{
		Revision: wanted.revision(), Extension: ".tar.gz",
		Write: func(w io.Writer) error {
			return r.pack(ctx, w, repository, manifest, recipe{spec.LayerSelector, spec.Ignore})
		},
	})
	if err != nil {
		return errclass.Retry(meta.ArtifactFailedReason, err)
	}
	artifact.Metadata = metadataOf(manifest.Annotations)
	status.Artifact, status.ObservedIgnore, status.ObservedLayerSelector = artifact, spec.Ignore, spec.LayerSelector
	return nil
}

// restore makes the artifact in the status again, for an object that cannot or
// may not move on to a newer one. The digest stands in for the signature check.
func (r *reconciler) restore(ctx context.Context, watches *watch.Subscriber, source *sourcev1.OCIRepository) error {
	status := source.Status
	repository, err := r.open(ctx, watches, source)
	if err != nil {
		return err
	}
	manifest, err := repository.Manifest(ctx, digestOf(status.Artifact.Revision))
	if err != nil {
		return err
	}
	return r.Store.Restore(status.Artifact, func(w io.Writer) error {
		return r.pack(ctx, w, repository, manifest, recipe{status.ObservedLayerSelector, status.ObservedIgnore})
	})
}

func classify(err error) error {
	switch {
	case errors.Is(err, registry.ErrInvalid):
		return errclass.Terminal(core.InvalidSpecReason, err)
	case errors.Is(err, registry.ErrAuthentication):
		return errclass.Retry(authenticationFailedReason, err)
	}
	return errclass.Retry(pullFailedReason, err)
}

func ownerOf(source *sourcev1.OCIRepository) store.Owner {
	return store.Owner{Kind: sourcev1.OCIRepositoryKind, Namespace: source.Namespace, Name: source.Name}
}
