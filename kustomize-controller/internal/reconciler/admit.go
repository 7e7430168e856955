package reconciler

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// Under release control the newest build is only a candidate. What is applied and
// repaired is the admitted one, which State.set holds and status.admitted names.

func (r *run) isControlled() bool {
	return r.ks.Spec.Sync.Gates() || r.rollsBack() || r.latest.IsOrdered()
}

func (r *run) contentOf(set *desired.Set) string { return r.key.Digest(set.Fingerprint[:]) }

func (r *run) loadKey(ctx context.Context) (err error) {
	if r.key == nil {
		r.key, err = plankey.For(ctx, r.process, r.Watches, r.ks)
	}
	return err
}

func (r *run) keyLoader(ctx context.Context) func() (plankey.Key, error) {
	return func() (plankey.Key, error) {
		err := r.loadKey(ctx)
		return r.key, err
	}
}

// control delivers the newest build, or else the admitted one.
func (r *run) control(ctx context.Context) (lifecycle.Result, error) {
	status := &r.ks.Status
	if !r.isControlled() {
		if err := r.awaitEarlierHooks(ctx); err != nil {
			return r.holdSteady(ctx, err)
		}
		r.dropStalePlan()
		status.Admitted, status.Rollout, status.LastHealthy, status.RolledBack, r.State.healthy = nil, nil, nil, nil, nil
		return r.deliver(ctx, r.latest)
	}
	if err := r.loadKey(ctx); err != nil {
		return r.holdSteady(ctx, err)
	}
	content := r.contentOf(r.latest)
	r.resumeControl(content)
	if status.RolledBack != nil && status.RolledBack.Content == content {
		return r.stayRolledBack(ctx)
	}
	if !r.barrier.Admits(status.Admitted, content) {
		proceed, err := r.seekApproval(ctx, content)
		if err != nil {
			return r.holdSteady(ctx, err)
		}
		if !proceed {
			return r.whileWaiting(ctx)
		}
	}
	if status.Admitted != nil && status.Admitted.Content != content {
		if err := r.awaitEarlierHooks(ctx); err != nil {
			return r.holdSteady(ctx, err)
		}
	}
	r.admit(content)
	// On record, an approval also covers what a crash leaves of its plan.
	if r.approvedPlan != "" {
		if err := r.Save(ctx); err != nil {
			return r.notSynced(err)
		}
	}
	return r.deliver(ctx, r.latest)
}

// resumeControl squares the record with what is known to be applied, and with a request to try again.
func (r *run) resumeControl(content string) {
	status := &r.ks.Status
	switch set := r.State.set; {
	case status.Admitted == nil && set != nil && set.InputsID == status.AppliedInputs:
		// Release control has just been turned on.
		status.Admitted = &core.Admission{Content: r.contentOf(set), Applied: true}
		status.Rollout = &kustomizev1.Rollout{Artifact: set.Source.Artifact}
		if status.LastAppliedArtifactDigest == set.Source.Artifact.Digest {
			r.finishRollout(set)
		}
	case status.Admitted != nil && status.Admitted.Applied && r.latest.InputsID == status.AppliedInputs && !r.options.allowRemoteFiles:
		// Only a new key can have changed the digest, and that must not run hooks again.
		status.Admitted.Content = content
	}
	if r.Requested || status.RolledBack != nil && !r.rollsBack() {
		r.retryRollout()
	}
}

func (r *run) admit(content string) {
	status := &r.ks.Status
	if status.Admitted == nil || status.Rollout == nil || status.Admitted.Content != content {
		next := &kustomizev1.Rollout{Number: 1}
		if status.Rollout != nil {
			next.Number = status.Rollout.Number + 1
		}
		status.Admitted, status.Rollout, status.HealthDeadline = &core.Admission{Content: content}, next, nil
		r.State.refusedSince = time.Time{}
	}
	if status.RolledBack != nil {
		// The failure was that of the revision that git has now given up.
		status.Rollout.Failed = false
	}
	if r.approvedPlan != "" {
		status.Admitted.Plan = r.approvedPlan
	}
	r.dropStalePlan()
	r.State.memory.ForgetPreview()
	status.Rollout.Artifact, status.RolledBack = r.latest.Source.Artifact, nil
}

// dropStalePlan ends a plan for changes that no longer need one. The prune guard looks after its own.
func (r *run) dropStalePlan() {
	if waiting := r.ks.Status.Plan; waiting != nil && !waiting.Approved && waiting.Counts.Create+waiting.Counts.Change > 0 {
		plan.End(r.ks.Delivery())
	}
}

// seekApproval makes a plan of the newest build, and reports whether it may go.
func (r *run) seekApproval(ctx context.Context, content string) (bool, error) {
	// With the admitted build in memory, drift does not pass for part of the change.
	r.restoreAdmitted(ctx)
	// Even an empty inventory names its cluster, so that an approval holds for no other.
	r.storeInventory()
	request := r.request(r.latest, round{})
	request.AlreadyApplied, request.Predecessor = false, r.predecessor()
	preview, err := r.State.memory.Preview(ctx, request, r.masking())
	if err != nil {
		return false, err
	}
	deletions, err := r.foreseeDeletions(ctx, preview.Report)
	if err != nil {
		return false, errclass.Retry(meta.PruneFailedReason, err)
	}
	proposal := plan.Proposal{Revision: r.Revision, Barrier: r.barrier, Content: content, Steps: append(preview.Steps, deletions.Steps...), Reason: deletions.Reason}
	recreations := slices.DeleteFunc(slices.Clone(preview.Steps), func(step plan.Step) bool { return step.Action != core.PlanRecreate })
	expanded, err := r.cascade(preview.Report).Expand(ctx, recreations)
	if err != nil {
		return false, errclass.Retry(meta.PruneFailedReason, err)
	}
	proposal.Steps = append(proposal.Steps, expanded[len(recreations):]...)
	if r.isGuarded() && proposal.Reason == "" {
		proposal.Reason = plan.Guard(expanded, plan.Circumstances{})
	}
	var previousHooks []plan.Hook
	if set := r.State.set; set != nil && r.isApplied(set) {
		previousHooks = set.ForPlan()
	}
	proposal.Steps = append(proposal.Steps, plan.HookSteps(previousHooks, r.latest.ForPlan(), r.masking())...)
	// When the window opens the rest goes, and the guard holds the deletions by itself.
	if !r.barrier.Opens.IsZero() && len(preview.Steps) > 0 && proposal.Reason != "" {
		proposal.Barrier.Reason += ", and a part needs approval even then: " + r.Mask.Text(proposal.Reason)
		proposal.Reason = ""
	}
	for i, step := range proposal.Steps {
		// A name that the server has not accepted may be a secret value, and nothing else.
		if step.Action == core.PlanCreate {
			proposal.Steps[i].Namespace, proposal.Steps[i].Name = r.State.secretNames.Text(step.Namespace), r.State.secretNames.Text(step.Name)
		}
	}
	proceed, _ := r.Gate(proposal)
	r.approvedPlan = r.ApprovedPlan()
	return proceed, nil
}

// masking hides old values altogether if they may be secrets of a build that is not at hand.
func (r *run) masking() diff.Masking {
	secrets := &redact.Set{}
	secrets.Add(r.latest.Secrets.Values()...)
	admitted := r.State.set
	if admitted != nil {
		secrets.Add(admitted.Secrets.Values()...)
	}
	atHand := admitted != nil && r.isApplied(admitted)
	return diff.Masking{Secrets: secrets, Blind: !atHand && (desired.UsesSecrets(r.ks) || len(r.inventory) > 0)}
}

func (r *run) foreseeDeletions(ctx context.Context, report converge.Report) (plan.Proposal, error) {
	staying := r.recordedHooks()
	for _, outcome := range report.Outcomes {
		staying[outcome.Item.ID] = inventory.Entry{}
	}
	// An object of a kind that is not served has no outcome, but has not left the source.
	for _, obj := range r.latest.Declared() {
		staying[obj.ID] = inventory.Entry{}
	}
	if !r.ks.Spec.Prune {
		return plan.Proposal{}, nil
	}
	leftovers, err := r.surveyLeftovers(ctx, staying, report)
	if err != nil || len(leftovers) == 0 {
		return plan.Proposal{}, err
	}
	if _, err := r.spareClaimed(ctx, leftovers, r.children(report), holdForReceiver); err != nil {
		return plan.Proposal{}, err
	}
	prune.HoldOccupied(leftovers, r.residents(report), r.isGuarded())
	return r.propose(ctx, report, leftovers)
}

// recordedHooks are the entries of the newest and the admitted build's hooks, which are never leftovers.
func (r *run) recordedHooks() inventory.Set {
	entries := inventory.Set{}
	for _, set := range []*desired.Set{r.latest, r.State.set} {
		if set == nil || set != r.latest && r.ks.Status.RolledBack == nil {
			continue
		}
		for _, hook := range set.Hooks {
			for _, id := range []manifest.ID{hook.ID, {Group: hook.Group, Kind: hook.Kind, Name: hook.Name}} {
				if entry, found := r.inventory[id]; found {
					entries[id] = entry
				}
			}
		}
	}
	return entries
}

// whileWaiting looks after the admitted build while a plan waits. Ready goes on describing that build.
func (r *run) whileWaiting(ctx context.Context) (lifecycle.Result, error) {
	status, set := &r.ks.Status, r.State.set
	r.waiting = true
	switch {
	case set != nil && status.RolledBack != nil:
		return r.stayRolledBack(ctx)
	case set != nil && status.Admitted != nil && r.barrier.Admits(status.Admitted, status.Admitted.Content):
		return r.deliver(ctx, set)
	}
	waits := errclass.Wait(r.PlanReason(), errors.New(r.DescribePlan()))
	if err := r.repair(ctx, waits); err != nil {
		return r.notSynced(err)
	}
	if set == nil && len(r.inventory) > 0 {
		r.Note(delivery.ReasonDriftDetected, "drift repair is paused, since "+r.whyNoBuild())
	}
	r.ObserveSync("")
	if status.LastAppliedRevision == "" || status.AppliedInputs == "" || r.isRollingOut() || status.RolledBack != nil {
		return lifecycle.Result{}, waits
	}
	return r.readyAsApplied(), nil
}
