package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"helm.sh/helm/v4/pkg/release/common"

	"fairlead.dev/api/core"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

func (r *run) isGuarded() bool { return r.hr.Spec.PruneGuard != core.PruneGuardDisabled }

func (r *run) pruner() prune.Pruner {
	return prune.Pruner{Target: r.connection.Target, Owner: r.owner(), Watches: r.Watches, Now: r.Now(), InstallNamespace: r.installNamespace()}
}

// installNamespace is empty if the release is in another cluster than the controllers.
func (r *run) installNamespace() string {
	if r.cluster != (core.ClusterIdentity{}) {
		return ""
	}
	return r.process.Namespace
}

// propose makes a plan of deletions. remaining is how many objects the release has without them.
func (r *run) propose(deletions []plan.Step, remaining int) plan.Proposal {
	proposal := plan.Proposal{Revision: r.Revision, Steps: slices.Clone(deletions)}
	proposal.Reason = plan.Guard(proposal.Steps, plan.Circumstances{Before: len(r.inventory), After: remaining})
	return proposal
}

// gate reports whether a proposal may be carried out. If not, status.plan says what waits.
func (r *run) gate(proposal plan.Proposal) bool {
	if !r.isGuarded() {
		proposal.Reason = ""
	}
	proposal.Barrier = r.barrier()
	proceed, _ := r.Gate(proposal)
	return proceed
}

// whileHeld ends a pass in which a plan waits. Ready goes on describing the release as it is.
func (r *run) whileHeld(ctx context.Context) (lifecycle.Result, error) {
	r.watchOver(ctx)
	r.ObserveSync("")
	if r.stored.Newest == nil || r.stored.Revisions[0].Status != common.StatusDeployed {
		return lifecycle.Result{}, errclass.Wait(r.PlanReason(), errors.New(r.DescribePlan()))
	}
	return r.deployed(), nil
}

// reinstall uninstalls the release, once that is approved, to make way for the one that the spec now asks for.
func (r *run) reinstall(ctx context.Context, cause string) (lifecycle.Result, error) {
	if err := r.awaitDependencies(ctx); err != nil {
		return r.holdSteady(ctx, err)
	}
	leftovers, err := helm.SurveyAll(ctx, r.pruner(), r.inventory, r.stored.Newest)
	var deletions []plan.Step
	if err == nil {
		deletions, err = helm.Deletions(ctx, r.pruner(), leftovers)
	}
	if err != nil {
		return r.holdSteady(ctx, errclass.Retry(meta.PruneFailedReason, err))
	}
	proposal, record := r.propose(deletions, 0), r.stored.Revisions[0]
	// Even a release without objects has hooks to run and a history to lose.
	proposal.Steps = append(proposal.Steps, plan.Step{
		ID: manifest.ID{Kind: "Secret", Namespace: r.stored.Identity.StorageNamespace, Name: record.Secret}, Action: core.PlanDelete, UID: record.UID,
	})
	proposal.Reason = fmt.Sprintf("%s, which would uninstall release %s", cause, r.releaseName())
	proposal.Content = r.want.content
	if !r.gate(proposal) {
		return r.whileHeld(ctx)
	}
	// The approval covers the install too, or the app would be down until a second one.
	r.admit(false)
	if err := r.Save(ctx); err != nil {
		return r.NotSynced(err)
	}
	return r.makeWay(ctx)
}

// pruneLeftovers deletes what earlier revisions have left, and the newest one could not or might not delete.
func (r *run) pruneLeftovers(ctx context.Context) error {
	current := r.stored.Newest.Inventory()
	leftovers, err := helm.Survey(ctx, r.pruner(), &r.hr.Spec, r.inventory, r.stored.Newest)
	if err != nil {
		return err
	}
	deletions, err := helm.Deletions(ctx, r.pruner(), leftovers)
	if err != nil {
		return err
	}
	if prune.SparesInstall(leftovers) {
		r.Warn(delivery.ReasonOrphaned, prune.InstallNote)
	}
	if r.gate(r.propose(deletions, len(current))) {
		if err = r.State.secrets.Error(r.pruner().Delete(ctx, leftovers)); err == nil {
			plan.End(&r.hr.Status.DeliveryStatus)
		}
	}
	for _, leftover := range leftovers {
		if leftover.Fate.IsSettled() {
			// It stays on record, to go when the chart drops it.
			if leftover.Fate == prune.Kept && r.stored.Newest.Withholds(leftover.ID) {
				current[leftover.Recorded] = r.inventory[leftover.Recorded]
			}
			continue
		}
		current[leftover.Recorded] = r.inventory[leftover.Recorded]
		if leftover.Fate != prune.Doomed {
			r.HoldBack(delivery.ReasonPruneWaiting, fmt.Sprintf("the deletion of %s waits: %s", leftover.ID, leftover.Note))
			r.WakeAt(leftover.Until)
		}
	}
	for id, entry := range current {
		entry.Failed = r.inventory[id].Failed
		current[id] = entry
	}
	r.saveInventory(current)
	return err
}
