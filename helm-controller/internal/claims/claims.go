// Package claims finds the other HelmReleases that name a release, Fairlead's and Flux's, so that two never fight over it.
package claims

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
)

// Rivals finds Fairlead's HelmReleases, for one pass over one of them.
type Rivals struct {
	Release *helmv1.HelmRelease
	Owner   tracker.Owner
	delivery.Place
	Engine  *delivery.Engine
	Watches *watch.Subscriber
}

// CheckOwner refuses a release that another HelmRelease has and still names, in this cluster.
// isNew reports whether the conflict has only just begun, as it does for a moment in a rename.
func (r Rivals) CheckOwner(ctx context.Context, stored *helm.Stored, isNew func() bool) error {
	if stored.Newest == nil || stored.Revisions[0].Owner == r.Owner {
		return nil
	}
	if elsewhere := stored.Newest.Snapshot.Namespace; stored.Exists() && elsewhere != stored.Identity.TargetNamespace {
		return errclass.Retry(core.OwnershipConflictReason, fmt.Errorf("a release named %s is stored in %s already, for the namespace %s",
			stored.Identity.ReleaseName, stored.Identity.StorageNamespace, elsewhere))
	}
	owner := stored.Revisions[0].Owner
	if owner.Name == "" {
		return nil
	}
	if stored.Exists() && r.Target.IsOfAnotherInstall(ctx, owner, r.Owner) {
		return errclass.Retry(core.OwnershipConflictReason, fmt.Errorf("the release %s belongs to HelmRelease %s", stored.Name(), owner.SeenBy(r.Owner)))
	}
	if owner.NamespacedName == r.Owner.NamespacedName {
		return nil
	}
	node, err := r.Engine.Graph.Node(ctx, r.Watches, depgraph.Ref{Kind: helmv1.HelmReleaseKind, Namespace: owner.Namespace, Name: owner.Name})
	other := &helmv1.HelmRelease{}
	if node == nil || node.Decode(other) != nil || other.Status.ReleaseIdentity != stored.Identity || delivery.IsRetargeted(other.Delivery(), r.Cluster) {
		return err
	}
	err = fmt.Errorf("the release %s belongs to HelmRelease %s", stored.Name(), owner)
	if node.Terminating || isNew() {
		return errclass.Wait(core.OwnershipConflictReason, err)
	}
	return errclass.Retry(core.OwnershipConflictReason, err)
}

// FindHeir names another HelmRelease that wants a release, as after a rename, or returns "".
// It asks the server, since the heir may have been made a moment ago.
func (r Rivals) FindHeir(ctx context.Context, release helmv1.ReleaseIdentity) (string, error) {
	var list helmv1.HelmReleaseList
	if err := r.Engine.Process.Manager.GetAPIReader().List(ctx, &list); err != nil {
		return "", err
	}
	own := r.Release
	i := slices.IndexFunc(list.Items, func(other helmv1.HelmRelease) bool {
		// In another namespace, the same words name another kubeconfig.
		elsewhere := other.Namespace != own.Namespace && other.Spec.KubeConfig != nil && delivery.IsRetargeted(other.Delivery(), r.Cluster)
		access := cluster.Access{Namespace: other.Namespace, ServiceAccountName: other.Spec.ServiceAccountName, KubeConfig: other.Spec.KubeConfig}
		return !elsewhere && other.DeletionTimestamp == nil && other.WantedRelease() == release &&
			r.Engine.Tenancy.MayClaim(ctx, r.Watches, access, own.Namespace) && equality.Semantic.DeepEqual(other.Spec.KubeConfig, own.Spec.KubeConfig)
	})
	if i < 0 {
		return "", nil
	}
	return list.Items[i].Namespace + "/" + list.Items[i].Name, nil
}

// HaveLeftAnObject reports whether another HelmRelease has written one of a release's objects last, and no longer wants it.
// That one keeps it until an upgrade takes it back. What cannot be found out now is found in a later pass.
func (r Rivals) HaveLeftAnObject(ctx context.Context, release *helm.Release, now time.Time) bool {
	spec := &r.Release.Spec
	isLeft := func(id manifest.ID, live tracker.Stamp) bool {
		// An upgrade would skip a suspended object, and so be made again and again.
		if live.Owner.Name == "" || live.Owner == r.Owner || live.Owner.Install != r.Owner.Install || live.Terminating ||
			converge.HoldOf(id, live, now).Active || slices.Contains(r.Release.Status.DeferredObjects, id.Encode()) {
			return false
		}
		question := ownership.Question{Cluster: r.Cluster, Watches: r.Watches}
		wanted, err := r.Engine.Index.StillWants(ctx, question, ownership.IDOf(ownership.HelmRelease, live.Owner.NamespacedName), id)
		return !wanted && err == nil
	}
	return !spec.Upgrade.DisableTakeOwnership && slices.ContainsFunc(release.Items, func(item apply.Item) bool {
		if item.Resource.Empty() {
			return false
		}
		if seen, err := r.Target.Lookup(ctx, r.Watches, item.Location, spec.Interval.Duration); err != nil || !isLeft(item.ID, seen) {
			return false
		}
		// The watch may be behind the upgrade that has just taken it.
		live, _ := r.Target.Read(ctx, item.Location)
		return live != nil && isLeft(item.ID, r.Target.Tracker.Stamp(live))
	})
}
