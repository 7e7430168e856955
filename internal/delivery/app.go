package delivery

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/delivery/window"
	"fairlead.dev/internal/redact"
)

// Spec is what an app of either kind asks of the engine.
type Spec struct {
	Access           cluster.Access
	DependsOn        []core.Dependency
	Sync             core.Sync
	Ignore           []core.IgnoreRule
	HealthCheckExprs []core.HealthCheckExpr
	// Wait has Ready wait for all objects, and HealthChecks for those that they name.
	Wait         bool
	HealthChecks []core.ObjectReference
	// Timeout bounds each wait for health, and for objects to go.
	Interval, Timeout time.Duration

	Prune, Guarded, SelfHeal, Force, RollsBack bool
	// Atomic says that the backend writes a revision as a whole, with its deletions, as Helm does. The guard then holds all of it.
	Atomic bool
	// TargetNamespace is never pruned. A change of Source or Path puts deletions up for approval.
	TargetNamespace, Source, Path string
	// UsesSecrets says that objects may hold secret values, of which nothing is known while no revision is at hand.
	UsesSecrets bool

	// DeletesObjects says that the objects go with the app, and AwaitsTermination that it stays until they are gone.
	DeletesObjects, AwaitsTermination bool
	// Release names the Helm release that goes with it too.
	Release string
}

// Memory is what the engine remembers of an app between passes. It is only a cache: what a restart needs is in the status.
type Memory struct {
	Objects converge.Memory
	Monitor *health.Monitor
	// SecretNames are those of all revisions so far, since older objects may still be pruned.
	SecretNames *redact.Set
	// Pinned keeps the app in a cluster for as long as work runs there beside the passes.
	Pinned *Place

	// generation and host say what the next four were compiled for.
	generation int64
	host       string
	Rules      health.Rules
	ignore     apply.IgnoreRules
	readyExprs depgraph.ReadyExprs
	calendar   window.Calendar

	// These are when a grace period began.
	waitingSince, conflictSince, deletedAt, handoverSince, askingSince, undeclaredSince time.Time
	// moves is about the deletions that other apps are asked about.
	moves ownership.Memory
	// appliedInputs tells which sources, ConfigMaps and Secrets a build would change.
	appliedInputs ownership.AppliedInputs
	// warnedOfAsking says that the wait since askingSince has been warned of.
	warnedOfAsking bool
	// relabelAt is when a refused change of the install's id may be tried again.
	relabelAt time.Time
	// deleting is set once finalizing has begun to delete, and sentEvents holds what it has reported.
	deleting   bool
	sentEvents map[string]bool
}

// Place is the cluster that an app applies to, and as whom.
type Place struct {
	Target  *cluster.Target
	Cluster core.ClusterIdentity
}

// IsLocal reports whether that is the cluster that the app itself is in.
func (p Place) IsLocal() bool { return p.Cluster == core.ClusterIdentity{} }

// Reporter is the part of a lifecycle.Pass that is the same for all kinds.
type Reporter interface {
	report.Recorder
	Now() time.Time
	WakeAt(time.Time)
	RetryAt(time.Time)
	Save(ctx context.Context) error
	Checkpoint(ctx context.Context, message string) error
}

// App is one pass over one Kustomization or HelmRelease.
type App struct {
	*Engine
	Reporter
	*report.Report
	Object core.Deliverer
	Name   types.NamespacedName
	Spec   Spec
	Status *core.DeliveryStatus
	Memory *Memory
	// backend is set when the pass begins.
	backend Backend
	// stopEarlyWrite calls off what declareEarly has scheduled.
	stopEarlyWrite func()

	// These are the lifecycle.Pass's.
	Watches              *watch.Subscriber
	Mask                 *redact.Set
	Requested, suspended bool
	eventRevision        *string

	started time.Time
	// wasReady says that the app was Ready for its spec, and that nothing has been written since.
	wasReady bool

	// Connect sets these.
	Place
	Inventory  inventory.Set
	identified bool
	// prepare sets this.
	barrier plan.Barrier
	// settings identifies the spec and the variables of the candidate, once they are resolved.
	settings string

	// round and health are the last look at the admitted revision's objects, or nil.
	round  *converge.Report
	health *health.Report
	// mustSave says that the status has to be saved before the next write.
	mustSave bool
	// wrote says that a change from the source has reached the cluster in this pass, and carriedOut names the plan that let it.
	wrote      bool
	carriedOut string
	// wholePlan has all objects of a waiting plan that the status has truncated.
	wholePlan []core.PlannedObject
	// askedReceivers says that this pass has asked the other apps about a deletion.
	askedReceivers bool
}

// NewApp starts the engine's part of a pass.
func NewApp[T core.Deliverer, S any](engine *Engine, pass *lifecycle.Pass[T, S], spec Spec, memory *Memory) *App {
	if memory.Monitor == nil {
		memory.Monitor = &health.Monitor{}
	}
	// Nearly every message names objects, and a name can hold a secret value.
	pass.Mask = &redact.Set{}
	pass.Mask.Include(memory.SecretNames)
	obj := pass.Object
	return &App{
		Engine: engine, Reporter: pass, Report: report.New(pass, obj, pass.Mask),
		Object: obj, Name: client.ObjectKeyFromObject(obj), Spec: spec, Status: obj.Delivery(), Memory: memory,
		Watches: pass.Watches, Mask: pass.Mask, Requested: pass.Requested, suspended: pass.Suspended, eventRevision: &pass.Revision,
		started: pass.Now(), wasReady: lifecycle.IsReady(obj), stopEarlyWrite: func() {},
	}
}

// InGracePeriod starts a grace period at *since, unless one has begun, and reports whether it still runs.
// If so, the app is woken when it ends.
func (a *App) InGracePeriod(since *time.Time, length time.Duration) bool {
	if since.IsZero() {
		*since = a.Now()
	}
	end := since.Add(length)
	if !a.Now().Before(end) {
		return false
	}
	a.WakeAt(end)
	return true
}
