package prune

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
)

// Names tells which entries of an inventory some manifests stand for.
type Names map[manifest.ID]bool

// Add takes in the id of a manifest. That of a cluster-scoped object may name a namespace, which its entry does not.
func (n Names) Add(id manifest.ID) {
	n[id] = true
	id.Namespace = ""
	n[id] = true
}

// NamesOf returns the Names of objects.
func NamesOf(objects []manifest.Object) Names {
	names := make(Names, 2*len(objects))
	for _, obj := range objects {
		names.Add(obj.ID)
	}
	return names
}

// Planner works out what a revision deletes. Its Cascade then finds what goes along.
type Planner struct {
	Cascade
	// Declared are the revision's objects and hooks. Withheld are those that a translation has held or skipped.
	Declared, Withheld Names
	// Uninstall says that the declared objects go too.
	Uninstall bool
	// Guarded says that a person is asked before a Namespace or CRD goes.
	Guarded bool
	// Hold, if set, may hold deletions, such as those of objects that are moving to another app.
	Hold func(context.Context, []Leftover) error
}

// Keeps reports whether an entry of the inventory is still the revision's.
func (p Planner) Keeps(id manifest.ID) bool { return p.Declared[id] && !p.Uninstall || p.Withheld[id] }

// Leftovers finds the fate of each recorded object that the revision does not keep. It changes nothing.
// If it returns both leftovers and an error, that names the Unknown ones, and the others can be acted on.
func (p Planner) Leftovers(ctx context.Context, recorded inventory.Set) ([]Leftover, error) {
	stale := inventory.Set{}
	for id, entry := range recorded {
		if !p.Keeps(id) {
			stale[id] = entry
		}
	}
	if len(stale) == 0 {
		return nil, nil
	}
	leftovers, unexamined := p.Survey(ctx, stale)
	if errors.Is(unexamined, cluster.ErrUnreachable) {
		return nil, unexamined
	}
	p.spareAliases(leftovers)
	if p.Hold != nil {
		if err := p.Hold(ctx, leftovers); err != nil {
			return nil, err
		}
	}
	SpareContainers(leftovers)
	HoldOccupied(leftovers, p.Residents, p.Guarded)
	return leftovers, unexamined
}

// spareAliases keeps the leftovers that the revision has under another name.
func (p Planner) spareAliases(leftovers []Leftover) {
	inUse := map[types.UID]bool{}
	for _, resident := range p.Residents {
		inUse[resident.UID] = resident.UID != ""
	}
	for i, leftover := range leftovers {
		twin, hasTwin := flux.Twin(leftover.ID)
		switch {
		case p.Keeps(leftover.ID) || inUse[leftover.UID]:
			// One object is on record twice, as when its kind has moved to another group.
			leftovers[i].Fate = Gone
		case hasTwin && !p.Declared[leftover.ID] && (p.Declared[twin] || p.Withheld[twin]) && !leftover.Fate.IsSettled():
			// Only spec.compatibility has changed. To delete it would take along the workloads that its twin is meant to keep.
			leftovers[i].Fate = Kept
		}
	}
}

// WithFate returns the leftovers that have a fate.
func WithFate(leftovers []Leftover, fate Fate) []manifest.ID {
	var ids []manifest.ID
	for _, leftover := range leftovers {
		if leftover.Fate == fate {
			ids = append(ids, leftover.ID)
		}
	}
	return ids
}
