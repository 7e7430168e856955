// Package news decides what an Alert sends next. It does no I/O.
//
// Events tell what happened, in order. They expire and can be lost, so the
// objects' status fills in the failures and recoveries that no Event told of.
// Nothing is queued: the next message follows from both and from the Ledger.
package news

import (
	"maps"
	"slices"
	"time"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/notification-controller/internal/service"
)

const (
	// settleTime is how long an Event and the status that goes with it may be apart.
	settleTime = 3 * time.Second
	// refusalPause is how long a state that the service has refused is not offered again.
	refusalPause = 10 * time.Minute
)

// Situation is what an Alert sees at one moment.
type Situation struct {
	Now    time.Time
	Filter Filter
	// Events are those of the sources' namespaces, selected or not, oldest first.
	Events []*Event
	// Objects are those of the sources' kinds and namespaces, selected or not, by Ref.String.
	Objects map[string]*Object
}

// selected returns the keys of the Objects that are among the sources, sorted.
func (s Situation) selected() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Objects)), func(key string) bool { return !s.isSelected(key) })
}

func (s Situation) isSelected(key string) bool {
	object := s.Objects[key]
	return object != nil && s.Filter.Selects(object.Ref, object.Labels)
}

// Step is a message to send. Until it is Delivered or Refused, the Ledger offers it again.
type Step struct {
	Message service.Message
	// Reminder is true if the message only keeps a failure open.
	Reminder bool

	// key identifies a state that would be offered again after a refusal.
	key string
	// event is the one that the message tells of, if any.
	event  *Event
	record func()
}

// Ledger is what one Alert has sent.
type Ledger struct {
	progress notificationv1.Progress
	// unsaved is false while only Events that caused no message have been passed. Those are not worth a write.
	unsaved    bool
	refusedAt  map[string]time.Time
	remindedAt map[string]time.Time
	// warnedAt holds the last warning about each object, and failedAt the last failed attempt for each commit.
	warnedAt map[string]moment
	failedAt map[string]time.Time
	wakeAt   time.Time
}

type moment struct {
	time     time.Time
	revision string
}

// NewLedger goes on from saved, which may be nil.
func NewLedger(saved *notificationv1.Progress) *Ledger {
	l := &Ledger{refusedAt: map[string]time.Time{}, remindedAt: map[string]time.Time{}, warnedAt: map[string]moment{}, failedAt: map[string]time.Time{}}
	l.progress = notificationv1.Progress{
		Events: map[string]string{}, Warnings: map[string]notificationv1.SentWarnings{}, Plans: map[string]string{}, CommitStatuses: map[string]string{},
	}
	if saved = saved.DeepCopy(); saved != nil {
		l.progress.ProviderUID = saved.ProviderUID
		maps.Copy(l.progress.Events, saved.Events)
		maps.Copy(l.progress.Warnings, saved.Warnings)
		maps.Copy(l.progress.Plans, saved.Plans)
		maps.Copy(l.progress.CommitStatuses, saved.CommitStatuses)
	}
	return l
}

// Unsaved returns the progress if it has changed since the last call, or else nil.
func (l *Ledger) Unsaved() *notificationv1.Progress {
	if !l.unsaved {
		return nil
	}
	l.unsaved = false
	return l.progress.DeepCopy()
}

// Touch makes Unsaved return the progress in any case.
func (l *Ledger) Touch() { l.unsaved = true }

// Address names the Provider. Another than before has not heard of anything that stands.
func (l *Ledger) Address(providerUID string) {
	if l.progress.ProviderUID != providerUID {
		l.progress.ProviderUID, l.unsaved = providerUID, true
		clear(l.progress.Warnings)
		clear(l.progress.Plans)
		clear(l.progress.CommitStatuses)
	}
}

// Follow names the namespaces to read Events of, each with the resourceVersion
// that its Events have reached. In a new one, those before since count as old.
func (l *Ledger) Follow(reached map[string]string, events []*Event, since time.Time) {
	maps.DeleteFunc(l.progress.Events, func(namespace, _ string) bool {
		_, kept := reached[namespace]
		return !kept
	})
	for namespace, version := range reached {
		// Versions start again if the Events have an etcd of their own, and it is replaced.
		if last, known := l.progress.Events[namespace]; known && !watch.Older(version, last) {
			continue
		}
		l.progress.Events[namespace], l.unsaved = "", true
		for _, event := range events {
			if event.About.Namespace == namespace && event.Time.Before(since) {
				l.pass(event)
			}
		}
	}
}

// Skip passes over events without a message.
func (l *Ledger) Skip(events []*Event) {
	for _, event := range events {
		if l.isNew(event) {
			l.pass(event)
			l.unsaved = true
		}
	}
}

// Delivered records that the service has taken a step's message.
func (l *Ledger) Delivered(step *Step) {
	step.record()
	if step.event != nil {
		l.pass(step.event)
	}
	l.unsaved = l.unsaved || !step.Reminder
}

// Refused gives a step up. A state that still stands is offered again later.
func (l *Ledger) Refused(step *Step, now time.Time) {
	l.refusedAt[step.key] = now
	if step.event != nil {
		l.pass(step.event)
		l.unsaved = true
	}
}

// Failed has a commit's statuses offered after those of other commits, since the fault may be the commit's.
func (l *Ledger) Failed(step *Step, now time.Time) {
	if commit := step.Message.Commit; commit != "" {
		l.failedAt[commit] = now
	}
}

// ForgetRefusals has what was refused offered again at once.
func (l *Ledger) ForgetRefusals() { clear(l.refusedAt) }

// WakeAt is when the last search for a step could end differently, or zero.
func (l *Ledger) WakeAt() time.Time { return l.wakeAt }

func (l *Ledger) begin(now time.Time) {
	l.wakeAt = time.Time{}
	maps.DeleteFunc(l.refusedAt, func(_ string, at time.Time) bool { return now.Sub(at) >= refusalPause })
}

func (l *Ledger) isNew(event *Event) bool {
	last := l.progress.Events[event.About.Namespace]
	return last == "" || watch.Older(last, event.Version)
}

func (l *Ledger) pass(event *Event) {
	if l.isNew(event) {
		l.progress.Events[event.About.Namespace] = event.Version
	}
}

// isDue reports whether at has come, and notes it for WakeAt if not.
func (l *Ledger) isDue(at, now time.Time) bool {
	if at.After(now) && (l.wakeAt.IsZero() || at.Before(l.wakeAt)) {
		l.wakeAt = at
	}
	return !at.After(now)
}

func (l *Ledger) mayOffer(step *Step, now time.Time) bool {
	return step != nil && l.isDue(l.refusedAt[step.key].Add(refusalPause), now)
}
