package claims

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/depgraph"
	"fairlead.dev/internal/flux"
	"fairlead.dev/internal/watch"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// Platform is what the Kustomizations of one namespace say about the limits on tenants.
type Platform struct {
	flux.Installation
	// Unknown says why there may be an installation although none was found.
	Unknown error
	// Refusal says why a limit of theirs cannot be carried over.
	Refusal error
}

// Platform builds the asker's neighbours and the children that they declare there, whatever they depend on.
// Flux's Deployments may be in any of them, and a tenant must not start before that one has had its turn.
func (f *Finder) Platform(ctx context.Context, sub *watch.Subscriber, asker *kustomizev1.Kustomization, set *desired.Set, target *cluster.Cluster) (Platform, error) {
	var list kustomizev1.KustomizationList
	if err := f.cache.List(ctx, &list, client.InNamespace(asker.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return Platform{}, err
	}
	slices.SortFunc(list.Items, func(a, b kustomizev1.Kustomization) int { return cmp.Compare(a.Name, b.Name) })

	var found Platform
	seen := map[string]bool{asker.Name: true}
	var take func(name string, w *wishes)
	visit := func(ks *kustomizev1.Kustomization) {
		if ks.Namespace != asker.Namespace || seen[ks.Name] || ks.DeletionTimestamp != nil ||
			ks.Spec.KubeConfig != nil || ks.Spec.Compatibility != core.CompatibilityFlux {
			return
		}
		// A tenant's Kustomization can lie here too, and must have no say over others.
		account := ks.Spec.ServiceAccountName
		isPeer := account != "" && (account == asker.Spec.ServiceAccountName || account == cluster.FluxKustomize)
		if !isPeer && !f.builder.Tenancy.ActsAsController(ctx, sub, AccessOf(ks)) {
			return
		}
		seen[ks.Name] = true
		source, err := f.builder.Source(ctx, sub, ks)
		var w *wishes
		if err == nil {
			w, err = f.wishesOf(ctx, sub, ks, source, target, nil)
		}
		if err != nil || w.mentions.mayHoldLimits() || w.offspring.mayHoldLimits() {
			found.Unknown = cmp.Or(found.Unknown, fmt.Errorf("Kustomization %s cannot be built yet", ks.Name)) //nolint:staticcheck // A kind.
			// It may be deleted, or get another spec.
			_, _ = f.Follow(ctx, sub, client.ObjectKeyFromObject(ks))
			return
		}
		take(ks.Name, w)
	}
	take = func(name string, w *wishes) {
		if w.refused {
			found.Refusal = cmp.Or(found.Refusal, fmt.Errorf("a limit in Kustomization %s cannot be carried over from Flux", name))
		}
		if !found.Found {
			found.Installation = w.installation
		}
		for _, ref := range w.installers {
			var release helmv1.HelmRelease
			if node, _ := f.graph.Node(ctx, sub, ref); node == nil || node.Decode(&release) != nil || len(release.Status.History) == 0 {
				found.Unknown = cmp.Or(found.Unknown, fmt.Errorf("%s has not been released yet", ref))
			}
		}
		for _, child := range w.children {
			visit(child)
		}
	}
	take(asker.Name, wishesFor(set))
	for i := range list.Items {
		visit(&list.Items[i])
	}
	return found, ctx.Err()
}

func installersIn(set *desired.Set) (refs []depgraph.Ref) {
	for _, obj := range set.Objects {
		if flux.MayInstall(obj) {
			refs = append(refs, depgraph.Ref{Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name})
		}
	}
	return refs
}

func (m *mentions) mayHoldLimits() bool {
	return m != nil && slices.ContainsFunc(m.files, func(file mentioningFile) bool { return flux.MentionsLimits(file.text) })
}
