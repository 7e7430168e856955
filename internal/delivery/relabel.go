package delivery

import (
	"context"
	"errors"
	"time"

	"fairlead.dev/internal/delivery/inventory"
)

const (
	reasonRelabelFailed = "RelabelFailed"
	relabelPause        = time.Minute
)

// Relabel returns the install id that the app's objects have, after it has tried to give them the current one. If
// that is refused, the app goes on with the old id, since only its next commit may mend the cause. retryAt is its memory.
func (r *Report) Relabel(ctx context.Context, relabeller inventory.Relabeller, more inventory.Set, retryAt *time.Time) (string, error) {
	stored := r.obj.Delivery().Inventory
	if !inventory.NeedsRelabel(stored, relabeller.Owner) {
		return relabeller.Owner.Install, nil
	}
	if r.pass.Now().Before(*retryAt) {
		r.pass.WakeAt(*retryAt)
		return stored.Cluster.Install, nil
	}
	err := relabeller.Relabel(ctx, stored, more)
	if errors.Is(err, inventory.ErrRelabelRefused) {
		r.pass.Warn(reasonRelabelFailed, err.Error())
		*retryAt, err = r.pass.Now().Add(relabelPause), nil
	}
	return stored.Cluster.Install, err
}
