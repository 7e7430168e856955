// Package sources reads the artifacts that source objects have published. It
// works while their CRDs are absent, and wakes its readers on a new artifact.
package sources

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

// ErrNoArtifact says that a source does not exist or has published nothing yet.
var ErrNoArtifact = errors.New("has no artifact")

// ErrFailing says that the source has tried and failed.
var ErrFailing = errors.New("is failing")

// Ref names a source.
type Ref struct {
	Kind, Namespace, Name string
}

func (r Ref) String() string { return r.Kind + "/" + r.Namespace + "/" + r.Name }

// Resource is where the API server serves the source.
func (r Ref) Resource() schema.GroupVersionResource {
	return sourcev1.GroupVersion.WithResource(plural(r.Kind))
}

// Source is a source's last good artifact. It is shared: do not edit it.
type Source struct {
	Ref      Ref
	Artifact core.Artifact
	// Origin is equal for sources that follow the same ref of the same remote.
	Origin string
	// Generated is nil unless an ArtifactGenerator made the artifact.
	Generated *Generation
	State     State
	// Requested is the reconcile annotation, and Handled the last one that was acted on. They wake no reader.
	Requested, Handled string

	inputs []input
	// failure says why the latest attempt has failed, if it has.
	failure string
	// generator is the one that an ExternalArtifact names.
	generator string
}

// Options configure a Reader. The zero value is usable.
type Options struct {
	ThirdParties ThirdParties
	// RefuseFailing has Get fail for a source that is failing, although it has an artifact.
	RefuseFailing bool
}

// Reader reads sources from the controller's own cluster.
type Reader struct {
	options    Options
	pool       *watch.Pool[Source]
	generators *watch.Pool[generator]
}

// NewReader returns a Reader that needs the rights to list and watch sources and CRDs.
func NewReader(clients watch.Clients, options Options) *Reader {
	pool := watch.NewPool(clients, project, func(before, after Source) (bool, time.Duration) {
		was, is := before.Artifact, after.Artifact
		return was.Digest != is.Digest || was.Revision != is.Revision || was.URL != is.URL ||
			was.Metadata[sourcev1.OriginRevisionKey] != is.Metadata[sourcev1.OriginRevisionKey] ||
			!was.LastUpdateTime.Equal(&is.LastUpdateTime) || before.generator != after.generator ||
			before.State != after.State || !slices.Equal(before.inputs, after.inputs) ||
			before.failure != after.failure && (is.Digest == "" || options.RefuseFailing), 0
	})
	return &Reader{options: options, pool: pool, generators: newGeneratorPool(clients)}
}

// Get returns a source's artifact, by default even if its latest fetch has
// failed. Its errors are marked for the lifecycle driver.
func (r *Reader) Get(ctx context.Context, sub *watch.Subscriber, ref Ref) (Source, error) {
	source, err := r.find(ctx, sub, ref)
	switch {
	case err != nil:
		return Source{}, errclass.Retry(meta.ArtifactFailedReason, err)
	case source.Artifact.Digest == "" && source.failure != "":
		return Source{}, errclass.Wait(core.SourceNotReadyReason, fmt.Errorf("%s %w yet, and %w: %s", ref, ErrNoArtifact, ErrFailing, source.failure))
	case source.Artifact.Digest == "":
		return Source{}, errclass.Wait(core.SourceNotReadyReason, fmt.Errorf("%s %w yet", ref, ErrNoArtifact))
	case source.failure != "" && r.options.RefuseFailing:
		return Source{}, errclass.Wait(core.SourceNotReadyReason, fmt.Errorf("%s %w: %s", ref, ErrFailing, source.failure))
	}
	source.Ref = ref
	return source, nil
}

// Lags reports whether the watch of a kind has yet to reach a resourceVersion.
func (r *Reader) Lags(kind, version string) bool {
	scope := watch.Scope{Resource: Ref{Kind: kind}.Resource()}
	return r.pool.Lags(scope, version) || r.generators.Lags(scope, version)
}

func (r *Reader) find(ctx context.Context, sub *watch.Subscriber, ref Ref) (Source, error) {
	switch view, err := lookUp(ctx, sub, r.pool, ref); {
	case errors.Is(err, watch.ErrNotServed):
		return Source{}, fmt.Errorf("%s %w: its CRD is not installed", ref, ErrNoArtifact)
	case err != nil:
		return Source{}, fmt.Errorf("reading %s: %w", ref, err)
	case !view.Found:
		return Source{}, fmt.Errorf("%s %w: source not found", ref, ErrNoArtifact)
	case view.Item.generator != "":
		return r.generated(ctx, sub, ref, view.Item.generator)
	case ref.Kind == sourcev1.ExternalArtifactKind:
		return r.options.ThirdParties.admit(ref, view.Item)
	default:
		return view.Item, nil
	}
}

func lookUp[T any](ctx context.Context, sub *watch.Subscriber, pool *watch.Pool[T], ref Ref) (watch.View[T], error) {
	scope := watch.Scope{Resource: ref.Resource()}
	return pool.Feed(ctx, sub, scope).Get(sub, types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name})
}

func plural(kind string) string {
	if stem, found := strings.CutSuffix(strings.ToLower(kind), "y"); found {
		return stem + "ies"
	}
	return strings.ToLower(kind) + "s"
}

func project(obj *unstructured.Unstructured) Source {
	var fields struct {
		Spec struct {
			sourcev1.ExternalArtifactSpec `json:",inline"`
			URL                           string                `json:"url"`
			Ref                           map[string]any        `json:"ref"`
			Include                       []sourcev1.GitInclude `json:"include"`
			Type                          string                `json:"type"`
			Version                       string                `json:"version"`
		} `json:"spec"`
		Status struct {
			core.LifecycleStatus `json:",inline"`
			Artifact             core.Artifact   `json:"artifact"`
			Included             []core.Artifact `json:"includedArtifacts"`
			SourceRevision       string          `json:"observedSourceArtifactRevision"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &fields); err != nil {
		return Source{failure: err.Error()}
	}
	external := sourcev1.ExternalArtifact{ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace()}, Spec: fields.Spec.ExternalArtifactSpec}
	if name := external.Generator(); name != "" {
		return Source{generator: name}
	}
	source := Source{Artifact: fields.Status.Artifact, failure: failureIn(fields.Status.Conditions)}
	kind := obj.GetKind()
	if ref, err := json.Marshal(fields.Spec.Ref); err == nil && fields.Spec.URL != "" && kind != sourcev1.HelmRepositoryKind {
		source.Origin = fields.Spec.URL + " " + string(ref)
	}
	if kind == sourcev1.ExternalArtifactKind {
		return source
	}
	source.Requested, source.Handled = obj.GetAnnotations()[core.ReconcileAnnotation], fields.Status.LastHandledReconcileAt
	source.State = stateOf(obj.GetGeneration(), fields.Status.LifecycleStatus)
	// A Helm repository in a registry never has an artifact.
	if source.Artifact.Digest == "" && !source.State.Failing && kind != sourcev1.HelmRepositoryKind {
		source.State.StuckSince = obj.GetCreationTimestamp().Time
	}
	source.State.Polls = fields.Spec.Ref["commit"] == nil && fields.Spec.Ref["digest"] == nil && fields.Spec.Type != sourcev1.HelmRepositoryTypeOCI
	if from := fields.Spec.SourceRef; from != nil {
		_, notExact := semver.StrictNewVersion(strings.TrimPrefix(fields.Spec.Version, "v"))
		inRepository := from.Kind == sourcev1.HelmRepositoryKind
		in := input{ref: Ref{Kind: from.Kind, Namespace: obj.GetNamespace(), Name: from.Name}, revision: fields.Status.SourceRevision}
		in.pinned = inRepository && (notExact == nil || source.State.Suspended)
		// A registry has no index, so there the HelmChart itself looks for new versions.
		source.inputs, source.State.Polls = []input{in}, inRepository && !in.pinned && in.revision == ""
	}
	for i, include := range fields.Spec.Include[:min(len(fields.Spec.Include), len(fields.Status.Included))] {
		ref := Ref{Kind: kind, Namespace: obj.GetNamespace(), Name: include.Repository.Name}
		source.inputs = append(source.inputs, input{ref: ref, digest: fields.Status.Included[i].Digest})
	}
	return source
}

func stateOf(generation int64, status core.LifecycleStatus) State {
	state := State{Generation: generation, Reconciled: status.ObservedGeneration > 0, Failing: lifecycle.IsFailing(status.Conditions)}
	state.Suspended = apimeta.IsStatusConditionTrue(status.Conditions, core.SuspendedCondition)
	state.SpecPending = state.Reconciled && !state.Suspended && status.ObservedGeneration != generation
	if state.Failing {
		state.StuckSince = apimeta.FindStatusCondition(status.Conditions, meta.ReadyCondition).LastTransitionTime.Time
	}
	return state
}

func failureIn(conditions []metav1.Condition) string {
	if !lifecycle.IsFailing(conditions) {
		return ""
	}
	ready := apimeta.FindStatusCondition(conditions, meta.ReadyCondition)
	return cmp.Or(ready.Message, ready.Reason)
}
