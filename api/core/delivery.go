package core

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SyncState says whether the cluster equals the source.
// +kubebuilder:validation:Enum=Synced;OutOfSync
type SyncState string

// The values of status.sync.
const (
	Synced    SyncState = "Synced"
	OutOfSync SyncState = "OutOfSync"
)

// HealthState says whether what was applied works.
// +kubebuilder:validation:Enum=Healthy;Progressing;Degraded
type HealthState string

// The values of status.health.
const (
	Healthy     HealthState = "Healthy"
	Progressing HealthState = "Progressing"
	Degraded    HealthState = "Degraded"
)

// PruneGuard says whether risky deletions wait for approval.
// +kubebuilder:validation:Enum=Enabled;Disabled
type PruneGuard string

// The values of spec.pruneGuard.
const (
	PruneGuardEnabled  PruneGuard = "Enabled"
	PruneGuardDisabled PruneGuard = "Disabled"
)

// Deliverer is implemented by the kinds that apply objects to a cluster.
// +kubebuilder:object:generate=false
type Deliverer interface {
	Object
	// Delivery points at the status fields that those kinds share.
	Delivery() *DeliveryStatus
}

// DeliveryStatus is part of the status of the kinds that apply objects.
type DeliveryStatus struct {
	// How far the admitted revision has got. A newer one that is broken or waits does not change it.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Whether the cluster equals the source. The Synced condition says why not.
	// +optional
	Sync SyncState `json:"sync,omitempty"`

	// Whether the applied objects work. The Healthy condition says why not.
	// +optional
	Health HealthState `json:"health,omitempty"`

	// The revision that runs here in good health. It is unset while any of its objects is degraded, suspended or out of sight.
	// +optional
	Healthy *HealthyRevision `json:"healthy,omitempty"`

	// Identifies the spec, and the versions of its ConfigMaps and Secrets, that the object
	// last became Ready with. Dependants tell from it whether a new variable has arrived here.
	// +optional
	ReadySettings string `json:"readySettings,omitempty"`

	// When the wait for health counts as failed.
	// +optional
	HealthDeadline *metav1.Time `json:"healthDeadline,omitempty"`

	// Changes that wait for the fairlead.dev/approve annotation.
	// +optional
	Plan *Plan `json:"plan,omitempty"`

	// Where the whole plan is kept while status.plan is truncated.
	// +optional
	PlanPages *PlanPages `json:"planPages,omitempty"`

	// The id of the last plan that was approved. An annotation that still names it is used up, not stale.
	// +optional
	LastApprovedPlanID string `json:"lastApprovedPlanID,omitempty"`

	// The id of the last plan that ended. The next id covers it, so that an old
	// approval never matches again.
	// +optional
	PreviousPlanID string `json:"previousPlanID,omitempty"`

	// What the prune guard measures a change against.
	// +optional
	PruneBaseline *PruneBaseline `json:"pruneBaseline,omitempty"`

	// The last change that was let through, where release control is in use.
	// +optional
	Admitted *Admission `json:"admitted,omitempty"`

	// The last ten changes, newest first.
	// +optional
	Changes []Change `json:"changes,omitempty"`

	// Under compatibility: Flux, the objects that did not simply translate: at
	// most 100, the held ones first.
	// +optional
	Translation []TranslationNote `json:"translation,omitempty"`

	// The objects that were applied, or may have been.
	// +optional
	Inventory *Inventory `json:"inventory,omitempty"`

	// The objects that the newest inputs ask for. Other apps do not delete them.
	// +optional
	Declared *Declaration `json:"declared,omitempty"`
}

// PruneBaseline describes the last state in which nothing was left to prune.
type PruneBaseline struct {
	// A Kustomization's source, as <kind>/<namespace>/<name>.
	// +optional
	Source string `json:"source,omitempty"`

	// The folder in that source.
	// +optional
	Path string `json:"path,omitempty"`

	// The size of the inventory, which also follows changes that leave a deletion held.
	Objects int `json:"objects"`
}

// Inventory lists the objects that a Fairlead object answers for.
type Inventory struct {
	// The cluster that the objects are in, unless it is the controller's own.
	// +optional
	Cluster *ClusterIdentity `json:"cluster,omitempty"`

	// One entry for each object, sorted by id.
	Entries []InventoryEntry `json:"entries"`

	// The names and namespaces among the entries that hold a secret value. Messages mask them, also after a restart.
	// +optional
	SecretNames []string `json:"secretNames,omitempty"`
}

// ClusterIdentity tells clusters apart. Its zero value is the controller's own cluster.
type ClusterIdentity struct {
	// The address of the API server.
	Host string `json:"host"`

	// The UID of the namespace kube-system, if it may be read.
	// +optional
	UID string `json:"uid,omitempty"`

	// The id of this Fairlead install, as the labels of the objects there have it.
	// +optional
	Install string `json:"install,omitempty"`
}

// InventoryEntry names one object.
type InventoryEntry struct {
	// The object, as <namespace>_<name>_<group>_<kind>.
	ID string `json:"id"`

	// The API version that it was applied in.
	Version string `json:"v"`

	// The manifest asks that the object is never pruned.
	// +optional
	Keep bool `json:"keep,omitempty"`

	// Identifies the manifest that was last applied, where a restart must not
	// apply it again. It is keyed if the object holds a secret value.
	// +optional
	Digest string `json:"digest,omitempty"`

	// The object is a Job that has not been seen to complete.
	// +optional
	Incomplete bool `json:"incomplete,omitempty"`

	// The object is a Job that has failed, and that its TTL may have removed.
	// +optional
	Failed bool `json:"failed,omitempty"`
}

// PlanAction is what a plan does to one object.
// +kubebuilder:validation:Enum=Create;Change;Delete;Recreate
type PlanAction string

// The actions of a plan.
const (
	PlanCreate   PlanAction = "Create"
	PlanChange   PlanAction = "Change"
	PlanDelete   PlanAction = "Delete"
	PlanRecreate PlanAction = "Recreate"
)

// Plan is a set of changes that a person approves as a whole.
type Plan struct {
	// The value for the fairlead.dev/approve annotation.
	ID string `json:"id"`

	// The source revision that the plan was made for.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Why the plan needs approval.
	Reason string `json:"reason"`

	// When a window opens and the plan goes without approval.
	// +optional
	ScheduledAt *metav1.Time `json:"scheduledAt,omitempty"`

	// The plan is approved, but not yet carried out in full.
	// +optional
	Approved bool `json:"approved,omitempty"`

	// How many objects the plan touches, listed or not.
	Counts PlanCounts `json:"counts"`

	// The objects that the plan touches, at most 500.
	// +optional
	Objects []PlannedObject `json:"objects,omitempty"`

	// The status had no room for some objects or diffs. "fairlead plan" and the dashboard show all of them.
	// +optional
	Truncated bool `json:"truncated,omitempty"`
}

// PlanPages names the PlanPage objects, in the same namespace, that hold all objects of a plan.
type PlanPages struct {
	// The plan that they belong to.
	PlanID string `json:"planID"`

	// The SHA-256 of the plan's objects as JSON.
	Digest string `json:"digest"`

	// How many pages there are.
	// +optional
	Count int `json:"count,omitempty"`

	// Why the pages could not be written.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// PlanCounts sums up a plan.
type PlanCounts struct {
	// Objects to be created. Hooks count among them.
	// +optional
	Create int `json:"create,omitempty"`

	// Objects to be changed.
	// +optional
	Change int `json:"change,omitempty"`

	// Objects to be deleted.
	// +optional
	Delete int `json:"delete,omitempty"`

	// Objects to be deleted and created again.
	// +optional
	Recreate int `json:"recreate,omitempty"`
}

// PlannedObject is one line of a plan.
type PlannedObject struct {
	// What happens to the object.
	Action PlanAction `json:"action"`

	// The object's API group.
	// +optional
	Group string `json:"group,omitempty"`

	// The object's kind.
	Kind string `json:"kind"`

	// The object's namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// The object's name.
	Name string `json:"name"`

	// The live object that is meant.
	// +optional
	UID string `json:"uid,omitempty"`

	// The Kustomization, HelmRelease, Namespace or CRD whose deletion takes this object along.
	// +optional
	Via string `json:"via,omitempty"`

	// What the action and the diff do not tell, such as when a hook runs.
	// +optional
	Note string `json:"note,omitempty"`

	// The change as a unified diff of YAML, with secret values masked.
	// +optional
	UnifiedDiff string `json:"unifiedDiff,omitempty"`

	// How many more lines unifiedDiff has than the status has room for.
	// +optional
	OmittedLines int `json:"omittedLines,omitempty"`

	// The fields that change, in a plan that an earlier version stored. A new plan has unifiedDiff instead.
	// +optional
	Diff []FieldChange `json:"diff,omitempty"`

	// How many more fields change than diff has room for.
	// +optional
	OmittedFields int `json:"omittedFields,omitempty"`

	// What the server said against the object in a dry run.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// FieldChange is one changed field.
type FieldChange struct {
	// The field, such as spec.ports[0].port.
	Path string `json:"path"`

	// The old value as JSON, or *** if it is masked. It is unset for a field that is added.
	// +optional
	Before string `json:"before,omitempty"`

	// The new value, likewise. It is unset for a field that is removed.
	// +optional
	After string `json:"after,omitempty"`
}
