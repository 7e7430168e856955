package delivery

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

const (
	// declareDelay lets a short wait for a dependency end, so that a commit costs one status write.
	declareDelay = 300 * time.Millisecond
	// slowPass is how long a pass may keep a new declaration to itself.
	slowPass = 3 * time.Second
	// declareTimeout is for a pass that has used up its own time.
	declareTimeout = 30 * time.Second
)

// declareEarly has a pass that turns out slow, as behind a webhook that hangs, publish what the candidate declares meanwhile.
// A parent cannot, since it has yet to apply its children and their sources.
func (a *App) declareEarly(ctx context.Context, candidate *rollout.Revision) {
	isOurs := func(obj manifest.Object) bool { return core.IsFairleadGroup(obj.Group) }
	if candidate == nil || len(candidate.Objects) == 0 || slices.ContainsFunc(candidate.Objects, isOurs) {
		return
	}
	// Others take a new declaration to mean that the ConfigMaps in it are applied, so a save in between must not have it.
	before := a.Status.Declared
	defer func() { a.Status.Declared = before }()
	if a.declare(ctx); !reflect.DeepEqual(before, a.Status.Declared) {
		a.stopEarlyWrite = ownership.PublishAfter(ctx, slowPass, a.Process.Manager.GetClient(), a.Kind.GroupVersionKind, a.Object)
	}
}

// declareAfter ends every pass, however that went, since the deletions of other apps wait for it.
func (a *App) declareAfter(ctx context.Context, result lifecycle.Result) {
	a.stopEarlyWrite()
	if result.Undecided && a.InGracePeriod(&a.Memory.undeclaredSince, declareDelay) {
		return
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), declareTimeout)
		defer cancel()
	}
	if a.declare(ctx); !result.Undecided {
		a.Memory.undeclaredSince = time.Time{}
	}
}

// DeclareSuspended is all that a suspended app does.
func (a *App) DeclareSuspended(ctx context.Context, backend Backend) {
	// Without its cluster or its inventory, an app still says what it can.
	a.Inventory = inventory.Set{}
	if recorded, err := inventory.Decode(a.Status.Inventory); err == nil {
		a.Inventory = recorded
	}
	if a.backend = backend; a.observeLimits(ctx) == nil {
		a.Target, _ = a.Connector.Connect(ctx, a.Watches, a.Spec.Access)
	}
	if a.Target != nil && a.clusterOnRecord(ctx) == nil {
		var err error
		a.Cluster, err = a.Connector.Identify(ctx, a.Target.Cluster)
		a.identified = err == nil
	}
	a.declareAfter(ctx, lifecycle.Result{})
}

// declare brings status.declared up to date. If it cannot, the old one stays, and others see that it is out of date.
func (a *App) declare(ctx context.Context) {
	a.stopEarlyWrite()
	recorded := a.Inventory
	if recorded == nil {
		recorded, _ = inventory.Decode(a.Status.Inventory)
	}
	declarer := ownership.Declarer{
		Index: a.Index, App: a.Object, Watches: a.Watches, Now: a.Now(), Cluster: &a.Cluster, Build: a.buildDeclared,
		Applied: &a.Memory.appliedInputs, Recorded: recorded.Has,
	}
	if !a.identified {
		declarer.Cluster = a.clusterOnRecord(ctx)
	}
	if declared, err := declarer.Declare(ctx); err == nil {
		a.Status.Declared = declared
	}
}

func (a *App) buildDeclared(ctx context.Context, source sources.Source) (ownership.Build, error) {
	build, err := a.backend.Declare(ctx, source)
	for _, outcome := range a.LastRound().Outcomes {
		build.AppliedVersions = ownership.NoteVersion(build.AppliedVersions, outcome.Item.ID, outcome.Version)
		if outcome.Written != "" && outcome.Drift == "" {
			a.Memory.appliedInputs.Note(outcome.Item.Manifest)
		}
	}
	return build, err
}

// clusterOnRecord speaks for a cluster that may be down, unless its address has changed. It returns nil if it cannot.
func (a *App) clusterOnRecord(ctx context.Context) *core.ClusterIdentity {
	if a.Spec.Access.KubeConfig == nil {
		return &core.ClusterIdentity{}
	}
	recorded := inventory.ClusterOf(a.Status.Inventory)
	host, err := cluster.HostOf(ctx, a.Process.Refs, a.Watches, a.Name.Namespace, a.Spec.Access.KubeConfig)
	if recorded.Host == "" || err == nil && host != recorded.Host {
		return nil
	}
	return &recorded
}
