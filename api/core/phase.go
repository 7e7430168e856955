package core

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Phase says how far the admitted revision of a Kustomization or HelmRelease has got.
// +kubebuilder:validation:Enum=AwaitingApproval;PreSync;Applying;Verifying;Pruning;Succeeded;Failed;RollingBack;RolledBack
type Phase string

// The values of status.phase.
const (
	// PhaseAwaitingApproval is for a first revision that waits as a plan, and for a rollout that a closing window has stopped.
	PhaseAwaitingApproval Phase = "AwaitingApproval"
	PhasePreSync          Phase = "PreSync"
	PhaseApplying         Phase = "Applying"
	PhaseVerifying        Phase = "Verifying"
	PhasePruning          Phase = "Pruning"
	PhaseSucceeded        Phase = "Succeeded"
	PhaseFailed           Phase = "Failed"
	PhaseRollingBack      Phase = "RollingBack"
	PhaseRolledBack       Phase = "RolledBack"
)

// IsVerified reports whether the admitted revision has passed its health checks, hooks and tests.
func (p Phase) IsVerified() bool { return p == PhasePruning || p == PhaseSucceeded }

// IsRollback reports whether a failed revision is being undone, or has been.
func (p Phase) IsRollback() bool { return p == PhaseRollingBack || p == PhaseRolledBack }

// IsRollout reports whether the admitted revision has yet to be verified. A failed one may still recover.
func (p Phase) IsRollout() bool { return !p.IsVerified() && !p.IsRollback() }

// HealthyRevision says that a revision has run in good health since some time.
type HealthyRevision struct {
	// The source revision, or for a chart from a HelmRepository its version.
	Revision string `json:"revision"`

	// The digest of the artifact that holds it.
	// +optional
	Digest string `json:"digest,omitempty"`

	// The container images of its objects, at most 100, with secret values masked.
	// +optional
	Images []string `json:"images,omitempty"`

	// When its objects were first seen healthy. A commit that changes none of them leaves this alone.
	Since metav1.Time `json:"since"`
}
