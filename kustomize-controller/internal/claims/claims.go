// Package claims finds out whether another Kustomization wants an object, by
// building that Kustomization at its source's newest artifact. The answer does
// not depend on whether the other one has run yet, is waiting or is suspended,
// so an object that moves is never deleted on the way.
package claims

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact/lru"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/kustomize-controller/internal/desired"
)

const (
	// Wishes are remembered for the artifacts and specs that one question can involve.
	wishesPerKustomization, wishesBytes = 4, 64 << 20
	unbornToRemember                    = 4096
	// MaxGenerations bounds a walk from parent to child, or back.
	MaxGenerations = 10
)

// Finder answers for all Kustomizations. It is safe for concurrent use.
type Finder struct {
	cache     client.Reader
	builder   *desired.Builder
	connector *cluster.Connector
	graph     *depgraph.Graph
	known     *lru.Owned[string, *wishes]
	// unborn holds when each Kustomization that does not exist yet was first seen declared.
	unborn *lru.Cache[types.NamespacedName, time.Time]
}

// NewFinder takes the cache that holds the Kustomizations.
func NewFinder(cache client.Reader, builder *desired.Builder, connector *cluster.Connector, graph *depgraph.Graph) *Finder {
	return &Finder{
		cache: cache, builder: builder, connector: connector, graph: graph,
		known: lru.NewOwned[string, *wishes](wishesBytes, wishesPerKustomization), unborn: lru.New[types.NamespacedName, time.Time](unbornToRemember),
	}
}

// Forget drops what was built for a Kustomization that has gone.
func (f *Finder) Forget(name types.NamespacedName) { f.known.Forget(name.String()) }

// AccessOf says where and as whom ks applies.
func AccessOf(ks *kustomizev1.Kustomization) cluster.Access {
	return cluster.Access{Namespace: ks.Namespace, ServiceAccountName: ks.Spec.ServiceAccountName, KubeConfig: ks.Spec.KubeConfig, Kustomization: ks.Name}
}

// Place is the cluster that a question is about.
type Place struct {
	Cluster  *cluster.Cluster
	Identity core.ClusterIdentity
}

// Follow returns a Kustomization, or nil, and wakes sub when it changes or goes.
func (f *Finder) Follow(ctx context.Context, sub *watch.Subscriber, name types.NamespacedName) (*kustomizev1.Kustomization, error) {
	node, err := f.graph.Node(ctx, sub, depgraph.Ref{Kind: kustomizev1.KustomizationKind, Namespace: name.Namespace, Name: name.Name})
	if node == nil {
		return nil, err
	}
	ks := &kustomizev1.Kustomization{}
	if err := node.Decode(ks); err != nil {
		return nil, err
	}
	return ks, nil
}

// knownCluster says which cluster ks applies to, if that takes no request. The
// inventory speaks for a cluster that may be down, unless the address has changed.
func (f *Finder) knownCluster(ctx context.Context, sub *watch.Subscriber, ks *kustomizev1.Kustomization) (core.ClusterIdentity, bool) {
	recorded := inventory.ClusterOf(ks.Status.Inventory)
	if ks.Spec.KubeConfig == nil || recorded.Host == "" {
		return core.ClusterIdentity{}, ks.Spec.KubeConfig == nil
	}
	host, err := cluster.HostOf(ctx, f.builder.Refs, sub, ks.Namespace, ks.Spec.KubeConfig)
	return recorded, err != nil || host == recorded.Host
}

// appliesTo reports whether ks applies to a place. known is false if that cannot be told.
func (f *Finder) appliesTo(ctx context.Context, sub *watch.Subscriber, ks *kustomizev1.Kustomization, place Place) (applies, known bool) {
	if identity, known := f.knownCluster(ctx, sub, ks); known {
		return cluster.Same(identity, place.Identity), true
	}
	target, err := f.connector.Connect(ctx, sub, AccessOf(ks))
	if err != nil {
		return false, false
	}
	identity, err := f.connector.Identify(ctx, target.Cluster)
	return err == nil && cluster.Same(identity, place.Identity), err == nil
}

// StillWants reports whether owner, whose labels are on an object in a place,
// wants it or might. sub is woken when that may have changed.
func (f *Finder) StillWants(ctx context.Context, sub *watch.Subscriber, owner types.NamespacedName, in Place, id manifest.ID) (bool, error) {
	ks, err := f.Follow(ctx, sub, owner)
	if ks == nil || ks.DeletionTimestamp != nil {
		return false, err
	}
	if applies, known := f.appliesTo(ctx, sub, ks, in); known && !applies {
		return false, nil
	}
	source, err := f.builder.Source(ctx, sub, ks)
	if errors.Is(err, sources.ErrNoArtifact) {
		return true, nil
	}
	var w *wishes
	if err == nil {
		w, err = f.wishesOf(ctx, sub, ks, source, in.Cluster, nil)
	}
	if err != nil {
		return false, fmt.Errorf("asking its owner, Kustomization %s: %w", owner, err)
	}
	return w.wants(id), ctx.Err()
}
