package v1

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

// HelmReleaseKind is the kind of a HelmRelease.
const HelmReleaseKind = "HelmRelease"

// The labels that name the HelmRelease of an object, a stored release or a HelmChart.
const (
	NameLabel      = "helm.fairlead.dev/name"
	NamespaceLabel = "helm.fairlead.dev/namespace"
	// InstallLabel is on objects in remote clusters only, and holds the id of the install that runs the HelmRelease.
	InstallLabel = "helm.fairlead.dev/install"
)

// Annotations that act whenever their value changes.
const (
	// ForceUpgradeAnnotation asks for an upgrade although nothing has changed.
	ForceUpgradeAnnotation = core.Domain + "/force-upgrade"
	// ResetRetriesAnnotation sets the counts of failures back to zero.
	ResetRetriesAnnotation = core.Domain + "/reset-retries"
)

// Condition types of this kind.
const (
	// ReleasedCondition gives the outcome of the last install or upgrade.
	ReleasedCondition = "Released"
	// TestSuccessCondition gives the outcome of the last tests.
	TestSuccessCondition = "TestSuccess"
	// RemediatedCondition gives the outcome of undoing the last failure.
	RemediatedCondition = "Remediated"
)

// HelmRelease keeps a Helm release equal to a chart and its values.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=hr,categories=fairlead
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name becomes a label value, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type==\"Ready\")].status"
// +kubebuilder:printcolumn:name="Sync",type=string,JSONPath=".status.sync"
// +kubebuilder:printcolumn:name="Health",type=string,JSONPath=".status.health"
// +kubebuilder:printcolumn:name="Suspended",type=string,JSONPath=".status.conditions[?(@.type==\"Suspended\")].status"
// +kubebuilder:printcolumn:name="Plan",type=string,JSONPath=".status.plan.id"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.conditions[?(@.type==\"Ready\")].message"
type HelmRelease struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec HelmReleaseSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status HelmReleaseStatus `json:"status,omitzero"`
}

// Lifecycle implements core.Object.
func (r *HelmRelease) Lifecycle() *core.LifecycleStatus { return &r.Status.LifecycleStatus }

// Delivery implements core.Deliverer.
func (r *HelmRelease) Delivery() *core.DeliveryStatus { return &r.Status.DeliveryStatus }

// Schedule implements core.Object. Helm's actions run outside its Timeout.
func (r *HelmRelease) Schedule() core.Schedule {
	return core.Schedule{
		Suspend: r.Spec.Suspend, Interval: r.Spec.Interval.Duration, RetryInterval: r.Spec.Interval.Duration, Timeout: 2 * time.Minute,
		KubeConfig: r.Spec.KubeConfig,
	}
}

// TimeoutOr returns an action's own timeout, or else spec.timeout with its default.
func (s *HelmReleaseSpec) TimeoutOr(own *metav1.Duration) time.Duration {
	return core.DurationOr(own, core.DurationOr(s.Timeout, 5*time.Minute))
}

// WantedRelease returns the release that the spec names, with defaults filled in.
func (r *HelmRelease) WantedRelease() ReleaseIdentity {
	// Helm's limit, and how much of a longer name stays beside its hash. Flux
	// shortens alike, so that its releases are found.
	const maxLength, kept = 53, 40
	name := r.Name
	if r.Spec.TargetNamespace != "" {
		name = r.Spec.TargetNamespace + "-" + name
	}
	if len(name) > maxLength {
		name = fmt.Sprintf("%s-%x", name[:kept], sha256.Sum256([]byte(name)))[:maxLength]
	}
	return ReleaseIdentity{
		ReleaseName:      cmp.Or(r.Spec.ReleaseName, name),
		TargetNamespace:  cmp.Or(r.Spec.TargetNamespace, r.Namespace),
		StorageNamespace: cmp.Or(r.Spec.StorageNamespace, r.Namespace),
	}
}

// HelmReleaseList is a list of HelmReleases.
//
// +kubebuilder:object:root=true
type HelmReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []HelmRelease `json:"items"`
}
