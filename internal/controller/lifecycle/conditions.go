package lifecycle

import (
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
)

// The API server refuses a longer condition message.
const maxMessageBytes = 32768

// setOutcome turns the end of a pass into Ready, Reconciling and Stalled.
func setOutcome(obj core.Object, result Result, err error, now time.Time) {
	if err == nil && result.Undecided {
		return
	}
	ready, reason, message := metav1.ConditionTrue, result.Reason, result.Message
	var reconciling string
	var stalled bool
	switch {
	case err != nil:
		var class errclass.Class
		reason, class = errclass.Of(err)
		ready, message, stalled = metav1.ConditionFalse, err.Error(), class == errclass.Permanent
		reconciling = map[errclass.Class]string{errclass.Retryable: meta.ProgressingWithRetryReason, errclass.Waiting: meta.ProgressingReason}[class]
	case result.Progressing:
		ready, reconciling = metav1.ConditionUnknown, meta.ProgressingReason
		if reason == "" {
			reason = meta.ProgressingReason
		}
	case reason == "":
		reason = meta.SucceededReason
	}

	obj.Lifecycle().ObservedGeneration = obj.GetGeneration()
	setCondition(obj, meta.ReadyCondition, ready, reason, message, now)
	setWhen(obj, reconciling != "", meta.ReconcilingCondition, reconciling, message, now)
	setWhen(obj, stalled, meta.StalledCondition, reason, message, now)
}

// IsFailing reports whether conditions show a failure, as opposed to success or a wait.
func IsFailing(conditions []metav1.Condition) bool {
	if !apimeta.IsStatusConditionFalse(conditions, meta.ReadyCondition) {
		return false
	}
	reconciling := apimeta.FindStatusCondition(conditions, meta.ReconcilingCondition)
	return reconciling == nil || reconciling.Reason != meta.ProgressingReason
}

// FailsWith reports whether an object's status shows this very failure.
func FailsWith(obj core.Object, reason, message string) bool {
	return standingFailure(obj) == reason+": "+message
}

// IsReady reports whether an object is Ready for its current spec.
func IsReady(obj core.Object) bool {
	ready := apimeta.FindStatusCondition(obj.Lifecycle().Conditions, meta.ReadyCondition)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == obj.GetGeneration()
}

// setWhen keeps a condition that is either true or absent.
func setWhen(obj core.Object, present bool, conditionType, reason, message string, now time.Time) {
	if present {
		setCondition(obj, conditionType, metav1.ConditionTrue, reason, message, now)
	} else {
		removeCondition(obj, conditionType)
	}
}

func setCondition(obj core.Object, conditionType string, status metav1.ConditionStatus, reason, message string, now time.Time) {
	apimeta.SetStatusCondition(&obj.Lifecycle().Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: shorten(redact.Logins(message), maxMessageBytes),
		ObservedGeneration: obj.GetGeneration(), LastTransitionTime: metav1.NewTime(now),
	})
}

func removeCondition(obj core.Object, conditionType string) {
	apimeta.RemoveStatusCondition(&obj.Lifecycle().Conditions, conditionType)
}

func shorten(text string, limit int) string {
	const ellipsis = "…"
	// Invalid bytes would come back from the server changed, and be written again and again.
	if text = strings.ToValidUTF8(text, "?"); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
