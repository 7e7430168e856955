package sources

import (
	"context"
	"errors"
	"slices"
	"time"

	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

// maxLineage bounds a walk from a source to those that it is made from, which may form a cycle.
const maxLineage = 100

// State says whether a source's artifact is about to change.
type State struct {
	// Reconciled is false until a controller has seen the source.
	Reconciled bool
	Generation int64
	// SpecPending says that the controller has yet to act on the spec.
	SpecPending        bool
	Suspended, Failing bool
	// StuckSince is when it began to fail, or else when it was created if it has no artifact. Otherwise it is zero.
	StuckSince time.Time
	// Polls is true if the source follows something in a repository, registry or bucket that can change.
	Polls bool
}

// input is a source that another is made from, as it was then. One of digest and revision is set.
type input struct {
	ref              Ref
	digest, revision string
	// pinned says that nothing new in it would be taken.
	pinned bool
}

// Lag says that a source has not caught up with one that it is made from.
type Lag struct {
	Behind, Ahead Source
}

// Peek is like Get, but a source that is absent or has no artifact is no error. Of a refused artifact it returns only the digest.
func (r *Reader) Peek(ctx context.Context, sub *watch.Subscriber, ref Ref) (Source, error) {
	source, err := r.find(ctx, sub, ref)
	source.Ref, source.State.Failing = ref, source.failure != "" || errors.Is(err, ErrFailing)
	if _, class := errclass.Of(err); errors.Is(err, ErrNoArtifact) || class == errclass.Permanent {
		return source, nil
	}
	return source, err
}

// Lineage returns a source and all that it is made from, and where a change is still on its way from one to the next.
func (r *Reader) Lineage(ctx context.Context, sub *watch.Subscriber, source Source) (all []Source, lags []Lag, err error) {
	all = []Source{source}
	for i := 0; i < len(all) && i < maxLineage; i++ {
		for _, in := range all[i].inputs {
			now, err := r.Peek(ctx, sub, in.ref)
			if err != nil {
				return nil, nil, err
			}
			if in.pinned {
				now.State.Polls, now.State.Failing, now.State.StuckSince = false, false, time.Time{}
			} else if is := now.Artifact; is.Digest != "" && is.Digest != in.digest && is.Revision != in.revision {
				lags = append(lags, Lag{Behind: all[i], Ahead: now})
			}
			if !slices.ContainsFunc(all, func(known Source) bool { return known.Ref == in.ref }) {
				all = append(all, now)
			}
		}
	}
	return all, lags, nil
}
