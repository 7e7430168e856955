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

const restoreRetry = 15 * time.Second

// rebuild makes an earlier build again. Its content must come out the same,
// which is what guarantees that nothing unapproved slips in with it.
func (b *backend) rebuild(ctx context.Context, artifact core.Artifact, content string) (*desired.Set, error) {
	if _, err := b.loadKey(ctx); err != nil {
		return nil, err
	}
	inputs, err := b.builder.Gather(ctx, b.Watches, b.ks, sources.Source{Artifact: artifact})
	var set *desired.Set
	if err == nil {
		set, err = b.builder.Build(ctx, b.buildRequest(ctx, inputs))
	}
	if err == nil && b.contentOf(set) != content {
		err = errors.New("it builds differently with today's spec and variables")
	}
	if err != nil {
		return nil, fmt.Errorf("revision %s could not be had again: %w", artifact.Revision, err)
	}
	return set, nil
}

// restoreAdmitted brings the admitted build back into memory after a restart, or says why it cannot.
func (b *backend) restoreAdmitted(ctx context.Context) error {
	status := &b.ks.Status
	switch {
	case b.state.admitted != nil:
		return nil
	case status.Admitted == nil || status.Rollout == nil:
		return errors.New("the controller has no build to repair from")
	case b.state.restoreErr == nil || b.Requested || !b.Now().Before(b.state.restoreAt):
		set, err := b.rebuild(ctx, status.Rollout.Artifact, status.Admitted.Content)
		if b.state.restoreErr, b.state.restoreAt = err, b.Now().Add(restoreRetry); err == nil {
			b.adopt(set, status.Admitted.Content)
			return nil
		}
	}
	b.WakeAt(b.state.restoreAt)
	return b.state.restoreErr
}

// keepArtifacts has source-controller keep the artifacts that a restart would need.
func (b *backend) keepArtifacts(ctx context.Context) {
	var needed []core.Artifact
	if rollout := b.ks.Status.Rollout; rollout != nil {
		needed = append(needed, rollout.Artifact)
	}
	if healthy := b.ks.Status.LastHealthy; healthy != nil {
		needed = append(needed, healthy.Artifact)
	}
	b.WakeAt(b.keeper.Keep(ctx, b.Name.String(), b.Now(), needed...))
}
