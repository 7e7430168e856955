package converge

import (
	"context"
	"crypto/sha256"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
)

type hash = [sha256.Size]byte

// record is what is remembered of one object. Its hashes could betray a
// Secret's values, so it never leaves memory.
type record struct {
	// applied is the manifest that the live object last equalled.
	applied hash
	// compared is the manifest that verdict is about.
	compared hash
	verdict  Verdict
	note     string
	// stamp is the live object that verdict is about. It has no UID if there was none.
	stamp tracker.Stamp
	// verifiedAt is zero if the verdict must not be relied on.
	verifiedAt time.Time
	// expires is when the verdict ends by itself, or zero.
	expires time.Time
	backoff repairBackoff
}

// needsCheck fills in a step from memory, or reports that the server must be asked.
func (r *round) needsCheck(ctx context.Context, s *step) bool {
	switch {
	case s.record == nil:
		return false
	case s.Item.Manifest.Directives.Ignore:
		s.Verdict = Skipped
		return false
	}
	rec := s.record
	// This also subscribes, which must come before any request so that no event is missed.
	if !r.isCurrent(ctx, s) || rec.compared != s.Item.Manifest.Hash() || r.mayAdoptNow(ctx, s) {
		return s.repair || !r.repairOnly && !s.later
	}
	s.Verdict, s.Note = rec.verdict, rec.note
	if !rec.expires.IsZero() {
		s.wakeAt = rec.expires
	}
	if s.Verdict == Waiting && !s.repair {
		r.wait(s)
	}
	return false
}

// mayAdoptNow reports whether an object that was left to another owner has become free.
func (r *round) mayAdoptNow(ctx context.Context, s *step) bool {
	if verdict := s.record.verdict; verdict != Conflict && verdict != InSync || !r.isForeign(s.record.stamp.Owner) {
		return false
	}
	may, err := r.mayAdopt(ctx, s.Item.ID, r.Applier.Target.Tracker.Labels(), s.record.stamp.Owner)
	return may || err != nil && !isUndecided(err)
}

func (r *round) isForeign(owner tracker.Owner) bool {
	return owner.Name != "" && owner != r.Owner
}

// isCurrent reports whether the live object is surely still the one on record.
func (r *round) isCurrent(ctx context.Context, s *step) bool {
	rec := s.record
	view, err := r.watch(ctx, s)
	switch {
	case rec.verifiedAt.IsZero() || !rec.expires.IsZero() && !r.Now.Before(rec.expires):
		return false
	case err != nil:
		// No watch is not "no drift": fall back on the interval.
		due := rec.verifiedAt.Add(r.Interval)
		if r.Now.Before(due) {
			s.wakeAt = due
		}
		return r.Now.Before(due)
	case rec.stamp.UID == "":
		return !view.Found
	case watch.Older(view.Version, rec.stamp.Version):
		// The watch has not reached our own write yet.
		return true
	}
	return view.Found && view.Item.SameIntent(rec.stamp)
}

func (r *round) watch(ctx context.Context, s *step) (watch.View[tracker.Stamp], error) {
	return r.watchAs(ctx, s, s.record.stamp)
}

// watchAs picks the watch that sees an object like stamp.
func (r *round) watchAs(ctx context.Context, s *step, stamp tracker.Stamp) (watch.View[tracker.Stamp], error) {
	look := r.Applier.Target.Tracker.Owned
	if stamp.UID != "" && stamp.Owner.Name == "" {
		look = r.Applier.Target.Tracker.Named
	}
	view, err := look(ctx, r.Watches, s.Item.Resource, s.Item.ID)
	r.outage.NoteWatch(ctx, r.Applier.Target.Cluster, err)
	return view, err
}

// settle records a verdict on live, which is nil if there is no such object.
func (r *round) settle(ctx context.Context, s *step, live *unstructured.Unstructured, verdict Verdict, note string, expires time.Time) {
	rec := s.record
	s.NoteChanged = note != rec.note
	s.Verdict, s.Note, s.change, s.wakeAt = verdict, note, nil, expires
	rec.compared, rec.verdict, rec.note = s.Item.Manifest.Hash(), verdict, note
	rec.stamp, rec.verifiedAt, rec.expires = tracker.Stamp{}, r.Now, expires
	if verdict == InSync {
		rec.applied = rec.compared
	}
	r.OnObserved(s.Item.ID, live)
	if live == nil {
		return
	}
	rec.stamp = r.Applier.Target.Tracker.Stamp(live)
	// An object without owner labels gets its own watch only now, too late for a change just made.
	if rec.stamp.Owner.Name == "" && !r.isCurrent(ctx, s) {
		s.wakeAt = r.Now.Add(time.Second)
	}
}
