// Package prune deletes objects that have left the source, and only those that
// are still their owner's to delete.
package prune

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/manifest/suspension"
	"fairlead.dev/internal/text/phrase"
)

// Fate says what should become of an object that has left the source.
type Fate int

const (
	// Gone objects do not exist, or are no longer the owner's.
	Gone Fate = iota
	// Terminating objects are deleted, but finalizers still hold them.
	Terminating
	// Kept objects ask never to be pruned.
	Kept
	// Held objects stay on record and in the cluster for now, as when they carry the suspend annotation.
	Held
	// ToDelete objects may be deleted.
	ToDelete
	// Unknown objects could not be looked at.
	Unknown
	// Deferred objects are to be deleted once a Kustomization or HelmRelease that may need them has gone.
	Deferred
)

// IsSettled reports whether nothing remains to be done about the object.
func (f Fate) IsSettled() bool { return f == Gone || f == Terminating || f == Kept }

// Leftover is an object that has left the source.
type Leftover struct {
	cluster.Location
	Fate Fate
	// Note says why it is Held, Deferred or Kept, and Until when to look again, if no event will tell.
	Note  string
	Until time.Time
	UID   types.UID
	// Reserved says that it stays because another app wants it, may want it, or had it before.
	Reserved bool
	// Transient says that the API server has failed to carry out its deletion, and has not refused it.
	Transient bool

	// Recorded is the object's key in the inventory.
	Recorded manifest.ID
	version  string
	// shared is true until an object that an app of the other kind has too is left to that.
	shared bool
	moving bool
	// adopted is true if it is Gone to another owner.
	adopted        bool
	unwatched      bool
	partOfFairlead bool
	deletedAt      time.Time
}

// Pruner prunes for one owner.
type Pruner struct {
	Target  *cluster.Target
	Owner   tracker.Owner
	Watches *watch.Subscriber
	Now     time.Time
	// Patience is how long a deleted Kustomization or HelmRelease, other than
	// Self, may hold up the deletion of earlier stages. Zero is not at all.
	Patience time.Duration
	Self     manifest.ID
	// InstallNamespace is where the controllers run, if that is in the Target's cluster.
	InstallNamespace string
}

// Survey finds the fate of each entry. It changes nothing. Its error names the
// entries that are Unknown; the others can be acted on all the same. If the
// cluster cannot be reached, it returns none.
func (p Pruner) Survey(ctx context.Context, entries inventory.Set) ([]Leftover, error) {
	leftovers := make([]Leftover, 0, len(entries))
	var failures []string
	var outage cluster.Outage
	for _, id := range entries.IDs() {
		leftover, err := p.survey(ctx, id, entries[id])
		if outage.Note(ctx, err); outage.Err() != nil {
			return nil, outage.Err()
		}
		if err != nil {
			leftover.Fate = Unknown
			failures = append(failures, fmt.Sprintf("%s: %v", id, err))
		}
		leftovers = append(leftovers, leftover)
	}
	p.spareInstall(leftovers)
	return leftovers, errorOf(failures)
}

// Resurvey judges the leftovers that are ToDelete again. It is for Helm's uninstall, which deletes by name alone.
func (p Pruner) Resurvey(ctx context.Context, leftovers []Leftover) error {
	for i, earlier := range leftovers {
		if earlier.Fate != ToDelete {
			continue
		}
		now, err := p.survey(ctx, earlier.Recorded, inventory.Entry{Version: earlier.Resource.Version})
		if err != nil {
			return fmt.Errorf("%s: %w", earlier.ID, err)
		}
		leftovers[i] = now
	}
	SpareContainers(leftovers)
	return nil
}

func errorOf(failures []string) error {
	if len(failures) == 0 {
		return nil
	}
	return errors.New(phrase.List(failures, "\n", errorsToShow))
}

func (p Pruner) survey(ctx context.Context, id manifest.ID, entry inventory.Entry) (Leftover, error) {
	leftover := Leftover{Recorded: id, Location: cluster.Location{ID: id}}
	// The second try follows a CRD that has dropped the version on record.
	for range 2 {
		mapping, err := p.Target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion(entry.Version))
		if errors.Is(err, cluster.ErrUnknownKind) {
			return leftover, nil
		}
		if err != nil {
			return leftover, err
		}
		if leftover.Location = mapping.Locate(id); mapping.Namespaced && id.Namespace == "" {
			return leftover, nil
		}
		if entry.Keep {
			leftover.Fate = Kept
			return leftover, nil
		}
		// The watch is good enough for a fate that keeps the entry on record, and a
		// deletion names the version. Letting go of an entry takes a read.
		view, watchErr := p.Target.Tracker.Owned(ctx, p.Watches, leftover.Resource, leftover.ID)
		if leftover.unwatched = watchErr != nil; view.Found {
			if p.judge(&leftover, view.Item); leftover.Fate == ToDelete || leftover.Fate == Held {
				return leftover, nil
			}
		}
		switch err := p.reread(ctx, &leftover); {
		case apierrors.IsForbidden(err) && watchErr == nil && !view.Found:
			// It was recorded, but the account has never had the right to write it.
			return leftover, nil
		case !cluster.IsMissingEndpoint(err):
			return leftover, err
		}
	}
	return leftover, errors.New("discovery lists its kind, but the server does not serve it")
}

func (p Pruner) judge(leftover *Leftover, stamp tracker.Stamp) {
	leftover.UID, leftover.version, leftover.deletedAt = stamp.UID, stamp.Version, stamp.DeletedAt
	leftover.adopted = stamp.Owner.Name != "" && stamp.Owner != p.Owner && !stamp.Terminating
	leftover.partOfFairlead = stamp.PartOfFairlead && !core.IsFairleadGroup(leftover.Group)
	hold := suspension.Read(stamp.Annotations, p.Now)
	switch {
	case stamp.Owner != p.Owner:
		leftover.Fate = Gone
	case stamp.Terminating:
		leftover.Fate = Terminating
	case stamp.Shared:
		leftover.Fate, leftover.shared = Kept, true
	case stamp.Directives.NoPrune || stamp.Directives.Ignore:
		leftover.Fate = Kept
	case hold.Active && !core.IsFairleadGroup(leftover.Group):
		leftover.Fate, leftover.Note, leftover.Until = Held, "it is suspended: "+hold.Reason, hold.Until
	default:
		leftover.Fate = ToDelete
	}
}

// Steps lists the deletions of the ToDelete leftovers, for a plan.
func Steps(leftovers []Leftover) []plan.Step {
	var steps []plan.Step
	for _, leftover := range leftovers {
		if leftover.Fate == ToDelete {
			steps = append(steps, plan.Step{ID: leftover.ID, Action: core.PlanDelete, UID: leftover.UID})
		}
	}
	return steps
}
