package gitrepository

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/remote/git"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/source-controller/internal/store"
)

// recipe is what, beside the commit, decides an artifact's bytes.
type recipe struct {
	ignore   *string
	sparse   []string
	include  []sourcev1.GitInclude
	included []core.Artifact
}

func (r *reconciler) pack(ctx context.Context, w io.Writer, checkout *git.Checkout, made recipe) error {
	content := archive.New(r.Limits, made.ignore)
	defer content.Close()
	if err := content.AddTree(ctx, checkout.Files(), made.sparse); err != nil {
		return err
	}
	for i, include := range made.include {
		if err := r.include(content, include, &made.included[i]); err != nil {
			return fmt.Errorf("include: GitRepository %s: %w", include.Repository.Name, err)
		}
	}
	return content.Write(ctx, w)
}

func (r *reconciler) include(content *archive.Archive, include sourcev1.GitInclude, artifact *core.Artifact) error {
	file, err := r.Store.Read(artifact)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return content.Include(file, include.FromPath, cmp.Or(include.ToPath, include.Repository.Name))
}

// canRestore reports whether the artifact in the status is lost, and all that it included is not.
func (r *reconciler) canRestore(repository *sourcev1.GitRepository) bool {
	status := repository.Status
	if status.Artifact == nil || !store.BelongsTo(status.Artifact, ownerOf(repository)) || r.Store.Holds(status.Artifact) ||
		len(status.IncludedArtifacts) != len(status.ObservedInclude) {
		return false
	}
	for i, include := range status.ObservedInclude {
		owner := store.Owner{Kind: sourcev1.GitRepositoryKind, Namespace: repository.Namespace, Name: include.Repository.Name}
		if included := &status.IncludedArtifacts[i]; !store.BelongsTo(included, owner) || !r.Store.Holds(included) {
			return false
		}
	}
	return true
}

// restore makes the artifact in the status again, for an object that cannot or
// may not move on to a newer one. The digest stands in for the signature check.
func (r *reconciler) restore(ctx context.Context, watches *watch.Subscriber, repository *sourcev1.GitRepository, user string) error {
	remote, err := r.remoteOf(ctx, watches, repository)
	if err != nil {
		return err
	}
	listing, err := remote.List(ctx)
	if err != nil {
		return err
	}
	defer listing.Close()
	status := repository.Status
	// A ref's name cannot hold a colon.
	_, commit, _ := strings.Cut(status.Artifact.Revision, "sha1:")
	request := git.Request{User: user, Ref: git.Ref{Commit: commit}, Submodules: status.ObservedRecurseSubmodules}
	made := recipe{ignore: status.ObservedIgnore, sparse: status.ObservedSparseCheckout, include: status.ObservedInclude, included: status.IncludedArtifacts}
	return r.Clones.Read(ctx, listing, request, func(checkout *git.Checkout) error {
		return r.Store.Restore(status.Artifact, func(w io.Writer) error { return r.pack(ctx, w, checkout, made) })
	})
}

// restoreSuspended keeps no clone, since no pass follows.
func (r *reconciler) restoreSuspended(ctx context.Context, watches *watch.Subscriber, repository *sourcev1.GitRepository) error {
	const user = "sweeper"
	defer r.Clones.Release(user)
	return r.restore(ctx, watches, repository, user)
}
