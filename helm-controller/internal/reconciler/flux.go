package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery"
	"fairlead.dev/internal/delivery/inventory"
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

func (b *backend) watchFlux(
	ctx context.Context, in *helm.FluxReleases, scope watch.Scope, name types.NamespacedName,
) (watch.View[helmrevision.FluxRelease], error) {
	return in.Pool.Feed(ctx, b.Watches, scope).Get(b.Watches, name)
}

// askForFlux serves an uninstall, for which a watch that is a moment late will not do.
func (b *backend) askForFlux(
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

func (b *backend) fluxOrigin() types.NamespacedName {
	if b.stored.Newest == nil {
		return types.NamespacedName{}
	}
	return b.stored.Newest.FluxOrigin
}

// findFluxClaims looks at the HelmRelease of Flux's that made the newest revision, and at the one with our own name.
func (b *backend) findFluxClaims(ctx context.Context, lookup fluxLookup) ([]fluxClaim, error) {
	origin, names, versions := b.fluxOrigin(), []types.NamespacedName{b.Name}, []string{"v2"}
	if origin.Name != "" {
		versions = append(versions, "v2beta2", "v2beta1")
		if origin != b.Name {
			names = append(names, origin)
		}
	}
	var kubeConfig string
	if b.hr.Spec.KubeConfig != nil {
		kubeConfig = b.hr.Spec.KubeConfig.SecretRef.Name
	}
	var claims []fluxClaim
	for _, name := range names {
		view, err := watch.View[helmrevision.FluxRelease]{}, watch.ErrNotServed
		for i := 0; i < len(versions) && errors.Is(err, watch.ErrNotServed); i++ {
			resource := schema.GroupVersionResource{Group: flux.HelmGroup, Version: versions[i], Resource: "helmreleases"}
			view, err = lookup(ctx, b.fluxReleases, watch.Scope{Resource: resource}, name)
		}
		if err != nil && !errors.Is(err, watch.ErrNotServed) {
			return nil, fmt.Errorf("finding out whether Flux reconciles release %s: %w", b.releaseName(), err)
		}
		// The same names may stand for a release in another cluster.
		sameCluster := view.Item.KubeConfig == kubeConfig && (kubeConfig == "" || name.Namespace == b.hr.Namespace) ||
			name == origin && view.Item.KubeConfig != "" && kubeConfig != ""
		if view.Found && view.Item.Identity == b.stored.Identity && sameCluster {
			claims = append(claims, fluxClaim{view.Item, name})
		}
	}
	if kubeConfig == "" || origin.Name == "" || slices.ContainsFunc(claims, func(claim fluxClaim) bool { return claim.name == origin }) {
		return claims, nil
	}
	remote, err := b.findRemoteFluxClaim(ctx, lookup, origin)
	if err != nil {
		return nil, fmt.Errorf("finding out whether a Flux in the remote cluster reconciles release %s: %w", b.releaseName(), err)
	}
	return append(claims, remote...), nil
}

// findRemoteFluxClaim looks in the cluster that the release is in. It asks for no more than the one object, since a kubeconfig may be confined.
func (b *backend) findRemoteFluxClaim(ctx context.Context, lookup fluxLookup, name types.NamespacedName) ([]fluxClaim, error) {
	kind := schema.GroupVersionKind{Group: flux.HelmGroup, Version: "v2", Kind: helmv1.HelmReleaseKind}
	// A miss is not cached, and would cost requests in each pass.
	if b.state.withoutRemoteFlux == b.stored.Revisions[0].UID {
		return nil, nil
	}
	mapping, err := b.Target.Kinds.LookupAnyVersion(ctx, kind)
	if errors.Is(err, cluster.ErrUnknownKind) {
		b.state.withoutRemoteFlux = b.stored.Revisions[0].UID
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	view, err := lookup(ctx, b.connection.Flux, watch.Scope{Resource: mapping.Resource, Namespace: name.Namespace, Name: name.Name}, name)
	if err != nil && !errors.Is(err, watch.ErrNotServed) {
		return nil, err
	}
	if !view.Found || view.Item.Identity != b.stored.Identity || view.Item.KubeConfig != "" {
		return nil, nil
	}
	return []fluxClaim{{view.Item, name}}, nil
}

// observeFlux returns the HelmRelease of Flux's that reconciles the release, if any.
func (b *backend) observeFlux(ctx context.Context) (*fluxClaim, error) {
	claims, err := b.findFluxClaims(ctx, b.watchFlux)
	// Where nothing points to Flux, a failing watch must not stop the release.
	if err != nil && b.fluxOrigin().Name != "" && b.newestSnapshot() == nil {
		return nil, err
	}
	for _, claim := range claims {
		made := claim.name == b.fluxOrigin()
		if !claim.Suspended && (claim.Begun || made) {
			return &claim, nil
		}
		b.fluxVouches = b.fluxVouches || made && claim.Vouches(b.stored.Revisions[0].Version, &b.hr.Spec)
	}
	return nil, nil
}

// leaveToFlux serves a release that Flux reconciles. It writes only to give up what was ours.
func (b *backend) leaveToFlux(claim *fluxClaim) error {
	// Helm copies a revision's labels to the next, and writes them again for as long as that is pending.
	if b.hr.Status.ReleaseName == "" && (!b.owns(b.stored) || b.stored.Revisions[0].Status.IsPending()) {
		return errclass.Wait(delivery.ReasonOwnershipConflict,
			fmt.Errorf("the release %s is reconciled by Flux's HelmRelease %s; suspend that to take the release over", b.releaseName(), claim.name))
	}
	return b.startUpkeep(decide.HandBack, helm.HandBack, nil).Err
}

func (b *backend) recordHandBack() {
	status := &b.hr.Status
	if status.ReleaseName != "" {
		b.Event(reasonHandedBack, fmt.Sprintf("Handed release %s back to Flux", b.releaseName()))
	}
	b.ReplaceInventory(inventory.Set{})
	b.ForgetHealth()
	b.Reset()
	status.Translation, status.Phase = nil, ""
	for _, condition := range []string{helmv1.ReleasedCondition, helmv1.TestSuccessCondition, helmv1.RemediatedCondition} {
		b.Forget(condition)
	}
}
