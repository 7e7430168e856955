// Package plan decides which changes wait for a person, and whether a person
// has approved them. It is pure: it reads and edits a status, and does no I/O.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
)

const idLength = 12

// Step is one thing that a plan does.
type Step struct {
	manifest.ID
	Action core.PlanAction
	UID    types.UID
	// Via names the owner or container whose deletion takes this object along.
	Via string
	// HoldsData says that deleting the object could lose data, although its kind does not tell.
	HoldsData bool
	// Diff, Note and Problem are for people, and no part of the plan's id. They are masked.
	Diff, Note, Problem string
	// OutsideID is for a step that may come and go while the plan waits, as when the previous revision is not at hand. Proposal.Content stands for it in the id.
	OutsideID bool
}

// NamespaceStep is the step for createNamespace. Other apps may share that namespace, so the id does not depend on who makes it first.
func NamespaceStep(name string) Step {
	return Step{ID: manifest.ID{Kind: "Namespace", Name: name}, Action: core.PlanCreate, Note: "made by createNamespace, unless it exists", OutsideID: true}
}

// Proposal is a set of steps, and why they need approval.
type Proposal struct {
	Steps    []Step
	Revision string
	// Reason is the prune guard's objection, if it has one.
	Reason  string
	Barrier Barrier
	// Content is the keyed digest of what would be written, if anything would.
	Content string
}

// Gate keeps status.plan for a proposal, and reports whether its steps may be
// carried out. One that nothing objects to needs no approval, and ends the plan.
//
// Each plan's id covers the id before it, so no id ever comes back, and an
// approval that was used, or came too late, can never match again.
func Gate(obj core.Deliverer, proposal Proposal) bool {
	status := obj.Delivery()
	reasons := slices.DeleteFunc([]string{proposal.Barrier.Reason, proposal.Reason}, func(reason string) bool { return reason == "" })
	if len(reasons) == 0 || len(proposal.Steps) == 0 {
		End(status)
		return true
	}
	approval := strings.TrimSpace(obj.GetAnnotations()[core.ApproveAnnotation])
	steps := sorted(proposal.Steps)
	if current := status.Plan; proposal.Content == "" && current != nil && current.Approved && current.ID == approval && covers(current, steps) {
		return true
	}
	if status.Plan != nil && status.Plan.ID != identify(obj, proposal.Content, steps) {
		End(status)
	}
	id := identify(obj, proposal.Content, steps)
	status.Plan = &core.Plan{ID: id, Revision: proposal.Revision, Reason: strings.Join(reasons, ", and "), Approved: approval == id}
	if opens := proposal.Barrier.Opens; !opens.IsZero() && proposal.Reason == "" {
		status.Plan.ScheduledAt = new(metav1.NewTime(opens))
	}
	list(status.Plan, Objects(proposal.Steps))
	if status.Plan.Approved {
		status.LastApprovedPlanID = id
	}
	return status.Plan.Approved
}

// End retires the plan, if there is one.
func End(status *core.DeliveryStatus) {
	if status.Plan != nil {
		status.PreviousPlanID, status.Plan = status.Plan.ID, nil
	}
}

// Describe says what the waiting plan of obj, a kind, is about and how to approve it.
func Describe(obj core.Deliverer, kind string) string {
	plan := obj.Delivery().Plan
	waits, how := "waits for approval", "To carry it out"
	if plan.ScheduledAt != nil {
		waits, how = "waits", "It goes then by itself; to carry it out now"
	}
	text := fmt.Sprintf("plan %s (%s) %s: %s. %s: kubectl -n %s annotate --overwrite %s %s %s=%s", plan.ID, summarize(plan), waits, plan.Reason,
		how, obj.GetNamespace(), strings.ToLower(kind), obj.GetName(), core.ApproveAnnotation, plan.ID)
	if plan.Truncated {
		text += ` (status.plan has only a part of it; "fairlead plan" shows all)`
	}
	approval := strings.TrimSpace(obj.GetAnnotations()[core.ApproveAnnotation])
	if approval != "" && approval != plan.ID && !wasUsed(obj.Delivery(), approval) {
		text += fmt.Sprintf(" (the approval %q is stale: it does not name this plan)", approval)
	}
	return text
}

// wasUsed reports whether an approval has let its plan through. Nothing removes the annotation afterwards.
func wasUsed(status *core.DeliveryStatus, approval string) bool {
	inHistory := slices.ContainsFunc(status.Changes, func(change core.Change) bool { return change.Plan == approval })
	return inHistory || approval == status.LastApprovedPlanID
}

func summarize(plan *core.Plan) string {
	problems := 0
	for _, listed := range plan.Objects {
		if listed.Problem != "" {
			problems++
		}
	}
	var parts []string
	words := []string{"to create", "to change", "to recreate", "to delete", "refused in a dry run"}
	for i, count := range []int{plan.Counts.Create, plan.Counts.Change, plan.Counts.Recreate, plan.Counts.Delete, problems} {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, words[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// covers reports whether steps are what remains of a plan that was carried out in part.
func covers(plan *core.Plan, steps []Step) bool {
	return !slices.ContainsFunc(steps, func(step Step) bool {
		return !slices.ContainsFunc(plan.Objects, func(listed core.PlannedObject) bool {
			id := manifest.ID{Group: listed.Group, Kind: listed.Kind, Namespace: listed.Namespace, Name: listed.Name}
			return id == step.ID && listed.Action == step.Action && listed.UID == string(step.UID) && listed.Via == step.Via
		})
	})
}

func identify(obj core.Deliverer, content string, steps []Step) string {
	text := fmt.Appendln(nil, obj.GetUID(), obj.Delivery().PreviousPlanID, content)
	for _, step := range steps {
		if !step.OutsideID {
			text = fmt.Appendf(text, "%s %q %s %q\n", step.Action, step.Encode(), step.UID, step.Via)
		}
	}
	sum := sha256.Sum256(text)
	// The letter keeps YAML from ever reading an id as a number.
	return "p" + hex.EncodeToString(sum[:])[:idLength-1]
}
