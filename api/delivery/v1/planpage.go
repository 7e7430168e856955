package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PlanPageKind is the kind of a PlanPage.
const PlanPageKind = "PlanPage"

// PlanPage holds a part of a plan that is too large for the status of its Kustomization or HelmRelease.
// The controllers write and delete it, and "fairlead plan" reads it.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.metadata.ownerReferences[0].kind`
// +kubebuilder:printcolumn:name="Owner",type=string,JSONPath=`.metadata.ownerReferences[0].name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PlanPage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The pages' data, joined in order, is the plan's objects as JSON, compressed with gzip. Secret values are masked.
	Data []byte `json:"data"`
}

// PlanPageList is a list of PlanPages.
//
// +kubebuilder:object:root=true
type PlanPageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PlanPage `json:"items"`
}
