package reconciler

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

// chartSource is where the chart is to be had.
type chartSource struct {
	artifact    core.Artifact
	valuesFiles []string
	// origin and revision say what dependants on the same source wait for. revision may be empty.
	origin   sources.Ref
	revision string
}

func newChartPool(clients watch.Clients) *watch.Pool[*sourcev1.HelmChart] {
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

func (b *backend) findChart(ctx context.Context) (chartSource, error) {
	origin := b.chartOrigin()
	if err := b.Tenancy.CheckAccess(ctx, b.Watches, b.hr.Namespace, origin.Kind, origin.Namespace, origin.Name); err != nil {
		return chartSource{}, err
	}
	if own := b.ownChartName(); b.hr.Status.HelmChart != own {
		if err := b.deleteChart(ctx, b.hr.Status.HelmChart); err != nil {
			return chartSource{}, err
		}
		b.hr.Status.HelmChart = own
	}
	if origin.Kind == sourcev1.OCIRepositoryKind || origin.Kind == sourcev1.ExternalArtifactKind {
		source, err := b.Sources.Get(ctx, b.Watches, origin)
		return chartSource{artifact: source.Artifact, origin: origin, revision: source.Artifact.Revision}, err
	}

	name := types.NamespacedName{Namespace: origin.Namespace, Name: origin.Name}
	if b.hr.Spec.Chart != nil {
		name = parseName(b.hr.Status.HelmChart)
	}
	view, err := b.charts.Feed(ctx, b.Watches, watch.Scope{Resource: helmCharts}).Get(b.Watches, name)
	if err == nil && b.hr.Spec.Chart != nil {
		b.chartIsAsked = watch.Older(view.Version, b.state.chartWritten) || view.Found && b.ownsChart(view.Item) && owesAnswer(view.Item)
		err = b.writeChart(ctx, name, view)
	}
	if err == nil {
		err = checkChart(name, view)
	}
	if err != nil {
		return chartSource{}, errclass.Retry(meta.ArtifactFailedReason, err)
	}
	return chartIn(view.Item, origin), nil
}

func chartIn(chart *sourcev1.HelmChart, origin sources.Ref) chartSource {
	found := chartSource{artifact: *chart.Status.Artifact, valuesFiles: chart.Status.ObservedValuesFiles, origin: origin}
	if origin.Kind != sourcev1.HelmRepositoryKind {
		found.revision = chart.Status.ObservedSourceArtifactRevision
	}
	return found
}

// peekChart is findChart for one artifact, and writes nothing. It fails unless that is what the spec asks for.
func (b *backend) peekChart(ctx context.Context, source sources.Source) (chartSource, error) {
	origin := b.chartOrigin()
	if source.Ref.Kind != sourcev1.HelmChartKind {
		return chartSource{artifact: source.Artifact, origin: origin, revision: source.Artifact.Revision}, nil
	}
	name := types.NamespacedName{Namespace: source.Ref.Namespace, Name: source.Ref.Name}
	view, err := b.charts.Feed(ctx, b.Watches, watch.Scope{Resource: helmCharts}).Get(b.Watches, name)
	if err = cmp.Or(err, checkChart(name, view)); err != nil {
		return chartSource{}, err
	}
	if b.hr.Spec.Chart != nil && !hasSpecOf(view.Item, b.wantedChart(name)) {
		if watch.Older(view.Version, b.state.chartWritten) {
			return chartSource{}, ownership.ErrBuilding
		}
		return chartSource{}, waitForChart(name)
	}
	// The two watches are a moment apart.
	if view.Item.Status.Artifact.Digest != source.Artifact.Digest {
		return chartSource{}, ownership.ErrBuilding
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

func (b *backend) chartOrigin() sources.Ref {
	if ref := b.hr.Spec.ChartRef; ref != nil {
		return sources.Ref{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, b.hr.Namespace), Name: ref.Name}
	}
	ref := b.hr.Spec.Chart.Spec.SourceRef
	return sources.Ref{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, b.hr.Namespace), Name: ref.Name}
}

// ownChartName names the HelmChart that spec.chart asks for, or is empty.
func (b *backend) ownChartName() string {
	if b.hr.Spec.Chart == nil {
		return ""
	}
	return b.chartOrigin().Namespace + "/" + b.hr.Namespace + "-" + b.hr.Name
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
func (b *backend) writeChart(ctx context.Context, name types.NamespacedName, view watch.View[*sourcev1.HelmChart]) error {
	wanted := b.wantedChart(name)
	switch live := view.Item; {
	case watch.Older(view.Version, b.state.chartWritten):
		return waitForChart(name)
	case !view.Found:
	case !b.ownsChart(live):
		return errclass.Retry(delivery.ReasonOwnershipConflict, fmt.Errorf("HelmChart/%s exists, and was not made for this HelmRelease", name))
	case isAsWanted(live, wanted):
		return nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return err
	}
	answer, err := b.Process.Clients.Dynamic.Resource(helmCharts).Namespace(name.Namespace).Apply(ctx, name.Name,
		&unstructured.Unstructured{Object: content}, metav1.ApplyOptions{FieldManager: core.HelmFieldManager, Force: true})
	if err != nil {
		return fmt.Errorf("writing HelmChart/%s: %w", name, err)
	}
	b.chartIsAsked = true
	b.state.chartWritten = answer.GetResourceVersion()
	if floats(wanted) && (!view.Found || !floats(view.Item)) {
		b.Warn(reasonFloatingVersion, "The chart's version is \"*\", so every new version is released unasked, major ones too. Set spec.chart.spec.version")
	}
	return waitForChart(name)
}

func floats(chart *sourcev1.HelmChart) bool {
	return chart.Spec.SourceRef.Kind == sourcev1.HelmRepositoryKind && chart.Spec.Version == "*"
}

func (b *backend) ownsChart(chart metav1.Object) bool {
	return labels.SelectorFromSet(tracker.HelmReleaseLabels.For(tracker.Owner{NamespacedName: b.Name})).Matches(labels.Set(chart.GetLabels()))
}

// metadataAnnotation counts the entries of spec.chart.metadata, so that the removal of one is noticed.
const metadataAnnotation = "helm." + core.Domain + "/metadata-count"

func (b *backend) wantedChart(name types.NamespacedName) *sourcev1.HelmChart {
	template := b.hr.Spec.Chart
	chart := &sourcev1.HelmChart{
		TypeMeta:   metav1.TypeMeta{APIVersion: sourcev1.GroupVersion.String(), Kind: sourcev1.HelmChartKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec: sourcev1.HelmChartSpec{
			ChartSelection: template.Spec.ChartSelection, SourceRef: template.Spec.SourceRef.ChartSourceReference,
			Interval: metav1.Duration{Duration: core.DurationOr(template.Spec.Interval, b.hr.Spec.Interval.Duration)},
		},
	}
	chart.Spec.Version = cmp.Or(chart.Spec.Version, "*")
	if extra := template.Metadata; extra != nil {
		maps.Copy(chart.Labels, extra.Labels)
		maps.Copy(chart.Annotations, extra.Annotations)
		chart.Annotations[metadataAnnotation] = fmt.Sprint(len(extra.Labels), ",", len(extra.Annotations))
	}
	maps.Copy(chart.Labels, tracker.HelmReleaseLabels.For(tracker.Owner{NamespacedName: b.Name}))
	if request := b.hr.Annotations[core.ReconcileAnnotation]; request != "" {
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

// deleteChart deletes the HelmChart <namespace>/<name> if it is ours.
func (b *backend) deleteChart(ctx context.Context, text string) error {
	if text == "" {
		return nil
	}
	name := parseName(text)
	charts := b.Process.Clients.Metadata.Resource(helmCharts).Namespace(name.Namespace)
	live, err := charts.Get(ctx, name.Name, metav1.GetOptions{})
	if err == nil && b.ownsChart(live) {
		err = charts.Delete(ctx, name.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &live.UID}})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting HelmChart/%s: %w", name, err)
	}
	return nil
}
