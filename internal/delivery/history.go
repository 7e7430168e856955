package delivery

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/rollout"
)

const changesToKeep, imagesToKeep = 10, 100

// recordChange keeps status.changes. A rollback is the outcome of a change, and not one itself.
func (a *App) recordChange(pass Pass) {
	switch phase := a.Status.Phase; {
	case phase.IsRollback():
		if a.setOutcome(core.ChangeFailed, core.ChangeProgressing); phase == core.PhaseRolledBack {
			a.setOutcome(core.ChangeRolledBack, core.ChangeFailed)
		}
	case isFailure(pass.Last.Err):
		a.endChange(core.ChangeFailed, pass)
	case phase == core.PhaseSucceeded && pass.Last.Outcome == rollout.Done:
		a.endChange(core.ChangeSucceeded, pass)
	case a.wrote:
		a.beginChange(pass.name)
	}
}

// endChange gives the admitted revision's entry an outcome. One that has failed can still succeed, and gets no second entry for failing again.
func (a *App) endChange(outcome core.ChangeOutcome, pass Pass) {
	changes := a.Status.Changes
	failedBefore := len(changes) > 0 && changes[0].Revision == pass.name && changes[0].Outcome == core.ChangeFailed
	if a.wrote || outcome == core.ChangeFailed && !failedBefore && pass.Admitted != nil && !pass.Admitted.Written {
		a.beginChange(pass.name)
	}
	a.wrote = false
	if a.setOutcome(outcome, core.ChangeProgressing); failedBefore && outcome == core.ChangeSucceeded {
		a.setOutcome(outcome, core.ChangeFailed)
	}
}

// beginChange opens an entry, unless the newest is for this revision and still under way.
func (a *App) beginChange(revision string) {
	changes := a.Status.Changes
	if revision == "" || len(changes) > 0 && changes[0].Revision == revision && changes[0].Outcome == core.ChangeProgressing {
		return
	}
	a.Supersede()
	entry := core.Change{Revision: revision, Time: metav1.NewTime(a.started), Outcome: core.ChangeProgressing, Plan: a.carriedOut}
	if admitted := a.Status.Admitted; entry.Plan == "" && admitted != nil {
		entry.Plan = admitted.Plan
	}
	a.Status.Changes = append([]core.Change{entry}, changes[:min(len(changes), changesToKeep-1)]...)
}

// Supersede ends the change that is under way, since a newer one takes its place.
func (a *App) Supersede() { a.setOutcome(core.ChangeSuperseded, core.ChangeProgressing) }

// setOutcome gives the newest entry an outcome, if it has the outcome from.
func (a *App) setOutcome(outcome, from core.ChangeOutcome) {
	if changes := a.Status.Changes; len(changes) > 0 && changes[0].Outcome == from {
		changes[0].Outcome = outcome
		changes[0].Duration = &metav1.Duration{Duration: a.Now().Sub(changes[0].Time.Time).Round(time.Millisecond)}
	}
}

// recordHealthy keeps status.healthy. A hiccup that never turns Degraded leaves it alone.
func (a *App) recordHealthy(pass Pass) {
	status, admitted := a.Status, pass.Admitted
	atRest := status.Phase == core.PhaseSucceeded || status.Phase == core.PhaseRolledBack
	// A suspended or drifted object is not what the revision says, and so is no evidence for it.
	differs := slices.ContainsFunc(a.LastRound().Outcomes, func(outcome converge.Outcome) bool {
		return outcome.Verdict != converge.InSync && outcome.Verdict != converge.Skipped
	})
	unsure := differs || status.Health == core.Degraded || a.health != nil && a.health.All.Unobserved != nil
	if a.wrote || !atRest || unsure {
		status.Healthy = nil
	}
	if !atRest || unsure || a.health == nil || status.Health != core.Healthy || admitted == nil || admitted.Name == "" {
		return
	}
	if status.Healthy == nil {
		status.Healthy = &core.HealthyRevision{Since: metav1.NewTime(a.Now()), Images: imagesOf(admitted)}
	}
	status.Healthy.Revision, status.Healthy.Digest = admitted.Name, admitted.Digest
}

// recordSettings tells dependants that the spec and the variables, as they are now, have been applied and verified.
func (a *App) recordSettings(pass Pass) {
	if pass.Candidate == rollout.Same && a.Status.Phase == core.PhaseSucceeded && pass.isVerified() {
		a.Status.ReadySettings = a.settings
	}
}

func imagesOf(revision *Revision) []string {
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
