// Package reconciler is the delivery engine's backend for HelmReleases. Helm's library blocks until a rollout ends, so its
// actions run as jobs beside the passes. A job wakes the HelmRelease when it has a revision to propose, news or an outcome.
package reconciler

import (
	"context"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/helm-controller/internal/chartsource"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/desired"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
)

type reconciler struct {
	engine       *delivery.Engine
	connections  helm.Connections
	runner       *helm.Runner
	charts       *watch.Pool[*sourcev1.HelmChart]
	fluxReleases *helm.FluxReleases
}

// state is what is remembered of one HelmRelease between passes.
type state struct {
	engine delivery.Memory
	// request is the last reconcile request that was acted on. Its echo may come later.
	request string
	// chartWritten is the resourceVersion of our last write to the HelmChart.
	chartWritten string
	want         *desired.Release
	// secrets are the tracer's.
	secrets *redact.Set
	tracer  *desired.Tracer

	stored *helm.Stored
	// converged is the revision that the engine's memory of objects is about.
	converged *helm.Release
	// settled is the storage of the last revision that was found as wanted, so that secrets has all of its own.
	settled types.UID
	// lookedUp is the last revision that this process has made with no other secret values than those from lookup.
	lookedUp *helmv1.Snapshot
	// withoutRemoteFlux is the storage of a revision of Flux's whose cluster does not serve Flux's HelmReleases.
	withoutRemoteFlux types.UID

	// job is the one action that may write. check renders the candidate meanwhile.
	job, check *job
	// attempt is about the candidate, and upkeep about all other jobs.
	attempt attempt
	upkeep  backoff
	listing listing
	// These are when a grace period began.
	pendingSince, conflictSince time.Time
}

// Close ends the jobs of a HelmRelease that is gone.
func (s *state) Close() {
	s.job.cancel()
	s.check.cancel()
	s.listing.cancel()
}

type pass = lifecycle.Pass[*helmv1.HelmRelease, state]

// backend implements delivery.Backend for one pass.
type backend struct {
	*reconciler
	*delivery.App
	hr    *helmv1.HelmRelease
	state *state
	fence *fence.Gate
	chart chartsource.Finder
	// phaseBefore is the phase that the pass began in.
	phaseBefore core.Phase

	// Resolve sets these. want is nil if the chart or the values cannot be had, and step is about want.
	connection *helm.Connection
	want       *desired.Release
	stored     *helm.Stored
	step       decide.Step
	// isOurs says that the release could be read, and that nobody else is at work on it.
	isOurs bool
	// fluxVouches says that Flux has post-rendered the newest revision as the spec asks.
	fluxVouches bool
	// answer is for the proposal that the job waits with, if any.
	answer *answer
	// ended is the job whose outcome this pass has recorded.
	ended *job

	// Render sets these. isCurrent says that want leaves nothing to release, and rendered is the candidate as a job has proposed it.
	isCurrent bool
	rendered  *helm.Proposal
	admitted  *rollout.Revision
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	b := r.newBackend(p)
	result, err := b.App.Reconcile(ctx, b)
	// Whoever sees a request echoed takes Ready for the answer.
	p.Requested = p.Requested && !result.Undecided && !b.chart.IsAsked
	if err := b.answerProposal(ctx, result); err != nil {
		return lifecycle.Result{}, err
	}
	return result, err
}

func (r *reconciler) newBackend(p *pass) *backend {
	hr, state := p.Object, p.State
	if state.secrets == nil {
		state.tracer = desired.NewTracer(r.engine.Artifacts.Download)
		state.secrets, state.engine.SecretNames = &state.tracer.Secrets, &state.tracer.Derived.Names
	}
	// A status that was stored without a phase finds its own, but for this one.
	if hr.Status.Phase == "" && apimeta.IsStatusConditionTrue(hr.Status.Conditions, helmv1.RemediatedCondition) {
		hr.Status.Phase = core.PhaseRolledBack
	}
	app := delivery.NewApp(r.engine, p, specOf(hr), &state.engine)
	return &backend{
		reconciler: r, App: app, hr: hr, state: state, fence: p.Fence, phaseBefore: hr.Status.Phase,
		chart: chartsource.Finder{App: app, Release: hr, Charts: r.charts, Written: &state.chartWritten},
	}
}

func specOf(hr *helmv1.HelmRelease) delivery.Spec {
	spec := &hr.Spec
	common := delivery.Spec{
		Access:    cluster.Access{Namespace: hr.Namespace, ServiceAccountName: spec.ServiceAccountName, KubeConfig: spec.KubeConfig},
		DependsOn: spec.DependsOn, Sync: spec.Sync, Ignore: spec.DriftDetection.Ignore, HealthCheckExprs: spec.HealthCheckExprs,
		Interval: spec.Interval.Duration, Timeout: spec.TimeoutOr(nil),
		Guarded: spec.PruneGuard != core.PruneGuardDisabled, SelfHeal: driftMode(spec) != helmv1.DriftDetectionWarn,
		Prune: true, RollsBack: true, Atomic: true, DeletesObjects: true,
	}
	if hr.Status.ReleaseName != "" {
		common.Release = hr.Status.TargetNamespace + "/" + hr.Status.ReleaseName
	}
	return common
}

// driftMode is driftDetection.mode, as far as sync.selfHeal has not overruled it.
func driftMode(spec *helmv1.HelmReleaseSpec) helmv1.DriftDetectionMode {
	switch selfHeal := spec.Sync.SelfHeal; {
	case selfHeal == nil:
		return spec.DriftDetection.Mode
	case *selfHeal:
		return helmv1.DriftDetectionEnabled
	}
	return helmv1.DriftDetectionWarn
}

func (b *backend) connectHelm() (err error) {
	b.connection, err = b.connections.Get(b.Watches, b.Target)
	return errclass.Retry(core.ClusterUnavailableReason, err)
}

// Records implements delivery.Backend. Helm's storage names the owner too.
func (b *backend) Records(ctx context.Context) (inventory.Set, error) {
	if err := b.connectHelm(); err != nil || b.hr.Status.ReleaseName == "" {
		return nil, err
	}
	return b.connection.StorageSecrets(ctx, b.hr.Status.ReleaseIdentity)
}

// Reset implements delivery.Backend.
func (b *backend) Reset() {
	status := &b.hr.Status
	status.ReleaseIdentity, status.History, status.DeferredObjects, status.LastAttemptedInputs = helmv1.ReleaseIdentity{}, nil, nil, ""
	b.record().ForgetFailures()
	b.state.attempt, b.state.upkeep = attempt{}, backoff{}
}
