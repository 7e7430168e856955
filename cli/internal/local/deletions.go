package local

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/installation"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/manifest"
)

// liveApp is what both kinds say of their objects in the cluster.
type liveApp struct {
	Spec struct {
		Suspend bool `json:"suspend"`
	} `json:"spec"`
	Status struct {
		core.LifecycleStatus `json:",inline"`
		core.DeliveryStatus  `json:",inline"`
	} `json:"status"`
}

func (l *liveApp) suspended() bool {
	return l.Spec.Suspend || apimeta.IsStatusConditionTrue(l.Status.Conditions, core.SuspendedCondition)
}

// readLive returns an empty inventory for an app that is not in the cluster.
func (c *comparer) readLive(ctx context.Context, id manifest.ID) (*liveApp, inventory.Set, error) {
	live := &liveApp{}
	obj, err := c.server.read(ctx, id)
	if obj == nil {
		return live, nil, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Content().Object, live); err != nil {
		return nil, nil, err
	}
	entries, err := inventory.Decode(live.Status.Inventory)
	return live, entries, err
}

// declared names the objects and hooks that an app wants.
func (one *comparison) declared() prune.Names {
	return prune.NamesOf(slices.Concat(one.crds, one.objects, one.hooks))
}

// declaredByOthers names what the other compared apps want in the same cluster as one.
func declaredByOthers(one *comparison, all []*comparison) prune.Names {
	names := prune.Names{}
	for _, other := range all {
		if other != one && other.target != nil && other.target.Host == one.target.Host {
			maps.Copy(names, other.declared())
			maps.Copy(names, prune.NamesOf(other.withheld))
		}
	}
	return names
}

// planner is the engine's, except that an object can move only to one of the compared apps.
func (c *comparer) planner(one *comparison, moving prune.Names, isLocal bool) prune.Planner {
	planner := prune.Planner{Declared: one.declared(), Withheld: prune.NamesOf(one.withheld), Uninstall: one.reinstall != "", Guarded: one.guarded}
	planner.Pruner = prune.Pruner{Target: one.target, Owner: one.owner, Watches: c.server.watches, Now: time.Now()}
	if isLocal {
		planner.InstallNamespace, planner.Self = installation.Namespace, one.ID
	}
	for _, found := range one.changes {
		resident := prune.Resident{Location: found.Item.Location, Protected: found.Item.Manifest.Directives.NoPrune}
		if found.Live != nil {
			resident.UID = found.Live.GetUID()
		}
		if !planner.Uninstall {
			planner.Residents = append(planner.Residents, resident)
		}
	}
	planner.Hold = func(_ context.Context, leftovers []prune.Leftover) error {
		for i, leftover := range leftovers {
			if moving[leftover.ID] && !leftover.Fate.IsSettled() {
				leftovers[i].Fate = prune.Held
			}
		}
		return nil
	}
	planner.Spare = func(_ context.Context, _ manifest.ID, objects []manifest.ID, _ []plan.Step) ([]manifest.ID, error) {
		return slices.DeleteFunc(objects, func(id manifest.ID) bool { return moving[id] || planner.Keeps(id) }), nil
	}
	return planner
}

// addDeletions adds what the controller would prune, and what the guard would say.
func (c *comparer) addDeletions(ctx context.Context, one *comparison, all []*comparison) error {
	live, recorded, err := c.readLive(ctx, one.ID)
	if err != nil {
		return err
	}
	if live.suspended() {
		one.note("it is suspended, so nothing changes until it is resumed")
	}
	identity, err := c.server.connectors[one.Kind].Identify(ctx, one.target.Cluster)
	if err != nil || !cluster.Same(identity, inventory.ClusterOf(live.Status.Inventory)) {
		return err
	}
	if one.reinstall != "" {
		one.note("the release would be uninstalled first, since %s", one.reinstall)
	}

	moving := declaredByOthers(one, all)
	planner := c.planner(one, moving, identity == core.ClusterIdentity{})
	var leftovers []prune.Leftover
	if one.prunes {
		if leftovers, err = planner.Leftovers(ctx, recorded); err != nil {
			return err
		}
	}
	for _, leftover := range leftovers {
		if leftover.Fate == prune.Held && !moving[leftover.ID] {
			one.note("the deletion of %s waits: %s", leftover.ID, leftover.Note)
		}
	}
	if prune.SparesInstall(leftovers) {
		one.note(prune.InstallNote)
	}

	var recreations []plan.Step
	for _, found := range one.changes {
		if found.Action == core.PlanRecreate && !planner.Uninstall {
			recreations = append(recreations, plan.Step{ID: found.Item.ID, Action: core.PlanRecreate, UID: found.Live.GetUID()})
		}
	}
	now := &core.PruneBaseline{Source: one.source, Path: one.path, Objects: len(recorded)}
	steps, objection, err := planner.Judge(ctx, leftovers, recreations, prune.Sizes{Baseline: live.Status.PruneBaseline, Now: now, Declared: len(one.objects)})
	one.addSteps(steps)
	if objection = cmp.Or(objection, one.reinstall); objection != "" && one.guarded {
		one.note("the deletions would wait for approval: %s", objection)
	}
	return err
}

// addSteps shows deletions. They have no content, which could hold secrets that nothing knows any more.
func (one *comparison) addSteps(steps []plan.Step) {
	for _, step := range steps {
		at := slices.IndexFunc(one.changes, func(found change) bool { return found.Item.ID == step.ID })
		switch {
		case step.Action == core.PlanRecreate:
		case at >= 0 && one.reinstall != "":
			one.changes[at].Action = core.PlanRecreate
		default:
			var found change
			found.Item.ID, found.Action = step.ID, core.PlanDelete
			if step.Via != "" {
				found.Note = "goes with " + step.Via
			}
			one.changes = append(one.changes, found)
		}
	}
}
