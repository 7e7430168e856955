package adoption

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest/suspension"
	"fairlead.dev/internal/view/model"
)

// handoverAnnotation is on Flux's objects, and holds a record.
const handoverAnnotation = core.Domain + "/handover"

// The phases of an object of Flux's.
const (
	untouched = ""
	// frozen is suspended, and its counterpart may be incomplete.
	frozen = "frozen"
	// handedOver is Fairlead's, so its counterpart is never made again.
	handedOver = "handed-over"
	// handedBack is Flux's again, and waits for its turn to be resumed.
	handedBack = "handed-back"
	// dropped had lost its counterpart by the time of an undo.
	dropped = "dropped"
)

// The values of flux.AdoptionAnnotation on a counterpart, besides flux.AdoptionTrial.
const (
	adopted = "adopted"
	// gated is a HelmRelease with sync.mode: Manual until its release is known to stay as it is.
	gated   = "gated"
	leaving = "leaving"
)

// pauseReason tells our suspension of a counterpart from a person's.
const pauseReason = "fairlead flux adopt"

const (
	disabled          = "disabled"
	generatorSwitch   = flux.ExtensionsGroup + "/reconcile"
	operatorSwitch    = flux.OperatorGroup + "/reconcile"
	kustomizeSwitch   = flux.KustomizeGroup + "/reconcile"
	requestAnnotation = meta.ReconcileRequestAnnotation
)

// record is how far an object of Flux's has got, and what an undo restores.
type record struct {
	Phase string `json:"phase"`
	// Suspended says that a person has suspended it.
	Suspended bool `json:"suspended,omitempty"`
	// Annotations has the earlier values of those that were overwritten.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Stale says that Fairlead has run in its place, so that its spec and its inputs may be out of date.
	Stale bool `json:"stale,omitempty"`
}

// recordOf is as it would be written now for an object that has none.
func recordOf(theirs *unstructured.Unstructured) record {
	var r record
	if theirs == nil {
		return r
	}
	annotations := theirs.GetAnnotations()
	if json.Unmarshal([]byte(annotations[handoverAnnotation]), &r) == nil && r.Phase != untouched {
		return r
	}
	r = record{Suspended: isSuspended(theirs), Annotations: map[string]string{}}
	for _, key := range shieldsOf(theirs) {
		if value, found := annotations[key]; found {
			r.Annotations[key] = value
		}
	}
	return r
}

func (r record) encode() string {
	encoded, _ := json.Marshal(r) //nolint:errchkjson // It has only strings and booleans.
	return string(encoded)
}

func (p *pair) phase() string { return recordOf(p.theirs).Phase }

// isOpen reports whether there is an object of Flux's that is yet to be handed over.
func (p *pair) isOpen() bool {
	return p.theirs != nil && (p.phase() == untouched || p.phase() == frozen)
}

func (p *pair) mark() string {
	if p.ours == nil {
		return ""
	}
	return p.ours.GetAnnotations()[flux.AdoptionAnnotation]
}

func (p *pair) isPaused() bool {
	return p.ours != nil && p.ours.GetAnnotations()[core.SuspendAnnotation] == pauseReason
}

// isSuspendedByUser is about the counterpart.
func (p *pair) isSuspendedByUser() bool {
	return p.ours != nil && (isSuspended(p.ours) || !p.isPaused() && suspension.Read(p.ours.GetAnnotations(), time.Now()).Active)
}

// hasStopped reports whether the counterpart's controller has confirmed a suspension.
func (p *pair) hasStopped() bool {
	return apimeta.IsStatusConditionTrue(model.StatusOf(p.ours).Conditions, core.SuspendedCondition)
}

// shieldsOf returns the annotations that keep a parent from applying or pruning an object of Flux's.
func shieldsOf(theirs *unstructured.Unstructured) []string {
	if theirs.GetKind() == instanceKind {
		return []string{kustomizeSwitch}
	}
	return []string{kustomizeSwitch, operatorSwitch}
}

// switches suspend the kinds of Flux's that have no spec.suspend.
var switches = map[string]string{sourcev1.ArtifactGeneratorKind: generatorSwitch, instanceKind: operatorSwitch}

func isSuspended(obj *unstructured.Unstructured) bool {
	if key, found := switches[obj.GetKind()]; found {
		return strings.EqualFold(obj.GetAnnotations()[key], disabled)
	}
	suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
	return suspended
}

// suspending returns a patch that sets annotations, and suspends or resumes an object of Flux's.
func suspending(theirs *unstructured.Unstructured, suspend bool, annotations fields) fields {
	change := annotating(annotations)
	switch key, hasSwitch := switches[theirs.GetKind()]; {
	case suspend == isSuspended(theirs):
	case hasSwitch && suspend:
		annotations[key] = disabled
	case hasSwitch:
		annotations[key] = nil
	case suspend:
		change["spec"] = fields{"suspend": true}
	default:
		change["spec"] = fields{"suspend": nil}
	}
	return change
}

func newRequest() string { return time.Now().UTC().Format(time.RFC3339Nano) }

// hasAnswered reports whether Flux has been through an object since the last request on it.
func hasAnswered(theirs *unstructured.Unstructured) bool {
	return text(theirs, "status", "lastHandledReconcileAt") == theirs.GetAnnotations()[requestAnnotation]
}

// readiness serves the objects of both tools. One without a Ready condition gets an empty one.
func readiness(obj *unstructured.Unstructured) (ready metav1.Condition, observedGeneration int64) {
	var status core.LifecycleStatus
	// The CRD's schema has checked the types.
	_ = decode(obj, &status, "status")
	if found := apimeta.FindStatusCondition(status.Conditions, meta.ReadyCondition); found != nil {
		ready = *found
	}
	return ready, status.ObservedGeneration
}

// failsUnderFlux reports whether a failure of the counterpart would be nothing new.
func (p *pair) failsUnderFlux() bool {
	if p.theirs == nil {
		return false
	}
	ready, _ := readiness(p.theirs)
	// Flux shows this for a moment after every commit.
	return ready.Status == metav1.ConditionFalse && ready.Reason != meta.DependencyNotReadyReason
}
