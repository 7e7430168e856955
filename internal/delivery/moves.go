package delivery

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/manifest"
)

// Moves knows what other apps want, so that an object which moves is never deleted on the way.
type Moves interface {
	// Receivers returns the claims on ids. applied are the app's own objects, and the apps among leaving do not count.
	Receivers(ctx context.Context, ids []manifest.ID, applied []converge.Outcome, leaving []plan.Step) (map[manifest.ID]Claim, error)
	// MayAdopt says whether an object may be taken from another app of the same kind.
	MayAdopt(ctx context.Context, id manifest.ID, from types.NamespacedName) (bool, error)
	// CheckNotSuperseded fails if the app's source has moved on, and so may have an object back that the others were asked about.
	CheckNotSuperseded(context.Context) error
}

// Claim says that an object is, or may be, on its way to another app.
type Claim struct {
	By types.NamespacedName
	// Doubt is empty if By surely wants the object. Otherwise it says why that cannot be told.
	Doubt string
	// Until is when to ask again although no watch has spoken, or zero.
	Until time.Time
	// Redeclared says that the asker's parent is waiting to create it again, and so does not get further until it has gone.
	Redeclared bool
}

const movingNote = "it is moving to Kustomization "

func isMoving(leftover prune.Leftover) bool { return strings.HasPrefix(leftover.Note, movingNote) }

func (a *App) mayAdopt(ctx context.Context, id manifest.ID, from types.NamespacedName) (bool, error) {
	if a.Moves == nil {
		return false, nil
	}
	return a.Moves.MayAdopt(ctx, id, from)
}

func (a *App) checkNotSuperseded(ctx context.Context) error {
	if a.Moves == nil {
		return nil
	}
	return a.Moves.CheckNotSuperseded(ctx)
}

// spareMoving gives the leftovers that another app wants the fate for that receiver. It holds those that one might want.
func (a *App) spareMoving(ctx context.Context, leftovers []prune.Leftover, applied []converge.Outcome, fateFor func(Claim) prune.Fate) error {
	if a.Moves == nil {
		return nil
	}
	claims, err := a.Moves.Receivers(ctx, prune.WithFate(leftovers, prune.Doomed), applied, nil)
	if err != nil {
		return fmt.Errorf("asking whether objects have moved: %w", err)
	}
	for i := range leftovers {
		leftover := &leftovers[i]
		switch claim, claimed := claims[leftover.ID]; {
		case claimed && claim.Doubt == "":
			leftover.Fate, leftover.Note = fateFor(claim), movingNote+claim.By.String()
		case claimed:
			leftover.Fate, leftover.Until = prune.Held, claim.Until
			leftover.Note = fmt.Sprintf("it may be moving to Kustomization %s, but %s", claim.By, claim.Doubt)
		}
	}
	return nil
}

// spareMovingFromChild returns a prune.Cascade's Spare, which leaves out what does not go with a child because it has moved or is moving.
func (a *App) spareMovingFromChild(
	applied []converge.Outcome, residents []prune.Resident,
) func(context.Context, manifest.ID, []manifest.ID, []plan.Step) ([]manifest.ID, error) {
	return func(ctx context.Context, child manifest.ID, objects []manifest.ID, steps []plan.Step) ([]manifest.ID, error) {
		if a.Moves == nil {
			return objects, nil
		}
		ours := map[manifest.ID]bool{}
		for _, resident := range residents {
			ours[resident.ID] = child != a.self()
		}
		// A child still lists what has just been taken over from it.
		objects = slices.DeleteFunc(objects, func(id manifest.ID) bool { return ours[id] })
		if child.Kind != a.Kind.Kind || !a.IsLocal() {
			return objects, nil
		}
		claims, err := a.Moves.Receivers(ctx, objects, applied, steps)
		return slices.DeleteFunc(objects, func(id manifest.ID) bool {
			claim, found := claims[id]
			return found && claim.Doubt == ""
		}), err
	}
}
