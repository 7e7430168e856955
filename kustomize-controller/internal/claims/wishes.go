package claims

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// KustomizationKind is the kind of a Kustomization.
var KustomizationKind = schema.GroupKind{Group: kustomizev1.GroupVersion.Group, Kind: kustomizev1.KustomizationKind}

// IDOf returns the identity of a Kustomization as an applied object.
func IDOf(name types.NamespacedName) manifest.ID {
	return manifest.ID{Group: KustomizationKind.Group, Kind: KustomizationKind.Kind, Namespace: name.Namespace, Name: name.Name}
}

// wishes are the objects that one Kustomization asks for at one artifact.
type wishes struct {
	ids      map[manifest.ID]bool
	children []*kustomizev1.Kustomization
	// generators holds the digests of the ArtifactGenerators' specs.
	generators map[sources.Ref]string
	// installation is what the build holds of Flux, and installers are the HelmReleases that may bring more.
	installation flux.Installation
	installers   []depgraph.Ref
	// admins are the accounts that the build makes cluster-admin.
	admins []manifest.ID
	// refused says that a limit on tenants cannot be carried over.
	refused bool
	// mentions stands in for ids if the build is broken, and anything if not even the files can be had.
	mentions *mentions
	anything bool
	// offspring is what the Kustomizations that a broken build would declare might want.
	offspring *mentions
	// anywhere says that the doubt is not only about the cluster that the Kustomization applies to.
	anywhere bool
	// doubt says why mentions or anything stands in, and until when to ask again.
	doubt string
	until time.Time
}

func (w *wishes) wants(id manifest.ID) bool {
	return w.anything || w.ids[id] || w.mentions != nil && w.mentions.mayDeclare(id)
}

// size is a rough count of the bytes that w holds.
func (w *wishes) size() int64 {
	const perID, perObject = 128, 4096
	return int64(perID*len(w.ids) + perObject*(len(w.children)+len(w.generators)))
}

// mayReceive also speaks for children that cannot be told.
func (w *wishes) mayReceive(id manifest.ID) bool {
	return w.wants(id) || w.offspring != nil && w.offspring.mayDeclare(id)
}

// wishesOf fails only if not even the files can be had. If the path of ks is
// wrong, it is taken not to mean the folders of elsewhere, which may be nil.
func (f *Finder) wishesOf(ctx context.Context, sub *watch.Subscriber, ks *kustomizev1.Kustomization, source sources.Source, target *cluster.Cluster, elsewhere *kustomizev1.KustomizationSpec) (*wishes, error) {
	if w := f.builtWishes(ctx, sub, ks, source, target); w != nil {
		return w, nil
	}
	tree, err := f.builder.Artifacts.Get(ctx, source.Artifact)
	if err != nil {
		return nil, fmt.Errorf("the artifact of Kustomization %s/%s: %w", ks.Namespace, ks.Name, err)
	}
	w := &wishes{mentions: readMentions(tree, &ks.Spec, elsewhere), doubt: "its build is broken"}
	// A wrong path has had the whole source searched already.
	if tree.Exists(artifact.Clean(ks.Spec.Path)) {
		w.offspring = w.mentions.ofOffspring(tree)
	}
	return w, nil
}

// builtWishes returns nil if ks cannot be built.
func (f *Finder) builtWishes(ctx context.Context, sub *watch.Subscriber, ks *kustomizev1.Kustomization, source sources.Source, target *cluster.Cluster) *wishes {
	inputs, err := f.builder.Gather(ctx, sub, ks, source)
	if err != nil {
		return nil
	}
	if w, found := f.known.Get(inputs.ID); found {
		return w
	}
	set, err := f.builder.Build(ctx, desired.Request{Inputs: inputs, Cluster: target, Watches: sub})
	if err != nil {
		return nil
	}
	w := wishesFor(set)
	f.known.Put(ks.Namespace+"/"+ks.Name, inputs.ID, w, w.size())
	return w
}

func wishesFor(set *desired.Set) *wishes {
	objects := set.Declared()
	w := &wishes{ids: make(map[manifest.ID]bool, 2*len(objects)), children: Children(objects), generators: generatorsAmong(set.Objects)}
	w.installation, w.installers, w.refused = set.Installation, installersIn(set), set.Refusal != nil
	w.admins = flux.ClusterAdmins(objects)
	for _, obj := range objects {
		// The manifest of a cluster-scoped object may carry a namespace that the server drops.
		unscoped := obj.ID
		unscoped.Namespace = ""
		w.ids[obj.ID], w.ids[unscoped] = true, true
	}
	return w
}

// Children decodes the Kustomizations among objects. One that the server would refuse is left out.
func Children(objects []manifest.Object) []*kustomizev1.Kustomization {
	var children []*kustomizev1.Kustomization
	for _, obj := range objects {
		if obj.GroupKind() != KustomizationKind || obj.Directives.Ignore {
			continue
		}
		child := &kustomizev1.Kustomization{}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Content().Object, child) == nil {
			children = append(children, child)
		}
	}
	return children
}
