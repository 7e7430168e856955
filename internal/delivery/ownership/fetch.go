package ownership

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/source/sources"
)

const (
	// fetchTimeout is how long all deletions wait for a source to look for news. After that, only those that its apps might want do.
	fetchTimeout = 30 * time.Second
	// longOutage is how long a source that is out of order holds up the deletions of apps that are only related to its own.
	longOutage = 24 * time.Hour
	// fetchGap is the least time between two requests to one source. One request serves all who were waiting.
	// The gap grows with the number of sources.
	fetchGap, fetchGapEach = 2 * time.Second, 20 * time.Millisecond
	// fetchPoll paces the wait, since a look that finds nothing wakes no reader. It costs no request.
	fetchPoll = 100 * time.Millisecond
	// maxSkew is how far in the future a request's time may lie and still be believed.
	maxSkew = 5 * time.Second
)

// fetchStep is what a deletion still needs of a source.
type fetchStep int

const (
	fetched fetchStep = iota
	askToFetch
	awaitFetch
	// cannotFetch means that the deletion goes ahead without.
	cannotFetch
)

// nextFetchStep is for a deletion that was first seen at since. asked is when this process last asked the source.
func nextFetchStep(source sources.Source, since, asked, now time.Time, gap time.Duration) fetchStep {
	isAfter := func(request string, start time.Time) bool {
		at, err := time.Parse(time.RFC3339Nano, request)
		return err == nil && !at.Before(start) && at.Before(now.Add(maxSkew))
	}
	switch {
	case isAfter(source.Handled, since):
		return fetched
	case !source.State.Reconciled || source.State.Suspended:
		return cannotFetch
	case isAfter(source.Requested, since) || isAfter(source.Requested, now.Add(-gap)) || now.Before(asked.Add(gap)):
		return awaitFetch
	}
	return askToFetch
}

// awaitSources has the cluster's other sources look for news, and returns an error until they have.
// It also returns doubts for the apps of those that take too long, or that are behind the asker's.
func (x *Index) awaitSources(ctx context.Context, l lookup, memory *Memory) (pending *PendingError, doubts []doubt) {
	if memory.since.IsZero() {
		return nil, nil
	}
	maps.DeleteFunc(x.asked, func(_ sources.Ref, at time.Time) bool { return l.now.Sub(at) > fetchTimeout })
	var ask []sources.Ref
	own := l.ownRepository()
	for _, at := range l.places() {
		gap := min(max(fetchGap, time.Duration(len(x.repositories[at]))*fetchGapEach), fetchTimeout/3)
		for ref, users := range x.repositories[at] {
			user := l.anyOf(users)
			if user == nil || ref == own {
				continue
			}
			// A failure makes the source's apps outdated.
			source, _ := x.Sources.Peek(ctx, user.sub, ref)
			step, due := memory.noteStep(ref, nextFetchStep(source, memory.since, x.asked[ref], l.now, gap), l.now)
			if step == askToFetch {
				ask, x.asked[ref] = append(ask, ref), l.now
			}
			switch reason := ref.String() + " has not looked for changes yet"; {
			case step == cannotFetch || step == fetched && source.State.Failing:
				doubts = append(doubts, l.behindAsker(source, users)...)
			case step == fetched:
			case !l.now.Before(due):
				for _, e := range l.receivers(users) {
					d := e.doubtFor(reason + " (suspend it to go on)")
					d.lapses, d.awaitsFetch = due.Add(longOutage), true
					doubts = append(doubts, d)
				}
			case pending == nil || reason < pending.Reason:
				pending = &PendingError{Reason: reason, Until: l.now.Add(fetchPoll)}
			}
		}
	}
	go x.askToFetch(context.WithoutCancel(ctx), ask, l.now)
	slices.SortStableFunc(doubts, func(a, b doubt) int { return strings.Compare(a.Reason, b.Reason) })
	return pending, doubts
}

// noteStep returns step and when the source is overdue, unless the source has fetched before.
func (m *Memory) noteStep(ref sources.Ref, step fetchStep, now time.Time) (fetchStep, time.Time) {
	switch due, known := m.due[ref]; {
	case known && due.IsZero():
		return fetched, due
	case step == fetched:
		// The apps have to answer for what it has found.
		m.due[ref], m.cutoff = time.Time{}, 0
	case !known && step != cannotFetch:
		m.due[ref] = now.Add(fetchTimeout)
	}
	return step, m.due[ref]
}

// ownRepository names the source that has brought the commit which drops the objects, and so has nothing to add.
// It is empty if the asker has several, of which some may be behind, or has a Helm repository, where each chart is published by itself.
func (l lookup) ownRepository() sources.Ref {
	own := slices.DeleteFunc(slices.Clone(l.asker.lineage), func(source sources.Source) bool { return !source.State.Polls })
	if len(own) != 1 || own[0].Ref.Kind == sourcev1.HelmRepositoryKind {
		return sources.Ref{}
	}
	return own[0].Ref
}

// isStuck reports whether a source may lack the artifact that it is meant to have.
func isStuck(source sources.Source) bool {
	state := source.State
	if source.Generated != nil {
		return source.Generated.OldSpec && (state.Failing || state.Suspended)
	}
	return !state.StuckSince.IsZero() && !state.Suspended
}

// stuckDoubts are about the apps with a source that is stuck.
func (l lookup) stuckDoubts(apps entrySet) (doubts []doubt) {
	own := l.ownRepository()
	for _, e := range l.receivers(apps) {
		for _, source := range e.lineage {
			if !isStuck(source) || source.Ref == own {
				continue
			}
			d := e.doubtFor(source.Ref.String() + " is failing (repair or suspend it to go on)")
			if made := source.Generated; made != nil {
				d.Reason = fmt.Sprintf("the new spec of %s has not taken effect", made.Generator)
			} else if d.lapses = source.State.StuckSince.Add(longOutage); !source.State.Failing {
				d.Reason = source.Ref.String() + " has no artifact yet"
			}
			doubts = append(doubts, d)
		}
	}
	return doubts
}

// anyOf returns a user that an object could move to, which may be the asker, or nil.
func (l lookup) anyOf(users entrySet) *entry {
	for e := range users {
		if e.id == l.asker.id || l.counts(e) {
			return e
		}
	}
	return nil
}

func (l lookup) behindAsker(source sources.Source, users entrySet) (doubts []doubt) {
	for _, own := range l.asker.lineage {
		if own.Origin == "" || own.Origin != source.Origin || own.Artifact.Revision == source.Artifact.Revision {
			continue
		}
		reason := fmt.Sprintf("%s has not caught up with revision %s", source.Ref, own.Artifact.Revision)
		for _, e := range sorted(users) {
			if l.counts(e) {
				doubts = append(doubts, e.doubtAbout(reason, own.Artifact, e.paths))
			}
		}
	}
	return doubts
}

// askToFetch only logs a failure, since a source that does not answer is asked again.
func (x *Index) askToFetch(ctx context.Context, refs []sources.Ref, now time.Time) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, core.ReconcileAnnotation, now.UTC().Format(time.RFC3339Nano))
	for _, ref := range refs {
		source := x.Clients.Metadata.Resource(ref.Resource()).Namespace(ref.Namespace)
		_, err := source.Patch(ctx, ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: core.LifecycleFieldManager})
		if err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "asking a source to look for changes", "source", ref.String())
		}
	}
}
