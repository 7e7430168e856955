// Package chartsource finds the artifact that holds a HelmRelease's chart. For spec.chart it keeps the HelmChart that asks for one.
package chartsource

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/sources"
)

const reasonFloatingVersion = "FloatingVersion"

var helmCharts = sourcev1.GroupVersion.WithResource("helmcharts")

// Source is where the chart is to be had.
type Source struct {
	Artifact    core.Artifact
	ValuesFiles []string
	// Origin and Revision say what dependants on the same source wait for. Revision may be empty.
	Origin   sources.Ref
	Revision string
}

// Finder serves one pass over one HelmRelease, whose status.helmChart it keeps.
type Finder struct {
	App     *delivery.App
	Release *helmv1.HelmRelease
	Charts  *watch.Pool[*sourcev1.HelmChart]
	// Written remembers the resourceVersion of the last write to the HelmChart.
	Written *string
	// IsAsked says that the HelmChart has yet to answer the reconcile request. Find sets it.
	IsAsked bool
}

// NewPool returns the watches on HelmCharts that all Finders share.
func NewPool(clients watch.Clients) *watch.Pool[*sourcev1.HelmChart] {
	project := func(obj *unstructured.Unstructured) *sourcev1.HelmChart {
		obj.SetManagedFields(nil)
		chart := &sourcev1.HelmChart{}
		// The CRD admits nothing that does not convert, and a partial one is never Ready.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, chart)
		return chart
	}
	return watch.NewPool(clients, project, func(before, after *sourcev1.HelmChart) (bool, time.Duration) {
		return before.ResourceVersion != after.ResourceVersion, 0
	})
}

// Find costs no request, unless the HelmChart has to be written.
func (f *Finder) Find(ctx context.Context) (Source, error) {
	origin := f.chartOrigin()
	if err := f.App.Tenancy.CheckAccess(ctx, f.App.Watches, f.Release.Namespace, origin.Kind, origin.Namespace, origin.Name); err != nil {
		return Source{}, err
	}
	if own := f.ownChartName(); f.Release.Status.HelmChart != own {
		if err := f.deleteChart(ctx, f.Release.Status.HelmChart); err != nil {
			return Source{}, err
		}
		f.Release.Status.HelmChart = own
	}
	if origin.Kind == sourcev1.OCIRepositoryKind || origin.Kind == sourcev1.ExternalArtifactKind {
		source, err := f.App.Sources.Get(ctx, f.App.Watches, origin)
		return Source{Artifact: source.Artifact, Origin: origin, Revision: source.Artifact.Revision}, err
	}

	name := types.NamespacedName{Namespace: origin.Namespace, Name: origin.Name}
	if f.Release.Spec.Chart != nil {
		name = parseName(f.Release.Status.HelmChart)
	}
	view, err := f.Charts.Feed(ctx, f.App.Watches, watch.Scope{Resource: helmCharts}).Get(f.App.Watches, name)
	if err == nil && f.Release.Spec.Chart != nil {
		f.IsAsked = watch.Older(view.Version, *f.Written) || view.Found && f.ownsChart(view.Item) && owesAnswer(view.Item)
		err = f.writeChart(ctx, name, view)
	}
	if err == nil {
		err = checkChart(name, view)
	}
	if err != nil {
		return Source{}, errclass.Retry(meta.ArtifactFailedReason, err)
	}
	return chartIn(view.Item, origin), nil
}

func chartIn(chart *sourcev1.HelmChart, origin sources.Ref) Source {
	found := Source{Artifact: *chart.Status.Artifact, ValuesFiles: chart.Status.ObservedValuesFiles, Origin: origin}
	if origin.Kind != sourcev1.HelmRepositoryKind {
		found.Revision = chart.Status.ObservedSourceArtifactRevision
	}
	return found
}

// Peek is Find for one artifact, and writes nothing. It fails unless that is what the spec asks for.
func (f *Finder) Peek(ctx context.Context, source sources.Source) (Source, error) {
	origin := f.chartOrigin()
	if source.Ref.Kind != sourcev1.HelmChartKind {
		return Source{Artifact: source.Artifact, Origin: origin, Revision: source.Artifact.Revision}, nil
	}
	name := types.NamespacedName{Namespace: source.Ref.Namespace, Name: source.Ref.Name}
	view, err := f.Charts.Feed(ctx, f.App.Watches, watch.Scope{Resource: helmCharts}).Get(f.App.Watches, name)
	if err = cmp.Or(err, checkChart(name, view)); err != nil {
		return Source{}, err
	}
	if f.Release.Spec.Chart != nil && !hasSpecOf(view.Item, f.wantedChart(name)) {
		if watch.Older(view.Version, *f.Written) {
			return Source{}, ownership.ErrBuilding
		}
		return Source{}, waitForChart(name)
	}
	// The two watches are a moment apart.
	if view.Item.Status.Artifact.Digest != source.Artifact.Digest {
		return Source{}, ownership.ErrBuilding
	}
	return chartIn(view.Item, origin), nil
}

func hasSpecOf(live, wanted *sourcev1.HelmChart) bool {
	spec := live.Spec
	spec.Suspend = false
	return equality.Semantic.DeepEqual(spec, wanted.Spec)
}

// owesAnswer reports whether source-controller is going to echo a reconcile request.
func owesAnswer(chart *sourcev1.HelmChart) bool {
	request := chart.Annotations[core.ReconcileAnnotation]
	return request != "" && request != chart.Status.LastHandledReconcileAt && !apimeta.IsStatusConditionTrue(chart.Status.Conditions, core.SuspendedCondition)
}

func (f *Finder) chartOrigin() sources.Ref {
	if ref := f.Release.Spec.ChartRef; ref != nil {
		return sources.Ref{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, f.Release.Namespace), Name: ref.Name}
	}
	ref := f.Release.Spec.Chart.Spec.SourceRef
	return sources.Ref{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, f.Release.Namespace), Name: ref.Name}
}

// ownChartName names the HelmChart that spec.chart asks for, or is empty.
func (f *Finder) ownChartName() string {
	if f.Release.Spec.Chart == nil {
		return ""
	}
	return f.chartOrigin().Namespace + "/" + f.Release.Namespace + "-" + f.Release.Name
}

func parseName(text string) types.NamespacedName {
	namespace, name, _ := strings.Cut(text, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

func waitForChart(name types.NamespacedName) error {
	return errclass.Wait(core.SourceNotReadyReason, fmt.Errorf("waiting for HelmChart/%s", name))
}

func checkChart(name types.NamespacedName, view watch.View[*sourcev1.HelmChart]) error {
	if !view.Found {
		return fmt.Errorf("HelmChart/%s not found", name)
	}
	status := view.Item.Status
	ready := apimeta.FindStatusCondition(status.Conditions, meta.ReadyCondition)
	switch {
	case ready == nil || status.ObservedGeneration != view.Item.Generation:
		return waitForChart(name)
	case lifecycle.IsFailing(status.Conditions):
		return errclass.Retry(core.SourceNotReadyReason, fmt.Errorf("HelmChart/%s: %s", name, ready.Message))
	case ready.Status != metav1.ConditionTrue || status.Artifact == nil:
		return fmt.Errorf("%w: %s", waitForChart(name), ready.Message)
	}
	return nil
}

// writeChart makes the HelmChart equal spec.chart, and returns a waiting error until the watch shows that.
func (f *Finder) writeChart(ctx context.Context, name types.NamespacedName, view watch.View[*sourcev1.HelmChart]) error {
	wanted := f.wantedChart(name)
	switch live := view.Item; {
	case watch.Older(view.Version, *f.Written):
		return waitForChart(name)
	case !view.Found:
	case !f.ownsChart(live):
		return errclass.Retry(core.OwnershipConflictReason, fmt.Errorf("HelmChart/%s exists, and was not made for this HelmRelease", name))
	case isAsWanted(live, wanted):
		return nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return err
	}
	answer, err := f.App.Process.Clients.Dynamic.Resource(helmCharts).Namespace(name.Namespace).Apply(ctx, name.Name,
		&unstructured.Unstructured{Object: content}, metav1.ApplyOptions{FieldManager: core.HelmFieldManager, Force: true})
	if err != nil {
		return fmt.Errorf("writing HelmChart/%s: %w", name, err)
	}
	f.IsAsked = true
	*f.Written = answer.GetResourceVersion()
	if floats(wanted) && (!view.Found || !floats(view.Item)) {
		f.App.Warn(reasonFloatingVersion, "The chart's version is \"*\", so every new version is released unasked, major ones too. Set spec.chart.spec.version")
	}
	return waitForChart(name)
}

func floats(chart *sourcev1.HelmChart) bool {
	return chart.Spec.SourceRef.Kind == sourcev1.HelmRepositoryKind && chart.Spec.Version == "*"
}

func (f *Finder) ownsChart(chart metav1.Object) bool {
	return labels.SelectorFromSet(tracker.HelmReleaseLabels.For(tracker.Owner{NamespacedName: f.App.Name})).Matches(labels.Set(chart.GetLabels()))
}

// metadataAnnotation counts the entries of spec.chart.metadata, so that the removal of one is noticed.
const metadataAnnotation = "helm." + core.Domain + "/metadata-count"

func (f *Finder) wantedChart(name types.NamespacedName) *sourcev1.HelmChart {
	template := f.Release.Spec.Chart
	chart := &sourcev1.HelmChart{
		TypeMeta:   metav1.TypeMeta{APIVersion: sourcev1.GroupVersion.String(), Kind: sourcev1.HelmChartKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec: sourcev1.HelmChartSpec{
			ChartSelection: template.Spec.ChartSelection, SourceRef: template.Spec.SourceRef.ChartSourceReference,
			Interval: metav1.Duration{Duration: core.DurationOr(template.Spec.Interval, f.Release.Spec.Interval.Duration)},
		},
	}
	chart.Spec.Version = cmp.Or(chart.Spec.Version, "*")
	if extra := template.Metadata; extra != nil {
		maps.Copy(chart.Labels, extra.Labels)
		maps.Copy(chart.Annotations, extra.Annotations)
		chart.Annotations[metadataAnnotation] = fmt.Sprint(len(extra.Labels), ",", len(extra.Annotations))
	}
	maps.Copy(chart.Labels, tracker.HelmReleaseLabels.For(tracker.Owner{NamespacedName: f.App.Name}))
	// A request that has been answered must not undo a later one to the HelmChart, as from an app that is about to delete something.
	if request := f.Release.Annotations[core.ReconcileAnnotation]; request != "" && request != f.Release.Status.LastHandledReconcileAt {
		chart.Annotations[core.ReconcileAnnotation] = request
	}
	return chart
}

func isAsWanted(live, wanted *sourcev1.HelmChart) bool {
	includes := func(all, some map[string]string) bool {
		return labels.SelectorFromValidatedSet(some).Matches(labels.Set(all))
	}
	return hasSpecOf(live, wanted) && includes(live.Labels, wanted.Labels) &&
		includes(live.Annotations, wanted.Annotations) && live.Annotations[metadataAnnotation] == wanted.Annotations[metadataAnnotation]
}

// DeleteOwn deletes the HelmChart of a HelmRelease that is going, also if the status does not name it yet.
func (f *Finder) DeleteOwn(ctx context.Context) error {
	if err := f.deleteChart(ctx, f.Release.Status.HelmChart); err != nil || f.ownChartName() == f.Release.Status.HelmChart {
		return err
	}
	return f.deleteChart(ctx, f.ownChartName())
}

// deleteChart deletes the HelmChart <namespace>/<name> if it is ours.
func (f *Finder) deleteChart(ctx context.Context, text string) error {
	if text == "" {
		return nil
	}
	name := parseName(text)
	charts := f.App.Process.Clients.Metadata.Resource(helmCharts).Namespace(name.Namespace)
	live, err := charts.Get(ctx, name.Name, metav1.GetOptions{})
	if err == nil && f.ownsChart(live) {
		err = charts.Delete(ctx, name.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &live.UID}})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting HelmChart/%s: %w", name, err)
	}
	return nil
}
