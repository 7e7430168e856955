package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/errclass"
)

// AwaitRollout returns a waiting error while a hook of rollout is running. Call it before
// the rollout is replaced or its objects are deleted. rollout may be nil.
func (o Observer) AwaitRollout(ctx context.Context, rollout *kustomizev1.Rollout, entries inventory.Set, timeout time.Duration) error {
	isRunning := func(hook kustomizev1.HookStatus) bool { return hook.Result == kustomizev1.HookRunning }
	if rollout == nil || rollout.Done && !slices.ContainsFunc(rollout.Hooks, isRunning) {
		return nil
	}
	// The inventory also has a hook that was created just before a crash.
	for _, id := range entries.IDs() {
		if !Runs(id) {
			continue
		}
		mapping, err := o.Target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion(entries[id].Version))
		if err != nil {
			return err
		}
		live, err := o.Read(ctx, mapping.Locate(id))
		// The inventory can have a Job that the account has never had the right to create.
		if err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("looking for a running hook: %w", err)
		}
		if live != nil && live.GetAnnotations()[runAnnotation] != "" && o.IsRunning(live, timeout) {
			return errclass.Wait(meta.ProgressingReason, errors.New("waiting for "+DescribeEarlier(id)))
		}
	}
	return nil
}
