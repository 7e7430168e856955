package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/phrase"
)

const (
	// quietConflict is how long an ownership conflict counts as a wait. A rename makes a short one, until the parent has pruned the old name.
	quietConflict = 2 * time.Second
	repairRetry   = 15 * time.Second
)

// Round says what one call of Apply may do.
type Round struct {
	// Later picks the objects whose turn has not come. It may be nil.
	Later func(manifest.Object) bool
	// BeforeCreate, if set, is told of objects that are about to be created. The status is saved before they are.
	BeforeCreate func([]manifest.ID)

	repairOnly bool
	// recreate holds the live objects that a person has agreed to have recreated.
	recreate map[types.UID]bool
}

// Apply writes a revision's objects server-side. It fails unless all that are due, and can be, are in place.
func (a *App) Apply(ctx context.Context, revision *rollout.Revision, round Round) error {
	if err := a.converge(ctx, revision, round); err != nil {
		return err
	}
	if waits := a.round.WaitingFor; len(waits) > 0 {
		return errclass.Wait(meta.ProgressingReason, errors.New("waiting for "+phrase.List(waits, "; ", report.ItemsToShow)))
	}
	return a.reportConflicts(ctx)
}

// LastRound returns what the pass has last found out about the admitted revision's objects.
func (a *App) LastRound() converge.Report {
	if a.round == nil {
		return converge.Report{}
	}
	return *a.round
}

// repairDrift writes no change, and does nothing after another round. It fails only if the cluster cannot be reached.
func (a *App) repairDrift(ctx context.Context, admitted *rollout.Revision) error {
	if a.round != nil || admitted == nil || len(admitted.Objects) == 0 {
		return nil
	}
	err := a.converge(ctx, admitted, Round{repairOnly: true})
	if err == nil || errors.Is(err, cluster.ErrUnreachable) {
		return err
	}
	a.HoldBack(core.DriftDetectedReason, "drift cannot be checked or repaired: "+err.Error())
	a.RetryAt(a.Now().Add(min(a.Spec.Interval, repairRetry)))
	return nil
}

func (a *App) converge(ctx context.Context, revision *rollout.Revision, round Round) error {
	request, record := a.Request(revision, round), a.inventoryWriter(revision)
	request.BeforeWrite = func(ctx context.Context, intended []apply.Item, created []manifest.ID) error {
		if round.BeforeCreate != nil && len(created) > 0 {
			round.BeforeCreate(created)
			a.mustSave = true
		}
		return a.saveIntent(ctx, revision, record.Intend(intended))
	}
	result, err := a.Memory.Objects.Converge(ctx, request)
	a.round, a.health = &result, nil
	if record.Settle(result.Outcomes) {
		a.StoreInventory()
	}
	if a.WakeAt(result.WakeAt); a.NoteRound(revision.Name, result.Outcomes) {
		a.NoteWrite()
	}
	return err
}

// NoteWrite says that a change from the source is reaching the cluster, so that the wait for health begins anew.
func (a *App) NoteWrite() { a.wrote, a.wasReady, a.Status.HealthDeadline = true, false, nil }

// Applier writes as the app.
func (a *App) Applier() apply.Applier {
	return apply.Applier{
		Target: a.Target, FieldManager: a.Kind.FieldManager, Labels: a.Kind.Labels.For(a.Owner()), Ignore: a.Memory.ignore, Force: a.Spec.Force,
	}
}

// Request describes a round over a revision's objects.
func (a *App) Request(revision *rollout.Revision, round Round) converge.Request {
	now := a.Now()
	return converge.Request{
		Objects: revision.Objects, Secrets: revision.Secrets, SecretNames: revision.SecretNames,
		Applier: a.Applier(), Owner: a.Owner(), Watches: a.Watches,
		Now: now, Interval: a.Spec.Interval, VerifyInterval: a.verifyInterval,

		SelfHeal: a.Spec.SelfHeal, RepairOnly: round.repairOnly, Later: round.Later, AlreadyApplied: revision.Written,
		WasApplied: func(item apply.Item) bool {
			digest := a.Inventory[item.ID].Digest
			return digest != "" && digest == revision.Digests[item.Manifest.ID]
		},
		RunAgain: func(id manifest.ID) bool { return a.Requested && a.Inventory[id].Job != inventory.JobComplete },
		MayAdopt: func(ctx context.Context, id manifest.ID, kind tracker.OwnerLabels, from types.NamespacedName) (bool, error) {
			return a.mayAdopt(ctx, revision, id, ownership.IDOf(ownership.KindOf(kind), from))
		},
		MayRecreate: func(ctx context.Context, id manifest.ID, uid types.UID) bool {
			return round.recreate[uid] || (!a.Spec.Guarded || !a.Pruner().LosesData(ctx, id)) && a.admitsRecreation(revision, uid)
		},
		OnObserved: func(id manifest.ID, obj *unstructured.Unstructured) { a.Memory.Monitor.Note(id, obj, now) },
	}
}

// admitsRecreation keeps spec.force from adding a deletion to a plan that was approved without it.
func (a *App) admitsRecreation(revision *rollout.Revision, uid types.UID) bool {
	if a.barrier.Reason == "" || revision.Written || a.Status.Phase.IsRollback() {
		return true
	}
	return a.approvedPlan() != "" && slices.ContainsFunc(a.Status.Plan.Objects, func(listed core.PlannedObject) bool {
		return listed.Action == core.PlanRecreate && listed.UID == string(uid)
	})
}

// reportConflicts fails if another app has, and wants, one of our objects. That one goes on as before, and is told by an event.
func (a *App) reportConflicts(ctx context.Context) error {
	var conflicts []string
	byOwner := map[types.NamespacedName][]string{}
	for _, outcome := range a.round.Outcomes {
		if outcome.Verdict != converge.Conflict {
			continue
		}
		conflicts = append(conflicts, fmt.Sprintf("%s is also claimed by %s %s, which keeps it",
			outcome.Item.Manifest.Describe(), a.Kind.Kind, outcome.Owner.SeenBy(a.Owner())))
		if name := outcome.Owner.NamespacedName; !outcome.Owner.IsOfAnotherInstall(a.Owner()) {
			byOwner[name] = append(byOwner[name], outcome.Item.String())
		}
	}
	if len(conflicts) == 0 {
		a.Memory.conflictSince = time.Time{}
		return nil
	}
	err := errors.New(phrase.List(conflicts, "; ", report.ItemsToShow))
	if a.InGracePeriod(&a.Memory.conflictSince, quietConflict) {
		return errclass.Wait(core.OwnershipConflictReason, err)
	}
	if !lifecycle.FailsWith(a.Object, core.OwnershipConflictReason, a.Mask.Text(err.Error())) {
		for name, objects := range byOwner {
			owner := &unstructured.Unstructured{}
			node, _ := a.Graph.Node(ctx, a.Watches, depgraph.Ref{Kind: a.Kind.Kind, Namespace: name.Namespace, Name: name.Name})
			if node != nil && node.Decode(&owner.Object) == nil {
				a.Process.Recorder.Eventf(owner, corev1.EventTypeWarning, core.OwnershipConflictReason,
					"%s: also claimed by %s %s, which leaves it alone", a.Mask.Text(phrase.List(objects, ", ", report.ItemsToShow)), a.Kind.Kind, a.Name)
			}
		}
	}
	return errclass.Retry(core.OwnershipConflictReason, err)
}
