package news

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/notification-controller/internal/service"
)

// CommitKind is the one kind whose status names the commit that it failed on.
const CommitKind = "Kustomization"

var commitHash = regexp.MustCompile(`(?:^|sha1:|/)([0-9a-f]{40})$`)

// NextCommitStatus returns the next commit status to set, or nil. It goes by
// status alone, because an app that a commit leaves alone has no Event.
func (l *Ledger) NextCommitStatus(s Situation) *Step {
	l.begin(s.Now)
	maps.DeleteFunc(l.progress.CommitStatuses, func(key, _ string) bool {
		gone := !s.isSelected(key)
		l.unsaved = l.unsaved || gone
		return gone
	})
	var first *Step
	due := map[string]bool{}
	for _, key := range s.selected() {
		step := l.commitStatus(s, s.Objects[key])
		if !l.mayOffer(step, s.Now) {
			continue
		}
		if due[step.Message.Commit] = true; first == nil || l.goesBefore(step.Message, first.Message) {
			first = step
		}
	}
	maps.DeleteFunc(l.failedAt, func(commit string, _ time.Time) bool { return !due[commit] })
	return first
}

// goesBefore lets commits that could not be delivered take turns, after all others.
// Failures go first otherwise, since they should not wait behind a thousand successes.
func (l *Ledger) goesBefore(a, b service.Message) bool {
	if order := l.failedAt[a.Commit].Compare(l.failedAt[b.Commit]); order != 0 {
		return order < 0
	}
	return a.Reason == service.StateFailure && b.Reason != service.StateFailure
}

func (l *Ledger) commitStatus(s Situation, object *Object) *Step {
	if object.Kind != CommitKind || !object.Current || object.Suspended {
		return nil
	}
	message := newMessage(object.Ref, Statement{service.StatePending, object.Ready.Text}, object.Attempted, s.Now)
	switch {
	case object.Failing:
		message.Reason, message.Severity = service.StateFailure, notificationv1.SeverityError
	case object.Waiting != "":
		message.Text, message.Revision = object.Waiting, cmp.Or(object.Planned, object.Attempted)
	case object.IsReady:
		message.Reason, message.Revision = service.StateSuccess, object.Applied
	}
	holders := []*Object{object, s.Objects[object.Source.String()]}
	if !object.IsReady {
		// A revert brings a generated revision back with a new commit, which only the source knows yet.
		slices.Reverse(holders)
	}
	if message.Commit = commitOf(message.Revision, holders...); message.Commit == "" {
		return nil
	}
	key, status := object.String(), message.Commit+"/"+message.Reason
	if message.Reason == service.StatePending && object.Waiting != "" {
		// That a plan waits is news, also to a forge that shows the commit as pending already.
		status += "/plan"
	}
	last := l.progress.CommitStatuses[key]
	sameCommit := strings.HasPrefix(last, message.Commit)
	// A status that was set is corrected whatever the filter says.
	if last == status || !sameCommit && !s.Filter.passes(message) {
		return nil
	}
	// A retry does not take a verdict back, and a quick rollout needs no pending before it.
	if message.Reason == service.StatePending && object.Waiting == "" && (sameCommit || !l.isDue(object.SeenAt.Add(settleTime), s.Now)) {
		return nil
	}
	// A status that is saved halfway can show the new commit beside the old one's failure.
	if object.Failing && strings.HasSuffix(last, service.StateFailure) && !l.isDue(object.SeenAt.Add(settleTime), s.Now) {
		return nil
	}
	return &Step{Message: message, key: key + "/" + status, record: func() { l.progress.CommitStatuses[key] = status }}
}

// commitOf finds the commit behind a revision. That of an OCI or generated artifact is known to those who hold it.
func commitOf(revision string, holders ...*Object) string {
	for _, holder := range holders {
		if holder != nil && holder.Applied == revision && holder.Origin != "" {
			revision = holder.Origin
			break
		}
	}
	if match := commitHash.FindStringSubmatch(revision); match != nil {
		return match[1]
	}
	return ""
}
