// Package reconciler takes a HelmRelease through its steps: find the chart and
// values, observe the release, decide on one action, and see it through. Helm's
// actions run as jobs beside the workers, and wake the object when they need it.
package reconciler

import (
	"context"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/keyring"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/window"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
)

type reconciler struct {
	options      Options
	process      *controller.Process
	connector    *cluster.Connector
	connections  helm.Connections
	runner       *helm.Runner
	charts       *watch.Pool[*sourcev1.HelmChart]
	fluxReleases *helm.FluxReleases
	sources      *sources.Reader
	artifacts    *artifact.Cache
	keyring      keyring.Keyring
	graph        *depgraph.Graph
}

// state is what is remembered of one HelmRelease between passes.
type state struct {
	// generation is the spec that the four below were compiled from.
	generation int64
	ignore     apply.IgnoreRules
	rules      health.Rules
	readyExprs depgraph.ReadyExprs
	calendar   window.Calendar

	// request is the last reconcile request that was acted on. Its echo may come later.
	request string
	// chartWritten is the resourceVersion of our last write to the HelmChart.
	chartWritten string
	want         *want
	// secrets holds every secret value that the release is known to contain, and all that trace suspects.
	secrets *redact.Set
	trace   *trace
	// settled is the storage of the last revision that was found as wanted, so that secrets has all of its own.
	settled types.UID
	// withoutRemoteFlux is the storage of a revision of Flux's whose cluster does not serve Flux's HelmReleases.
	withoutRemoteFlux types.UID
	stored            *helm.Stored
	job               *job
	// obstacle is what the last job ran into with the present inputs.
	obstacle obstacle

	// converged is the revision that memory is about.
	converged *helm.Release
	memory    converge.Memory
	monitor   *health.Monitor

	// These are when something began that gets a moment to pass by itself.
	waitingSince, pendingSince, deletedAt time.Time
	// relabelAt is when a refused change of the install's id may be tried again.
	relabelAt time.Time
}

// obstacle keeps a job from being started again and again to the same end.
type obstacle struct {
	// err is returned until retryAt. It is nil for the pause after a failure that the status has.
	err     error
	retryAt time.Time
	repeats int
	// mishaps counts the revisions that have failed through the API server's fault.
	mishaps int
	// held is the plan that the upgrade waits for.
	held *plan.Proposal
	// foreseen is what a trial found that the install or upgrade would do.
	foreseen *foreseen
	// renamed says that the chart has another name than the release's.
	renamed *helm.ChartRenamedError
}

// Close ends the job of a HelmRelease that is gone.
func (s *state) Close() {
	if s.job != nil {
		s.job.Cancel()
	}
}

type pass = lifecycle.Pass[*helmv1.HelmRelease, state]

// run is one pass over one HelmRelease.
type run struct {
	*reconciler
	*pass
	*delivery.Report
	hr         *helmv1.HelmRelease
	name       types.NamespacedName
	connection *helm.Connection
	cluster    core.ClusterIdentity
	inventory  inventory.Set
	// want is nil if the chart or the values cannot be had.
	want   *want
	stored *helm.Stored
	// chartIsAsked says that our HelmChart has yet to answer the reconcile request.
	chartIsAsked bool
	// fluxVouches says that Flux has post-rendered the newest revision as the spec asks.
	fluxVouches bool
}

func (r *reconciler) newRun(p *pass) *run {
	if p.State.secrets == nil {
		p.State.secrets, p.State.trace, p.State.monitor = &redact.Set{}, &trace{}, &health.Monitor{}
		p.State.secrets.Include(&p.State.trace.Values)
	}
	p.Mask = &redact.Set{}
	p.Mask.Include(&p.State.trace.Names)
	return &run{reconciler: r, pass: p, Report: delivery.NewReport(p), hr: p.Object, name: client.ObjectKeyFromObject(p.Object)}
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	run := r.newRun(p)
	result, err := run.reconcile(ctx)
	run.SyncPlanPages(ctx, r.process.Clients.Dynamic, helmv1.GroupVersion.WithKind(helmv1.HelmReleaseKind), p.Requested)
	// Whoever sees a request echoed takes Ready for the answer.
	if result.Undecided || run.chartIsAsked {
		p.Requested = false
	}
	return result, err
}

func (r *run) reconcile(ctx context.Context) (lifecycle.Result, error) {
	if err := r.connect(ctx); err != nil {
		return r.NotSynced(err)
	}
	if err := r.compileSpec(); err != nil {
		return r.NotSynced(err)
	}
	wantErr := r.findWant(ctx)
	if job := r.State.job; job != nil {
		if ended, err := r.tend(ctx); !ended || err != nil {
			return r.whileRunning(err)
		}
		// Its watches are released once this pass has taken them over.
		defer job.Cancel()
		if err := r.connect(ctx); err != nil {
			return r.NotSynced(err)
		}
	}
	r.takeRequests()
	if err := r.observe(ctx); err != nil {
		r.LoseSight()
		return r.NotSynced(err)
	}
	if claim, err := r.observeFlux(ctx); err != nil {
		return r.NotSynced(err)
	} else if claim != nil {
		return r.leaveToFlux(claim)
	}
	if wantErr != nil {
		return r.holdSteady(ctx, wantErr)
	}
	return r.act(ctx)
}

func (r *run) connect(ctx context.Context) error {
	access := cluster.Access{Namespace: r.hr.Namespace, ServiceAccountName: r.hr.Spec.ServiceAccountName, KubeConfig: r.hr.Spec.KubeConfig}
	var target *cluster.Target
	err := r.NoteLimits(ctx, r.Watches, r.options.tenancy)
	if err == nil {
		target, err = r.connector.Connect(ctx, r.Watches, access)
	}
	if err == nil {
		r.Mask.Include(target.Credentials)
		r.connection, err = r.connections.Get(r.Watches, target)
	}
	if err == nil {
		r.cluster, err = r.connector.IdentifyAsInstall(ctx, r.Watches, target.Cluster, r.process.Namespace)
	}
	if err != nil {
		r.LoseSight()
		return errclass.Retry(delivery.ReasonClusterUnavailable, err)
	}
	// A job goes on in the cluster that it began in, and what it leaves is on record there.
	if r.State.job == nil && r.NoteRetarget(r.cluster) {
		status := &r.hr.Status
		status.ReleaseIdentity, status.History, status.DeferredObjects, status.LastAttemptedInputs = helmv1.ReleaseIdentity{}, nil, nil, ""
		r.State.monitor.Reset(r.State.rules)
	}
	if r.State.job != nil {
		r.cluster = r.State.job.cluster
	}
	if err := r.relabel(ctx); err != nil {
		return err
	}
	r.inventory, err = inventory.Decode(r.hr.Status.Inventory)
	return err
}

// compileSpec refuses bad expressions before anything is written.
func (r *run) compileSpec() (err error) {
	if r.State.generation == r.hr.Generation {
		return nil
	}
	spec := &r.hr.Spec
	if r.State.ignore, err = apply.CompileIgnoreRules(spec.DriftDetection.Ignore); err != nil {
		return errclass.Terminal(core.InvalidSpecReason, err)
	}
	if r.State.calendar, err = window.Compile(spec.Sync.Windows); err != nil {
		return errclass.Terminal(core.InvalidSpecReason, err)
	}
	if r.State.readyExprs, err = depgraph.CompileReadyExprs(spec.DependsOn); err != nil {
		return errclass.Terminal(meta.InvalidCELExpressionReason, err)
	}
	if r.State.rules, err = health.CompileRules(spec.HealthCheckExprs); err != nil {
		return errclass.Terminal(meta.InvalidCELExpressionReason, err)
	}
	r.State.monitor.Reset(r.State.rules)
	r.State.memory.Distrust()
	r.State.generation = r.hr.Generation
	return nil
}

// takeRequests starts afresh if the inputs have changed, or a person asks for it.
func (r *run) takeRequests() {
	status := &r.hr.Status
	reset := r.hr.Annotations[helmv1.ResetRetriesAnnotation]
	request := r.hr.Annotations[core.ReconcileAnnotation]
	requested := r.Requested && request != r.State.request
	asked := requested || reset != "" && reset != status.LastHandledResetAt
	if asked || r.want != nil && r.want.inputs != status.LastAttemptedInputs {
		status.InstallFailures, status.UpgradeFailures, status.Failures = 0, 0, 0
		r.State.obstacle = obstacle{}
	}
	if reset != "" {
		status.LastHandledResetAt = reset
	}
	if r.want != nil {
		status.LastAttemptedInputs = r.want.inputs
	}
	if requested {
		r.State.request, r.State.stored = request, nil
		r.State.memory.Distrust()
	}
}
