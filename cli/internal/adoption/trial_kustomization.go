package adoption

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/planpages"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/view/model"
)

// readPlans reads the whole plan of each counterpart on trial. Where that fails, readPlan notes what is missing.
func (a *Adoption) readPlans(ctx context.Context, c *census) {
	for _, p := range c.where(func(p *pair) bool { return p.isOnTrial() }) {
		status := model.StatusOf(p.ours)
		p.plan, _ = planpages.Read(ctx, a.own.Client, p.Namespace, &status.DeliveryStatus)
	}
}

func readPlan(p *pair, f *Finding) {
	status := model.StatusOf(p.ours)
	for _, note := range status.Translation {
		switch where := strings.TrimSuffix(note.Object+" in "+note.File, " in "); note.Outcome {
		case core.TranslationHeld:
			f.Obstacles = append(f.Obstacles, where+" is held: "+note.Message)
		case core.TranslationNoted:
			f.note("%s: %s", where, note.Message)
		case core.TranslationSkipped:
		}
	}
	if p.plan == nil {
		return
	}
	for _, listed := range p.plan.Objects {
		if listed.Action == core.PlanCreate {
			listed.UnifiedDiff, listed.OmittedLines = "", 0
		}
		if listed.Problem != "" {
			f.fail(p, fmt.Sprintf("the server refuses %s: %s", idOf(listed), listed.Problem))
		} else if listed.Action != core.PlanChange || listed.UnifiedDiff+listed.Note != "" || listed.OmittedLines > 0 {
			f.Changes = append(f.Changes, listed)
		}
	}
	if more := unlisted(p.plan); more > 0 {
		f.note("%d more objects are not compared, and neither is what would be pruned, since the plan's pages cannot be read", more)
	}
}

func idOf(listed core.PlannedObject) manifest.ID {
	return manifest.ID{Group: listed.Group, Kind: listed.Kind, Namespace: listed.Namespace, Name: listed.Name}
}

func unlisted(plan *core.Plan) int {
	return plan.Counts.Create + plan.Counts.Change + plan.Counts.Recreate + plan.Counts.Delete - len(plan.Objects)
}

// foreseePruning adds what Flux has applied and no build has any more. A trial's plan lists every object of its build.
func foreseePruning(declared map[claim]bool, p *pair, holdings []holding, f *Finding) {
	status := model.StatusOf(p.ours)
	prunes, _, _ := unstructured.NestedBool(p.ours.Object, "spec", "prune")
	if !prunes || p.plan == nil && !p.isReady() || p.plan != nil && unlisted(p.plan) > 0 {
		return
	}
	for _, h := range holdings {
		id, _ := flux.Counterpart(h.ID)
		directives := manifest.DirectivesIn(h.live.Object)
		if flux.IsGroup(h.Group) {
			directives, _ = manifest.ReadDirectives(h.live.GetLabels(), annotationsBefore(h.live))
		}
		held := slices.ContainsFunc(status.Translation, func(note core.TranslationNote) bool { return note.Object == id.String() })
		if held || directives.NoPrune || directives.Ignore || owners[kustomizationKind].theirs.ownerOf(h.live) != p.name() || declared[claim{clusterOf(status), id}] {
			continue
		}
		f.Changes = append(f.Changes, core.PlannedObject{Action: core.PlanDelete, Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})
		if flux.IsApp(id) {
			f.note("pruning %s deletes what it has applied, too", id)
		}
	}
}

// claim is an object in one cluster.
type claim struct {
	cluster core.ClusterIdentity
	id      manifest.ID
}

func clusterOf(status model.Status) core.ClusterIdentity {
	return inventory.ClusterOf(status.Inventory)
}

// declared returns the objects of all builds, since one that moves is not pruned.
func (c *census) declared() map[claim]bool {
	declared := map[claim]bool{}
	for _, p := range c.where(func(p *pair) bool { return p.isOnTrial() && p.hasPlan() }) {
		status := model.StatusOf(p.ours)
		for _, listed := range p.plan.Objects {
			declared[claim{clusterOf(status), idOf(listed)}] = true
		}
	}
	return declared
}

// addedGroup matches a line of a diff that adds one of Fairlead's API groups to a list.
var addedGroup = regexp.MustCompile(`(?m)^\+ *- \w+\.` + regexp.QuoteMeta(core.Domain) + `$`)

// translatesRoles reports whether some build would grant rights to Fairlead's kinds.
func (c *census) translatesRoles() bool {
	grants := func(listed core.PlannedObject) bool {
		return listed.Group == rbacv1.GroupName && addedGroup.MatchString(listed.UnifiedDiff)
	}
	return slices.ContainsFunc(c.pairs, func(p *pair) bool {
		return p.isOnTrial() && p.hasPlan() && slices.ContainsFunc(p.plan.Objects, grants)
	})
}
