// Package reconciler is the delivery engine's backend for Kustomizations: it builds with kustomize, and applies server-side in waves.
package reconciler

import (
	"context"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/kustomize-controller/internal/desired"
	"fairlead.dev/kustomize-controller/internal/namespace"
	"fairlead.dev/kustomize-controller/internal/platform"
)

type reconciler struct {
	engine           *delivery.Engine
	builder          *desired.Builder
	keeper           *artifact.Keeper
	platform         *platform.Finder
	allowRemoteFiles bool
}

// state is what is remembered of one Kustomization between passes.
type state struct {
	engine delivery.Memory
	builds
	// forget drops the Kustomization's builds from the caches that all share.
	forget func()
}

// builds is what holds for one cluster's address only.
type builds struct {
	host string
	// newest is the last build, and admitted the one that is applied. A rollback goes from failed to healthy.
	newest, admitted, failed, healthy *desired.Set
	// The status names those two by these contents, unless a write of it has been lost.
	admittedContent, healthyContent string
	// last spares Declare a build of its own.
	last outcome
	// applyFailed says that the last attempt to apply admitted has failed, and refusedSince when the server began to refuse it.
	applyFailed  bool
	refusedSince time.Time
	// restoreErr is why admitted could not be made again, until restoreAt.
	restoreErr error
	restoreAt  time.Time
	namespace  namespace.Creator
}

// Close is called by the driver when the Kustomization has gone.
func (s *state) Close() {
	if s.forget != nil {
		s.forget()
	}
}

type pass = lifecycle.Pass[*kustomizev1.Kustomization, state]

// backend implements delivery.Backend for one pass.
type backend struct {
	*reconciler
	*delivery.App
	ks    *kustomizev1.Kustomization
	state *state
	yield func() bool

	// Resolve sets inputs, and Render candidate. key is loaded on demand.
	inputs    desired.Inputs
	candidate *desired.Set
	key       plankey.Key
	// confined is the last build that confine has succeeded for, and heldTenants the objects of it that wait.
	confined    *desired.Set
	heldTenants platform.Held
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	b := r.newBackend(p)
	result, err := b.App.Reconcile(ctx, b)
	b.keepArtifacts(ctx)
	// Whoever sees a request echoed takes Ready for the answer.
	p.Requested = p.Requested && !result.Undecided
	return result, err
}

// Finalize implements lifecycle.Finalizer.
func (r *reconciler) Finalize(ctx context.Context, p *pass) error {
	b := r.newBackend(p)
	return errclass.Retry(meta.PruneFailedReason, b.App.Finalize(ctx, b))
}

func (r *reconciler) newBackend(p *pass) *backend {
	ks, state, name := p.Object, p.State, client.ObjectKeyFromObject(p.Object)
	if state.forget == nil {
		state.engine.SecretNames = &redact.Set{}
		state.forget = func() {
			r.builder.Renderer.Forget(name.String())
			r.keeper.Forget(name.String())
		}
	}
	if stored := ks.Status.Inventory; stored != nil {
		state.engine.SecretNames.Add(stored.SecretNames...)
	}
	migratePhase(ks)
	return &backend{reconciler: r, App: delivery.NewApp(r.engine, p, specOf(ks), &state.engine), ks: ks, state: state, yield: p.YieldIfQueueBusy}
}

func specOf(ks *kustomizev1.Kustomization) delivery.Spec {
	spec := &ks.Spec
	common := delivery.Spec{
		Access: desired.AccessOf(ks), DependsOn: spec.DependsOn, Sync: spec.Sync.Sync, Ignore: spec.Ignore,
		Wait: spec.Wait, HealthChecks: spec.HealthChecks, HealthCheckExprs: spec.HealthCheckExprs,
		Interval: spec.Interval.Duration, Timeout: ks.HealthTimeout(),
		Prune: spec.Prune, Guarded: spec.PruneGuard != core.PruneGuardDisabled, SelfHeal: spec.SelfHeals(), Force: spec.Force,
		RollsBack: spec.Sync.Rollback == kustomizev1.RollbackOnFailure, UsesSecrets: desired.UsesSecrets(ks),
		TargetNamespace: spec.TargetNamespace, Source: desired.SourceOf(ks).String(), Path: "./" + artifact.Clean(spec.Path),
		DeletesObjects: spec.DeletesObjects(), AwaitsTermination: spec.DeletionPolicy == kustomizev1.DeletionPolicyWaitForTermination,
	}
	// In Flux, wait replaces them.
	if spec.Wait && spec.Compatibility == core.CompatibilityFlux {
		common.HealthChecks = nil
	}
	return common
}

// migratePhase gives a phase to a status that was stored without one. A rollout that is under way finds its own.
func migratePhase(ks *kustomizev1.Kustomization) {
	switch status := &ks.Status; {
	case status.Phase != "":
	case status.RolledBack != nil:
		status.Phase = core.PhaseRolledBack
	case status.Rollout != nil && status.Rollout.Done, status.Rollout == nil && status.AppliedInputs != "" && lifecycle.IsReady(ks):
		status.Phase = core.PhaseSucceeded
	}
	if ks.Status.Rollout != nil {
		ks.Status.Rollout.Done = false
	}
}

// Remove implements delivery.Backend.
func (b *backend) Remove(ctx context.Context) error {
	if err := b.hookObserver().Await(ctx, b.Inventory, b.Spec.Timeout, hooks.PreSync, hooks.Sync, hooks.PostSync, hooks.SyncFail); err != nil {
		return err
	}
	err := b.DeleteAll(ctx)
	if set := b.state.admitted; set != nil {
		err = set.Secrets.Error(err)
	}
	return err
}

// Records implements delivery.Backend. A Kustomization labels nothing outside its inventory.
func (b *backend) Records(context.Context) (inventory.Set, error) { return nil, nil }

// Reset implements delivery.Backend.
func (b *backend) Reset() {
	status := &b.ks.Status
	status.AppliedInputs, status.LastAppliedRevision, status.Rollout, status.LastHealthy, status.RolledBack = "", "", nil, nil, nil
	b.state.builds = builds{}
}
