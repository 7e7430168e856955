// Package bucket reconciles Buckets: it turns the objects on an S3-compatible
// server into an artifact in the store.
package bucket

import (
	"context"
	"errors"
	"io"
	"maps"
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
	"fairlead.dev/internal/remote/outbound"
	"fairlead.dev/internal/remote/registry/cloud"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/source-controller/internal/store"
	"fairlead.dev/source-controller/internal/sweeper"
)

// +kubebuilder:rbac:groups=source.fairlead.dev,resources=buckets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=buckets/status,verbs=patch

// Reasons in conditions and events.
const (
	authenticationFailedReason = "AuthenticationFailed"
	newArtifactReason          = "NewArtifact"
	operationFailedReason      = "BucketOperationFailed"
)

// Options are what the reconciler works with.
type Options struct {
	Store *store.Store
	// Identity is nil unless the operator allows its use.
	Identity      *cloud.Identity
	Limits        archive.Limits
	MaxFetchBytes int64
	// SweepInterval is how often files that are no longer needed are looked for.
	SweepInterval time.Duration
}

type reconciler struct {
	Options
	refs  *refs.Reader
	pools *outbound.Pools
}

// state says what the artifact with this digest was made from.
type state struct {
	digest string
	// origin is the server and bucket. An etag means nothing in another.
	origin string
	// listed is the checksum of the whole listing, ignored objects included.
	listed   string
	versions map[string]string
}

type pass = lifecycle.Pass[*sourcev1.Bucket, state]

// Register has the process reconcile Buckets.
func Register(process *controller.Process, options Options) error {
	r := &reconciler{Options: options, refs: process.Refs, pools: outbound.NewPools(process.Refs)}
	err := sweeper.Register(process, r.Store, r.SweepInterval, sweeper.Kind[*sourcev1.Bucket]{
		Name:     sourcev1.BucketKind,
		Artifact: func(bucket *sourcev1.Bucket) *core.Artifact { return bucket.Status.Artifact },
		Restore:  r.restore,
	})
	if err != nil {
		return err
	}
	return lifecycle.Register(process.Host, r)
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	if artifact := p.Object.Status.Artifact; artifact != nil {
		artifact.URL = r.Store.URL(artifact)
	}
	from, objects, err := r.list(ctx, p.Watches, p.Object)
	if err != nil {
		return lifecycle.Result{}, err
	}
	if err := r.update(ctx, p, from, objects); err != nil {
		return lifecycle.Result{}, errclass.Retry(meta.ArtifactFailedReason, err)
	}
	return lifecycle.Result{Message: "Stored the artifact for " + p.Object.Status.Artifact.Revision}, nil
}

// Finalize implements lifecycle.Finalizer.
func (r *reconciler) Finalize(_ context.Context, p *pass) error {
	return r.Store.Remove(ownerOf(p.Object))
}

func (r *reconciler) list(ctx context.Context, watches *watch.Subscriber, bucket *sourcev1.Bucket) (*remote, listing, error) {
	from, err := r.connect(ctx, watches, bucket)
	if err != nil {
		return nil, nil, err
	}
	objects, err := from.list(ctx, bucket.Spec.Prefix, r.Limits.MaxVisits())
	return from, objects, errclass.Retry(operationFailedReason, err)
}

func (r *reconciler) update(ctx context.Context, p *pass, from *remote, objects listing) error {
	bucket, previous := p.Object, p.Object.Status.Artifact
	now := state{origin: bucket.Spec.Endpoint + "/" + bucket.Spec.BucketName, listed: objects.checksum(slices.Sorted(maps.Keys(objects)))}
	held := previous != nil && store.BelongsTo(previous, ownerOf(bucket)) && r.Store.Holds(previous)
	known := held && p.State.digest == previous.Digest && p.State.origin == now.origin
	if known && lifecycle.IsReady(bucket) && p.State.listed == now.listed {
		return nil
	}

	content, err := r.newSnapshot(ctx, from, objects, bucket.Spec.Ignore)
	if err != nil {
		return err
	}
	defer content.close()
	p.Revision = content.revision()
	if !held || previous.Revision != p.Revision || !known && !lifecycle.IsReady(bucket) {
		if known {
			r.reuse(ctx, content, previous, p.State.versions)
		}
		if err := r.publish(ctx, p, content); err != nil {
			return err
		}
	}
	now.digest, now.versions = bucket.Status.Artifact.Digest, content.versions()
	*p.State, bucket.Status.ObservedIgnore = now, bucket.Spec.Ignore
	return nil
}

func (r *reconciler) reuse(ctx context.Context, content *snapshot, previous *core.Artifact, versions map[string]string) {
	if file, err := r.Store.Read(previous); err == nil {
		content.reuse(ctx, file, versions, r.Limits)
		_ = file.Close()
	}
}

func (r *reconciler) publish(ctx context.Context, p *pass, content *snapshot) error {
	previous := p.Object.Status.Artifact
	artifact, err := r.Store.Publish(ownerOf(p.Object), previous, store.Content{
		Revision: p.Revision, Extension: ".tar.gz",
		Write: func(w io.Writer) error { return content.write(ctx, w, r.MaxFetchBytes) },
	})
	if err != nil {
		return err
	}
	p.Object.Status.Artifact = artifact
	if previous == nil || previous.Digest != artifact.Digest || previous.Revision != artifact.Revision {
		p.Event(newArtifactReason, "Stored the artifact for "+artifact.Revision)
	}
	return nil
}

// restore makes the artifact of a suspended object again. A bucket has no
// history, so that works only while it is as it was.
func (r *reconciler) restore(ctx context.Context, watches *watch.Subscriber, bucket *sourcev1.Bucket) error {
	from, objects, err := r.list(ctx, watches, bucket)
	if err != nil {
		return err
	}
	content, err := r.newSnapshot(ctx, from, objects, bucket.Status.ObservedIgnore)
	if err != nil {
		return err
	}
	defer content.close()
	if content.revision() != bucket.Status.Artifact.Revision {
		return errors.New("the bucket has changed since the artifact was made")
	}
	return r.Store.Restore(bucket.Status.Artifact, func(w io.Writer) error { return content.write(ctx, w, r.MaxFetchBytes) })
}

func ownerOf(bucket *sourcev1.Bucket) store.Owner {
	return store.Owner{Kind: sourcev1.BucketKind, Namespace: bucket.Namespace, Name: bucket.Name}
}
