package provider

import (
	"context"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"fairlead.dev/api/core"
	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
)

const reasonDeliveryFailed = "DeliveryFailed"

var failingGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Name: "fairlead_provider_failing", Help: "1 if the Provider's last delivery failed.",
}, []string{"namespace", "name"})

// Register has process reconcile Providers.
func Register(process *controller.Process, directory *Directory) error {
	return lifecycle.Register(process.Host, reconciler{directory})
}

type reconciler struct{ directory *Directory }

// series names a Provider in failingGauge.
type series struct{ namespace, name string }

// Close is called when the Provider is gone.
func (s *series) Close() { failingGauge.DeleteLabelValues(s.namespace, s.name) }

// Reconcile implements lifecycle.Reconciler.
func (r reconciler) Reconcile(ctx context.Context, p *lifecycle.Pass[*notificationv1.Provider, series]) (lifecycle.Result, error) {
	destination, err := r.directory.open(ctx, p.Watches, p.Object)
	if err != nil {
		return lifecycle.Result{}, err
	}
	spec, status := p.Object.Spec, &p.Object.Status
	if last := destination.lastDelivery(p.Watches); last != nil {
		status.LastDelivery = last
	}
	failing := 0.0
	if last := status.LastDelivery; last != nil && last.Error != "" {
		if failing = 1; !apimeta.IsStatusConditionFalse(status.Conditions, notificationv1.DeliveredCondition) {
			p.Warn(reasonDeliveryFailed, last.Error)
		}
	}
	*p.State = series{p.Object.Namespace, p.Object.Name}
	failingGauge.WithLabelValues(p.State.namespace, p.State.name).Set(failing)

	result := Verdict(p, status.LastDelivery)
	if spec.Channel != "" && spec.Type != notificationv1.SlackProvider {
		result.Message += fmt.Sprintf("; spec.channel has no effect for %s", spec.Type)
	}
	if spec.Username != "" && spec.Type != notificationv1.SlackProvider && spec.Type != notificationv1.DiscordProvider {
		result.Message += fmt.Sprintf("; spec.username has no effect for %s", spec.Type)
	}
	return result, nil
}

// Verdict shows the last delivery of a Provider or an Alert. It stays Ready whatever that was: a
// Kustomization may wait for it, and a chat that is down must not hold up that one's dependants.
func Verdict[T core.Object, S any](p *lifecycle.Pass[T, S], last *notificationv1.Delivery) lifecycle.Result {
	if last == nil {
		return lifecycle.Result{Message: "Nothing was sent yet"}
	}
	state, reason, message := metav1.ConditionTrue, meta.SucceededReason, "The last delivery succeeded"
	if last.Error != "" {
		state, reason, message = metav1.ConditionFalse, reasonDeliveryFailed, "The last delivery failed: "+last.Error
	}
	p.Observe(notificationv1.DeliveredCondition, state, reason, message)
	return lifecycle.Result{Message: message}
}
