package model

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/manifest/suspension"
)

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf names obj.
func RefOf(obj *unstructured.Unstructured) Ref {
	return Ref{Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// String gives Kind/namespace/name, or Kind/name.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + "/" + r.Name
	}
	return r.Kind + "/" + r.Namespace + "/" + r.Name
}

// Compare orders by kind, namespace and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name))
}

// IsApp reports whether the kind applies objects to a cluster.
func (r Ref) IsApp() bool {
	return r.Kind == kustomizev1.KustomizationKind || r.Kind == helmv1.HelmReleaseKind
}

// State is the one word that says most about an object.
type State string

// The states, from the one that needs a person most to the one that needs none.
const (
	StateFailing     State = "Failing"
	StateWaiting     State = "Waiting"
	StateProgressing State = "Progressing"
	StateSuspended   State = "Suspended"
	StateReady       State = "Ready"
)

// Summary is one line about one of Fairlead's objects. Of the spec it holds only references and the path.
type Summary struct {
	Ref
	State State `json:"state"`
	// Ready, Reason and Message are those of the Ready condition.
	Ready    metav1.ConditionStatus `json:"ready"`
	Reason   string                 `json:"reason,omitempty"`
	Message  string                 `json:"message,omitempty"`
	Sync     core.SyncState         `json:"sync,omitempty"`
	Health   core.HealthState       `json:"health,omitempty"`
	Revision string                 `json:"revision,omitempty"`
	// Phase is how far an app's admitted revision has got.
	Phase core.Phase `json:"phase,omitempty"`
	// Suspension says why the object is suspended. It is empty if it is not.
	Suspension string `json:"suspension,omitempty"`
	// PlanID names the plan that waits for approval.
	PlanID string `json:"planID,omitempty"`
	// PlanObstacle says why that plan would not go at once if it were approved.
	PlanObstacle string    `json:"planObstacle,omitempty"`
	Source       *Ref      `json:"source,omitempty"`
	Path         string    `json:"path,omitempty"`
	DependsOn    []Ref     `json:"dependsOn,omitempty"`
	Created      time.Time `json:"created"`
	// OtherSources are those of an ArtifactGenerator after the first.
	OtherSources []Ref `json:"otherSources,omitempty"`
	// ThirdParty marks an ExternalArtifact that another project's controller publishes.
	ThirdParty bool `json:"thirdParty,omitempty"`
	// Since is when Ready last changed.
	Since time.Time `json:"since,omitzero"`
}

// Status holds the status fields that kinds share. Those that a kind lacks stay empty.
type Status struct {
	core.LifecycleStatus `json:",inline"`
	core.DeliveryStatus  `json:",inline"`
	// History is a HelmRelease's revisions, newest first.
	History []helmv1.Snapshot `json:"history,omitempty"`
}

// StatusOf reads the status of one of Fairlead's objects.
func StatusOf(obj *unstructured.Unstructured) Status {
	var status Status
	if fields, ok := obj.Object["status"].(map[string]any); ok {
		if _, isList := fields["inventory"].([]any); isList {
			// An ArtifactGenerator's is of another form.
			fields = maps.Clone(fields)
			delete(fields, "inventory")
		}
		// The CRD's schema has checked the types.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status)
		convertFieldDiffs(status.Plan)
	}
	return status
}

// Summarize sums up one of Fairlead's objects.
func Summarize(obj *unstructured.Unstructured) Summary {
	status := StatusOf(obj)
	s := Summary{
		Ref: RefOf(obj), Ready: metav1.ConditionUnknown, Sync: status.Sync, Health: status.Health, Phase: status.Phase,
		Revision: revisionOf(obj, status), Suspension: suspensionOf(obj), Source: sourceOf(obj),
		Path: text(obj.Object, "spec", "path"), DependsOn: dependenciesOf(obj), Created: obj.GetCreationTimestamp().UTC(),
	}
	s.describeGenerated(obj)
	if ready := apimeta.FindStatusCondition(status.Conditions, meta.ReadyCondition); ready != nil {
		s.Ready, s.Reason, s.Message, s.Since = ready.Status, ready.Reason, ready.Message, ready.LastTransitionTime.UTC()
	}
	if status.Plan != nil && !status.Plan.Approved {
		s.PlanID = status.Plan.ID
		s.PlanObstacle = s.planObstacle(status, obj.GetGeneration())
	}
	switch {
	case s.Suspension != "":
		s.State = StateSuspended
	case s.Health == core.Degraded:
		s.State = StateFailing
	case s.PlanID != "" && (s.PlanObstacle == "" || !lifecycle.IsFailing(status.Conditions)):
		s.State = StateWaiting
	case lifecycle.IsFailing(status.Conditions):
		s.State = StateFailing
	case s.Ready == metav1.ConditionTrue && (s.ThirdParty || status.ObservedGeneration >= obj.GetGeneration()):
		s.State = StateReady
	default:
		s.State = StateProgressing
	}
	return s
}

// HasUnfinishedRollout reports whether the admitted revision is under way, has failed or was rolled back.
// A waiting plan, a suspension or a broken commit would hide that.
func (s Summary) HasUnfinishedRollout() bool {
	return s.Phase != "" && s.Phase != core.PhaseSucceeded && s.Phase != core.PhaseAwaitingApproval
}

func (s Summary) planObstacle(status Status, generation int64) string {
	synced := apimeta.FindStatusCondition(status.Conditions, core.SyncedCondition)
	switch {
	case s.Suspension != "":
		return "it is suspended (" + s.Suspension + ")"
	case status.ObservedGeneration < generation:
		return "its controller has not handled the latest change of its spec"
	// The Synced condition names the plan whenever the last reconcile got as far as that.
	case s.Ready != metav1.ConditionTrue && synced != nil && !strings.Contains(synced.Message, s.PlanID):
		return s.Message
	}
	return ""
}

// suspensionOf does not wait for the controller's condition, which lags and stays while the controller is down.
func suspensionOf(obj *unstructured.Unstructured) string {
	if state := suspension.Read(obj.GetAnnotations(), time.Now()); state.Active {
		return state.Reason
	}
	if suspendedBySpec(obj) {
		return "spec.suspend is true"
	}
	return ""
}

func suspendedBySpec(obj *unstructured.Unstructured) bool {
	suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
	return suspended
}

func revisionOf(obj *unstructured.Unstructured, status Status) string {
	if len(status.History) > 0 {
		return status.History[0].ChartVersion
	}
	return cmp.Or(text(obj.Object, "status", "lastAppliedRevision"), text(obj.Object, "status", "artifact", "revision"),
		text(obj.Object, "status", "latestRef", "tag"))
}

func sourceOf(obj *unstructured.Unstructured) *Ref {
	for _, place := range []struct{ path, defaultKind string }{
		{"spec.sourceRef", ""}, {"spec.chartRef", ""}, {"spec.chart.spec.sourceRef", ""},
		{"spec.imageRepositoryRef", "ImageRepository"}, {"spec.providerRef", "Provider"},
	} {
		field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(place.path, ".")...)
		if ref := refIn(field, place.defaultKind, obj.GetNamespace()); ref.Name != "" {
			return &ref
		}
	}
	return nil
}

func dependenciesOf(obj *unstructured.Unstructured) []Ref {
	field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "dependsOn")
	list, _ := field.([]any)
	var refs []Ref
	for _, item := range list {
		refs = append(refs, refIn(item, obj.GetKind(), obj.GetNamespace()))
	}
	return refs
}

func refIn(field any, defaultKind, defaultNamespace string) Ref {
	fields, _ := field.(map[string]any)
	return Ref{Kind: cmp.Or(text(fields, "kind"), defaultKind), Namespace: cmp.Or(text(fields, "namespace"), defaultNamespace), Name: text(fields, "name")}
}

func text(fields map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedString(fields, path...)
	return value
}
