// Package record reads a HelmRelease's status together with Helm's storage, and keeps the history and the failures in it. It is pure.
package record

import (
	"fmt"
	"slices"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/cluster/tracker"
)

const snapshotsToKeep = 5

// AdoptedReason is the reason for a revision that someone else has made.
const AdoptedReason = "Adopted"

// Release is a HelmRelease beside its release.
type Release struct {
	HelmRelease *helmv1.HelmRelease
	Stored      *helm.Stored
	// Owner is how Helm's storage names the HelmRelease.
	Owner tracker.Owner
}

// IsOwned reports whether the newest revision carries the HelmRelease's labels.
func (r Release) IsOwned() bool {
	return len(r.Stored.Revisions) > 0 && r.Stored.Revisions[0].Owner == r.Owner
}

// Newest returns the history's entry for the newest revision, or nil if someone else made that.
func (r Release) Newest() *helmv1.Snapshot {
	history := r.HelmRelease.Status.History
	if r.Stored.Newest == nil || len(history) == 0 || !r.IsOwned() {
		return nil
	}
	if newest := r.Stored.Newest.Snapshot; history[0].Version != newest.Version || !history[0].LastDeployed.Equal(&newest.LastDeployed) {
		return nil
	}
	return &history[0]
}

// Snapshot returns the history's entry for a revision, or nil.
func (r Release) Snapshot(version int) *helmv1.Snapshot {
	history := r.HelmRelease.Status.History
	if i := slices.IndexFunc(history, func(snapshot helmv1.Snapshot) bool { return snapshot.Version == version }); i >= 0 {
		return &history[i]
	}
	return nil
}

// Add puts a revision at the head of the history.
func (r Release) Add(identity helmv1.ReleaseIdentity, snapshot helmv1.Snapshot) {
	status := &r.HelmRelease.Status
	older := slices.DeleteFunc(status.History, func(other helmv1.Snapshot) bool { return other.Version >= snapshot.Version })
	status.ReleaseIdentity, status.History = identity, append([]helmv1.Snapshot{snapshot}, older[:min(len(older), snapshotsToKeep-1)]...)
}

// SyncHistory has the history follow Helm's storage.
func (r Release) SyncHistory() {
	status := &r.HelmRelease.Status
	status.History = slices.DeleteFunc(status.History, func(snapshot helmv1.Snapshot) bool { return r.Stored.Find(snapshot.Version) == nil })
	for i, snapshot := range status.History {
		status.History[i].Status = r.Stored.Find(snapshot.Version).Status.String()
	}
}

// DescribeDeployed words Ready for a release whose newest revision is on record.
func (r Release) DescribeDeployed() (reason, message string) {
	newest, reason := r.Stored.Newest.Snapshot, AdoptedReason
	if action := r.Newest().Action; action != "" {
		reason = map[helmv1.Action]decide.Step{
			helmv1.ActionInstall: decide.Install, helmv1.ActionUpgrade: decide.Upgrade, helmv1.ActionRollback: decide.Rollback,
		}[action].Succeeded()
	}
	return reason, fmt.Sprintf("Release %s is at revision %d with chart %s", r.Stored.Name(), newest.Version, ChartOf(newest))
}

// DescribeRemedy words a remedy that has succeeded, from what it has left in Helm's storage.
func (r Release) DescribeRemedy() (reason, message string) {
	if !r.Stored.Exists() {
		return decide.Uninstall.Succeeded(), "Uninstalled release " + r.Stored.Name()
	}
	return decide.Rollback.Succeeded(), fmt.Sprintf("Rollback of release %s succeeded, as revision %d", r.Stored.Name(), r.Stored.Revisions[0].Version)
}

// ChartOf names a revision's chart.
func ChartOf(snapshot helmv1.Snapshot) string {
	return snapshot.ChartName + "@" + snapshot.ChartVersion
}
