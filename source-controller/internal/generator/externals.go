package generator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/compose"
)

const (
	// metadataAnnotation identifies the labels and annotations that were given, so that the removal of one is noticed.
	metadataAnnotation = "source." + core.Domain + "/metadata-digest"
	cachePoll          = 5 * time.Millisecond
	afterConflict      = 100 * time.Millisecond
)

func newExternalPool(clients watch.Clients) *watch.Pool[*sourcev1.ExternalArtifact] {
	project := func(obj *unstructured.Unstructured) *sourcev1.ExternalArtifact {
		obj.SetManagedFields(nil)
		delete(obj.Object, "status")
		external := &sourcev1.ExternalArtifact{}
		// The CRD admits nothing that does not convert.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, external)
		return external
	}
	return watch.NewPool(clients, project, func(before, after *sourcev1.ExternalArtifact) (bool, time.Duration) {
		was := *before
		was.ResourceVersion = after.ResourceVersion
		return !reflect.DeepEqual(&was, after), 0
	})
}

// ownerName names the generator that controls an ExternalArtifact, or is empty.
// The UID does not count, so that a generator from a backup finds its own.
func ownerName(external *sourcev1.ExternalArtifact) string {
	owner := metav1.GetControllerOfNoCopy(external)
	if owner == nil || owner.APIVersion != sourcev1.GroupVersion.String() || owner.Kind != sourcev1.ArtifactGeneratorKind {
		return ""
	}
	return owner.Name
}

func owns(generator *sourcev1.ArtifactGenerator, external *sourcev1.ExternalArtifact) bool {
	return ownerName(external) == generator.Name
}

// listExternals returns all in the generator's namespace, by name. They are shared.
func (r *reconciler) listExternals(ctx context.Context, p *pass) (map[string]*sourcev1.ExternalArtifact, error) {
	scope := watch.Scope{Resource: sourcev1.GroupVersion.WithResource("externalartifacts"), Namespace: p.Object.Namespace}
	all, err := r.externals.Feed(ctx, p.Watches, scope).All(p.Watches)
	if err != nil {
		return nil, fmt.Errorf("reading the ExternalArtifacts: %w", err)
	}
	byName := make(map[string]*sourcev1.ExternalArtifact, len(all))
	for name, external := range all {
		byName[name.Name] = external
	}
	return byName, nil
}

// claimExternals is listExternals, once each output has one that the generator owns.
func (r *reconciler) claimExternals(ctx context.Context, p *pass) (map[string]*sourcev1.ExternalArtifact, error) {
	externals, err := r.listExternals(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, output := range p.State.outputs {
		live := externals[output.Name]
		if live == nil {
			if live, err = r.create(ctx, p.Object, output.Name); err != nil {
				return nil, fmt.Errorf("creating ExternalArtifact %s: %w", output.Name, err)
			}
			externals[output.Name] = live
		}
		if !owns(p.Object, live) {
			return nil, errclass.Terminal(core.OwnershipConflictReason, fmt.Errorf("ExternalArtifact %s exists, and was not made by this generator", output.Name))
		}
		if err := r.update(ctx, live, wantedFor(p.Object, output)); err != nil {
			return nil, fmt.Errorf("updating ExternalArtifact %s: %w", output.Name, err)
		}
	}
	return externals, nil
}

func bare(generator *sourcev1.ArtifactGenerator, name string) *sourcev1.ExternalArtifact {
	apiVersion, kind := sourcev1.GroupVersion.String(), sourcev1.ArtifactGeneratorKind
	return &sourcev1.ExternalArtifact{
		TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: sourcev1.ExternalArtifactKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: generator.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{
			{APIVersion: apiVersion, Kind: kind, Name: generator.Name, UID: generator.UID, Controller: new(true)},
		}},
		Spec: sourcev1.ExternalArtifactSpec{
			SourceRef: &sourcev1.ProducerReference{APIVersion: apiVersion, Kind: kind, Namespace: generator.Namespace, Name: generator.Name},
		},
	}
}

func wantedFor(generator *sourcev1.ArtifactGenerator, output compose.Output) *sourcev1.ExternalArtifact {
	wanted := bare(generator, output.Name)
	wanted.Labels, wanted.Annotations = map[string]string{}, map[string]string{}
	maps.Copy(wanted.Labels, output.Labels)
	if common := generator.Spec.CommonMetadata; common != nil {
		maps.Copy(wanted.Labels, common.Labels)
		maps.Copy(wanted.Annotations, common.Annotations)
	}
	if len(wanted.Labels)+len(wanted.Annotations) > 0 {
		wanted.Annotations[metadataAnnotation] = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", wanted.Labels, wanted.Annotations)))
	}
	return wanted
}

// create returns the object that has the name afterwards, whoever made it. It
// leaves labels to update, since an apply can remove only what an apply has set.
func (r *reconciler) create(ctx context.Context, generator *sourcev1.ArtifactGenerator, name string) (*sourcev1.ExternalArtifact, error) {
	external := bare(generator, name)
	key := client.ObjectKeyFromObject(external)
	if err := r.client.Create(ctx, external); apierrors.IsAlreadyExists(err) {
		external = &sourcev1.ExternalArtifact{}
		return external, r.live.Get(ctx, key, external)
	} else if err != nil {
		return nil, err
	}
	// The sweeper removes the files of an object that is not in the cache.
	return external, wait.PollUntilContextTimeout(ctx, cachePoll, time.Minute, true, func(ctx context.Context) (bool, error) {
		return r.client.Get(ctx, key, &sourcev1.ExternalArtifact{}) == nil, nil
	})
}

func (r *reconciler) update(ctx context.Context, live, wanted *sourcev1.ExternalArtifact) error {
	includes := func(all, some map[string]string) bool {
		return labels.SelectorFromValidatedSet(some).Matches(labels.Set(all))
	}
	if owner := metav1.GetControllerOfNoCopy(live); owner.UID != wanted.OwnerReferences[0].UID {
		adopted := live.DeepCopy()
		metav1.GetControllerOfNoCopy(adopted).UID = wanted.OwnerReferences[0].UID
		if err := r.client.Patch(ctx, adopted, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
	}
	if reflect.DeepEqual(live.Spec, wanted.Spec) && includes(live.Labels, wanted.Labels) && includes(live.Annotations, wanted.Annotations) &&
		live.Annotations[metadataAnnotation] == wanted.Annotations[metadataAnnotation] {
		return nil
	}
	wanted.UID, wanted.OwnerReferences = live.UID, nil
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return err
	}
	return r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: content}), client.ForceOwnership)
}

// deleteExternals deletes those that the generator owns and no longer wants.
func (r *reconciler) deleteExternals(ctx context.Context, p *pass, externals map[string]*sourcev1.ExternalArtifact, unwanted func(name string) bool) error {
	for _, name := range slices.Sorted(maps.Keys(externals)) {
		external := externals[name]
		if !owns(p.Object, external) || external.DeletionTimestamp != nil || !unwanted(name) {
			continue
		}
		err := r.client.Delete(ctx, external.DeepCopy(), client.Preconditions{UID: &external.UID, ResourceVersion: &external.ResourceVersion})
		if apierrors.IsConflict(err) {
			p.WakeAt(p.Now().Add(afterConflict))
			return errclass.Wait(meta.ProgressingReason, fmt.Errorf("deleting ExternalArtifact %s: it has just changed", name))
		} else if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting ExternalArtifact %s: %w", name, err)
		}
	}
	return nil
}
