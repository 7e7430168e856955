// Package delivery words status.sync, status.health and the events that go with
// them, so that Kustomizations and HelmReleases report alike.
package delivery

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/phrase"
)

// Reasons for conditions and events.
const (
	ReasonClusterUnavailable = "ClusterUnavailable"
	ReasonOwnershipConflict  = "OwnershipConflict"
	ReasonPruned             = "Pruned"
	ReasonOrphaned           = lifecycle.OrphanedReason
	ReasonDriftRepaired      = "DriftRepaired"
	ReasonDriftDetected      = "DriftDetected"
	ReasonObjectSuspended    = "ObjectSuspended"
	ReasonAwaitingApproval   = "AwaitingApproval"
	ReasonOutsideWindow      = "OutsideWindow"
	ReasonApproved           = "Approved"
	ReasonPruneWaiting       = "PruneWaiting"
	ReasonUnobserved         = "Unobserved"
)

// ItemsToShow bounds the lists in messages.
const ItemsToShow = 10

// reporter is the part of a lifecycle.Pass that reports.
type reporter interface {
	Observe(conditionType string, status metav1.ConditionStatus, reason, message string)
	Forget(conditionType string)
	Event(reason, message string)
	Warn(reason, message string)
	Now() time.Time
	WakeAt(time.Time)
}

// Report collects, during one pass, how the cluster differs from the source.
type Report struct {
	pass reporter
	obj  core.Deliverer
	mask *redact.Set
	// held are changes that wait, and drift what the last round of converging left.
	held, drift []difference
	// wholePlan has all objects of a waiting plan that the status has truncated.
	wholePlan []core.PlannedObject
}

type difference struct {
	reason, message string
}

func (d difference) String() string { return d.message }

// NewReport starts the report of a pass.
func NewReport[T core.Deliverer, S any](p *lifecycle.Pass[T, S]) *Report {
	return &Report{pass: p, obj: p.Object, mask: p.Mask}
}

// Note notes a change that waits, and needs nobody's attention.
func (r *Report) Note(reason, message string) { r.held = append(r.held, difference{reason, message}) }

// HoldBack notes a change that waits, and warns of it unless the status shows it already.
func (r *Report) HoldBack(reason, message string) {
	r.held = slices.Insert(r.held, 0, difference{reason, message})
	if !r.isShown(message) {
		r.pass.Warn(reason, message)
	}
}

// isShown reports whether the status has a difference already, which was then announced, perhaps before a restart.
func (r *Report) isShown(message string) bool {
	shown := apimeta.FindStatusCondition(r.obj.Lifecycle().Conditions, core.SyncedCondition)
	return shown != nil && strings.Contains(shown.Message, redact.Logins(r.mask.Text(message)))
}

// Gate reports whether a proposal may be carried out, and whether it has just
// been approved. If it may not, status.plan says what waits.
func (r *Report) Gate(proposal plan.Proposal) (proceed, justApproved bool) {
	status := r.obj.Delivery()
	wasApproved := status.Plan != nil && status.Plan.Approved
	proposal.Reason = r.mask.Text(proposal.Reason)
	proceed = plan.Gate(r.obj, proposal)
	if r.wholePlan = nil; status.Plan != nil {
		r.maskNewNames(status.Plan.Objects)
	}
	if !proceed {
		if status.Plan.Truncated {
			r.wholePlan = plan.Objects(proposal.Steps)
			r.maskNewNames(r.wholePlan)
		}
		r.HoldBack(r.PlanReason(), r.DescribePlan())
		r.pass.WakeAt(proposal.Barrier.Recheck)
		return false, false
	}
	if status.Plan == nil || wasApproved {
		return true, false
	}
	r.pass.Event(ReasonApproved, "Carrying out plan "+status.Plan.ID)
	return true, true
}

// maskNewNames leaves the names of existing objects, which the inventory has anyway, and which an approver has to know.
func (r *Report) maskNewNames(objects []core.PlannedObject) {
	for i := range objects {
		if listed := &objects[i]; listed.Action == core.PlanCreate {
			listed.Namespace, listed.Name = r.mask.Text(listed.Namespace), r.mask.Text(listed.Name)
		}
	}
}

// PlanReason is the reason for conditions that the waiting plan explains.
func (r *Report) PlanReason() string {
	if r.obj.Delivery().Plan.ScheduledAt != nil {
		return ReasonOutsideWindow
	}
	return ReasonAwaitingApproval
}

// DescribePlan says what the waiting plan is about, and how to approve it.
func (r *Report) DescribePlan() string {
	return plan.Describe(r.obj, reflect.TypeOf(r.obj).Elem().Name())
}

// HoldsBack reports whether HoldBack was called.
func (r *Report) HoldsBack() bool { return len(r.held) > 0 }

var differenceReasons = map[converge.Verdict]string{
	converge.Drifted:  ReasonDriftDetected,
	converge.Held:     ReasonObjectSuspended,
	converge.Waiting:  meta.ProgressingReason,
	converge.Conflict: ReasonOwnershipConflict,
}

// NoteDrift tells of the drift that a round repaired, and notes what it left different.
func (r *Report) NoteDrift(round converge.Report) {
	r.pass.WakeAt(round.WakeAt)
	var repaired []string
	r.drift = nil
	for _, outcome := range round.Outcomes {
		if outcome.Drift != "" {
			repaired = append(repaired, fmt.Sprintf("%s: %s", outcome.Item, outcome.Drift))
		}
		reason, differs := differenceReasons[outcome.Verdict]
		if !differs {
			continue
		}
		found := difference{reason: reason, message: fmt.Sprintf("%s: %s", outcome.Item, outcome.Note)}
		r.drift = append(r.drift, found)
		if outcome.Alarm && outcome.Verdict == converge.Drifted {
			r.pass.Warn(found.reason, found.message)
		} else if outcome.Alarm && outcome.Verdict == converge.Held && !r.isShown(found.message) {
			r.pass.Event(found.reason, found.message)
		}
	}
	if len(repaired) > 0 {
		r.pass.Event(ReasonDriftRepaired, "Repaired drift in "+phrase.List(repaired, "; ", ItemsToShow))
	}
}

// ObserveSync sets status.sync from what was noted. goal is what the cluster should equal.
func (r *Report) ObserveSync(goal string) {
	differences := slices.Concat(r.held, r.drift)
	if held := DescribeHeld(r.obj.Delivery().Translation); held != "" {
		differences = append(differences, difference{ReasonUnsupported, held})
	}
	if len(differences) == 0 {
		r.obj.Delivery().Sync = core.Synced
		r.pass.Observe(core.SyncedCondition, metav1.ConditionTrue, string(core.Synced), "The cluster equals "+goal)
		return
	}
	r.obj.Delivery().Sync = core.OutOfSync
	r.pass.Observe(core.SyncedCondition, metav1.ConditionFalse, differences[0].reason, phrase.List(phrase.Strings(differences), "; ", ItemsToShow))
}

// NotSynced ends a pass that cause has kept from applying the source in full.
func (r *Report) NotSynced(cause error) (lifecycle.Result, error) {
	reason, _ := errclass.Of(cause)
	r.ObserveUnapplied(reason, "")
	return lifecycle.Result{}, cause
}

// ObserveUnapplied sets status.sync while the source is not applied in full. remark is appended to the message.
func (r *Report) ObserveUnapplied(reason, remark string) {
	r.obj.Delivery().Sync = core.OutOfSync
	r.pass.Observe(core.SyncedCondition, metav1.ConditionFalse, reason, "The source is not applied in full; the Ready condition says why"+remark)
}

// ObserveHealth sets status.health. It warns when that turns Degraded, unless
// the pass is failing for it, which the driver warns of.
func (r *Report) ObserveHealth(all health.Summary, failing bool) {
	message := phrase.List(all.Problems, "; ", ItemsToShow)
	if all.State == core.Degraded && r.obj.Delivery().Health != core.Degraded && !failing {
		r.pass.Warn(string(core.Degraded), message)
	}
	r.obj.Delivery().Health = all.State
	switch all.State {
	case core.Healthy:
		r.pass.Observe(meta.HealthyCondition, metav1.ConditionTrue, string(all.State), "All objects are healthy")
	case core.Progressing:
		r.pass.Observe(meta.HealthyCondition, metav1.ConditionUnknown, string(all.State), message)
	case core.Degraded:
		r.pass.Observe(meta.HealthyCondition, metav1.ConditionFalse, string(all.State), message)
	}
}

// LoseSight withdraws a verdict on health that can no longer be kept true.
func (r *Report) LoseSight() {
	if status := r.obj.Delivery(); status.Health != "" {
		status.Health = core.Progressing
		r.pass.Observe(meta.HealthyCondition, metav1.ConditionUnknown, ReasonUnobserved, "The objects cannot be observed; the Ready condition says why")
	}
}

// NoteRetarget reports whether the inventory is about another cluster than now,
// and then warns of what stays behind there and drops the inventory and the plan.
func (r *Report) NoteRetarget(now core.ClusterIdentity) bool {
	status := r.obj.Delivery()
	if !IsRetargeted(status, now) {
		return false
	}
	if left := lifecycle.ListInventory(status); left != "" {
		r.pass.Warn(ReasonOrphaned, fmt.Sprintf("Now applying to another cluster. Left behind in %s: %s", RecordedCluster(status), left))
	}
	r.LoseSight()
	plan.End(status)
	status.Inventory, status.HealthDeadline, status.Admitted = nil, nil, nil
	return true
}

// IsRetargeted reports whether the inventory is about another cluster than now.
func IsRetargeted(status *core.DeliveryStatus, now core.ClusterIdentity) bool {
	return status.Inventory != nil && !cluster.Same(inventory.ClusterOf(status.Inventory), now)
}

// RecordedCluster names the inventory's cluster for a message.
func RecordedCluster(status *core.DeliveryStatus) string {
	return cmp.Or(inventory.ClusterOf(status.Inventory).Host, "the controller's own cluster")
}

// IsBrief reports whether something that began at *since, or begins now, has
// lasted less than limit, and then wakes the object when it no longer has.
func (r *Report) IsBrief(since *time.Time, limit time.Duration) bool {
	if since.IsZero() {
		*since = r.pass.Now()
	}
	end := since.Add(limit)
	brief := r.pass.Now().Before(end)
	if brief {
		r.pass.WakeAt(end)
	}
	return brief
}
