package claims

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
	"sigs.k8s.io/controller-runtime/pkg/client"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/watch"
)

// FluxClaim is a HelmRelease of Flux's that names our release.
type FluxClaim struct {
	helmrevision.FluxRelease
	Name types.NamespacedName
}

// FluxFinder serves one pass over one HelmRelease.
type FluxFinder struct {
	Release    *helmv1.HelmRelease
	Stored     *helm.Stored
	Connection *helm.Connection
	// Local reads Flux's HelmReleases in the controller's own cluster.
	Local *helm.FluxReleases
	// Watches is nil for an uninstall, which asks the server, since a watch that is a moment late will not do.
	Watches *watch.Subscriber
	// WithoutRemote remembers the storage of a revision of Flux's whose cluster does not serve Flux's HelmReleases.
	WithoutRemote *types.UID
}

// lookUp finds a HelmRelease of Flux's in one API version. Its error may be watch.ErrNotServed.
func (f FluxFinder) lookUp(
	ctx context.Context, in *helm.FluxReleases, scope watch.Scope, name types.NamespacedName,
) (view watch.View[helmrevision.FluxRelease], err error) {
	if f.Watches != nil {
		return in.Pool.Feed(ctx, f.Watches, scope).Get(f.Watches, name)
	}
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

// Find looks at the HelmRelease of Flux's that made the newest revision, and at the one with our own name.
func (f FluxFinder) Find(ctx context.Context) ([]FluxClaim, error) {
	own := client.ObjectKeyFromObject(f.Release)
	origin, names, versions := f.Stored.FluxOrigin(), []types.NamespacedName{own}, []string{"v2"}
	if origin.Name != "" {
		versions = append(versions, "v2beta2", "v2beta1")
		if origin != own {
			names = append(names, origin)
		}
	}
	var kubeConfig string
	if f.Release.Spec.KubeConfig != nil {
		kubeConfig = f.Release.Spec.KubeConfig.SecretRef.Name
	}
	var claims []FluxClaim
	for _, name := range names {
		view, err := watch.View[helmrevision.FluxRelease]{}, watch.ErrNotServed
		for i := 0; i < len(versions) && errors.Is(err, watch.ErrNotServed); i++ {
			resource := schema.GroupVersionResource{Group: flux.HelmGroup, Version: versions[i], Resource: "helmreleases"}
			view, err = f.lookUp(ctx, f.Local, watch.Scope{Resource: resource}, name)
		}
		if err != nil && !errors.Is(err, watch.ErrNotServed) {
			return nil, fmt.Errorf("finding out whether Flux reconciles release %s: %w", f.Stored.Name(), err)
		}
		// The same names may stand for a release in another cluster.
		sameCluster := view.Item.KubeConfig == kubeConfig && (kubeConfig == "" || name.Namespace == f.Release.Namespace) ||
			name == origin && view.Item.KubeConfig != "" && kubeConfig != ""
		if view.Found && view.Item.Identity == f.Stored.Identity && sameCluster {
			claims = append(claims, FluxClaim{view.Item, name})
		}
	}
	if kubeConfig == "" || origin.Name == "" || slices.ContainsFunc(claims, func(claim FluxClaim) bool { return claim.Name == origin }) {
		return claims, nil
	}
	remote, err := f.findRemote(ctx, origin)
	if err != nil {
		return nil, fmt.Errorf("finding out whether a Flux in the remote cluster reconciles release %s: %w", f.Stored.Name(), err)
	}
	return append(claims, remote...), nil
}

// findRemote looks in the cluster that the release is in. It asks for no more than the one object, since a kubeconfig may be confined.
func (f FluxFinder) findRemote(ctx context.Context, name types.NamespacedName) ([]FluxClaim, error) {
	kind := schema.GroupVersionKind{Group: flux.HelmGroup, Version: "v2", Kind: helmv1.HelmReleaseKind}
	// A miss is not cached, and would cost requests in each pass.
	if *f.WithoutRemote == f.Stored.Revisions[0].UID {
		return nil, nil
	}
	mapping, err := f.Connection.Target.Kinds.LookupAnyVersion(ctx, kind)
	if errors.Is(err, cluster.ErrUnknownKind) {
		*f.WithoutRemote = f.Stored.Revisions[0].UID
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	view, err := f.lookUp(ctx, f.Connection.Flux, watch.Scope{Resource: mapping.Resource, Namespace: name.Namespace, Name: name.Name}, name)
	if err != nil && !errors.Is(err, watch.ErrNotServed) {
		return nil, err
	}
	if !view.Found || view.Item.Identity != f.Stored.Identity || view.Item.KubeConfig != "" {
		return nil, nil
	}
	return []FluxClaim{{view.Item, name}}, nil
}
