package report

import (
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/text/phrase"
)

// ObserveHealth sets status.health. It warns when that turns Degraded, unless
// the pass is failing for it, which the driver warns of.
func (r *Report) ObserveHealth(all health.Summary, failing bool) {
	status, message := r.app.Delivery(), phrase.List(all.Problems, "; ", ItemsToShow)
	if all.State == core.Degraded && status.Health != core.Degraded && !failing {
		r.recorder.Warn(string(core.Degraded), message)
	}
	switch status.Health = all.State; all.State {
	case core.Healthy:
		r.recorder.Observe(meta.HealthyCondition, metav1.ConditionTrue, string(all.State), "All objects are healthy")
	case core.Progressing:
		r.recorder.Observe(meta.HealthyCondition, metav1.ConditionUnknown, string(all.State), message)
	case core.Degraded:
		r.recorder.Observe(meta.HealthyCondition, metav1.ConditionFalse, string(all.State), message)
	}
}

// MarkHealthUnknown withdraws a verdict on health that can no longer be kept true.
func (r *Report) MarkHealthUnknown() {
	status := r.app.Delivery()
	if status.Healthy = nil; status.Health != "" {
		status.Health = core.Progressing
		r.recorder.Observe(meta.HealthyCondition, metav1.ConditionUnknown, core.UnobservedReason,
			"The objects cannot be observed; the Ready condition says why")
	}
}

// ForgetHealth is for an app that has no objects to judge.
func (r *Report) ForgetHealth() {
	r.app.Delivery().Health, r.app.Delivery().Healthy = "", nil
	r.recorder.Forget(meta.HealthyCondition)
}
