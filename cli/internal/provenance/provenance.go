// Package provenance finds the Kustomization or HelmRelease, the revision and the file that a live object
// came from. Of that object it reads only the metadata.
package provenance

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/view/model"
)

// maxOwners ends a walk up owner references that form a loop.
const maxOwners = 10

// Origin says where one object came from.
type Origin struct {
	Object model.Ref `json:"object"`
	// Owners leads from Object to the one that was applied, if that is another.
	Owners    []model.Ref `json:"owners,omitempty"`
	AppliedBy model.Ref   `json:"appliedBy"`
	Release   string      `json:"release,omitempty"`
	Chart     string      `json:"chart,omitempty"`
	Source    *model.Ref  `json:"source,omitempty"`
	URL       string      `json:"url,omitempty"`
	Revision  string      `json:"revision,omitempty"`
	File      string      `json:"file,omitempty"`
	// FileNote says why there is no File, or what is uncertain about it.
	FileNote string `json:"fileNote,omitempty"`
}

// Tracer reads one cluster.
type Tracer struct {
	Objects *model.Client
	Reader  client.Reader
	// Server is a client for the API server's own paths.
	Server rest.Interface
}

// Trace returns the origin of obj. If that is a HelmRelease that was itself applied, its origin follows.
func (t Tracer) Trace(ctx context.Context, obj *metav1.PartialObjectMetadata) ([]Origin, error) {
	origin := Origin{Object: refOf(obj)}
	app, err := t.applierOf(ctx, obj)
	for app == nil && err == nil {
		owner := metav1.GetControllerOf(obj)
		if owner == nil || len(origin.Owners) == maxOwners {
			return nil, fmt.Errorf("%s is in the inventory of no Kustomization or HelmRelease; its metadata.managedFields say who wrote it", origin.Object)
		}
		key := client.ObjectKey{Namespace: obj.Namespace, Name: owner.Name}
		if obj, err = t.Metadata(ctx, metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind}, key); err == nil {
			origin.Owners = append(origin.Owners, refOf(obj))
			app, err = t.applierOf(ctx, obj)
		}
	}
	if err != nil {
		return nil, err
	}
	t.describe(ctx, &origin, obj, app)
	origins := []Origin{origin}
	if app.GetKind() == helmv1.HelmReleaseKind && app.GetLabels()[kustomizev1.NameLabel] != "" && obj.Kind != helmv1.HelmReleaseKind {
		release := &metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: app.GetAPIVersion(), Kind: app.GetKind()},
			ObjectMeta: metav1.ObjectMeta{Namespace: app.GetNamespace(), Name: app.GetName(), Labels: app.GetLabels(), Annotations: app.GetAnnotations()},
		}
		// It only adds detail, and a tenant may not read the parent.
		if above, err := t.Trace(ctx, release); err == nil {
			origins = append(origins, above...)
		}
	}
	return origins, nil
}

// Metadata reads an object's metadata.
func (t Tracer) Metadata(ctx context.Context, kind metav1.TypeMeta, key client.ObjectKey) (*metav1.PartialObjectMetadata, error) {
	obj := &metav1.PartialObjectMetadata{TypeMeta: kind}
	err := t.Reader.Get(ctx, key, obj)
	obj.TypeMeta = kind
	return obj, err
}

func refOf(obj *metav1.PartialObjectMetadata) model.Ref {
	return model.Ref{Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name}
}

func idOf(obj *metav1.PartialObjectMetadata) manifest.ID {
	return manifest.ID{Group: obj.GroupVersionKind().Group, Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name}
}

// applierOf believes a label only if the inventory agrees, since labels get copied.
func (t Tracer) applierOf(ctx context.Context, obj *metav1.PartialObjectMetadata) (*unstructured.Unstructured, error) {
	candidates := []model.Ref{
		{Kind: helmv1.HelmReleaseKind, Namespace: obj.Labels[helmv1.NamespaceLabel], Name: obj.Labels[helmv1.NameLabel]},
		{Kind: kustomizev1.KustomizationKind, Namespace: obj.Labels[kustomizev1.NamespaceLabel], Name: obj.Labels[kustomizev1.NameLabel]},
	}
	if obj.Labels[helmv1.InstallLabel] != "" || obj.Labels[kustomizev1.InstallLabel] != "" {
		// An install in another cluster has applied it.
		return nil, nil
	}
	for _, ref := range slices.DeleteFunc(candidates, func(ref model.Ref) bool { return ref.Name == "" || ref.Namespace == "" }) {
		app, err := t.Objects.Get(ctx, ref)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err != nil {
			continue
		}
		entries, err := inventory.Decode(model.StatusOf(app).Inventory)
		if _, listed := entries[idOf(obj)]; listed || err != nil {
			return app, err
		}
	}
	return nil, nil
}

func (t Tracer) describe(ctx context.Context, origin *Origin, obj *metav1.PartialObjectMetadata, app *unstructured.Unstructured) {
	summary := model.Summarize(app)
	origin.AppliedBy, origin.Source = summary.Ref, summary.Source
	source, sourceErr := t.Objects.Get(ctx, *cmp.Or(summary.Source, &model.Ref{}))
	if sourceErr == nil {
		origin.URL = withoutCredentials(text(source, "spec", "url"))
	}
	if summary.Kind == helmv1.HelmReleaseKind {
		if history := model.StatusOf(app).History; len(history) > 0 {
			origin.Release = fmt.Sprintf("%s/%s, revision %d", history[0].Namespace, history[0].Name, history[0].Version)
			origin.Chart = history[0].ChartName + " " + history[0].ChartVersion
		}
		origin.Revision = text(app, "status", "lastAppliedSourceRevision")
		origin.FileNote = `cannot be told: it is one of the chart's templates, which "helm get manifest" names`
		return
	}
	origin.Revision = summary.Revision
	if attempted := text(app, "status", "lastAttemptedRevision"); attempted != "" && attempted != summary.Revision {
		origin.Revision = cmp.Or(summary.Revision, "none") + " in full; " + attempted + " was attempted since"
	}
	if origin.File = annotatedFile(obj, summary.Path); origin.File != "" {
		return
	}
	err := sourceErr
	if err == nil {
		origin.File, err = t.builtFile(ctx, idOf(obj), app, source)
	}
	if err != nil {
		origin.FileNote = "cannot be told: " + err.Error() + "; with spec.buildMetadata: [originAnnotations] each object records its file"
	} else if built := text(source, "status", "artifact", "revision"); built != summary.Revision {
		origin.FileNote = "as of " + built
	}
}

func text(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}
