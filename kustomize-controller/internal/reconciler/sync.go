package reconciler

import (
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/errclass"
)

// notSynced ends a pass that cause has kept from applying the source in full.
func (r *run) notSynced(cause error) (lifecycle.Result, error) {
	reason, _ := errclass.Of(cause)
	var remark string
	if r.State.set == nil && len(r.inventory) > 0 {
		remark = ". Drift repair is paused, since " + r.whyNoBuild()
	}
	r.ObserveUnapplied(reason, remark)
	return lifecycle.Result{}, cause
}

// failsWith reports whether the status already shows this failure.
func (r *run) failsWith(reason, message string) bool {
	ready := apimeta.FindStatusCondition(r.ks.Status.Conditions, meta.ReadyCondition)
	return lifecycle.IsFailing(r.ks.Status.Conditions) && ready.Reason == reason && ready.Message == message
}
