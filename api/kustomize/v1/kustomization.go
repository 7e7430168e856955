package v1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

// KustomizationKind is the kind of a Kustomization.
const KustomizationKind = "Kustomization"

// The labels that name an applied object's Kustomization.
const (
	NameLabel      = "kustomize.fairlead.dev/name"
	NamespaceLabel = "kustomize.fairlead.dev/namespace"
	// InstallLabel is on objects in remote clusters only, and holds the id of the install that runs the Kustomization.
	InstallLabel = "kustomize.fairlead.dev/install"
)

// Kustomization builds a folder of a source and keeps the cluster equal to the result.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ks,categories=fairlead
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name becomes a label value, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type==\"Ready\")].status"
// +kubebuilder:printcolumn:name="Sync",type=string,JSONPath=".status.sync"
// +kubebuilder:printcolumn:name="Health",type=string,JSONPath=".status.health"
// +kubebuilder:printcolumn:name="Suspended",type=string,JSONPath=".status.conditions[?(@.type==\"Suspended\")].status"
// +kubebuilder:printcolumn:name="Plan",type=string,JSONPath=".status.plan.id"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.conditions[?(@.type==\"Ready\")].message"
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=".spec.sourceRef.name",priority=1
// +kubebuilder:printcolumn:name="Path",type=string,JSONPath=".spec.path",priority=1
type Kustomization struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KustomizationSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status KustomizationStatus `json:"status,omitzero"`
}

// KustomizationStatus describes what was applied and how it fares.
type KustomizationStatus struct {
	core.LifecycleStatus `json:",inline"`
	core.DeliveryStatus  `json:",inline"`

	// The last source revision that was applied and passed its health checks.
	// +optional
	LastAppliedRevision string `json:"lastAppliedRevision,omitempty"`

	// What that revision was built from, if its OCI artifact says so.
	// +optional
	LastAppliedOriginRevision string `json:"lastAppliedOriginRevision,omitempty"`

	// The digest of the artifact that held that revision.
	// +optional
	LastAppliedArtifactDigest string `json:"lastAppliedArtifactDigest,omitempty"`

	// The last source revision that a build was started for.
	// +optional
	LastAttemptedRevision string `json:"lastAttemptedRevision,omitempty"`

	// Identifies the spec, the artifact and the versions of the Secrets and
	// ConfigMaps that were last applied in full. It tells drift from change
	// after a restart, and covers no secret value.
	// +optional
	AppliedInputs string `json:"appliedInputs,omitempty"`

	// How far the admitted change has got.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// What a rollback would go back to.
	// +optional
	LastHealthy *KnownState `json:"lastHealthy,omitempty"`

	// Set while the cluster is kept at lastHealthy because a newer revision failed.
	// +optional
	RolledBack *RolledBack `json:"rolledBack,omitempty"`
}

// Lifecycle implements core.Object.
func (k *Kustomization) Lifecycle() *core.LifecycleStatus { return &k.Status.LifecycleStatus }

// Delivery implements core.Deliverer.
func (k *Kustomization) Delivery() *core.DeliveryStatus { return &k.Status.DeliveryStatus }

// Schedule implements core.Object.
func (k *Kustomization) Schedule() core.Schedule {
	return core.Schedule{
		Suspend:       k.Spec.Suspend,
		Interval:      k.Spec.Interval.Duration,
		RetryInterval: core.DurationOr(k.Spec.RetryInterval, k.Spec.Interval.Duration),
		KubeConfig:    k.Spec.KubeConfig,
		// A timeout that is meant to cut a rollout short must not starve the apply.
		Timeout: max(k.HealthTimeout(), 30*time.Second),
	}
}

// HealthTimeout is spec.timeout with its default.
func (k *Kustomization) HealthTimeout() time.Duration {
	return core.DurationOr(k.Spec.Timeout, max(k.Spec.Interval.Duration-30*time.Second, 30*time.Second))
}

// KustomizationList is a list of Kustomizations.
//
// +kubebuilder:object:root=true
type KustomizationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Kustomization `json:"items"`
}
