// Package health judges whether live objects work, and keeps that judgement
// current by watch.
package health

import (
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/jobttl"
)

// Phase is what one look at an object shows.
type Phase int

const (
	// Ready means that the object works.
	Ready Phase = iota
	// RollingOut means that it is on its way.
	RollingOut
	// Unready means that it does not work although no rollout is under way.
	Unready
	// Failed means that waiting is pointless.
	Failed
)

// Verdict is a Phase and, unless it is Ready, the cause.
type Verdict struct {
	Phase   Phase
	Message string
}

// JobKind is the kind of a Job.
var JobKind = jobttl.JobKind

// Assess judges obj by the first of rules that is for its kind, or else by convention.
func Assess(obj *unstructured.Unstructured, rules Rules) Verdict {
	kind := obj.GroupVersionKind().GroupKind()
	// A TTL deletes in the foreground, and that must not hide a Job's failure.
	if obj.GetDeletionTimestamp() != nil && (kind != JobKind || assessJob(obj).Phase != Failed) {
		return Verdict{RollingOut, "it is terminating"}
	}
	if core.IsFairleadGroup(kind.Group) && apimeta.IsStatusConditionTrue(conditionsOf(obj), core.SuspendedCondition) {
		return Verdict{}
	}
	if observed, found := number(obj, "status", "observedGeneration"); found && observed < obj.GetGeneration() {
		return Verdict{RollingOut, "its controller has not seen the latest change yet"}
	}
	if rule := rules.find(kind); rule != nil {
		return rule.assess(obj)
	}
	switch {
	case kind == JobKind:
		return assessJob(obj)
	case kind == schema.GroupKind{Kind: "Pod"} && text(obj, "status", "phase") == "Failed":
		return Verdict{Failed, "the pod failed"}
	}
	return assessByConvention(obj)
}

func assessByConvention(obj *unstructured.Unstructured) Verdict {
	result, err := status.Compute(obj)
	switch {
	case err != nil:
		return Verdict{RollingOut, "its status cannot be read: " + err.Error()}
	case result.Status == status.CurrentStatus:
		return Verdict{}
	case result.Status == status.FailedStatus:
		return Verdict{Failed, result.Message}
	case isSettled(obj):
		return Verdict{Unready, result.Message}
	}
	return Verdict{RollingOut, result.Message}
}

// assessJob differs from kstatus, for which a running Job is current.
func assessJob(job *unstructured.Unstructured) Verdict {
	verdict := JobOutcome(job)
	if verdict.Phase == RollingOut && isSuspendedJob(job) {
		return Verdict{}
	}
	return verdict
}

// JobOutcome is Ready only for a Job that is complete.
func JobOutcome(job *unstructured.Unstructured) Verdict {
	switch conditions := conditionsOf(job); {
	case apimeta.IsStatusConditionTrue(conditions, "Failed"):
		failed := apimeta.FindStatusCondition(conditions, "Failed")
		return Verdict{Failed, fmt.Sprintf("the Job failed: %s %s", failed.Reason, failed.Message)}
	case apimeta.IsStatusConditionTrue(conditions, "Complete"):
		return Verdict{}
	case isSuspendedJob(job):
		return Verdict{RollingOut, "the Job is suspended, and has not completed"}
	}
	return Verdict{RollingOut, "the Job has not completed"}
}

func isSuspendedJob(job *unstructured.Unstructured) bool {
	suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend")
	return suspended
}

// isSettled reports whether the status itself shows that no rollout is under way.
func isSettled(obj *unstructured.Unstructured) bool {
	gvk := obj.GroupVersionKind()
	conditions := conditionsOf(obj)
	switch {
	case core.IsFairleadGroup(gvk.Group):
		return lifecycle.IsFailing(conditions)
	case gvk.Group == "apps" && gvk.Kind == "Deployment":
		progressing := apimeta.FindStatusCondition(conditions, "Progressing")
		return progressing != nil && progressing.Reason == "NewReplicaSetAvailable"
	}
	return false
}

// conditionsOf tolerates conditions that lack the standard's other fields.
func conditionsOf(obj *unstructured.Unstructured) []metav1.Condition {
	raw, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "conditions")
	list, _ := raw.([]any)
	conditions := make([]metav1.Condition, 0, len(list))
	for _, item := range list {
		fields, _ := item.(map[string]any)
		condition := &unstructured.Unstructured{Object: fields}
		conditions = append(conditions, metav1.Condition{
			Type: text(condition, "type"), Status: metav1.ConditionStatus(text(condition, "status")),
			Reason: text(condition, "reason"), Message: text(condition, "message"),
		})
	}
	return conditions
}

func text(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}

func number(obj *unstructured.Unstructured, path ...string) (int64, bool) {
	value, found, _ := unstructured.NestedInt64(obj.Object, path...)
	return value, found
}
