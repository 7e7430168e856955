package news

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/notification-controller/internal/selection"
)

const (
	reasonRecovered = "Recovered"
	maxTextBytes    = 4096
	maxNameBytes    = 256
)

// Statement is what an Event or a condition says.
type Statement struct{ Reason, Text string }

var (
	// volatile matches what differs between two attempts that fail alike: addresses, times, durations and ids.
	// It matches revisions only so that they are not taken for ids.
	volatile = regexp.MustCompile(`sha(1|256):[0-9a-f]+|\d+(\.\d+){3}(:\d+)?|\]:\d+|\d\d:\d\d:\d\d(\.\d+)?|\d{4}-\d\d-\d\d|\b(\d+(\.\d+)?(ms|h|m|s))+\b|\b[0-9a-fA-F]{8,}(-[0-9a-fA-F]{4,})*\b`)
	word     = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,127}$`)
	name     = regexp.MustCompile(`^[a-z0-9][-a-z0-9.]{0,252}$`)
	approval = regexp.MustCompile(regexp.QuoteMeta(core.ApproveAnnotation) + `=(\w{1,64})`)
)

// planIn returns the id of the plan that text asks to approve, if any.
func planIn(text string) string {
	if match := approval.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// id is the same for an Event and the condition that it tells of, and for every repetition.
func (s Statement) id() string {
	// An Event is cut shorter than a condition. The list of what is degraded changes as pods come and go.
	text := s.Text[:min(len(s.Text), maxTextBytes/2)]
	switch {
	case s.Reason == string(core.Degraded):
		text = ""
	case strings.Contains(s.Text, core.ApproveAnnotation):
		// Where a plan is named, a new id is news.
		text = s.Text
	default:
		text = volatile.ReplaceAllStringFunc(text, func(match string) string {
			if strings.HasPrefix(match, "sha") {
				return match
			}
			return "#"
		})
	}
	return fmt.Sprintf("%s/%.6x", s.Reason, sha256.Sum256([]byte(text)))
}

// Event is a Kubernetes Event about a Fairlead object.
type Event struct {
	Statement
	About   selection.Ref
	Version string
	Warning bool
	// Repeated is true once the Event's count was raised, which leaves Revision and Metadata those of the first time.
	Repeated bool
	Revision string
	Metadata map[string]string
	// Time is when it happened, and SeenAt when it arrived here.
	Time, SeenAt time.Time
}

// ReadEvent returns nil for an Event that is about something else, or cannot be
// trusted. Whoever may write Events in one namespace must not speak for another.
func ReadEvent(obj *unstructured.Unstructured) *Event {
	field := func(path ...string) string {
		text, _, _ := unstructured.NestedString(obj.Object, path...)
		return text
	}
	about := selection.Ref{Kind: field("involvedObject", "kind"), Namespace: field("involvedObject", "namespace"), Name: field("involvedObject", "name")}
	if about.APIVersion() == "" || about.APIVersion() != field("involvedObject", "apiVersion") || about.Namespace != obj.GetNamespace() ||
		!name.MatchString(about.Name) || !word.MatchString(field("reason")) {
		return nil
	}
	count, _, _ := unstructured.NestedInt64(obj.Object, "count")
	happened, err := time.Parse(time.RFC3339, field("lastTimestamp"))
	if err != nil {
		happened = obj.GetCreationTimestamp().Time
	}
	return &Event{
		Statement: Statement{Reason: field("reason"), Text: clip(field("message"), maxTextBytes)},
		About:     about, Version: obj.GetResourceVersion(), Warning: field("type") == corev1.EventTypeWarning, Repeated: count > 1,
		Revision: clip(obj.GetAnnotations()[core.RevisionAnnotation], maxNameBytes), Time: happened, SeenAt: time.Now(),
		Metadata: metadataOf(obj),
	}
}

// metadataOf reads what the annotations of an object, or their copies on an Event, add to messages.
func metadataOf(obj *unstructured.Unstructured) (metadata map[string]string) {
	for annotation, value := range core.EventAnnotations(obj.GetAnnotations()) {
		if metadata == nil {
			metadata = map[string]string{}
		}
		metadata[strings.TrimPrefix(annotation, core.EventMetadataPrefix)] = clip(value, maxTextBytes)
	}
	return metadata
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:limit], ""))
}

// Object is what an Alert needs to know of a Fairlead object.
type Object struct {
	selection.Ref
	Labels, Metadata map[string]string
	// Ready is the Ready condition's statement. IsReady and Failing are both false during a wait or a rollout.
	Ready            Statement
	IsReady, Failing bool
	Suspended        bool
	// Current is true if the status describes the spec.
	Current bool
	// Trouble is the failure, or else what is degraded, or else empty.
	Trouble   Statement
	troubleID string
	// Attempted and Applied are revisions. Of a source, Applied is its artifact's.
	Attempted, Applied string
	// Origin is what the OCI artifact of Applied was made from.
	Origin string
	// Waiting is why a plan waits, and Planned its revision.
	Waiting, Planned string
	// Plan is the Synced condition's statement, if that tells of a plan that waits.
	Plan   Statement
	Source selection.Ref
	SeenAt time.Time
}

// fields are those that ReadObject looks for. No kind has them all.
type fields struct {
	Spec struct {
		SourceRef core.ObjectReference `json:"sourceRef"`
	} `json:"spec"`
	Status struct {
		core.LifecycleStatus `json:",inline"`
		Artifact             *core.Artifact `json:"artifact"`
		Plan                 *struct {
			ID       string `json:"id"`
			Revision string `json:"revision"`
			Reason   string `json:"reason"`
			Approved bool   `json:"approved"`
		} `json:"plan"`
		Attempted string `json:"lastAttemptedRevision"`
		Applied   string `json:"lastAppliedRevision"`
		Origin    string `json:"lastAppliedOriginRevision"`
	} `json:"status"`
}

// ReadObject projects an object of any Fairlead kind.
func ReadObject(obj *unstructured.Unstructured) *Object {
	var all fields
	// The CRDs' schemas have vouched for the types.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &all)
	status, source := all.Status, all.Spec.SourceRef
	o := &Object{
		Ref: selection.Ref{Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}, Labels: obj.GetLabels(), Metadata: metadataOf(obj),
		Current: status.ObservedGeneration == obj.GetGeneration(), SeenAt: time.Now(),
		Attempted: status.Attempted, Applied: status.Applied, Origin: status.Origin,
		Source: selection.Ref{Kind: source.Kind, Namespace: cmp.Or(source.Namespace, obj.GetNamespace()), Name: source.Name},
	}
	if artifact := status.Artifact; artifact != nil {
		o.Applied, o.Origin = artifact.Revision, artifact.Metadata["org.opencontainers.image.revision"]
	}
	if plan := status.Plan; plan != nil && !plan.Approved {
		o.Waiting, o.Planned = fmt.Sprintf("Plan %s waits: %s", plan.ID, plan.Reason), plan.Revision
	}
	o.readConditions(status.Conditions)
	return o
}

func (o *Object) readConditions(conditions []metav1.Condition) {
	if ready := apimeta.FindStatusCondition(conditions, meta.ReadyCondition); ready != nil {
		o.Ready, o.IsReady = Statement{ready.Reason, clip(ready.Message, maxTextBytes)}, ready.Status == metav1.ConditionTrue
	}
	o.Suspended = apimeta.IsStatusConditionTrue(conditions, core.SuspendedCondition)
	if synced := apimeta.FindStatusCondition(conditions, core.SyncedCondition); synced != nil && o.Waiting != "" {
		if text := clip(synced.Message, maxTextBytes); planIn(text) != "" {
			o.Plan = Statement{synced.Reason, text}
		}
	}
	healthy := apimeta.FindStatusCondition(conditions, meta.HealthyCondition)
	if o.Failing = lifecycle.IsFailing(conditions); o.Failing {
		o.Trouble = o.Ready
	} else if healthy != nil && healthy.Status == metav1.ConditionFalse {
		o.Trouble = Statement{string(core.Degraded), clip(healthy.Message, maxTextBytes)}
	}
	if o.Trouble.Reason != "" {
		o.troubleID = o.Trouble.id()
	}
}

// Differs reports whether two projections of an object say different things.
func (o Object) Differs(other Object) bool {
	o.SeenAt = other.SeenAt
	return !reflect.DeepEqual(o, other)
}

// revision is the one that the object works on. A failing source does not say.
func (o *Object) revision() string {
	if o.Failing {
		return o.Attempted
	}
	return cmp.Or(o.Attempted, o.Applied)
}
