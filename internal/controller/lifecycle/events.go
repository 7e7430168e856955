package lifecycle

import (
	"errors"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
)

const (
	maxEventBytes   = 4096
	recoveredReason = "Recovered"
)

// reportOutcome tells of a failure once, however often it repeats, and of its end.
func (d *driver[T, S]) reportOutcome(pass *Pass[T, S], result Result, failure error) {
	standing := standingFailure(pass.Object)
	switch {
	case failure != nil && standing != "" && standing != pass.entry.reportedFailure:
		reason, _ := errclass.Of(failure)
		pass.entry.reportedFailure = standing
		pass.Warn(reason, failure.Error())
	case failure != nil:
		d.logFor(pass.Object).V(1).Info("not ready", "cause", redact.Logins(failure.Error()))
	case pass.entry.reportedFailure != "" && !result.Progressing && !result.Undecided:
		pass.entry.reportedFailure = ""
		pass.Event(recoveredReason, result.Message)
	}
}

// standingFailure identifies the failure that obj's status shows, if any.
func standingFailure(obj core.Object) string {
	conditions := obj.Lifecycle().Conditions
	if !IsFailing(conditions) {
		return ""
	}
	ready := apimeta.FindStatusCondition(conditions, meta.ReadyCondition)
	return ready.Reason + ": " + ready.Message
}

func (d *driver[T, S]) emit(pass *Pass[T, S], eventType, reason, message string) {
	message = shorten(redact.Logins(pass.Mask.Text(message)), maxEventBytes)
	log := d.logFor(pass.Object).WithValues("reason", reason)
	annotations := core.EventAnnotations(pass.Object.GetAnnotations())
	if pass.Revision != "" {
		annotations[core.RevisionAnnotation] = pass.Revision
		log = log.WithValues("revision", pass.Revision)
	}
	if eventType == corev1.EventTypeWarning {
		log.Error(errors.New(message), "needs attention")
	} else {
		log.Info(message)
	}
	d.host.Recorder.AnnotatedEventf(pass.Object, annotations, eventType, reason, "%s", message)
}
