package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/kustomize-controller/internal/desired"
)

const reasonRolledBack = "RolledBack"

// RollBack implements delivery.Backend. It makes the last healthy build the admitted one, whose hooks and waves are not run again.
func (b *backend) RollBack(ctx context.Context, cause error) (bool, error) {
	status, failed := &b.ks.Status, b.state.admitted
	healthy, err := b.lastHealthy(ctx)
	if err != nil {
		// A replaced artifact that is gone does not come back, but a server that is away does.
		if artifact.IsOutage(err) && !errors.Is(err, artifact.ErrNotFound) {
			b.WakeAt(b.Now().Add(artifact.OutageRetry))
		}
		return false, fmt.Errorf("%w. It was not rolled back: %s", cause, err.Error())
	}
	status.RolledBack = &kustomizev1.RolledBack{
		Revision: failed.Source.Artifact.Revision, Content: status.Admitted.Content, Created: status.Rollout.Created, Message: b.Mask.Text(cause.Error()),
	}
	status.Admitted, status.HealthDeadline, status.AppliedInputs = &core.Admission{Content: status.LastHealthy.Content}, nil, ""
	status.Rollout.Failed, status.Rollout.Created, b.state.failed, b.state.refusedSince = true, nil, failed, time.Time{}
	b.adopt(healthy, status.Admitted.Content)
	return true, nil
}

func (b *backend) lastHealthy(ctx context.Context) (_ *desired.Set, err error) {
	healthy, admitted := b.ks.Status.LastHealthy, b.Status.Admitted
	if healthy == nil || admitted == nil || healthy.Content == admitted.Content {
		return nil, errors.New("no other revision has been healthy")
	}
	if b.state.healthy == nil || b.state.healthyContent != healthy.Content {
		b.state.healthyContent = healthy.Content
		b.state.healthy, err = b.rebuild(ctx, healthy.Artifact, healthy.Content)
	}
	return b.state.healthy, err
}

// vouch ends a verification. A suspended object is no evidence for a manifest that a rollback would come to rely on.
func (b *backend) vouch(ctx context.Context) delivery.Progress {
	for _, outcome := range b.LastRound().Outcomes {
		if outcome.Verdict != converge.Held || !b.Spec.RollsBack {
			continue
		}
		isSame := func(obj manifest.Object) bool { return obj.Hash() == outcome.Item.Manifest.Hash() }
		if healthy, err := b.lastHealthy(ctx); err != nil || !slices.ContainsFunc(healthy.Objects, isSame) {
			return delivery.Progress{Outcome: rollout.Inconclusive}
		}
	}
	return delivery.ProgressOf(nil)
}

// recordLastHealthy also follows unrelated commits, whose artifact will be kept for longer.
func (b *backend) recordLastHealthy() {
	status, set := &b.ks.Status, b.state.admitted
	if !status.Phase.IsVerified() || status.Rollout == nil || set == nil {
		return
	}
	status.Rollout.Created, status.LastHealthy, b.state.healthy = nil, nil, nil
	if b.Spec.RollsBack {
		status.LastHealthy = &kustomizev1.KnownState{Artifact: set.Source.Artifact, Content: status.Admitted.Content}
		b.state.healthy, b.state.healthyContent = set, status.Admitted.Content
	}
}

// recordCreated notes what a rollback may delete, before it is created.
func (b *backend) recordCreated(ids []manifest.ID) {
	created := &b.ks.Status.Rollout.Created
	for _, id := range ids {
		*created = append(*created, id.Encode())
	}
	slices.Sort(*created)
	*created = slices.Compact(*created)
}

// describeRollback words Ready while the cluster is kept at the last healthy build.
func (b *backend) describeRollback(trouble error) error {
	given := b.ks.Status.RolledBack
	b.Note(reasonRolledBack, "revision "+given.Revision+" was rolled back")
	cause := fmt.Errorf("revision %s failed, and was rolled back to %s until git changes: %s",
		given.Revision, b.ks.Status.Rollout.Artifact.Revision, given.Message)
	if errclass.IsFailure(trouble) {
		return errclass.Retry(reasonRolledBack, fmt.Errorf("%w. The rollback is in trouble too: %s", cause, trouble.Error()))
	}
	return errclass.Terminal(reasonRolledBack, cause)
}
