package health

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

const (
	// GracePeriod is how long an object may be Unready before it is Degraded.
	GracePeriod = 10 * time.Second
	// An object that keeps changing is read after ever longer gaps.
	firstGap, longestGap = 25 * time.Millisecond, 2 * time.Second
	// unwatchedGap paces the wait for a rollout where no watch is allowed.
	unwatchedGap = 2 * time.Second
)

// Subject is an object to judge.
type Subject struct {
	cluster.Location
	// Owned says that the object carries the tracker's owner labels.
	Owned bool
	// Gates says that readiness waits for the object.
	Gates bool
	// IfAbsent, if set, is the verdict on an object that does not exist, from
	// what the caller has on record. It does not replace a failure that was seen.
	IfAbsent *Verdict
}

// Check is one look at all subjects.
type Check struct {
	Target   *cluster.Target
	Watches  *watch.Subscriber
	Subjects []Subject
	Now      time.Time
	// Interval is how often an object is read if it cannot be watched.
	Interval time.Duration
	// Overdue says that the wait for the gating subjects has timed out.
	Overdue bool
	// NotWaiting says that no such wait is under way, so nothing is read before the Interval.
	NotWaiting bool
	Secrets    *redact.Set
	// OmitMessages leaves out what objects say of themselves, for when Secrets are not known.
	OmitMessages bool
}

// Monitor remembers the health of one owner's objects. The zero value is ready for use.
type Monitor struct {
	mu      sync.Mutex
	rules   Rules
	entries map[manifest.ID]*entry
}

type entry struct {
	verdict Verdict
	// version is that of the object judged, or "" if it was absent.
	version string
	// watchedVersion is the version in the watch when the object was last read.
	watchedVersion string
	// readyGeneration is the UID and generation that were last seen Ready.
	readyGeneration string
	// jobState and ttl are those of a Job as it was last seen. ttl is nil if it has none.
	jobState     inventory.JobState
	ttl          *ttl
	unreadySince time.Time
	readAt       time.Time
	gap          time.Duration
	pods         string
	podProblem   *string
}

// Reset forgets all objects, and judges by rules from now on.
func (m *Monitor) Reset(rules Rules) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rules, m.entries = rules, nil
}

// Note takes in an object that was read or written anyway, which saves a read.
// obj is nil if there is no such object. It is safe for concurrent use.
func (m *Monitor) Note(id manifest.ID, obj *unstructured.Unstructured, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.entries[id]
	if e == nil {
		e = &entry{}
		if m.entries == nil {
			m.entries = map[manifest.ID]*entry{}
		}
		m.entries[id] = e
	}
	e.judge(obj, m.rules)
	e.readAt, e.podProblem = now, nil
	e.trackUnreadySince(now)
}

func (e *entry) trackUnreadySince(now time.Time) {
	if e.verdict.Phase != Unready {
		e.unreadySince = time.Time{}
	} else if e.unreadySince.IsZero() {
		e.unreadySince = now
	}
}

func (e *entry) judge(obj *unstructured.Unstructured, rules Rules) {
	if obj == nil {
		wasAbsent := e.version == "" && !e.readAt.IsZero()
		switch e.version = ""; {
		case wasAbsent:
		case e.ttl != nil && e.jobState == inventory.JobComplete:
			e.verdict = Verdict{}
		case e.ttl != nil && e.jobState == inventory.JobIncomplete:
			e.verdict = Verdict{Failed, LostJob}
		case e.ttl != nil:
		case e.readyGeneration != "":
			e.verdict = Verdict{Unready, "it no longer exists"}
		default:
			e.verdict = Verdict{RollingOut, "it does not exist"}
		}
		return
	}
	e.verdict, e.version, e.pods = Assess(obj, rules), obj.GetResourceVersion(), podSelector(obj)
	if e.jobState, e.ttl = inventory.JobComplete, nil; obj.GroupVersionKind().GroupKind() == JobKind {
		e.judgeJob(obj)
	}
	as := fmt.Sprint(obj.GetUID(), obj.GetGeneration())
	switch {
	case e.verdict.Phase == Ready:
		e.readyGeneration = as
	// A Fairlead object rolls out new revisions with no new generation.
	case e.verdict.Phase == RollingOut && e.readyGeneration == as && !core.IsFairleadGroup(obj.GroupVersionKind().Group):
		e.verdict.Phase = Unready
	}
}

// Check reads the subjects that have changed since they were last judged, and sums all up.
func (m *Monitor) Check(ctx context.Context, check Check) Report {
	report := Report{All: Summary{State: core.Healthy}, Gating: Summary{State: core.Healthy}, Jobs: map[manifest.ID]inventory.JobState{}}
	wanted := make(map[manifest.ID]bool, len(check.Subjects))
	var outage cluster.Outage
	for _, subject := range check.Subjects {
		wanted[subject.ID] = true
		e, err := m.refresh(ctx, check, subject, &report, &outage)
		if report.Outage = outage.Err(); report.Outage != nil {
			report.AddPending(report.Outage.Error(), false)
			report.All.Unobserved, report.Gating.Unobserved = report.Outage, report.Outage
			return report
		}
		if err != nil {
			e = &entry{verdict: Verdict{RollingOut, "it cannot be read: " + err.Error()}}
			report.wakeBy(check.Now.Add(check.retryGap(subject, err)))
			report.noteUnread(subject, err)
		} else {
			e.applyIfAbsent(subject, check.Now)
		}
		// A hook has no TTL while it runs, and must get no mark that nobody would take away.
		if subject.GroupKind() == JobKind && e.version != "" && (e.ttl != nil || e.jobState == inventory.JobComplete) {
			report.Jobs[subject.ID] = e.jobState
			report.TTLsDue = report.TTLsDue || e.awaitsTTL(subject)
		}
		if e.verdict.Phase != Ready {
			report.addProblem(ctx, check, subject, e)
		}
	}
	maps.DeleteFunc(m.entries, func(id manifest.ID, _ *entry) bool { return !wanted[id] })
	return report
}

// retryGap is how long to leave an object alone that could not be read.
func (c Check) retryGap(subject Subject, err error) time.Duration {
	if !c.isAwaited(subject) && (c.Overdue || apierrors.IsForbidden(err)) {
		return c.Interval
	}
	return unwatchedGap
}

func (e *entry) applyIfAbsent(subject Subject, now time.Time) {
	if subject.IfAbsent != nil && e.version == "" && e.jobState != inventory.JobFailed {
		e.verdict = *subject.IfAbsent
		e.trackUnreadySince(now)
	}
}

func (m *Monitor) refresh(ctx context.Context, check Check, subject Subject, report *Report, outage *cluster.Outage) (*entry, error) {
	look := check.Target.Tracker.Named
	if subject.Owned {
		look = check.Target.Tracker.Owned
	}
	view, watchErr := look(ctx, check.Watches, subject.Resource, subject.ID)
	if outage.NoteWatch(ctx, check.Target.Cluster, watchErr); outage.Err() != nil {
		return nil, outage.Err()
	}
	e := m.entries[subject.ID]
	if e != nil {
		if watchErr == nil && !e.isBehind(view) {
			return e, nil
		}
		if due := e.readAt.Add(e.nextGap(check, subject, watchErr == nil)); check.Now.Before(due) {
			report.wakeBy(due)
			return e, nil
		}
		if e.gap = min(max(2*e.gap, firstGap), longestGap); check.Now.Sub(e.readAt) > 2*e.gap {
			e.gap = firstGap
		}
	}

	live, err := check.Target.Read(ctx, subject.Location)
	if outage.Note(ctx, err); err != nil {
		return nil, err
	}
	m.Note(subject.ID, live, check.Now)
	e = m.entries[subject.ID]
	e.watchedVersion = view.Item.Version
	if watchErr != nil {
		report.wakeBy(check.Now.Add(e.nextGap(check, subject, false)))
	}
	return e, nil
}

// isBehind reports whether the watch has seen something newer than what was judged.
func (e *entry) isBehind(view watch.View[tracker.Stamp]) bool {
	if !view.Found {
		return e.version != "" && !watch.Older(view.Version, e.version)
	}
	watched := view.Item.Version
	return watched != e.version && watched != e.watchedVersion && !watch.Older(watched, e.version)
}

func (c Check) isAwaited(subject Subject) bool { return subject.Gates && !c.Overdue && !c.NotWaiting }

func (e *entry) nextGap(check Check, subject Subject, watched bool) time.Duration {
	switch {
	case watched:
		return e.gap
	case check.isAwaited(subject) && e.verdict.Phase != Ready:
		return unwatchedGap
	}
	return check.Interval
}

func (e *entry) explain(ctx context.Context, check Check, subject Subject, state core.HealthState) string {
	if check.OmitMessages && e.version != "" {
		return "it is not ready"
	}
	if state != core.Degraded || e.pods == "" || e.version == "" {
		return e.verdict.Message
	}
	if e.podProblem == nil {
		e.podProblem = new(podProblem(ctx, check.Target.Client, subject.Namespace, e.pods))
	}
	if *e.podProblem == "" {
		return e.verdict.Message
	}
	return e.verdict.Message + ", " + strings.TrimSpace(*e.podProblem)
}
