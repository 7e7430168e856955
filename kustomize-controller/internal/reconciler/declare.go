package reconciler

import (
	"context"
	"errors"
	"time"

	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// rebuildAfter is how long a failed build answers for its inputs.
const rebuildAfter = time.Minute

// outcome is the last build of some inputs, whether or not it may be applied.
type outcome struct {
	inputsID string
	set      *desired.Set
	err      error
	at       time.Time
}

// ObserveSuspended implements lifecycle.SuspendedObserver.
func (r *reconciler) ObserveSuspended(ctx context.Context, p *pass) {
	b := r.newBackend(p)
	b.DeclareSuspended(ctx, b)
	b.keepArtifacts(ctx)
}

// Declare implements delivery.Backend.
func (b *backend) Declare(ctx context.Context, source sources.Source) (ownership.Build, error) {
	inputs, err := b.builder.Gather(ctx, b.Watches, b.ks, source)
	if err != nil {
		return ownership.Build{}, err
	}
	last, lasts := &b.state.last, rebuildAfter
	if artifact.IsOutage(last.err) {
		lasts = artifact.OutageRetry
	}
	if last.inputsID != inputs.ID || last.err != nil && b.Now().Sub(last.at) >= lasts {
		if b.Target == nil {
			return ownership.Build{}, errors.New("its cluster is not at hand")
		}
		set, err := b.builder.Build(ctx, desired.Request{Inputs: inputs, Cluster: b.Target.Cluster, Watches: b.Watches, Previous: b.state.newest})
		if ctx.Err() != nil {
			return ownership.Build{}, ctx.Err()
		}
		*last = outcome{inputsID: inputs.ID, set: set, err: err, at: b.Now()}
	}
	if artifact.IsOutage(last.err) {
		b.WakeAt(b.Now().Add(artifact.OutageRetry))
	}
	if last.err != nil {
		return ownership.Build{}, last.err
	}
	return ownership.Build{
		Objects: last.set.Objects, Withheld: last.set.Withheld, Secrets: last.set.Secrets, SecretNames: last.set.SecretNames,
		Applied: inputs.ID == b.ks.Status.AppliedInputs,
	}, nil
}
