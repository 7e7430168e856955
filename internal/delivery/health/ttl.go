package health

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/jobttl"
	"fairlead.dev/internal/manifest"
)

// LostJob is what is said of a Job that someone has deleted halfway.
const LostJob = "the Job is gone, and was never seen to complete"

// HasTTL reports whether obj is a Job that is removed once it has finished.
func HasTTL(obj manifest.Object) bool {
	if obj.GroupKind() != JobKind {
		return false
	}
	_, found := jobttl.Of(obj.Content())
	return found
}

// ttl is what was last seen of a Job that has a TTL, or is going to get one.
type ttl struct {
	uid types.UID
	// withheld says that it has ended and has yet to get its TTL of seconds, at retryAt or later.
	withheld bool
	seconds  int64
	retryAt  time.Time
}

// judgeJob follows the verdict on obj, since a rule may accept a Job that has failed.
func (e *entry) judgeJob(obj *unstructured.Unstructured) {
	outcome := JobOutcome(obj).Phase
	seconds, withheld := jobttl.Withheld(obj)
	if _, started := jobttl.Of(obj); started || withheld {
		e.ttl = &ttl{uid: obj.GetUID(), withheld: withheld && outcome != RollingOut, seconds: seconds}
	}
	switch failed := e.verdict.Phase == Failed; {
	case failed && e.ttl != nil:
		e.jobState = inventory.JobFailed
	case failed || outcome == RollingOut:
		e.jobState = inventory.JobIncomplete
	}
}

// StartTTLs lets the Jobs that have ended be removed. Call it only once the Jobs of the last Report are on
// record, since nothing else will tell how they ended. It returns when to try again, or zero.
func (m *Monitor) StartTTLs(ctx context.Context, check Check) time.Time {
	var retry Report
	for _, subject := range check.Subjects {
		e := m.entries[subject.ID]
		if !e.awaitsTTL(subject) {
			continue
		}
		if !check.Now.Before(e.ttl.retryAt) {
			err := jobttl.Start(ctx, check.Target, subject.Location, e.ttl.uid, e.ttl.seconds)
			if e.ttl.withheld = err != nil; err == nil {
				continue
			}
			if e.ttl.retryAt = check.Now.Add(longestGap); apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
				e.ttl.retryAt = check.Now.Add(check.Interval)
			}
		}
		retry.wakeBy(e.ttl.retryAt)
	}
	return retry.WakeAt
}

func (e *entry) awaitsTTL(subject Subject) bool {
	return e != nil && subject.Owned && e.version != "" && e.ttl != nil && e.ttl.withheld
}
