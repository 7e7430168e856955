// Package reconciler takes a Kustomization through its steps: build, apply,
// prune and health. The lifecycle driver does all else.
package reconciler

import (
	"context"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/delivery/window"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/kustomize-controller/internal/claims"
	"fairlead.dev/kustomize-controller/internal/desired"
)

const reasonApplied = "Applied"

type reconciler struct {
	options   Options
	process   *controller.Process
	connector *cluster.Connector
	builder   *desired.Builder
	graph     *depgraph.Graph
	claims    *claims.Finder
}

// state is what is remembered of one Kustomization between passes.
type state struct {
	// generation and host say what the rules and the monitor were set up for.
	generation int64
	host       string
	ignore     apply.IgnoreRules
	readyExprs depgraph.ReadyExprs
	calendar   window.Calendar

	// newest is the last build, and healthy the one that a rollback would go back to.
	newest, healthy *desired.Set
	// restoreErr is why set could not be made again, until restoreAt.
	restoreErr error
	restoreAt  time.Time
	// renewals say when to ask again that an artifact be kept, by digest.
	renewals map[string]time.Time

	// set is the last build that an apply was started for, and setFailed whether it failed.
	set       *desired.Set
	setFailed bool
	memory    converge.Memory
	monitor   health.Monitor
	// secretNames are those of all builds so far, since older objects may still be pruned.
	secretNames redact.Set

	// deleting is set once Finalize has begun to delete, and farewells holds what it has reported.
	deleting  bool
	farewells map[string]bool

	// These are when something began that gets a moment to pass by itself.
	waitingSince, conflictSince, deletedAt, handoverSince time.Time
	refusedSince, namespaceCheckedAt                      time.Time

	// relabelAt is when a refused change of the install's id may be tried again.
	relabelAt time.Time

	// forget drops the Kustomization's builds from the caches that all share.
	forget func()
}

// Close is called by the driver when the Kustomization has gone.
func (s *state) Close() {
	if s.forget != nil {
		s.forget()
	}
}

type pass = lifecycle.Pass[*kustomizev1.Kustomization, state]

// run is one pass over one Kustomization.
type run struct {
	*reconciler
	*pass
	*delivery.Report
	ks        *kustomizev1.Kustomization
	name      types.NamespacedName
	target    *cluster.Target
	identity  core.ClusterIdentity
	inventory inventory.Set
	// tentative holds the entries that this round has recorded ahead of writing them.
	tentative map[manifest.ID]bool
	started   time.Time
	// newSpec is true if the status does not describe this generation yet.
	newSpec bool
	// wasReady is true if the pass found the object Ready at this generation.
	wasReady bool
	// changed is true once a change from the source has been written.
	changed bool
	// wrote is like changed, but covers deletions and hooks, and only this pass.
	wrote bool

	// artifactDigest is the source's newest artifact, and latest its build. Either may be missing.
	artifactDigest string
	latest         *desired.Set
	key            plankey.Key
	barrier        plan.Barrier
	// waiting is true if latest waits as a plan, and approvedPlan names the plan being carried out.
	waiting      bool
	approvedPlan string
	// heldAtWave is the wave whose health the rollout waits for, if any.
	heldAtWave *int
	// heldTenants are not applied in this pass, and tenantsWait says why.
	heldTenants []manifest.ID
	tenantsWait error
}

func (r *reconciler) newRun(p *pass) *run {
	ks, name := p.Object, client.ObjectKeyFromObject(p.Object)
	p.State.forget = func() {
		r.builder.Renderer.Forget(name.String())
		r.claims.Forget(name)
	}
	if stored := ks.Status.Inventory; stored != nil {
		p.State.secretNames.Add(stored.SecretNames...)
	}
	p.Mask = &redact.Set{}
	// Nearly every message names objects, and a name can hold a secret value.
	p.Mask.Include(&p.State.secretNames)
	return &run{
		reconciler: r, pass: p, Report: delivery.NewReport(p), ks: ks, name: name, started: p.Now(),
		newSpec:  ks.Status.ObservedGeneration != ks.Generation,
		wasReady: apimeta.IsStatusConditionTrue(ks.Status.Conditions, meta.ReadyCondition) && ks.Status.ObservedGeneration == ks.Generation,
	}
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	run := r.newRun(p)
	result, err := run.reconcile(ctx)
	run.SyncPlanPages(ctx, r.process.Clients.Dynamic, kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind), p.Requested)
	if artifact.IsOutage(err) {
		p.WakeAt(p.Now().Add(artifact.OutageRetry))
	}
	return result, err
}

func (r *run) reconcile(ctx context.Context) (lifecycle.Result, error) {
	if err := r.prepare(ctx); err != nil {
		r.LoseSight()
		return r.notSynced(err)
	}
	defer r.keepArtifacts(ctx)
	var err error
	if r.latest, err = r.build(ctx); err != nil {
		return r.holdSteady(ctx, err)
	}
	untouched := r.isUntouchedByCommit()
	r.State.newest = r.latest
	if untouched && r.GiveWay() {
		return lifecycle.Result{}, nil
	}
	r.State.secretNames.Add(r.latest.SecretNames.Values()...)
	r.NoteTranslation(r.latest.Translation)
	r.barrier = plan.BarrierAt(r.ks.Spec.Sync.Mode, r.State.calendar, r.Now())
	return r.control(ctx)
}

// isUntouchedByCommit reports whether a build has just been made that only has a new revision to report.
func (r *run) isUntouchedByCommit() bool {
	applied := r.State.set
	return r.wasReady && !r.Requested && applied != nil && r.latest != r.State.newest && r.latest.Fingerprint == applied.Fingerprint
}

func (r *run) prepare(ctx context.Context) error {
	if err := r.connect(ctx); err != nil {
		return errclass.Retry(delivery.ReasonClusterUnavailable, err)
	}
	if r.NoteRetarget(r.identity) {
		r.startAfresh()
	}
	if err := r.relabel(ctx); err != nil {
		return err
	}
	if err := r.loadInventory(); err != nil {
		return err
	}
	return r.compileSpec()
}

// compileSpec refuses bad expressions before anything is written.
func (r *run) compileSpec() (err error) {
	if r.Requested || r.State.generation != r.ks.Generation {
		r.State.memory.Distrust()
	}
	if r.State.generation == r.ks.Generation && r.State.host == r.target.Host {
		return nil
	}
	if r.State.host != r.target.Host {
		// What was built for one address must never be repaired onto another.
		r.State.set, r.State.newest, r.State.healthy = nil, nil, nil
	}
	spec := &r.ks.Spec
	if r.State.ignore, err = apply.CompileIgnoreRules(spec.Ignore); err != nil {
		return errclass.Terminal(core.InvalidSpecReason, err)
	}
	if r.State.calendar, err = window.Compile(spec.Sync.Windows); err != nil {
		return errclass.Terminal(core.InvalidSpecReason, err)
	}
	if r.State.readyExprs, err = depgraph.CompileReadyExprs(spec.DependsOn); err != nil {
		return errclass.Terminal(meta.InvalidCELExpressionReason, err)
	}
	rules, err := health.CompileRules(spec.HealthCheckExprs)
	if err != nil {
		return errclass.Terminal(meta.InvalidCELExpressionReason, err)
	}
	r.State.monitor.Reset(rules)
	r.State.generation, r.State.host, r.State.namespaceCheckedAt = r.ks.Generation, r.target.Host, time.Time{}
	return nil
}
