package health

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/delivery/jobttl"
)

// HasTTL reports whether obj is a Job that is removed once it has finished.
func HasTTL(obj *unstructured.Unstructured) bool {
	_, found := jobttl.Of(obj)
	return found
}

// withheldTTL is the TTL that a Job which has ended has yet to get.
type withheldTTL struct {
	uid     types.UID
	seconds int64
	failed  bool
	// reported says that a Report has had the failure.
	reported bool
	retryAt  time.Time
}

func withheldTTLOf(obj *unstructured.Unstructured) *withheldTTL {
	if obj == nil {
		return nil
	}
	seconds, found := jobttl.Withheld(obj)
	if !found || JobOutcome(obj).Phase == RollingOut {
		return nil
	}
	return &withheldTTL{uid: obj.GetUID(), seconds: seconds, failed: JobOutcome(obj).Phase == Failed}
}

// startTTL lets a Job be removed once its absence would be read rightly: as complete, unless a failure is on record.
func (e *entry) startTTL(ctx context.Context, check Check, subject Subject, report *Report) {
	ttl := e.withheld
	switch {
	case ttl == nil || !subject.Owned:
	case ttl.failed && (subject.IfAbsent == nil || subject.IfAbsent.Phase != Failed):
		// The caller saves the failure at the end of its pass, so the next pass can start the TTL.
		if !ttl.reported {
			ttl.reported = true
			report.wakeBy(check.Now.Add(firstGap))
		}
	case check.Now.Before(ttl.retryAt):
		report.wakeBy(ttl.retryAt)
	default:
		err := jobttl.Start(ctx, check.Target, subject.Location, ttl.uid, ttl.seconds)
		// Even a write that failed may have landed.
		if e.hasTTL = true; err == nil {
			e.withheld = nil
			return
		}
		if ttl.retryAt = check.Now.Add(longestGap); apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			ttl.retryAt = check.Now.Add(check.Interval)
		}
		report.wakeBy(ttl.retryAt)
	}
}
