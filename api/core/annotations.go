package core

import "strings"

// Domain ends the name of every Fairlead API group.
const Domain = "fairlead.dev"

// Annotations that people set on live objects.
const (
	// SuspendAnnotation holds the reason for a suspension. "false" resumes.
	SuspendAnnotation = Domain + "/suspend"
	// SuspendUntilAnnotation ends a SuspendAnnotation at an RFC 3339 time.
	SuspendUntilAnnotation = Domain + "/suspend-until"
	// ReconcileAnnotation asks for a reconcile whenever its value changes.
	ReconcileAnnotation = Domain + "/reconcile"
	// ApproveAnnotation names the status.plan.id to carry out.
	ApproveAnnotation = Domain + "/approve"
)

// RevisionAnnotation is set on Events, to the source revision they are about.
const RevisionAnnotation = Domain + "/revision"

// Finalizer keeps an object until what it created has been dealt with.
const Finalizer = Domain + "/finalizer"

// The label that says which tool's install an object belongs to, and its value for Fairlead's.
const (
	PartOfLabel    = "app.kubernetes.io/part-of"
	PartOfFairlead = "fairlead"
)

// RemovalRole names the ClusterRole and binding that a controller makes for its ServiceAccount, to outlast the manifests' own.
func RemovalRole(account string) string { return "fairlead-" + account + "-removal" }

// Field managers, one for each writer.
const (
	KustomizeFieldManager = "fairlead-kustomize"
	HelmFieldManager      = "fairlead-helm"
	SourceFieldManager    = "fairlead-source"
	LifecycleFieldManager = "fairlead-lifecycle"
)

// IsFairleadGroup reports whether an API group is one of Fairlead's.
func IsFairleadGroup(group string) bool {
	return strings.HasSuffix(group, "."+Domain)
}
