package reconciler

import (
	"cmp"
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/manifest"
)

// foreseen is a trial's proposal, which holds while the release's storage stays the same.
type foreseen struct {
	*helm.Proposal
	revisions []helm.Revision
}

func (r *run) barrier() plan.Barrier {
	return plan.BarrierAt(r.hr.Spec.Sync.Mode, r.State.calendar, r.Now())
}

// identifyContent digests the chart and the values, not the manifest: many
// charts render something random, and an id has to come out the same again.
func (r *run) identifyContent(ctx context.Context) error {
	if !r.hr.Spec.Sync.Gates() {
		r.hr.Status.Admitted = nil
		return nil
	}
	key, err := plankey.For(ctx, r.process, r.Watches, r.hr)
	if err == nil {
		// A forced upgrade renders anew and runs the hooks, so it is a change like any other.
		forced := r.hr.Annotations[helmv1.ForceUpgradeAnnotation]
		r.want.content = key.Digest([]byte(digest(r.want.buildDigest, r.want.values, r.hr.WantedRelease(), forced, helm.CompatibilityOf(&r.hr.Spec))))
	}
	return err
}

// admit puts on record that the wanted content may be released.
func (r *run) admit(applied bool) {
	status := &r.hr.Status
	if r.want.content == "" {
		return
	}
	if status.Admitted == nil || status.Admitted.Content != r.want.content {
		status.Admitted = &core.Admission{Content: r.want.content}
	}
	status.Admitted.Plan = cmp.Or(r.ApprovedPlan(), status.Admitted.Plan)
	status.Admitted.Applied = status.Admitted.Applied || applied
}

// spendApproval makes a release that was given up ask again before its next attempt.
func (r *run) spendApproval() {
	if admitted := r.hr.Status.Admitted; admitted != nil {
		admitted.Plan = ""
	}
	if r.ApprovedPlan() != "" {
		plan.End(r.hr.Delivery())
	}
}

// proposeChange makes a plan of a trial, by comparing its manifest with the release's.
func (r *run) proposeChange(ctx context.Context, trial *helm.Proposal) (plan.Proposal, error) {
	// Even an empty inventory names its cluster, so that an approval holds for no other.
	r.saveInventory(r.inventory)
	proposal := r.propose(trial.Deletions, len(trial.Release.Items))
	proposal.Content = fmt.Sprint(r.want.content, " ", trial.Release.Snapshot.Version)
	proposal.Steps = append(proposal.Steps, trial.Besides...)
	// The old values may be secrets that are no longer known.
	masking := diff.Masking{Secrets: r.State.secrets, Blind: r.mayHoldSecrets() || r.stored.Exists() && r.stored.Revisions[0].UID != r.State.settled}
	released := map[manifest.ID]manifest.Object{}
	if r.stored.Exists() && r.stored.Revisions[0].Status == common.StatusDeployed {
		for _, item := range r.stored.Newest.Items {
			released[item.ID] = item.Manifest
		}
	}
	for _, item := range trial.Release.Items {
		step := plan.Step{ID: item.ID, Action: core.PlanCreate}
		var before *unstructured.Unstructured
		if old, found := released[item.ID]; found && old.Hash() == item.Manifest.Hash() {
			continue
		} else if found {
			before, step.Action = old.Content(), core.PlanChange
		}
		if !item.Resource.Empty() {
			if live, err := r.connection.Target.Lookup(ctx, r.Watches, item.Location, r.hr.Spec.Interval.Duration); err != nil {
				return proposal, err
			} else if live.UID != "" {
				step.UID, step.Action = live.UID, core.PlanChange
			}
		}
		step.Diff = masking.Manifests(before, item.Manifest.Content())
		proposal.Steps = append(proposal.Steps, step)
	}
	return proposal, nil
}

// driftMode is driftDetection.mode, as far as sync.selfHeal has not overruled it.
func (r *run) driftMode() helmv1.DriftDetectionMode {
	mode, selfHeal := r.hr.Spec.DriftDetection.Mode, r.hr.Spec.Sync.SelfHeal
	switch {
	case selfHeal == nil:
		return mode
	case *selfHeal:
		return helmv1.DriftDetectionEnabled
	}
	return helmv1.DriftDetectionWarn
}
