package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds whose deletion takes other objects along.
var (
	NamespaceKind = schema.GroupKind{Kind: "Namespace"}
	CRDKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// Stage orders kinds: an object may need those of an earlier stage to exist.
type Stage int

// The stages, in the order of applying. Pruning goes the other way.
const (
	StageDefinitions Stage = iota
	StageClasses
	StageAccounts
	StageConfiguration
	StageWorkloads
	StageAdmission
	StageCount
)

const rbacGroup = "rbac.authorization.k8s.io"

var stages = map[schema.GroupKind]Stage{
	CRDKind:                                 StageDefinitions,
	NamespaceKind:                           StageDefinitions,
	{Group: rbacGroup, Kind: "ClusterRole"}: StageDefinitions,

	{Kind: "ServiceAccount"}:         StageAccounts,
	{Kind: "ResourceQuota"}:          StageAccounts,
	{Kind: "LimitRange"}:             StageAccounts,
	{Group: rbacGroup, Kind: "Role"}: StageAccounts,

	{Group: rbacGroup, Kind: "RoleBinding"}:             StageConfiguration,
	{Group: rbacGroup, Kind: "ClusterRoleBinding"}:      StageConfiguration,
	{Group: "networking.k8s.io", Kind: "NetworkPolicy"}: StageConfiguration,
	{Kind: "ConfigMap"}:                                 StageConfiguration,
	{Kind: "Secret"}:                                    StageConfiguration,
	{Kind: "Service"}:                                   StageConfiguration,
	{Kind: "PersistentVolume"}:                          StageConfiguration,
	{Kind: "PersistentVolumeClaim"}:                     StageConfiguration,
}

// StageOf returns the stage of a kind.
func StageOf(kind schema.GroupKind) Stage {
	if stage, listed := stages[kind]; listed {
		return stage
	}
	switch {
	case kind.Group == "admissionregistration.k8s.io":
		return StageAdmission
	case strings.HasSuffix(kind.Kind, "Class"):
		return StageClasses
	}
	return StageWorkloads
}
