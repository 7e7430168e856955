// Package v1 holds the kinds of the delivery.fairlead.dev API group.
//
// +kubebuilder:object:generate=true
// +groupName=delivery.fairlead.dev
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "delivery.fairlead.dev", Version: "v1"}

// AddToScheme registers this group's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &PlanPage{}, &PlanPageList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
