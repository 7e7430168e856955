package generator

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/compose"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/source-controller/internal/store"
)

var errLost = errors.New("was lost and has not been made again yet")

// inputs are a generator's sources at one moment. Their files are unpacked when first asked for.
type inputs struct {
	r        *reconciler
	byAlias  map[string]sources.Source
	observed []sourcev1.ObservedSource
	// digest covers the sources' artifacts, and id the spec too.
	digest, id string

	unpacked map[sources.Ref]unpacked
	bytes    int64
	hasSlot  bool
}

type unpacked struct {
	tree *artifact.Tree
	err  error
}

func refOf(generator *sourcev1.ArtifactGenerator, source sourcev1.GeneratorSource) sources.Ref {
	return sources.Ref{Kind: source.Kind, Namespace: cmp.Or(source.Namespace, generator.Namespace), Name: source.Name}
}

// gather fails unless reader gives every source. The inputs must be closed.
func (r *reconciler) gather(ctx context.Context, reader *sources.Reader, sub *watch.Subscriber, generator *sourcev1.ArtifactGenerator) (*inputs, error) {
	if err := r.checkCycle(ctx, generator, generator, map[client.ObjectKey]bool{}); err != nil {
		return nil, err
	}
	in := &inputs{r: r, byAlias: map[string]sources.Source{}, unpacked: map[sources.Ref]unpacked{}}
	var versions []byte
	for _, named := range generator.Spec.Sources {
		ref := refOf(generator, named)
		if err := r.Tenancy.CheckAccess(ctx, sub, generator.Namespace, ref.Kind, ref.Namespace, ref.Name); err != nil {
			return nil, err
		}
		source, err := reader.Get(ctx, sub, ref)
		if err != nil {
			return nil, err
		}
		in.byAlias[named.Alias] = source
		observed := sourcev1.ObservedSource{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Digest: source.Artifact.Digest}
		if !slices.Contains(in.observed, observed) {
			in.observed = append(in.observed, observed)
		}
		versions = fmt.Appendln(versions, named.Alias, source.Artifact.Digest, source.Artifact.Revision, originOf(source.Artifact))
	}
	in.digest = fmt.Sprintf("sha256:%x", sha256.Sum256(versions))
	in.id = in.digest + generator.Spec.Digest()
	return in, nil
}

func originOf(made core.Artifact) string {
	return cmp.Or(made.Metadata[sourcev1.OriginRevisionKey], made.Revision)
}

func (in *inputs) close() {
	if in.hasSlot {
		in.r.builds.Release(1)
	}
}

// files marks its errors for the lifecycle driver, since they are not the spec's fault.
func (in *inputs) files(ctx context.Context) compose.Sources {
	return func(alias string) (*artifact.Tree, error) {
		source := in.byAlias[alias]
		result, known := in.unpacked[source.Ref]
		if !known {
			result.tree, result.err = in.unpack(ctx, source)
			in.unpacked[source.Ref] = result
		}
		if result.err != nil {
			return nil, errclass.Retry(meta.ArtifactFailedReason, fmt.Errorf("the artifact of %s %w", source.Ref, result.err))
		}
		return result.tree, nil
	}
}

func (in *inputs) unpack(ctx context.Context, source sources.Source) (*artifact.Tree, error) {
	if limit := in.r.Limits.MaxBytes; in.bytes > limit {
		return nil, fmt.Errorf("cannot be read: the sources before it add up to more than %d bytes (--max-artifact-bytes)", limit)
	}
	if !in.hasSlot {
		if err := in.r.builds.Acquire(ctx, 1); err != nil {
			return nil, fmt.Errorf("waits for other generators: %w", err)
		}
		in.hasSlot = true
	}
	tree, err := in.r.read(ctx, source)
	if errors.Is(err, errLost) {
		return nil, errclass.Wait(core.SourceNotReadyReason, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	in.bytes += tree.Size()
	return tree, nil
}

func (r *reconciler) read(ctx context.Context, source sources.Source) (*artifact.Tree, error) {
	switch isThirdParty := source.Ref.Kind == sourcev1.ExternalArtifactKind && source.Generated == nil; {
	case isThirdParty:
		content, err := r.downloads.Download(ctx, source.Artifact)
		if err != nil {
			return nil, err
		}
		return artifact.Read(bytes.NewReader(content), artifact.Limits(r.Limits))
	case !store.BelongsTo(&source.Artifact, store.Owner(source.Ref)):
		return nil, errors.New("the status names another object's file")
	case !r.Store.Holds(&source.Artifact):
		return nil, errLost
	}
	file, err := r.Store.Read(&source.Artifact)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return artifact.Read(file, artifact.Limits(r.Limits))
}

// checkCycle refuses a generator that is made from its own artifacts, which would never come to rest.
func (r *reconciler) checkCycle(ctx context.Context, start, at *sourcev1.ArtifactGenerator, seen map[client.ObjectKey]bool) error {
	for _, source := range at.Spec.Sources {
		ref := refOf(at, source)
		var external sourcev1.ExternalArtifact
		if ref.Kind != sourcev1.ExternalArtifactKind || !r.Tenancy.Allows(at.Namespace, ref.Namespace) ||
			r.client.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, &external) != nil {
			continue
		}
		key, next := client.ObjectKey{Namespace: ref.Namespace, Name: external.Generator()}, &sourcev1.ArtifactGenerator{}
		if key == client.ObjectKeyFromObject(start) {
			// No watch tells when another generator breaks the cycle.
			return errclass.Retry(core.DependencyCycleReason, fmt.Errorf("the sources form a cycle: this generator makes %s, which it needs", ref))
		}
		if seen[key] || r.client.Get(ctx, key, next, client.UnsafeDisableDeepCopy) != nil {
			continue
		}
		seen[key] = true
		if err := r.checkCycle(ctx, start, next, seen); err != nil {
			return err
		}
	}
	return nil
}
