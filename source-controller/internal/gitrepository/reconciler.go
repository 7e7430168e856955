// Package gitrepository reconciles GitRepositories: it turns the commit that a
// spec names into an artifact in the store.
package gitrepository

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/git"
	"fairlead.dev/internal/remote/githubapp"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/source-controller/internal/store"
	"fairlead.dev/source-controller/internal/sweeper"
)

// +kubebuilder:rbac:groups=source.fairlead.dev,resources=gitrepositories,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=gitrepositories/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=fairlead-flux-limits,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// Reasons in conditions and events.
const (
	authenticationFailedReason = "AuthenticationFailed"
	gitOperationFailedReason   = "GitOperationFailed"
	includeUnavailableReason   = "IncludeUnavailable"
	newArtifactReason          = "NewArtifact"
	verificationFailedReason   = "VerificationFailed"
)

// Options are what the reconciler works with.
type Options struct {
	Store  *store.Store
	Clones *git.Clones
	Limits archive.Limits
	// SweepInterval is how often files that are no longer needed are looked for.
	SweepInterval time.Duration
}

type reconciler struct {
	Options
	refs      *refs.Reader
	peers     *watch.Pool[peer]
	appTokens githubapp.Tokens
}

type state struct {
	// verified is what the last good pass checked signatures for.
	verified     verified
	releaseClone func()
}

// Close is called by the driver when the object is gone.
func (s *state) Close() {
	if s.releaseClone != nil {
		s.releaseClone()
	}
}

type pass = lifecycle.Pass[*sourcev1.GitRepository, state]

// Register has the process reconcile GitRepositories.
func Register(process *controller.Process, options Options) error {
	r := &reconciler{Options: options, refs: process.Refs, peers: newPeerPool(process.Clients)}
	err := sweeper.Register(process, r.Store, r.SweepInterval, sweeper.Kind[*sourcev1.GitRepository]{
		Name:     sourcev1.GitRepositoryKind,
		Artifact: func(repository *sourcev1.GitRepository) *core.Artifact { return repository.Status.Artifact },
		Restore:  r.restoreSuspended, CanRestore: r.canRestore,
	})
	if err != nil {
		return err
	}
	return lifecycle.Register(process.Host, r)
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	repository := p.Object
	user := string(repository.UID)
	p.State.releaseClone = func() { r.Clones.Release(user) }
	if artifact := repository.Status.Artifact; artifact != nil {
		artifact.URL = r.Store.URL(artifact)
	}
	if err := r.update(ctx, p); err != nil {
		if r.canRestore(repository) {
			// The first failure is the one to report.
			_ = r.restore(ctx, p.Watches, repository, user)
		}
		return lifecycle.Result{}, err
	}
	return lifecycle.Result{Message: "Stored the artifact for " + repository.Status.Artifact.Revision}, nil
}

// Finalize implements lifecycle.Finalizer.
func (r *reconciler) Finalize(_ context.Context, p *pass) error {
	p.State.Close()
	return r.Store.Remove(ownerOf(p.Object))
}

func (r *reconciler) update(ctx context.Context, p *pass) error {
	repository := p.Object
	in, err := r.gather(ctx, p)
	if err != nil {
		return err
	}
	listing, err := in.remote.List(ctx)
	if err != nil {
		return gitFailure(err)
	}
	defer listing.Close()
	target, err := listing.Resolve(refOf(repository))
	if err != nil {
		return gitFailure(err)
	}
	p.Revision = target.Revision()
	if isCurrent(repository, target, in.included) && p.State.verified == in.trust.over(target) && r.Store.Holds(repository.Status.Artifact) {
		repository.Status.IncludedArtifacts = in.included
		return nil
	}
	request := git.Request{User: string(repository.UID), Ref: refOf(repository), Submodules: repository.Spec.RecurseSubmodules}
	return gitFailure(r.Clones.Read(ctx, listing, request, func(checkout *git.Checkout) error {
		return r.publish(ctx, p, in, checkout)
	}))
}

// isCurrent reports whether the status describes this spec, commit and included content.
func isCurrent(repository *sourcev1.GitRepository, target git.Target, included []core.Artifact) bool {
	status := repository.Status
	return lifecycle.IsReady(repository) &&
		status.Artifact != nil && status.Artifact.Revision == target.Revision() &&
		slices.EqualFunc(status.IncludedArtifacts, included, func(a, b core.Artifact) bool { return a.Digest == b.Digest })
}

func (r *reconciler) publish(ctx context.Context, p *pass, in inputs, checkout *git.Checkout) error {
	spec, status := p.Object.Spec, &p.Object.Status
	p.Revision = checkout.Revision()
	if err := in.trust.verify(p, checkout); err != nil {
		return err
	}
	made := recipe{ignore: spec.Ignore, sparse: spec.SparseCheckout, include: spec.Include, included: in.included}
	previous := status.Artifact
	artifact, err := r.Store.Publish(ownerOf(p.Object), previous, store.Content{
		Revision: checkout.Revision(), Extension: ".tar.gz",
		Write: func(w io.Writer) error { return r.pack(ctx, w, checkout, made) },
	})
	if errors.Is(err, git.ErrAuthentication) {
		return err
	} else if err != nil {
		return errclass.Retry(meta.ArtifactFailedReason, err)
	}

	status.Artifact, status.IncludedArtifacts = artifact, in.included
	status.ObservedIgnore, status.ObservedInclude = spec.Ignore, spec.Include
	status.ObservedRecurseSubmodules, status.ObservedSparseCheckout = spec.RecurseSubmodules, spec.SparseCheckout
	status.SourceVerificationMode = in.trust.observedMode()
	p.State.verified = in.trust.over(checkout.Target)
	if previous == nil || previous.Digest != artifact.Digest || previous.Revision != artifact.Revision {
		p.Event(newArtifactReason, "Stored the artifact for "+artifact.Revision)
	}
	return nil
}

func gitFailure(err error) error {
	if errors.Is(err, git.ErrAuthentication) {
		return errclass.Retry(authenticationFailedReason, err)
	}
	return errclass.Retry(gitOperationFailedReason, err)
}

func ownerOf(repository *sourcev1.GitRepository) store.Owner {
	return store.Owner{Kind: sourcev1.GitRepositoryKind, Namespace: repository.Namespace, Name: repository.Name}
}

func refOf(repository *sourcev1.GitRepository) git.Ref {
	ref := repository.Spec.Reference
	if ref == nil {
		return git.Ref{}
	}
	return git.Ref{Branch: ref.Branch, Tag: ref.Tag, SemVer: ref.SemVer, Name: ref.Name, Commit: ref.Commit}
}
