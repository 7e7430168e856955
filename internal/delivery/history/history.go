// Package history keeps the two records of what an app has run: status.changes and status.healthy. It is pure.
package history

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/rollout"
)

const changesToKeep, imagesToKeep = 10, 100

// Pass is what one pass has done to the admitted revision, and found out about it.
type Pass struct {
	// Revision is its name. Admitted is nil if it is not at hand.
	Revision     string
	Admitted     *rollout.Revision
	Started, Now time.Time
	// Wrote says that a change from the source has reached the cluster, and Plan names the plan that let it.
	Wrote bool
	Plan  string
	// Failed and Done say how the last step went.
	Failed, Done bool
	// Outcomes and Health are the last look at the objects. Either may be missing.
	Outcomes []converge.Outcome
	Health   *health.Report
}

// Record ends every pass. A rollback is the outcome of a change, and not one itself.
func Record(status *core.DeliveryStatus, pass Pass) {
	recordHealthy(status, pass)
	switch {
	case status.Phase.IsRollback():
		if setOutcome(status, core.ChangeProgressing, core.ChangeFailed, pass.Now); status.Phase == core.PhaseRolledBack {
			setOutcome(status, core.ChangeFailed, core.ChangeRolledBack, pass.Now)
		}
	case pass.Failed:
		Fail(status, pass)
	case status.Phase == core.PhaseSucceeded && pass.Done:
		succeed(status, pass)
	case pass.Wrote:
		begin(status, pass)
	}
}

// Fail ends the revision's change as failed. To fail again makes no second entry.
func Fail(status *core.DeliveryStatus, pass Pass) {
	if pass.Wrote || pass.Admitted != nil && !pass.Admitted.Written && !isNewest(status, pass.Revision, core.ChangeFailed) {
		begin(status, pass)
	}
	setOutcome(status, core.ChangeProgressing, core.ChangeFailed, pass.Now)
}

// succeed also serves a change that has failed before.
func succeed(status *core.DeliveryStatus, pass Pass) {
	if pass.Wrote {
		begin(status, pass)
	} else if isNewest(status, pass.Revision, core.ChangeFailed) {
		setOutcome(status, core.ChangeFailed, core.ChangeSucceeded, pass.Now)
	}
	setOutcome(status, core.ChangeProgressing, core.ChangeSucceeded, pass.Now)
}

// begin opens an entry, unless the newest is for this revision and still under way.
func begin(status *core.DeliveryStatus, pass Pass) {
	if pass.Revision == "" || isNewest(status, pass.Revision, core.ChangeProgressing) {
		return
	}
	Supersede(status, pass.Now)
	entry := core.Change{Revision: pass.Revision, Time: metav1.NewTime(pass.Started), Outcome: core.ChangeProgressing, Plan: pass.Plan}
	if entry.Plan == "" && status.Admitted != nil {
		entry.Plan = status.Admitted.Plan
	}
	status.Changes = append([]core.Change{entry}, status.Changes[:min(len(status.Changes), changesToKeep-1)]...)
}

// Supersede ends the change that is under way, since a newer one takes its place.
func Supersede(status *core.DeliveryStatus, now time.Time) {
	setOutcome(status, core.ChangeProgressing, core.ChangeSuperseded, now)
}

func isNewest(status *core.DeliveryStatus, revision string, outcome core.ChangeOutcome) bool {
	return len(status.Changes) > 0 && status.Changes[0].Revision == revision && status.Changes[0].Outcome == outcome
}

// setOutcome changes the outcome of the newest entry, if that is from.
func setOutcome(status *core.DeliveryStatus, from, to core.ChangeOutcome, now time.Time) {
	if changes := status.Changes; len(changes) > 0 && changes[0].Outcome == from {
		changes[0].Outcome, changes[0].Duration = to, &metav1.Duration{Duration: now.Sub(changes[0].Time.Time).Round(time.Millisecond)}
	}
}

// recordHealthy lets a hiccup pass that never turns Degraded.
func recordHealthy(status *core.DeliveryStatus, pass Pass) {
	atRest := status.Phase == core.PhaseSucceeded || status.Phase == core.PhaseRolledBack
	// A suspended or drifted object is not what the revision says, and so is no evidence for it.
	differs := slices.ContainsFunc(pass.Outcomes, func(outcome converge.Outcome) bool {
		return outcome.Verdict != converge.InSync && outcome.Verdict != converge.Skipped
	})
	unsure := !atRest || differs || status.Health == core.Degraded || pass.Health != nil && pass.Health.All.Unobserved != nil
	if pass.Wrote || unsure {
		status.Healthy = nil
	}
	if unsure || pass.Health == nil || status.Health != core.Healthy || pass.Admitted == nil || pass.Revision == "" {
		return
	}
	if status.Healthy == nil {
		status.Healthy = &core.HealthyRevision{Since: metav1.NewTime(pass.Now), Images: imagesOf(pass.Admitted)}
	}
	status.Healthy.Revision, status.Healthy.Digest = pass.Revision, pass.Admitted.Digest
}

func imagesOf(revision *rollout.Revision) []string {
	var images []string
	for _, obj := range revision.Objects {
		images = append(images, obj.Images()...)
	}
	for _, item := range revision.Unchecked {
		images = append(images, item.Manifest.Images()...)
	}
	for i, image := range images {
		images[i] = revision.Secrets.Text(image)
	}
	slices.Sort(images)
	images = slices.Compact(images)
	return images[:min(len(images), imagesToKeep)]
}
