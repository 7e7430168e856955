package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/decide"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/errclass"
)

const reasonHandedBack = "HandedBack"

// fluxClaim is a HelmRelease of Flux's that names our release.
type fluxClaim struct {
	helmrevision.FluxRelease
	name types.NamespacedName
}

// fluxLookup finds a HelmRelease of Flux's in one API version. Its error may be watch.ErrNotServed.
type fluxLookup func(context.Context, *helm.FluxReleases, watch.Scope, types.NamespacedName) (watch.View[helmrevision.FluxRelease], error)

func (r *run) watchFlux(
	ctx context.Context, in *helm.FluxReleases, scope watch.Scope, name types.NamespacedName,
) (watch.View[helmrevision.FluxRelease], error) {
	return in.Pool.Feed(ctx, r.Watches, scope).Get(r.Watches, name)
}

// askForFlux serves an uninstall, for which a watch that is a moment late will not do.
func (r *run) askForFlux(
	ctx context.Context, in *helm.FluxReleases, scope watch.Scope, name types.NamespacedName,
) (view watch.View[helmrevision.FluxRelease], err error) {
	list, err := in.Client.Resource(scope.Resource).Namespace(name.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("metadata.name", name.Name).String(),
	})
	if apierrors.IsNotFound(err) {
		return view, watch.ErrNotServed
	}
	if err == nil && len(list.Items) > 0 {
		view.Item, view.Found = helmrevision.ReadFluxRelease(&list.Items[0]), true
	}
	return view, err
}

func (r *run) fluxOrigin() types.NamespacedName {
	if r.stored.Newest == nil {
		return types.NamespacedName{}
	}
	return r.stored.Newest.FluxOrigin
}

// findFluxClaims looks at the HelmRelease of Flux's that made the newest revision, and at the one with our own name.
func (r *run) findFluxClaims(ctx context.Context, lookup fluxLookup) ([]fluxClaim, error) {
	origin, names, versions := r.fluxOrigin(), []types.NamespacedName{r.name}, []string{"v2"}
	if origin.Name != "" {
		versions = append(versions, "v2beta2", "v2beta1")
		if origin != r.name {
			names = append(names, origin)
		}
	}
	var kubeConfig string
	if r.hr.Spec.KubeConfig != nil {
		kubeConfig = r.hr.Spec.KubeConfig.SecretRef.Name
	}
	var claims []fluxClaim
	for _, name := range names {
		view, err := watch.View[helmrevision.FluxRelease]{}, watch.ErrNotServed
		for i := 0; i < len(versions) && errors.Is(err, watch.ErrNotServed); i++ {
			resource := schema.GroupVersionResource{Group: flux.HelmGroup, Version: versions[i], Resource: "helmreleases"}
			view, err = lookup(ctx, r.fluxReleases, watch.Scope{Resource: resource}, name)
		}
		if err != nil && !errors.Is(err, watch.ErrNotServed) {
			return nil, fmt.Errorf("finding out whether Flux reconciles release %s: %w", r.releaseName(), err)
		}
		// The same names may stand for a release in another cluster.
		sameCluster := view.Item.KubeConfig == kubeConfig && (kubeConfig == "" || name.Namespace == r.hr.Namespace) ||
			name == origin && view.Item.KubeConfig != "" && kubeConfig != ""
		if view.Found && view.Item.Identity == r.stored.Identity && sameCluster {
			claims = append(claims, fluxClaim{view.Item, name})
		}
	}
	if kubeConfig == "" || origin.Name == "" || slices.ContainsFunc(claims, func(claim fluxClaim) bool { return claim.name == origin }) {
		return claims, nil
	}
	remote, err := r.findRemoteFluxClaim(ctx, lookup, origin)
	if err != nil {
		return nil, fmt.Errorf("finding out whether a Flux in the remote cluster reconciles release %s: %w", r.releaseName(), err)
	}
	return append(claims, remote...), nil
}

// findRemoteFluxClaim looks in the cluster that the release is in. It asks for no more than the one object, since a kubeconfig may be confined.
func (r *run) findRemoteFluxClaim(ctx context.Context, lookup fluxLookup, name types.NamespacedName) ([]fluxClaim, error) {
	kind := schema.GroupVersionKind{Group: flux.HelmGroup, Version: "v2", Kind: helmv1.HelmReleaseKind}
	// A miss is not cached, and would cost requests in each pass.
	if r.State.withoutRemoteFlux == r.stored.Revisions[0].UID {
		return nil, nil
	}
	mapping, err := r.connection.Target.Kinds.LookupAnyVersion(ctx, kind)
	if errors.Is(err, cluster.ErrUnknownKind) {
		r.State.withoutRemoteFlux = r.stored.Revisions[0].UID
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	view, err := lookup(ctx, r.connection.Flux, watch.Scope{Resource: mapping.Resource, Namespace: name.Namespace, Name: name.Name}, name)
	if err != nil && !errors.Is(err, watch.ErrNotServed) {
		return nil, err
	}
	if !view.Found || view.Item.Identity != r.stored.Identity || view.Item.KubeConfig != "" {
		return nil, nil
	}
	return []fluxClaim{{view.Item, name}}, nil
}

// observeFlux returns the HelmRelease of Flux's that reconciles the release, if any.
func (r *run) observeFlux(ctx context.Context) (*fluxClaim, error) {
	claims, err := r.findFluxClaims(ctx, r.watchFlux)
	// Where nothing points to Flux, a failing watch must not stop the release.
	if err != nil && r.fluxOrigin().Name != "" && r.newestSnapshot() == nil {
		return nil, err
	}
	for _, claim := range claims {
		made := claim.name == r.fluxOrigin()
		if !claim.Suspended && (claim.Begun || made) {
			return &claim, nil
		}
		r.fluxVouches = r.fluxVouches || made && claim.Vouches(r.stored.Revisions[0].Version, &r.hr.Spec)
	}
	return nil, nil
}

// leaveToFlux ends a pass over a release that Flux reconciles. It writes only to give up what was ours.
func (r *run) leaveToFlux(claim *fluxClaim) (lifecycle.Result, error) {
	// Helm copies a revision's labels to the next, and writes them again for as long as that is pending.
	if r.hr.Status.ReleaseName == "" && (!r.ownsRelease() || r.stored.Revisions[0].Status.IsPending()) {
		return r.NotSynced(errclass.Wait(delivery.ReasonOwnershipConflict,
			fmt.Errorf("the release %s is reconciled by Flux's HelmRelease %s; suspend that to take the release over", r.releaseName(), claim.name)))
	}
	if err := r.handBack(); err != nil {
		return r.NotSynced(err)
	}
	return r.whileRunning(nil)
}

// handBack starts the job, or returns why the last one failed until it is time to try again.
func (r *run) handBack() error {
	obstacle := r.State.obstacle
	if reason, _ := errclass.Of(obstacle.err); obstacle.err != nil && reason == failed(decide.HandBack) && r.Now().Before(obstacle.retryAt) {
		r.WakeAt(obstacle.retryAt)
		return obstacle.err
	}
	r.start(decide.HandBack, helm.HandBack)
	return nil
}

func (r *run) harvestHandBack() {
	status := &r.hr.Status
	if status.ReleaseName != "" {
		r.Event(reasonHandedBack, fmt.Sprintf("Handed release %s back to Flux", r.releaseName()))
	}
	r.saveInventory(inventory.Set{})
	plan.End(&status.DeliveryStatus)
	status.ReleaseIdentity, status.History, status.DeferredObjects, status.Translation = helmv1.ReleaseIdentity{}, nil, nil, nil
	status.Health, r.State.obstacle = "", obstacle{}
	for _, condition := range []string{meta.HealthyCondition, helmv1.ReleasedCondition, helmv1.TestSuccessCondition, helmv1.RemediatedCondition} {
		r.Forget(condition)
	}
}
