package sources

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

// Generation says how an ArtifactGenerator made an artifact.
type Generation struct {
	Generator Ref
	// OldSpec says that the generator has been given another spec since.
	OldSpec bool
	Inputs  []sourcev1.ObservedSource
	// Pending is the newer artifact of an ExternalArtifact that is suspended, or nil.
	Pending *core.Artifact
}

// generator is what an ArtifactGenerator's status offers, by the ExternalArtifacts' names.
type generator struct {
	offers  map[string]Source
	failure string
}

func newGeneratorPool(clients watch.Clients) *watch.Pool[generator] {
	return watch.NewPool(clients, projectGenerator, func(before, after generator) (bool, time.Duration) {
		return !reflect.DeepEqual(before, after), 0
	})
}

func projectGenerator(obj *unstructured.Unstructured) generator {
	var whole sourcev1.ArtifactGenerator
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &whole); err != nil {
		return generator{failure: err.Error()}
	}
	status, ref := whole.Status, Ref{Kind: sourcev1.ArtifactGeneratorKind, Namespace: whole.Namespace, Name: whole.Name}
	projected := generator{offers: make(map[string]Source, len(status.Inventory)), failure: failureIn(status.Conditions)}
	state := stateOf(whole.Generation, status.LifecycleStatus)
	oldSpec := whole.Spec.Digest() != status.ObservedSpecDigest
	var inputs []input
	for _, observed := range status.ObservedSources {
		inputs = append(inputs, input{ref: refOf(observed), digest: observed.Digest})
	}
	for _, entry := range status.Inventory {
		projected.offers[entry.Name] = Source{Artifact: *entry.Artifact(), State: state, inputs: inputs, Generated: &Generation{
			Generator: ref, OldSpec: oldSpec, Inputs: status.ObservedSources, Pending: entry.Pending,
		}}
	}
	return projected
}

// generated reads an ExternalArtifact from its generator's status, and not from
// its own. So all artifacts of one generator change at one moment, and whoever
// may publish ExternalArtifacts cannot speak for a generator.
func (r *Reader) generated(ctx context.Context, sub *watch.Subscriber, ref Ref, generatorName string) (Source, error) {
	maker := Ref{Kind: sourcev1.ArtifactGeneratorKind, Namespace: ref.Namespace, Name: generatorName}
	view, err := lookUp(ctx, sub, r.generators, maker)
	source, offered := view.Item.offers[ref.Name]
	switch source.failure = view.Item.failure; {
	case err != nil:
		return Source{}, errclass.Retry(meta.ArtifactFailedReason, fmt.Errorf("reading %s: %w", maker, err))
	case !view.Found:
		return Source{}, errclass.Retry(meta.ArtifactFailedReason, fmt.Errorf("%s %w: %s not found", ref, ErrNoArtifact, maker))
	case !offered && source.failure != "":
		return Source{}, errclass.Wait(core.SourceNotReadyReason, fmt.Errorf("%s %w yet, and %s %w: %s", ref, ErrNoArtifact, maker, ErrFailing, source.failure))
	}
	return source, nil
}

// roots are the source itself, and those that it was generated from.
func (s Source) roots() []Ref {
	roots := []Ref{s.Ref}
	if s.Generated != nil {
		for _, input := range s.Generated.Inputs {
			roots = append(roots, refOf(input))
		}
	}
	return roots
}

func refOf(input sourcev1.ObservedSource) Ref {
	return Ref{Kind: input.Kind, Namespace: input.Namespace, Name: input.Name}
}

// IsRelated reports whether one commit can change both sources.
func (s Source) IsRelated(other Source) bool {
	roots := other.roots()
	return slices.ContainsFunc(s.roots(), func(root Ref) bool { return slices.Contains(roots, root) })
}

// Ahead returns the sources that have moved on since s was generated from them,
// as far as other may have seen that already.
func (r *Reader) Ahead(ctx context.Context, sub *watch.Subscriber, s, other Source) []Source {
	if s.Generated == nil || other.Generated != nil && other.Generated.Generator == s.Generated.Generator {
		return nil
	}
	var ahead []Source
	shared := other.roots()
	for _, input := range s.Generated.Inputs {
		if !slices.Contains(shared, refOf(input)) {
			continue
		}
		// One that has no artifact has nothing new either.
		if now, err := r.Get(ctx, sub, refOf(input)); err == nil && now.Artifact.Digest != input.Digest {
			ahead = append(ahead, now)
		}
	}
	return ahead
}
