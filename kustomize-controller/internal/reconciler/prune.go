package reconciler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/types"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/kustomize-controller/internal/claims"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// prune follows a full apply. It deletes what has left the source, unless that
// is moving elsewhere or needs approval, and settles the inventory. It returns
// a newer report if an approval has let it recreate objects.
func (r *run) prune(ctx context.Context, set *desired.Set, report converge.Report) (converge.Report, error) {
	applied := r.recordApplied(set, report)
	maps.Copy(applied, r.recordedHooks())
	maps.Copy(applied, r.recordedWithheld(set))
	defer r.storeInventory()

	if !r.ks.Spec.Prune {
		r.inventory = applied
	}
	leftovers, unexamined := r.surveyLeftovers(ctx, applied, report)
	r.spareTakenOver(leftovers)
	if errors.Is(unexamined, cluster.ErrUnreachable) {
		return report, unexamined
	}
	if err := r.holdLeftovers(ctx, leftovers, report); err != nil {
		return report, errclass.Retry(meta.PruneFailedReason, err)
	}
	proceed, recreate, err := r.gate(ctx, report, leftovers)
	if err != nil {
		return report, errclass.Retry(meta.PruneFailedReason, err)
	}
	if proceed && len(recreate) > 0 {
		if report, err = r.applyAll(ctx, set, round{approved: recreate}); err != nil {
			return report, err
		}
	}
	if proceed {
		err = r.deleteDoomed(ctx, set, leftovers)
	}
	r.settle(leftovers, proceed && err == nil)
	return report, errclass.Retry(meta.PruneFailedReason, errors.Join(err, unexamined))
}

func (r *run) pruner() prune.Pruner {
	pruner := prune.Pruner{Target: r.target, Owner: r.owner(), Watches: r.Watches, Now: r.Now(), Patience: r.ks.HealthTimeout(), Self: r.self()}
	if r.isLocal() {
		pruner.InstallNamespace = r.process.Namespace
	}
	return pruner
}

// surveyLeftovers returns what it could find out, also with an error.
func (r *run) surveyLeftovers(ctx context.Context, applied inventory.Set, report converge.Report) ([]prune.Leftover, error) {
	stale := r.inventory.Without(applied)
	if len(stale) == 0 {
		return nil, nil
	}
	leftovers, err := r.pruner().Survey(ctx, stale)
	// One object can be on record under two names, as when its kind has moved to another group.
	inUse := map[types.UID]bool{}
	for _, outcome := range report.Outcomes {
		inUse[outcome.UID] = true
	}
	for i, leftover := range leftovers {
		if _, found := applied[leftover.ID]; found || leftover.UID != "" && inUse[leftover.UID] {
			leftovers[i].Fate = prune.Gone
		} else if r.isTranslatedAway(leftover.ID) && !leftover.Fate.IsSettled() {
			leftovers[i].Fate = prune.Kept
		}
	}
	return leftovers, err
}

// holdLeftovers holds the deletions that have to wait, and says why.
func (r *run) holdLeftovers(ctx context.Context, leftovers []prune.Leftover, report converge.Report) error {
	if len(leftovers) == 0 {
		return nil
	}
	moving, err := r.spareClaimed(ctx, leftovers, r.children(report), holdForReceiver)
	if err != nil {
		return err
	}
	prune.HoldOccupied(leftovers, r.residents(report), r.isGuarded())
	// An object that is surely moving is the receiver's business.
	staying := slices.DeleteFunc(slices.Clone(leftovers), func(leftover prune.Leftover) bool { return moving[leftover.ID] })
	if waits := r.waitFor(staying, prune.Held); waits != "" {
		r.HoldBack(delivery.ReasonPruneWaiting, waits)
	}
	return nil
}

// waitFor describes the leftovers with a fate that means waiting, and arranges the next look at them.
func (r *run) waitFor(leftovers []prune.Leftover, fate prune.Fate) string {
	var waits []string
	for _, leftover := range leftovers {
		if leftover.Fate == fate {
			waits = append(waits, fmt.Sprintf("the deletion of %s waits: %s", leftover.ID, leftover.Note))
			r.WakeAt(leftover.Until)
		}
	}
	return phrase.List(waits, "; ", delivery.ItemsToShow)
}

// residents are the source's objects that exist, or may.
func (r *run) residents(report converge.Report) []prune.Resident {
	var residents []prune.Resident
	for _, outcome := range report.Outcomes {
		if item := outcome.Item; outcome.UID != "" || item.Manifest.Directives.Ignore {
			protected := r.keeps(item) || outcome.Protected || outcome.Verdict == converge.Held
			residents = append(residents, prune.Resident{Location: item.Location, UID: outcome.UID, Protected: protected})
		}
	}
	if r.latest != nil {
		for _, id := range r.recordedWithheld(r.latest).IDs() {
			residents = append(residents, prune.Resident{Location: cluster.Location{ID: id}, Protected: true})
		}
	}
	return residents
}

func withFate(leftovers []prune.Leftover, fate prune.Fate) []manifest.ID {
	var ids []manifest.ID
	for _, leftover := range leftovers {
		if leftover.Fate == fate {
			ids = append(ids, leftover.ID)
		}
	}
	return ids
}

// children returns the Kustomizations that were applied to this cluster, or that will be once they are no longer held.
func (r *run) children(report converge.Report) []*kustomizev1.Kustomization {
	var objects []manifest.Object
	for _, outcome := range report.Outcomes {
		if outcome.Verdict == converge.InSync && r.target.Host == "" {
			objects = append(objects, outcome.Item.Manifest)
		}
	}
	if r.latest != nil && r.target.Host == "" {
		objects = append(objects, r.latest.Withheld...)
	}
	return claims.Children(objects)
}

func (r *run) question(children []*kustomizev1.Kustomization) claims.Question {
	return claims.Question{Asker: r.ks, Place: r.place(), Now: r.Now(), Watches: r.Watches, Children: children}
}

func holdForReceiver(claims.Claim) prune.Fate { return prune.Held }

// spareClaimed gives doomed objects that another Kustomization wants the fate
// for that receiver, and returns them. It holds those that one might want.
func (r *run) spareClaimed(ctx context.Context, leftovers []prune.Leftover, children []*kustomizev1.Kustomization, fateFor func(claims.Claim) prune.Fate) (map[manifest.ID]bool, error) {
	question := r.question(children)
	question.IDs = withFate(leftovers, prune.Doomed)
	found, err := r.claims.Receivers(ctx, question)
	if err != nil {
		return nil, fmt.Errorf("asking whether objects have moved: %w", err)
	}
	moving := map[manifest.ID]bool{}
	for i := range leftovers {
		leftover := &leftovers[i]
		switch claim, claimed := found[leftover.ID]; {
		case claimed && claim.Doubt == "":
			leftover.Fate, leftover.Note, moving[leftover.ID] = fateFor(claim), "it is moving to Kustomization "+claim.By.String(), true
		case claimed:
			leftover.Fate, leftover.Until = prune.Held, claim.Until
			leftover.Note = fmt.Sprintf("it may be moving to Kustomization %s, but %s", claim.By, claim.Doubt)
		}
	}
	prune.SpareContainers(leftovers)
	return moving, nil
}

var errSuperseded = errors.New("a newer revision has arrived")

func (r *run) deleteDoomed(ctx context.Context, set *desired.Set, leftovers []prune.Leftover) error {
	if len(leftovers) == 0 {
		return nil
	}
	// The others were asked at their newest artifacts, which may be newer than ours and have the object back here.
	source, err := r.builder.Source(ctx, r.Watches, r.ks)
	if err != nil {
		return err
	}
	if source.Artifact.Digest != r.artifactDigest {
		return errclass.Wait(meta.ProgressingReason, errSuperseded)
	}
	return set.Secrets.Error(r.delete(ctx, leftovers))
}

// delete deletes the doomed leftovers, and says so in an event.
func (r *run) delete(ctx context.Context, leftovers []prune.Leftover) error {
	var doomed []*prune.Leftover
	for i := range leftovers {
		if leftovers[i].Fate == prune.Doomed {
			doomed = append(doomed, &leftovers[i])
		}
	}
	err := r.pruner().Delete(ctx, leftovers)
	var deleted []string
	for _, leftover := range doomed {
		if leftover.Fate == prune.Terminating {
			deleted = append(deleted, leftover.String())
		}
	}
	if len(deleted) > 0 {
		r.wrote = true
		r.Event(delivery.ReasonPruned, "Deleted "+phrase.List(deleted, ", ", 2*delivery.ItemsToShow))
	}
	return err
}

// settle keeps on record what is still to be deleted, waited for or taken over.
func (r *run) settle(leftovers []prune.Leftover, deleted bool) {
	deferred := r.waitFor(leftovers, prune.Deferred)
	if deferred != "" {
		r.Note(delivery.ReasonPruneWaiting, deferred)
	}
	pending := 0
	for _, leftover := range leftovers {
		if awaited := deferred != "" && leftover.Fate == prune.Terminating; leftover.Fate.IsSettled() && !awaited {
			delete(r.inventory, leftover.Recorded)
		} else {
			pending++
		}
	}
	if kept := withFate(leftovers, prune.Kept); len(kept) > 0 {
		r.Event(delivery.ReasonOrphaned, "No longer managed, and protected from pruning: "+phrase.List(phrase.Strings(kept), ", ", 2*delivery.ItemsToShow))
	}
	if prune.SparesInstall(leftovers) {
		r.Warn(delivery.ReasonOrphaned, prune.InstallNote)
	}
	status, carriedOut := &r.ks.Status, deleted && deferred == ""
	if carriedOut {
		plan.End(&status.DeliveryStatus)
	}
	if pending == 0 {
		status.PruneBaseline = r.baseline()
	} else if baseline := status.PruneBaseline; carriedOut && baseline != nil {
		// The old source and path stay, since they may be why a held object has left.
		baseline.Objects = plan.NextSize(baseline.Objects, len(r.inventory), pending)
	}
}
