package ownership

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/sources"
)

const (
	// fetchTimeout bounds the wait for sources to look for new commits.
	fetchTimeout = 30 * time.Second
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
	case !since.IsZero() && isAfter(source.Handled, since):
		return fetched
	case since.IsZero() || !source.State.Reconciled || source.State.Suspended || !now.Before(since.Add(fetchTimeout)):
		return cannotFetch
	case isAfter(source.Requested, since) || isAfter(source.Requested, now.Add(-gap)) || now.Before(asked.Add(gap)):
		return awaitFetch
	}
	return askToFetch
}

// awaitSources has the cluster's other sources look for new commits, and returns an error until they have.
// It also returns doubts for the apps of a source that follows the same ref as the asker's, and has not reached its revision.
func (x *Index) awaitSources(ctx context.Context, l lookup, since time.Time) (pending *PendingError, behind []doubt) {
	maps.DeleteFunc(x.asked, func(_ sources.Ref, at time.Time) bool { return l.now.Sub(at) > fetchTimeout })
	var ask []sources.Ref
	// An asker with one repository has the commit that drops the objects. Of several, the others may be behind.
	own := slices.DeleteFunc(slices.Clone(l.asker.lineage), func(source sources.Source) bool { return !source.State.Polls })
	for _, at := range l.places() {
		gap := min(max(fetchGap, time.Duration(len(x.repositories[at]))*fetchGapEach), fetchTimeout/3)
		for ref, users := range x.repositories[at] {
			user := l.anyOf(users)
			if user == nil || len(own) == 1 && own[0].Ref == ref {
				continue
			}
			// A failure makes the source's apps outdated.
			source, _ := x.Sources.Peek(ctx, user.sub, ref)
			step := nextFetchStep(source, since, x.asked[ref], l.now, gap)
			if step == askToFetch {
				ask, x.asked[ref] = append(ask, ref), l.now
			}
			if reason := ref.String() + " has not looked for new commits yet"; step == askToFetch || step == awaitFetch {
				if pending == nil || reason < pending.Reason {
					pending = &PendingError{Reason: reason, Until: l.now.Add(fetchPoll)}
				}
			} else if !since.IsZero() && (step == cannotFetch || source.State.Failing) {
				behind = append(behind, l.behindAsker(source, users)...)
			}
		}
	}
	go x.askToFetch(context.WithoutCancel(ctx), ask, l.now)
	return pending, behind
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
		for _, e := range slices.SortedFunc(maps.Keys(users), func(a, b *entry) int { return a.id.Compare(b.id) }) {
			if l.counts(e) {
				doubts = append(doubts, e.doubtAbout(reason, own.Artifact, e.paths))
			}
		}
	}
	return doubts
}

// askToFetch only logs a failure, since the wait has a bound.
func (x *Index) askToFetch(ctx context.Context, refs []sources.Ref, now time.Time) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, core.ReconcileAnnotation, now.UTC().Format(time.RFC3339Nano))
	for _, ref := range refs {
		source := x.Clients.Metadata.Resource(ref.Resource()).Namespace(ref.Namespace)
		_, err := source.Patch(ctx, ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: core.LifecycleFieldManager})
		if err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "asking a source to look for new commits", "source", ref.String())
		}
	}
}
