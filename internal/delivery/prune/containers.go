package prune

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/manifest"
)

// SpareContainers keeps or holds a Namespace or CRD that is ToDelete, if its deletion would
// take along a leftover that stays, or that another owner has adopted.
func SpareContainers(leftovers []Leftover) {
	for i := range leftovers {
		container := &leftovers[i]
		if container.Fate != ToDelete || !isContainer(container.ID) {
			continue
		}
		stays := func(inner Leftover) bool {
			return (inner.Fate == Kept || inner.adopted) && contains(container.ID, inner.Location)
		}
		if slices.ContainsFunc(leftovers, stays) {
			container.Fate = Kept
		} else if inner := findInside(container.ID, leftovers, Held, Unknown); inner != nil {
			container.Fate, container.Note = Held, "it contains "+inner.String()
		}
	}
}

// Resident is a live object that is still in the source.
type Resident struct {
	cluster.Location
	UID types.UID
	// Protected says that it must not be deleted, not even with approval.
	Protected bool
}

// Inside returns the residents that deleting container would take along.
func Inside(container manifest.ID, residents []Resident) []Resident {
	if !isContainer(container) {
		return nil
	}
	var inside []Resident
	for _, resident := range residents {
		if contains(container, resident.Location) {
			inside = append(inside, resident)
		}
	}
	return inside
}

// HoldOccupied holds a Namespace or CRD that is ToDelete and has a protected resident.
// Unless a person is going to be asked, any resident holds it.
func HoldOccupied(leftovers []Leftover, residents []Resident, willAsk bool) {
	for i := range leftovers {
		container := &leftovers[i]
		if container.Fate != ToDelete {
			continue
		}
		inside := Inside(container.ID, residents)
		if at := slices.IndexFunc(inside, func(r Resident) bool { return r.Protected }); at >= 0 {
			container.Fate, container.Note = Held, "it contains "+inside[at].String()+", which is protected"
		} else if len(inside) > 0 && !willAsk {
			container.Fate, container.Note = Held, "it contains "+inside[0].String()+", which is still in the source"
		}
	}
}

// findInside returns a leftover with one of fates whose Namespace or CRD is container.
func findInside(container manifest.ID, leftovers []Leftover, fates ...Fate) *Leftover {
	if !isContainer(container) {
		return nil
	}
	for i, inner := range leftovers {
		if slices.Contains(fates, inner.Fate) && contains(container, inner.Location) {
			return &leftovers[i]
		}
	}
	return nil
}

func isContainer(id manifest.ID) bool {
	return id.GroupKind() == apply.NamespaceKind || id.GroupKind() == apply.CRDKind
}

func contains(container manifest.ID, inner cluster.Location) bool {
	if container.GroupKind() == apply.NamespaceKind {
		return inner.Namespace == container.Name
	}
	// An object that could not be located may be of any CRD in its group.
	defined := schema.ParseGroupResource(container.Name)
	return inner.Group == defined.Group && (inner.Resource.Resource == defined.Resource || inner.Resource.Empty())
}
