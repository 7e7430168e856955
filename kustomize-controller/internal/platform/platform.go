// Package platform puts Flux's limits on tenants in force before a tenant starts. It looks for them in the platform's Kustomizations.
// It builds those, since their turn may come only after that, and some may not exist yet.
package platform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact/lru"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/kustomize-controller/internal/desired"
)

const partsBytes = 16 << 20

// Finder is safe for concurrent use.
type Finder struct {
	cache   client.Reader
	builder *desired.Builder
	graph   *depgraph.Graph
	// known holds parts by the id of their inputs.
	known *lru.Cache[string, *part]
}

// NewFinder takes the cache that holds the Kustomizations.
func NewFinder(cache client.Reader, builder *desired.Builder, graph *depgraph.Graph) *Finder {
	return &Finder{cache: cache, builder: builder, graph: graph, known: lru.New[string, *part](partsBytes)}
}

// Platform is what the Kustomizations of one namespace say about the limits on tenants.
type Platform struct {
	flux.Installation
	// Unknown says why there may be an installation although none was found.
	Unknown error
	// Unseen names a Kustomization whose source cannot be had, and of which nothing suggests limits.
	Unseen error
	// Refusal says why a limit of theirs cannot be carried over.
	Refusal error
}

// find builds the asker's neighbours and the children that they declare, whatever they depend on.
// Flux's Deployments may be in any of them, and a tenant must not start before that one has had its turn.
// It stops at Flux's installation unless a Refusal matters too.
func (f *Finder) find(
	ctx context.Context, sub *watch.Subscriber, asker *kustomizev1.Kustomization, set *desired.Set, target *cluster.Cluster, refusals bool,
) (Platform, error) {
	var list kustomizev1.KustomizationList
	if err := f.cache.List(ctx, &list, client.InNamespace(asker.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return Platform{}, err
	}
	// As a rule, Flux is in the build that has the most left out.
	slices.SortFunc(list.Items, func(a, b kustomizev1.Kustomization) int {
		return cmp.Or(cmp.Compare(len(b.Status.Translation), len(a.Status.Translation)), cmp.Compare(a.Name, b.Name))
	})

	var found Platform
	seen, admins := map[client.ObjectKey]bool{client.ObjectKeyFromObject(asker): true}, map[manifest.ID]bool{}
	// A tenant's Kustomization can lie anywhere, and must have no say over others.
	isPlatform := func(ks *kustomizev1.Kustomization) bool {
		account := ks.Spec.ServiceAccountName
		if admins[manifest.ID{Kind: "ServiceAccount", Namespace: ks.Namespace, Name: cmp.Or(account, "default")}] {
			return true
		}
		isPeer := account != "" && (account == asker.Spec.ServiceAccountName || account == cluster.FluxKustomize)
		return ks.Namespace == asker.Namespace && (isPeer || f.builder.Tenancy.ActsAsController(ctx, sub, desired.AccessOf(ks)))
	}
	var take func(name string, p *part)
	visit := func(ks *kustomizev1.Kustomization) {
		name := client.ObjectKeyFromObject(ks)
		if found.Found && !refusals || seen[name] || ks.DeletionTimestamp != nil ||
			ks.Spec.KubeConfig != nil || ks.Spec.Compatibility != core.CompatibilityFlux || !isPlatform(ks) {
			return
		}
		seen[name] = true
		p, err := f.read(ctx, sub, ks, target)
		if err == nil {
			take(ks.Name, p)
			return
		}
		cause := fmt.Errorf("Kustomization %s cannot be built yet", name) //nolint:staticcheck // A kind.
		if errors.Is(err, sources.ErrNoArtifact) && !flux.MentionsLimits(fmt.Append(nil, ks.Spec.Patches)) {
			found.Unseen = cmp.Or(found.Unseen, cause)
		} else {
			found.Unknown = cmp.Or(found.Unknown, cause)
		}
		// It may be deleted, or get another spec.
		_, _ = f.graph.Node(ctx, sub, depgraph.Ref{Kind: kustomizev1.KustomizationKind, Namespace: ks.Namespace, Name: ks.Name})
	}
	take = func(name string, p *part) {
		if p.refused {
			found.Refusal = cmp.Or(found.Refusal, fmt.Errorf("a limit in Kustomization %s cannot be carried over from Flux", name))
		}
		if !found.Found {
			found.Installation = p.installation
		}
		for _, account := range p.admins {
			admins[account] = true
		}
		for _, ref := range p.installers {
			var release helmv1.HelmRelease
			if node, _ := f.graph.Node(ctx, sub, ref); node == nil || node.Decode(&release) != nil || len(release.Status.History) == 0 {
				found.Unknown = cmp.Or(found.Unknown, fmt.Errorf("%s has not been released yet", ref))
			}
		}
		for _, child := range p.children {
			visit(child)
		}
	}
	take(asker.Name, partOf(set))
	for i := range list.Items {
		visit(&list.Items[i])
	}
	return found, ctx.Err()
}

// part is what one build adds to the platform.
type part struct {
	// installation is what it holds of Flux, and installers are the HelmReleases that may bring more.
	installation flux.Installation
	installers   []depgraph.Ref
	// admins are the accounts that it makes cluster-admin.
	admins []manifest.ID
	// refused says that a limit on tenants cannot be carried over.
	refused  bool
	children []*kustomizev1.Kustomization
}

// read fails if ks cannot be built, unless its files show no sign of limits.
func (f *Finder) read(ctx context.Context, sub *watch.Subscriber, ks *kustomizev1.Kustomization, target *cluster.Cluster) (*part, error) {
	source, err := f.builder.Source(ctx, sub, ks)
	if err != nil {
		return nil, err
	}
	inputs, buildErr := f.builder.Gather(ctx, sub, ks, source)
	if buildErr == nil {
		if p, found := f.known.Get(inputs.ID); found {
			return p, nil
		}
		var set *desired.Set
		if set, buildErr = f.builder.Build(ctx, desired.Request{Inputs: inputs, Cluster: target, Watches: sub}); buildErr == nil {
			const bytesEach = 4096
			p := partOf(set)
			f.known.Put(inputs.ID, p, int64(bytesEach*(1+len(p.children))))
			return p, nil
		}
	}
	tree, err := f.builder.Artifacts.Get(ctx, source.Artifact)
	if err != nil || ownership.ReadMentions(tree, ownership.PathsOf(&ks.Spec), nil).Any(flux.MentionsLimits) {
		return nil, buildErr
	}
	return &part{}, nil
}

func partOf(set *desired.Set) *part {
	p := &part{installation: set.Installation, refused: set.Refusal != nil, admins: flux.ClusterAdmins(set.Declared())}
	for i, obj := range set.Declared() {
		if obj.GroupKind() == ownership.HelmRelease && i < len(set.Objects) && flux.MayInstall(obj.Content()) {
			p.installers = append(p.installers, depgraph.Ref{Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name})
		}
		// A child that the server would refuse is left out.
		child := &kustomizev1.Kustomization{}
		if obj.GroupKind() == ownership.Kustomization && !obj.Directives.Ignore &&
			runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Content().Object, child) == nil {
			p.children = append(p.children, child)
		}
	}
	return p
}
