package core

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Condition types, beside Ready, Reconciling, Stalled and Healthy from
// github.com/fluxcd/pkg/apis/meta.
const (
	// SuspendedCondition is present, and true, during a suspension.
	SuspendedCondition = "Suspended"
	// SyncedCondition explains status.sync.
	SyncedCondition = "Synced"
)

// Reasons that several kinds report.
const (
	AccessDeniedReason      = "AccessDenied"
	DependencyCycleReason   = "DependencyCycle"
	InvalidSpecReason       = "InvalidSpec"
	OwnershipConflictReason = "OwnershipConflict"
	SourceNotReadyReason    = "SourceNotReady"
	UnobservedReason        = "Unobserved"
)

// Object is implemented by every Fairlead kind.
// +kubebuilder:object:generate=false
type Object interface {
	metav1.Object
	runtime.Object
	// Lifecycle points at the status fields that all kinds share.
	Lifecycle() *LifecycleStatus
	// Schedule returns the spec's timing with defaults filled in.
	Schedule() Schedule
}

// Schedule says whether and how often an object is reconciled.
// +kubebuilder:object:generate=false
type Schedule struct {
	// Suspend is spec.suspend.
	Suspend bool
	// Interval follows a success. Zero means never.
	Interval time.Duration
	// RetryInterval caps the back-off after a failure.
	RetryInterval time.Duration
	// Timeout bounds one reconcile.
	Timeout time.Duration
	// KubeConfig is set for a remote cluster. The objects of one can take only a share of the workers.
	KubeConfig *KubeConfig
}

// LifecycleStatus is part of every kind's status.
type LifecycleStatus struct {
	// The generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// What the controller last found, one entry for each aspect.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// The last value of the fairlead.dev/reconcile annotation that was acted on.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
}

// DurationOr returns d, or fallback when d is unset.
func DurationOr(d *metav1.Duration, fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration
}
