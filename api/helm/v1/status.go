package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

// Action is something that Helm does to a release.
// +kubebuilder:validation:Enum=install;upgrade;rollback
type Action string

// The actions that make a revision.
const (
	ActionInstall  Action = "install"
	ActionUpgrade  Action = "upgrade"
	ActionRollback Action = "rollback"
)

// HelmReleaseStatus describes the release and how it fares.
type HelmReleaseStatus struct {
	core.LifecycleStatus `json:",inline"`
	core.DeliveryStatus  `json:",inline"`
	ReleaseIdentity      `json:",inline"`

	// The HelmChart that was made from spec.chart, as <namespace>/<name>.
	// +optional
	HelmChart string `json:"helmChart,omitempty"`

	// The last revisions of the release, newest first.
	// +optional
	History []Snapshot `json:"history,omitempty"`

	// The newest revision of the git, bucket or OCI source that the release is right for.
	// +optional
	LastAppliedSourceRevision string `json:"lastAppliedSourceRevision,omitempty"`

	// The chart version of the last install or upgrade.
	// +optional
	LastAttemptedRevision string `json:"lastAttemptedRevision,omitempty"`

	// The generation of that attempt.
	// +optional
	LastAttemptedGeneration int64 `json:"lastAttemptedGeneration,omitempty"`

	// Whether that attempt was an install or an upgrade.
	// +optional
	LastAttemptedReleaseAction Action `json:"lastAttemptedReleaseAction,omitempty"`

	// Identifies the spec, the chart and the versions of the Secrets and ConfigMaps
	// that the failures were counted for. It covers no secret value.
	// +optional
	LastAttemptedInputs string `json:"lastAttemptedInputs,omitempty"`

	// Failed installs since the inputs last changed.
	// +optional
	InstallFailures int `json:"installFailures,omitempty"`

	// Failed upgrades since the inputs last changed.
	// +optional
	UpgradeFailures int `json:"upgradeFailures,omitempty"`

	// All failed actions since then.
	// +optional
	Failures int `json:"failures,omitempty"`

	// The inventory ids of objects that Helm left out because they were suspended.
	// They are written when their suspension ends, unless drift is only reported.
	// +optional
	DeferredObjects []string `json:"deferredObjects,omitempty"`

	// The last value of the fairlead.dev/force-upgrade annotation that was acted on.
	// +optional
	LastHandledForceAt string `json:"lastHandledForceAt,omitempty"`

	// The last value of the fairlead.dev/reset-retries annotation that was acted on.
	// +optional
	LastHandledResetAt string `json:"lastHandledResetAt,omitempty"`
}

// ReleaseIdentity names a Helm release.
type ReleaseIdentity struct {
	// The release's name.
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`

	// The release's namespace.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`

	// The namespace of Helm's record of it.
	// +optional
	StorageNamespace string `json:"storageNamespace,omitempty"`
}

// Snapshot describes one revision of a release.
type Snapshot struct {
	// The release's name.
	Name string `json:"name"`

	// The release's namespace.
	Namespace string `json:"namespace"`

	// The revision's number.
	Version int `json:"version"`

	// Helm's word for the revision's state, such as deployed or failed.
	Status string `json:"status"`

	// What made the revision. It is unset if someone else did.
	// +optional
	Action Action `json:"action,omitempty"`

	// The chart's name.
	ChartName string `json:"chartName"`

	// The chart's version.
	ChartVersion string `json:"chartVersion"`

	// The chart's appVersion.
	// +optional
	AppVersion string `json:"appVersion,omitempty"`

	// Identifies the chart archive and the post-renderers. It does not cover the values.
	// +optional
	BuildDigest string `json:"buildDigest,omitempty"`

	// The newest commit, bucket or OCIRepository revision that this one is right for.
	// +optional
	SourceRevision string `json:"sourceRevision,omitempty"`

	// The digest of the chart's artifact.
	// +optional
	ChartDigest string `json:"chartDigest,omitempty"`

	// When the release was first installed.
	FirstDeployed metav1.Time `json:"firstDeployed"`

	// When this revision was made.
	LastDeployed metav1.Time `json:"lastDeployed"`

	// The outcome of each test, by name. It is unset until the tests have run.
	// +optional
	TestHooks *map[string]TestHookStatus `json:"testHooks,omitempty"`
}

// TestHookStatus is the outcome of one test.
type TestHookStatus struct {
	// When the test began.
	// +optional
	LastStarted *metav1.Time `json:"lastStarted,omitempty"`

	// When it ended.
	// +optional
	LastCompleted *metav1.Time `json:"lastCompleted,omitempty"`

	// Succeeded or Failed. It is unset for a test that did not run.
	// +optional
	Phase string `json:"phase,omitempty"`
}
