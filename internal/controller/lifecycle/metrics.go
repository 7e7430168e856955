package lifecycle

import (
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"fairlead.dev/api/core"
)

var (
	readyGauge     = newObjectGauge("ready", "1 if the object's Ready condition is True.")
	failingGauge   = newObjectGauge("failing", "1 if the object is not Ready because of a failure, as opposed to a wait.")
	suspendedGauge = newObjectGauge("suspended", "1 if the object is suspended.")
	outOfSyncGauge = newObjectGauge("out_of_sync", "1 if status.sync is OutOfSync.")
	degradedGauge  = newObjectGauge("degraded", "1 if status.health is Degraded.")

	reconcileDuration = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "fairlead_reconcile_duration_seconds",
		Help:    "How long one reconcile of one object took.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
	}, []string{"kind"})
)

func newObjectGauge(name, help string) *prometheus.GaugeVec {
	options := prometheus.GaugeOpts{Name: "fairlead_object_" + name, Help: help}
	return promauto.With(metrics.Registry).NewGaugeVec(options, []string{"kind", "namespace", "name"})
}

func observeDuration(kind string, started time.Time) {
	reconcileDuration.WithLabelValues(kind).Observe(time.Since(started).Seconds())
}

func recordState(kind string, obj core.Object) {
	set := func(gauge *prometheus.GaugeVec, on bool) {
		value := 0.0
		if on {
			value = 1
		}
		gauge.WithLabelValues(kind, obj.GetNamespace(), obj.GetName()).Set(value)
	}
	conditions := obj.Lifecycle().Conditions
	set(readyGauge, apimeta.IsStatusConditionTrue(conditions, meta.ReadyCondition))
	set(failingGauge, IsFailing(conditions))
	set(suspendedGauge, apimeta.IsStatusConditionTrue(conditions, core.SuspendedCondition))
	if deliverer, ok := obj.(core.Deliverer); ok {
		set(outOfSyncGauge, deliverer.Delivery().Sync == core.OutOfSync)
		set(degradedGauge, deliverer.Delivery().Health == core.Degraded)
	}
}

func forgetState(kind string, name types.NamespacedName) {
	for _, gauge := range []*prometheus.GaugeVec{readyGauge, failingGauge, suspendedGauge, outOfSyncGauge, degradedGauge} {
		gauge.DeleteLabelValues(kind, name.Namespace, name.Name)
	}
}
