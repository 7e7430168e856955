package delivery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

const (
	// quietAnswers is how long Ready waits for what the other apps have to say of a deletion. As a rule they are through sooner.
	quietAnswers = 5 * time.Second
	// overdueAnswers is when the wait is worth a warning. A slow source cannot make it last that long.
	overdueAnswers = time.Minute
)

// IsUnanswered reports whether err is a wait for other apps to say what they want.
func IsUnanswered(err error) bool {
	_, is := errors.AsType[*ownership.PendingError](err)
	return is
}

func (a *App) question() ownership.Question {
	return ownership.Question{Asker: a.Object, Cluster: a.Cluster, Now: a.Now(), Watches: a.Watches}
}

// awaitAnswers makes a waiting error of a missing answer about ids.
func (a *App) awaitAnswers(err error, ids []manifest.ID) error {
	pending, is := errors.AsType[*ownership.PendingError](err)
	if !is {
		return fmt.Errorf("asking whether objects have moved: %w", err)
	}
	a.WakeAt(pending.Until)
	if a.InGracePeriod(&a.Memory.askingSince, quietAnswers) {
		pending = &ownership.PendingError{Reason: "the other apps are being asked whether they want it"}
	}
	return errclass.Wait(core.PruneWaitingReason, fmt.Errorf("the deletion of %s waits: %w", listIDs(ids), pending))
}

// keepsPlan reports whether err is a wait for other apps while a plan waits too. That plan then stands, with its id.
func (a *App) keepsPlan(err error) bool {
	if !IsUnanswered(err) || a.Status.Plan == nil || a.Status.Plan.Approved {
		return false
	}
	if a.HoldBack(a.planReason(), a.describePlan()); !a.InGracePeriod(&a.Memory.askingSince, quietAnswers) {
		a.Note(core.PruneWaitingReason, err.Error())
	}
	return true
}

// noteUnanswered takes the error of pruning. A longer wait for other apps leaves Ready alone.
func (a *App) noteUnanswered(err error) error {
	switch {
	case !IsUnanswered(err):
		return err
	case a.keepsPlan(err):
		return nil
	case a.InGracePeriod(&a.Memory.askingSince, quietAnswers):
		return err
	}
	// The app that is waited for changes as they answer, so the message cannot tell whether this was warned of.
	if a.Note(core.PruneWaitingReason, err.Error()); !a.InGracePeriod(&a.Memory.askingSince, overdueAnswers) && !a.Memory.warnedOfAsking {
		a.Memory.warnedOfAsking = true
		a.Warn(core.PruneWaitingReason, err.Error())
	}
	return nil
}

// spareMoving gives the leftovers that another app wants the fate for that receiver. It holds those that one might want.
// digest is the artifact that they have left, or empty.
func (a *App) spareMoving(ctx context.Context, leftovers []prune.Leftover, digest string, fateFor func(ownership.Claim) prune.Fate) error {
	ids := prune.WithFate(leftovers, prune.ToDelete)
	if len(ids) == 0 {
		a.Memory.moves = ownership.Memory{}
		return nil
	}
	a.declare(ctx)
	question := a.question()
	question.Artifact = digest
	a.askedReceivers = true
	claims, err := a.Index.Receivers(ctx, question, &a.Memory.moves, ids)
	if err != nil {
		return a.awaitAnswers(err, ids)
	}
	prune.SpareMoving(leftovers, claims, fateFor)
	return nil
}

// mayAdopt says whether an object of revision may be taken from another app.
func (a *App) mayAdopt(ctx context.Context, revision *rollout.Revision, id, from manifest.ID) (bool, error) {
	// Pruning follows the apply, so to wait for a child that the revision drops, or one that goes with it, would be to wait for ever.
	if child, err := a.Index.DeletedWith(ctx, a.Watches, from, a.self()); err != nil {
		return false, err
	} else if entry, recorded := a.Inventory[child]; recorded && !entry.Keep && a.Spec.Prune && !a.planner(revision, nil).Keeps(child) {
		return true, nil
	}
	wanted, err := a.Index.StillWants(ctx, a.question(), from, id)
	if IsUnanswered(err) {
		err = errclass.Wait(core.OwnershipConflictReason, err)
	}
	return !wanted && err == nil, err
}

// AskOwner returns a function for work beside the pass, which tells whether an object's owner of the other kind still wants it.
func (a *App) AskOwner() func(context.Context, *watch.Subscriber, types.NamespacedName, manifest.ID) (bool, error) {
	index, identity, kind := a.Index, a.Cluster, ownership.KindOf(a.Kind.Labels.OtherKind())
	return func(ctx context.Context, sub *watch.Subscriber, owner types.NamespacedName, id manifest.ID) (bool, error) {
		return index.StillWants(ctx, ownership.Question{Cluster: identity, Watches: sub}, ownership.IDOf(kind, owner), id)
	}
}
