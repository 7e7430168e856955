package reconciler

import (
	"context"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/inventory"
)

func (r *run) owner() tracker.Owner {
	return tracker.Owner{NamespacedName: r.name, Install: r.cluster.Install}
}

// relabel has to come before the inventory is used or stored. Helm's storage names the owner too.
func (r *run) relabel(ctx context.Context) (err error) {
	status := &r.hr.Status
	if !inventory.NeedsRelabel(status.Inventory, r.owner()) {
		return nil
	}
	var storage inventory.Set
	if status.ReleaseName != "" {
		if storage, err = r.connection.StorageSecrets(ctx, status.ReleaseIdentity); err != nil {
			return err
		}
	}
	relabeller := inventory.Relabeller{Target: r.connection.Target, Watches: r.Watches, Owner: r.owner(), FieldManager: core.HelmFieldManager}
	r.cluster.Install, err = r.Relabel(ctx, relabeller, storage, &r.State.relabelAt)
	return err
}
