package core

// Reasons that Kustomizations and HelmReleases give in conditions and events.
const (
	AppliedReason            = "Applied"
	ApprovedReason           = "Approved"
	AwaitingApprovalReason   = "AwaitingApproval"
	ClusterUnavailableReason = "ClusterUnavailable"
	DriftDetectedReason      = "DriftDetected"
	DriftRepairedReason      = "DriftRepaired"
	ObjectSuspendedReason    = "ObjectSuspended"
	OrphanedReason           = "Orphaned"
	OutsideWindowReason      = "OutsideWindow"
	PrunedReason             = "Pruned"
	PruneWaitingReason       = "PruneWaiting"
	RelabelFailedReason      = "RelabelFailed"
	// UnsupportedReason is given while an object that was written for Flux is held.
	UnsupportedReason = "Unsupported"
)
