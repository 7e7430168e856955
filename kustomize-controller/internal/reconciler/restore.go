package reconciler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/kustomize-controller/internal/desired"
)

const (
	restoreRetry = 15 * time.Second
	// keepRenewal is well inside the time for which source-controller keeps an artifact on request.
	keepRenewal = time.Hour
)

// rebuild makes an earlier build again. Its content must come out the same,
// which is what guarantees that nothing unapproved slips in with it.
func (r *run) rebuild(ctx context.Context, artifact core.Artifact, content string) (*desired.Set, error) {
	if err := r.loadKey(ctx); err != nil {
		return nil, err
	}
	inputs, err := r.builder.Gather(ctx, r.Watches, r.ks, sources.Source{Artifact: artifact})
	var set *desired.Set
	if err == nil {
		set, err = r.builder.Build(ctx, desired.Request{Inputs: inputs, Cluster: r.target.Cluster, Watches: r.Watches, Key: r.keyLoader(ctx)})
	}
	if err == nil && r.contentOf(set) != content {
		err = errors.New("it builds differently with today's spec and variables")
	}
	if err != nil {
		return nil, fmt.Errorf("revision %s could not be had again: %w", artifact.Revision, err)
	}
	return set, nil
}

// restoreAdmitted brings the admitted build back into memory after a restart, if it can.
func (r *run) restoreAdmitted(ctx context.Context) {
	status := &r.ks.Status
	if r.State.set != nil || status.Admitted == nil || status.Rollout == nil {
		return
	}
	if r.Requested || !r.Now().Before(r.State.restoreAt) {
		set, err := r.rebuild(ctx, status.Rollout.Artifact, status.Admitted.Content)
		if r.State.restoreErr, r.State.restoreAt = err, r.Now().Add(restoreRetry); err == nil {
			r.adopt(set)
			// This round only fills the memory. The next one reports any trouble.
			_, _ = r.converge(ctx, set, round{repairOnly: true})
			return
		}
	}
	r.WakeAt(r.State.restoreAt)
}

func (r *run) whyNoBuild() string {
	if r.State.restoreErr != nil {
		return r.State.restoreErr.Error()
	}
	return "the controller has no build to repair from"
}

// keepArtifacts asks source-controller to keep the replaced artifacts that a restart would need.
func (r *run) keepArtifacts(ctx context.Context) {
	var needed []core.Artifact
	if rollout := r.ks.Status.Rollout; rollout != nil {
		needed = append(needed, rollout.Artifact)
	}
	if healthy := r.ks.Status.LastHealthy; healthy != nil {
		needed = append(needed, healthy.Artifact)
	}
	renewals := map[string]time.Time{}
	for _, artifact := range needed {
		if r.artifactDigest == "" || artifact.Digest == r.artifactDigest {
			continue
		}
		due, asked := renewals[artifact.Digest]
		if !asked {
			due = r.State.renewals[artifact.Digest]
		}
		if !r.Now().Before(due) {
			due = r.Now().Add(keepRenewal)
			// The build is in memory, so a failure matters only after a restart, and is reported then.
			if r.builder.Artifacts.Keep(ctx, artifact) != nil {
				due = r.Now().Add(restoreRetry)
			}
		}
		renewals[artifact.Digest] = due
		r.WakeAt(due)
	}
	r.State.renewals = renewals
}
