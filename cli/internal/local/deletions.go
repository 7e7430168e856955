package local

import (
	"cmp"
	"context"
	"slices"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/installation"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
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
		Inventory            *core.Inventory `json:"inventory"`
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

// declaredIn lists the objects that the compared apps want in the same cluster as one.
func declaredIn(one *comparison, all []*comparison) map[manifest.ID]bool {
	declared := map[manifest.ID]bool{}
	for _, other := range all {
		if other.target == nil || other.target.Host != one.target.Host {
			continue
		}
		for _, found := range other.changes {
			declared[found.Item.ID] = declared[found.Item.ID] || found.Action != core.PlanDelete
		}
		for _, obj := range slices.Concat(other.hooks, other.withheld) {
			declared[obj.ID], declared[manifest.ID{Group: obj.Group, Kind: obj.Kind, Name: obj.Name}] = true, true
		}
	}
	return declared
}

// addDeletions adds what the controller would prune.
func (c *comparer) addDeletions(ctx context.Context, one *comparison, all []*comparison) error {
	live, recorded, err := c.readLive(ctx, one.ID)
	if err != nil {
		return err
	}
	if live.suspended() {
		one.note("it is suspended, so nothing changes until it is resumed")
	}
	identity, err := c.server.connectors[one.Kind].Identify(ctx, one.target.Cluster)
	if err != nil || !one.prunes || !cluster.Same(identity, inventory.ClusterOf(live.Status.Inventory)) {
		return err
	}
	staying := all
	if one.reinstall != "" {
		one.note("the release would be uninstalled first, since %s", one.reinstall)
		staying = slices.DeleteFunc(slices.Clone(all), func(other *comparison) bool { return other == one })
	}
	declared, stale := declaredIn(one, staying), inventory.Set{}
	for id, entry := range recorded {
		// A change of spec.compatibility deletes nothing.
		twin, hasTwin := flux.Twin(id)
		replaced := hasTwin && slices.ContainsFunc(slices.Concat(one.objects, one.withheld), func(obj manifest.Object) bool { return obj.ID == twin })
		if !declared[id] && !replaced {
			stale[id] = entry
		}
	}
	pruner := prune.Pruner{Target: one.target, Owner: one.owner, Watches: c.server.watches, Now: time.Now()}
	if identity == (core.ClusterIdentity{}) {
		pruner.InstallNamespace = installation.Namespace
	}
	leftovers, err := pruner.Survey(ctx, stale)
	if err != nil {
		return err
	}
	var residents []prune.Resident
	for _, found := range one.changes {
		if one.reinstall == "" {
			residents = append(residents, prune.Resident{Location: found.Item.Location, Protected: found.Item.Manifest.Directives.NoPrune})
		}
	}
	prune.SpareContainers(leftovers)
	prune.HoldOccupied(leftovers, residents, one.guarded)
	for _, leftover := range leftovers {
		if leftover.Fate == prune.Held {
			one.note("the deletion of %s waits: %s", leftover.ID, leftover.Note)
		}
	}
	if prune.SparesInstall(leftovers) {
		one.note(prune.InstallNote)
	}
	spare := func(_ context.Context, _ manifest.ID, objects []manifest.ID, _ []plan.Step) ([]manifest.ID, error) {
		return slices.DeleteFunc(objects, func(id manifest.ID) bool { return declared[id] }), nil
	}
	steps, err := prune.Cascade{Pruner: pruner, Residents: residents, Spare: spare}.Expand(ctx, prune.Steps(leftovers))
	for _, step := range steps {
		if at := slices.IndexFunc(one.changes, func(found change) bool { return found.Item.ID == step.ID }); at >= 0 && one.reinstall != "" {
			one.changes[at].Action = core.PlanRecreate
			continue
		}
		var found change
		found.Item.ID, found.Action = step.ID, core.PlanDelete
		if step.Via != "" {
			found.Note = "goes with " + step.Via
		}
		one.changes = append(one.changes, found)
	}
	why := plan.Guard(steps, plan.Circumstances{Before: len(recorded), After: len(one.objects), Self: one.ID})
	if why = cmp.Or(why, one.reinstall); why != "" && one.guarded {
		one.note("the deletions would wait for approval: %s", why)
	}
	return err
}
