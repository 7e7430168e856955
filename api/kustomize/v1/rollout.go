package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

// RollbackPolicy says what a failed revision leads to.
// +kubebuilder:validation:Enum=Never;OnFailure
type RollbackPolicy string

// The rollback policies.
const (
	RollbackNever     RollbackPolicy = "Never"
	RollbackOnFailure RollbackPolicy = "OnFailure"
)

// Sync says when differences between the source and the cluster are removed.
type Sync struct {
	core.Sync `json:",inline"`

	// OnFailure goes back to the last healthy revision when a new one fails to
	// apply or to become healthy in time. Defaults to Never.
	// +optional
	Rollback RollbackPolicy `json:"rollback,omitempty"`
}

// Rollout follows the admitted change through its hooks and waves. It is kept
// only where release control, waves or hooks are in use.
type Rollout struct {
	// The artifact that the change is built from.
	Artifact core.Artifact `json:"artifact"`

	// Counts rollouts and their retries. It tells one run of a hook from the next.
	Number int64 `json:"number"`

	// The hooks that have been started.
	// +optional
	Hooks []HookStatus `json:"hooks,omitempty"`

	// The inventory ids of the objects that were created since the last healthy revision, which a rollback deletes.
	// +optional
	Created []string `json:"created,omitempty"`

	// It has failed at some point, so its SyncFail hooks are due.
	// +optional
	Failed bool `json:"failed,omitempty"`

	// It has ended. Only a status that has no phase yet sets this.
	// +optional
	Done bool `json:"done,omitempty"`
}

// HookResult says how far a hook has got.
// +kubebuilder:validation:Enum=Running;Succeeded;Failed
type HookResult string

// The results of a hook.
const (
	HookRunning   HookResult = "Running"
	HookSucceeded HookResult = "Succeeded"
	HookFailed    HookResult = "Failed"
)

// HookStatus is one run of one hook.
type HookStatus struct {
	// The hook's inventory id.
	ID string `json:"id"`

	// The phase that it runs in.
	Phase string `json:"phase"`

	// How far it has got.
	Result HookResult `json:"result"`

	// Why it failed.
	// +optional
	Message string `json:"message,omitempty"`

	// When it was created.
	StartTime metav1.Time `json:"startTime"`

	// Its deletion policy has been carried out.
	// +optional
	CleanedUp bool `json:"cleanedUp,omitempty"`
}

// KnownState is a build that can be made again.
type KnownState struct {
	// The artifact that it is built from.
	Artifact core.Artifact `json:"artifact"`

	// Identifies its content, as in status.admitted.
	Content string `json:"content"`
}

// RolledBack describes the revision that was given up.
type RolledBack struct {
	// The revision that failed.
	Revision string `json:"revision"`

	// Identifies its content, which is not tried again unless a reconcile is requested.
	Content string `json:"content"`

	// Why it failed.
	Message string `json:"message"`

	// The inventory ids of the objects that it created.
	// +optional
	Created []string `json:"created,omitempty"`
}
