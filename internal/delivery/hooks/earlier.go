package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/errclass"
)

// Await returns a waiting error while a hook among entries is running in one of phases. It goes by the
// inventory, which also has a hook that was created just before a crash.
func (o Observer) Await(ctx context.Context, entries inventory.Set, timeout time.Duration, phases ...Phase) error {
	for _, id := range entries.IDs() {
		if !Runs(id) {
			continue
		}
		mapping, err := o.Target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion(entries[id].Version))
		if err != nil {
			return err
		}
		if phase, err := o.RunningPhase(ctx, mapping.Locate(id), timeout); err != nil {
			return err
		} else if slices.Contains(phases, phase) {
			return errclass.Wait(meta.ProgressingReason, errors.New("waiting for "+DescribeEarlier(id)))
		}
	}
	return nil
}

// RunningPhase returns "" unless an object is a hook that has neither ended nor timed out.
func (o Observer) RunningPhase(ctx context.Context, at cluster.Location, timeout time.Duration) (Phase, error) {
	if !Runs(at.ID) {
		return "", nil
	}
	live, err := o.Read(ctx, at)
	// The inventory can have a Job that the account has never had the right to create.
	if err != nil && !apierrors.IsForbidden(err) {
		return "", fmt.Errorf("looking for a running hook: %w", err)
	}
	if live == nil || live.GetAnnotations()[runAnnotation] == "" || !o.IsRunning(live, timeout) {
		return "", nil
	}
	_, phase, _ := strings.Cut(live.GetAnnotations()[runAnnotation], "/")
	return Phase(phase), nil
}
