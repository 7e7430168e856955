package reconciler

import (
	"context"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/kustomize-controller/internal/claims"
)

func (r *run) connect(ctx context.Context) (err error) {
	if err := r.NoteLimits(ctx, r.Watches, r.options.tenancy); err != nil {
		return err
	}
	if r.target, err = r.connector.Connect(ctx, r.Watches, claims.AccessOf(r.ks)); err != nil {
		return errclass.Retry(delivery.ReasonClusterUnavailable, err)
	}
	r.Mask.Include(r.target.Credentials)
	r.identity, err = r.connector.IdentifyAsInstall(ctx, r.Watches, r.target.Cluster, r.process.Namespace)
	return err
}

func (r *run) owner() tracker.Owner {
	return tracker.Owner{NamespacedName: r.name, Install: r.identity.Install}
}

// relabel has to come before the inventory is used or stored.
func (r *run) relabel(ctx context.Context) (err error) {
	relabeller := inventory.Relabeller{Target: r.target, Watches: r.Watches, Owner: r.owner(), FieldManager: core.KustomizeFieldManager}
	r.identity.Install, err = r.Relabel(ctx, relabeller, nil, &r.State.relabelAt)
	return err
}

func (r *run) place() claims.Place {
	return claims.Place{Cluster: r.target.Cluster, Identity: r.identity}
}

// isLocal reports whether the objects go to the cluster that the Kustomization is in.
func (r *run) isLocal() bool { return r.identity == core.ClusterIdentity{} }

// self is the Kustomization as an object that it might apply itself. In another cluster it is no object.
func (r *run) self() manifest.ID {
	if !r.isLocal() {
		return manifest.ID{}
	}
	return claims.IDOf(r.name)
}

// startAfresh forgets the old cluster. Its inventory would name the wrong objects in the new one.
func (r *run) startAfresh() {
	status := &r.ks.Status
	status.PruneBaseline, status.AppliedInputs = nil, ""
	status.Rollout, status.LastHealthy, status.RolledBack, status.LastAppliedRevision = nil, nil, nil, ""
	secretNames := r.State.secretNames.Values()
	*r.State, r.wasReady = state{}, false
	r.State.secretNames.Add(secretNames...)
}
