package claims

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/kustomize-controller/internal/desired"
)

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

// Platform builds the asker's neighbours and the children that they declare, whatever they depend on.
// Flux's Deployments may be in any of them, and a tenant must not start before that one has had its turn.
// It stops at Flux's installation unless a Refusal matters too.
func (f *Finder) Platform(ctx context.Context, sub *watch.Subscriber, asker *kustomizev1.Kustomization, set *desired.Set, target *cluster.Cluster, refusals bool) (Platform, error) {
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
		return ks.Namespace == asker.Namespace && (isPeer || f.builder.Tenancy.ActsAsController(ctx, sub, AccessOf(ks)))
	}
	var take func(name string, w *wishes)
	visit := func(ks *kustomizev1.Kustomization) {
		name := client.ObjectKeyFromObject(ks)
		if found.Found && !refusals || seen[name] || ks.DeletionTimestamp != nil ||
			ks.Spec.KubeConfig != nil || ks.Spec.Compatibility != core.CompatibilityFlux || !isPlatform(ks) {
			return
		}
		seen[name] = true
		source, err := f.builder.Source(ctx, sub, ks)
		var w *wishes
		if err == nil {
			w, err = f.wishesOf(ctx, sub, ks, source, target, nil)
		}
		if err == nil && !w.mentions.mayHoldLimits() && !w.offspring.mayHoldLimits() {
			take(ks.Name, w)
			return
		}
		cause := fmt.Errorf("Kustomization %s cannot be built yet", name) //nolint:staticcheck // A kind.
		if errors.Is(err, sources.ErrNoArtifact) && !flux.MentionsLimits(fmt.Append(nil, ks.Spec.Patches)) {
			found.Unseen = cmp.Or(found.Unseen, cause)
		} else {
			found.Unknown = cmp.Or(found.Unknown, cause)
		}
		// It may be deleted, or get another spec.
		_, _ = f.Follow(ctx, sub, name)
	}
	take = func(name string, w *wishes) {
		if w.refused {
			found.Refusal = cmp.Or(found.Refusal, fmt.Errorf("a limit in Kustomization %s cannot be carried over from Flux", name))
		}
		if !found.Found {
			found.Installation = w.installation
		}
		for _, account := range w.admins {
			admins[account] = true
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
		if flux.IsApp(obj.ID) && obj.Kind == helmv1.HelmReleaseKind && flux.MayInstall(obj.Content()) {
			refs = append(refs, depgraph.Ref{Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name})
		}
	}
	return refs
}

func (m *mentions) mayHoldLimits() bool {
	return m != nil && slices.ContainsFunc(m.files, func(file mentioningFile) bool { return flux.MentionsLimits(file.text) })
}
