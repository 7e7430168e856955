package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/window"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

const relabelPause = time.Minute

func (a *App) prepare(ctx context.Context) error {
	if err := a.Connect(ctx); err != nil {
		return err
	}
	if err := a.compileSpec(); err != nil {
		a.endWaitingPlan()
		return err
	}
	if a.Requested || a.Object.Lifecycle().ObservedGeneration != a.Object.GetGeneration() {
		a.Status.HealthDeadline = nil
	}
	a.barrier = plan.BarrierAt(a.Spec.Sync.Mode, a.Memory.calendar, a.Now())
	return nil
}

// Connect sets the app's Place and Inventory. It starts afresh if the spec now leads to another cluster.
func (a *App) Connect(ctx context.Context) error {
	if err := a.findPlace(ctx); err != nil {
		return err
	}
	if IsRetargeted(a.Status, a.Cluster) {
		if left := lifecycle.ListInventory(a.Status); left != "" {
			a.Warn(core.OrphanedReason, fmt.Sprintf("Now applying to another cluster. Left behind in %s: %s", a.recordedCluster(), left))
		}
		a.MarkHealthUnknown()
		plan.End(a.Status)
		// The inventory would name the wrong objects in the new cluster.
		a.Status.Inventory, a.Status.PruneBaseline, a.Status.HealthDeadline, a.Status.Admitted, a.Status.Phase = nil, nil, nil, nil, ""
		a.wasReady = false
		a.Memory.Objects = converge.Memory{}
		a.Memory.Monitor.Reset(a.Memory.Rules)
		a.backend.Reset()
	}
	return a.loadInventory(ctx)
}

func (a *App) findPlace(ctx context.Context) (err error) {
	if err = a.observeLimits(ctx); err == nil {
		a.Target, err = a.Connector.Connect(ctx, a.Watches, a.Spec.Access)
	}
	if err == nil {
		a.Mask.Include(a.Target.Credentials)
		a.Cluster, err = a.Connector.IdentifyAsInstall(ctx, a.Watches, a.Target.Cluster, a.Process.Namespace)
	}
	a.identified = err == nil
	if pinned := a.Memory.Pinned; pinned != nil && err == nil {
		a.Place = *pinned
		a.Mask.Include(a.Target.Credentials)
	}
	return errclass.Retry(core.ClusterUnavailableReason, err)
}

// observeLimits shows the limits from Flux that hold for the app. It fails if they have been lost.
func (a *App) observeLimits(ctx context.Context) error {
	wasConfined := apimeta.IsStatusConditionTrue(a.Object.Lifecycle().Conditions, core.ConfinedCondition)
	if err := a.Tenancy.CheckNotLost(ctx, a.Watches, a.Name.Namespace, wasConfined); err != nil {
		return err
	}
	switch flags, err := a.Tenancy.FluxFlagsIn(ctx, a.Watches, a.Name.Namespace); {
	case err != nil:
		return err
	case flags.String() == "":
		a.Forget(core.ConfinedCondition)
	default:
		a.Observe(core.ConfinedCondition, metav1.ConditionTrue, "FluxLimits",
			fmt.Sprintf("%s, from the ConfigMap %s/%s", flags, a.Tenancy.Namespace(), cluster.FluxLimitsName))
	}
	return nil
}

// IsRetargeted reports whether the inventory is about another cluster than now.
func IsRetargeted(status *core.DeliveryStatus, now core.ClusterIdentity) bool {
	return status.Inventory != nil && !cluster.Same(inventory.ClusterOf(status.Inventory), now)
}

func (a *App) recordedCluster() string {
	return cmp.Or(inventory.ClusterOf(a.Status.Inventory).Host, "the controller's own cluster")
}

// Owner is what the labels of the app's objects say.
func (a *App) Owner() tracker.Owner {
	return tracker.Owner{NamespacedName: a.Name, Install: a.Cluster.Install}
}

// self is the app as an object that it might apply itself. In another cluster it is no object.
func (a *App) self() manifest.ID {
	if !a.IsLocal() {
		return manifest.ID{}
	}
	return a.id()
}

func (a *App) id() manifest.ID {
	return manifest.ID{Group: a.Kind.Group, Kind: a.Kind.Kind, Namespace: a.Name.Namespace, Name: a.Name.Name}
}

func (a *App) loadInventory(ctx context.Context) (err error) {
	if stored := a.Status.Inventory; inventory.NeedsRelabel(stored, a.Owner()) {
		err = a.relabel(ctx)
		a.Cluster.Install = stored.Cluster.Install
	}
	if err == nil {
		a.Inventory, err = inventory.Decode(a.Status.Inventory)
	}
	return err
}

// relabel gives the objects the install's current id. If that is refused, the app goes on with the old id,
// since only its next commit may mend the cause.
func (a *App) relabel(ctx context.Context) error {
	if a.Now().Before(a.Memory.relabelAt) {
		a.WakeAt(a.Memory.relabelAt)
		return nil
	}
	records, err := a.backend.Records(ctx)
	if err != nil {
		return err
	}
	relabeller := inventory.Relabeller{Target: a.Target, Watches: a.Watches, Owner: a.Owner(), FieldManager: a.Kind.FieldManager}
	if err = relabeller.Relabel(ctx, a.Status.Inventory, records); errors.Is(err, inventory.ErrRelabelRefused) {
		a.Warn(core.RelabelFailedReason, err.Error())
		a.Memory.relabelAt, err = a.Now().Add(relabelPause), nil
	}
	return err
}

// compileSpec refuses bad expressions before anything is written.
func (a *App) compileSpec() (err error) {
	memory, generation := a.Memory, a.Object.GetGeneration()
	if a.Requested || memory.generation != generation {
		memory.Objects.Invalidate()
	}
	if memory.generation == generation && memory.host == a.Target.Host {
		return nil
	}
	if memory.ignore, err = apply.CompileIgnoreRules(a.Spec.Ignore); err != nil {
		return errclass.Terminal(core.InvalidSpecReason, err)
	}
	if memory.calendar, err = window.Compile(a.Spec.Sync.Windows); err != nil {
		return errclass.Terminal(core.InvalidSpecReason, err)
	}
	if memory.readyExprs, err = depgraph.CompileReadyExprs(a.Spec.DependsOn); err != nil {
		return errclass.Terminal(meta.InvalidCELExpressionReason, err)
	}
	if memory.Rules, err = health.CompileRules(a.Spec.HealthCheckExprs); err != nil {
		return errclass.Terminal(meta.InvalidCELExpressionReason, err)
	}
	memory.Monitor.Reset(memory.Rules)
	memory.generation, memory.host = generation, a.Target.Host
	return nil
}
