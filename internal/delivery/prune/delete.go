package prune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/depgraph"
)

const (
	parallelDeletes = 8
	deleteAttempts  = 4
	errorsToShow    = 5
	// unwatchedGap paces the wait for an object to go where no watch is allowed.
	unwatchedGap = 5 * time.Second
)

// Delete deletes the ToDelete leftovers in the reverse order of applying, and sets
// their Fate to Terminating. One that has meanwhile been protected or taken over
// gets that Fate instead, one that has to wait is Deferred, and one that fails
// stays ToDelete.
func (p Pruner) Delete(ctx context.Context, leftovers []Leftover) error {
	errs := make([]error, len(leftovers))
	var outage cluster.Outage
	for stage := apply.StageCount - 1; stage >= 0; stage-- {
		var group errgroup.Group
		group.SetLimit(parallelDeletes)
		for _, i := range p.dueIn(stage, leftovers, errs) {
			group.Go(func() error {
				if outage.Err() == nil {
					errs[i] = p.delete(ctx, &leftovers[i])
					leftovers[i].Transient = cluster.IsTransient(errs[i])
					outage.Note(ctx, errs[i])
				}
				return nil
			})
		}
		_ = group.Wait() // Errors are kept in errs.
		if err := outage.Err(); err != nil {
			return err
		}
	}

	for i, leftover := range leftovers {
		if leftover.shared && leftover.Fate == Kept {
			errs[i] = p.disown(ctx, leftover)
			leftovers[i].shared = errs[i] != nil
		}
	}

	var failures []string
	for i, err := range errs {
		if err != nil {
			failures = append(failures, fmt.Sprintf("deleting %s: %v", leftovers[i].ID, err))
		}
	}
	return errorOf(failures)
}

// dueIn returns the positions of a stage's leftovers that can be deleted now.
func (p Pruner) dueIn(stage apply.Stage, leftovers []Leftover, errs []error) []int {
	var due []int
	awaited, until := p.awaitedBy(stage, leftovers)
	for i := range leftovers {
		leftover := &leftovers[i]
		if leftover.Fate != ToDelete || apply.StageOf(leftover.GroupKind()) != stage {
			continue
		}
		if awaited != nil {
			leftover.Fate, leftover.Note, leftover.Until = Deferred, awaited.String()+" has to go first", until
		} else if inner := findInside(leftover.ID, leftovers, Kept, Held, ToDelete, Unknown); inner != nil {
			// A container would take along what was refused or spared a moment ago.
			errs[i] = fmt.Errorf("it still contains %s", inner)
		} else {
			due = append(due, i)
		}
	}
	return due
}

// awaitedBy returns a deleted Kustomization or HelmRelease that may need a stage's
// accounts, bindings and kubeconfigs to delete its own objects, and when to look again.
func (p Pruner) awaitedBy(stage apply.Stage, leftovers []Leftover) (*Leftover, time.Time) {
	for i, owner := range leftovers {
		if p.Patience == 0 || owner.Fate != Terminating || owner.ID == p.Self ||
			!depgraph.Spans(owner.GroupKind()) || apply.StageOf(owner.GroupKind()) <= stage {
			continue
		}
		if left := owner.deletedAt.Add(p.Patience).Sub(p.Now); left > 0 && owner.unwatched {
			return &leftovers[i], p.Now.Add(min(left, unwatchedGap))
		} else if left > 0 {
			return &leftovers[i], p.Now.Add(left)
		}
	}
	return nil, time.Time{}
}

// delete names the version that was judged, so that an object which changes
// hands or gains protection at the last moment is judged again.
func (p Pruner) delete(ctx context.Context, leftover *Leftover) error {
	meant := leftover.UID
	for attempt := 1; ; attempt++ {
		err := p.Target.Endpoint(leftover.Location).Delete(ctx, leftover.Name, metav1.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: &meant, ResourceVersion: &leftover.version},
			PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
		p.Target.NoteMissingEndpoint(leftover.Location, err)
		switch {
		case err == nil:
			leftover.Fate, leftover.deletedAt = Terminating, p.Now
			return nil
		case apierrors.IsNotFound(err) && !cluster.IsMissingEndpoint(err):
			leftover.Fate = Gone
			return nil
		case !apierrors.IsConflict(err) || attempt == deleteAttempts:
			return err
		}
		if err := p.reread(ctx, leftover); err != nil || leftover.Fate != ToDelete {
			return err
		}
		if leftover.UID != meant {
			return errors.New("it was replaced by another object of the same name")
		}
	}
}

func (p Pruner) reread(ctx context.Context, leftover *Leftover) error {
	live, err := p.Target.Endpoint(leftover.Location).Get(ctx, leftover.Name, metav1.GetOptions{})
	p.Target.NoteMissingEndpoint(leftover.Location, err)
	switch {
	case err == nil:
		p.judge(leftover, p.Target.Tracker.Stamp(live))
	case apierrors.IsNotFound(err) && !cluster.IsMissingEndpoint(err):
		leftover.Fate, err = Gone, nil
	}
	return err
}

// disown leaves an object to its other owner, so that this one can change all of it, and prune it one day.
func (p Pruner) disown(ctx context.Context, leftover Leftover) error {
	return apply.HandOver(ctx, p.Target, leftover.Location, p.Target.Tracker.Labels(), nil, func(live *unstructured.Unstructured) bool {
		stamp := p.Target.Tracker.Stamp(live)
		return stamp.Owner == p.Owner && stamp.Shared
	})
}
