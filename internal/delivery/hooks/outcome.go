package hooks

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/manifest"
)

// unwatchedGap paces the wait for a hook that no watch reports on.
const unwatchedGap = 2 * time.Second

var podKind = schema.GroupKind{Kind: "Pod"}

// Runs reports whether an object is a Job or a pod. Those do their work once, and so are made anew for each run.
func Runs(id manifest.ID) bool { return id.GroupKind() == health.JobKind || id.GroupKind() == podKind }

// Assess says whether the Job or pod of a hook has succeeded (Ready), has Failed, or is still RollingOut.
// live is nil if it no longer exists. This differs from health, for which a running pod and a suspended Job are fine.
func Assess(live *unstructured.Unstructured) health.Verdict {
	if live == nil {
		return health.Verdict{Phase: health.Failed, Message: "it was deleted before it ended"}
	}
	if live.GroupVersionKind().GroupKind() == health.JobKind {
		return health.JobOutcome(live)
	}
	switch phase, _, _ := unstructured.NestedString(live.Object, "status", "phase"); phase {
	case "Succeeded":
		return health.Verdict{}
	case "Failed":
		return health.Verdict{Phase: health.Failed, Message: "the pod failed"}
	}
	return health.Verdict{Phase: health.RollingOut, Message: "the pod has not ended"}
}

// Observer reads live hooks, of a Kustomization or of a chart.
type Observer struct {
	Target  *cluster.Target
	Watches *watch.Subscriber
	Now     time.Time
	// WakeAt asks for another look at a time, where no event will tell.
	WakeAt func(time.Time)
}

// Read returns a live hook, or nil, and sees to it that a change of it is noticed.
func (o Observer) Read(ctx context.Context, at cluster.Location) (*unstructured.Unstructured, error) {
	_, watchErr := o.Target.Tracker.Owned(ctx, o.Watches, at.Resource, at.ID)
	live, err := o.Target.Read(ctx, at)
	// The watch does not see a hook that another Helm has made.
	if watchErr != nil || err != nil || live != nil && o.Target.Tracker.Stamp(live).Owner.Name == "" {
		o.WakeAt(o.Now.Add(unwatchedGap))
	}
	return live, err
}

// IsRunning reports whether an earlier run of a hook has neither ended nor timed out. Nothing may
// replace it or overtake it until then, since a migration that is cut off can leave its data broken.
func (o Observer) IsRunning(live *unstructured.Unstructured, timeout time.Duration) bool {
	if Assess(live).Phase != health.RollingOut {
		return false
	}
	// The creation time is rounded down to seconds.
	deadline := live.GetCreationTimestamp().Add(timeout + time.Second)
	if o.Now.Before(deadline) {
		o.WakeAt(deadline)
	}
	return o.Now.Before(deadline)
}

// DescribeEarlier names a hook for which IsRunning holds, in a list of what is waited for.
func DescribeEarlier(id manifest.ID) string {
	return fmt.Sprintf("the earlier hook %s to end or time out", id)
}
