package reconciler

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// quietWait is how long a Ready object waits for a dependency without saying
// so. After most commits the dependency is through sooner.
const quietWait = time.Second

func (r *run) dependant() depgraph.Dependant {
	return depgraph.Dependant{Kind: kustomizev1.KustomizationKind, Object: r.ks, DependsOn: r.ks.Spec.DependsOn, Source: desired.SourceOf(r.ks)}
}

// build returns what to apply, once the dependencies allow it.
func (r *run) build(ctx context.Context) (*desired.Set, error) {
	self := r.dependant()
	if err := r.graph.Validate(ctx, r.Watches, self); err != nil {
		return nil, err
	}
	source, err := r.builder.Source(ctx, r.Watches, r.ks)
	if err != nil {
		return nil, err
	}
	self.Artifact, r.Revision, r.artifactDigest = source.Artifact, source.Artifact.Revision, source.Artifact.Digest

	// Dependencies hold back changes only. A missing input is not reported while
	// they do, since one of them may be about to create it.
	inputs, inputsErr := r.builder.Gather(ctx, r.Watches, r.ks, source)
	if inputsErr != nil || inputs.ID != r.ks.Status.AppliedInputs {
		if err := r.graph.Await(ctx, r.Watches, self, r.State.readyExprs); err != nil {
			return nil, err
		}
	}
	r.State.waitingSince, r.ks.Status.LastAttemptedRevision = time.Time{}, r.Revision
	if inputsErr != nil {
		return nil, errclass.Retry(meta.BuildFailedReason, inputsErr)
	}

	previous := r.State.newest
	switch {
	case r.Requested || r.State.setFailed:
		// Substitution may have guessed a type before the kind's CRD was there.
		previous = nil
	case previous != nil && previous.InputsID == inputs.ID && !r.options.allowRemoteFiles:
		return previous, nil
	}
	set, err := r.builder.Build(ctx, desired.Request{
		Inputs: inputs, Cluster: r.target.Cluster, Watches: r.Watches, Previous: previous, Refresh: r.Requested, Key: r.keyLoader(ctx),
	})
	if err == nil {
		err = cmp.Or(errclass.Retry(meta.BuildFailedReason, set.Refusal), r.checkRoom(set))
	}
	if err != nil {
		return nil, err
	}
	return set, nil
}

// holdSteady goes on repairing drift and following health for what was applied
// last, while cause keeps anything newer from being applied.
func (r *run) holdSteady(ctx context.Context, cause error) (lifecycle.Result, error) {
	r.restoreAdmitted(ctx)
	if err := r.repair(ctx, cause); err != nil {
		return r.notSynced(err)
	}
	if reason, _ := errclass.Of(cause); reason == meta.DependencyNotReadyReason && r.wasReady && r.IsBrief(&r.State.waitingSince, quietWait) {
		return lifecycle.Result{Undecided: true}, nil
	}
	return r.notSynced(cause)
}

// repair writes no change. It fails only if the cluster cannot be reached.
func (r *run) repair(ctx context.Context, cause error) (err error) {
	var report converge.Report
	if set := r.State.set; set != nil {
		report, err = r.converge(ctx, set, round{repairOnly: true})
	}
	if err != nil && !errors.Is(err, cluster.ErrUnreachable) {
		r.Warn(delivery.ReasonDriftDetected, "Drift could not be repaired: "+err.Error())
		err = nil
	}
	if _, err := r.checkHealth(ctx, report, cmp.Or(err, cause)); errors.Is(err, cluster.ErrUnreachable) {
		return err
	}
	return nil
}
