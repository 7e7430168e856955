package prune

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
)

var (
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	// Only an object that is cluster-scoped can own one of these.
	clusterDataKinds = []schema.GroupKind{{Kind: "PersistentVolume"}, apply.NamespaceKind, apply.CRDKind}
	// These are looked for only below a custom resource, since to ask for a kind that is not served takes requests.
	operatorMadeKinds = []schema.GroupKind{
		{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"},
		{Group: kustomizev1.GroupVersion.Group, Kind: kustomizev1.KustomizationKind},
		{Group: helmv1.GroupVersion.Group, Kind: helmv1.HelmReleaseKind},
	}
)

// mayOwnData goes by the kind alone: StatefulSets and operators' kinds are the ones known to own data.
func mayOwnData(id manifest.ID) bool {
	isBuiltIn := !strings.Contains(id.Group, ".") || strings.HasSuffix(id.Group, ".k8s.io") && id.Group != "snapshot.storage.k8s.io"
	return id.GroupKind() == statefulSetKind || !isBuiltIn && !core.IsFairleadGroup(id.Group)
}

// dataFinder follows owner references upwards from the objects that hold data, since nothing leads down to them.
type dataFinder struct {
	Pruner
	indexes  map[indexKey]*dataIndex
	lineages map[watch.Scope]map[types.NamespacedName]tracker.Lineage
}

type indexKey struct {
	// namespace is empty for the index of the whole cluster, which serves cluster-scoped owners.
	namespace    string
	operatorMade bool
}

type dataIndex struct {
	// byOwner lists the data that goes with an object, at any remove.
	byOwner map[manifest.ID][]plan.Step
	// incomplete says that the server has refused to list something.
	incomplete bool
}

// takenBy returns the data objects and apps that go with id, and whether it could lose data besides.
func (f *dataFinder) takenBy(ctx context.Context, id manifest.ID) (dependents []plan.Step, holdsData bool, err error) {
	namespace := id.Namespace
	if id.GroupKind() == apply.NamespaceKind {
		namespace = id.Name
	}
	index, err := f.index(ctx, indexKey{namespace: namespace})
	if err != nil {
		return nil, false, err
	}
	if !mayOwnData(id) {
		return index.byOwner[id], false, nil
	}
	// A StatefulSet owns its claims only if its spec says so.
	if holdsData, err = f.deletesData(ctx, id); err != nil || id.GroupKind() == statefulSetKind {
		return index.byOwner[id], holdsData, err
	}
	made, err := f.index(ctx, indexKey{namespace: namespace, operatorMade: true})
	if err != nil {
		return nil, false, err
	}
	return slices.Concat(index.byOwner[id], made.byOwner[id]), holdsData || index.incomplete, nil
}

func (f *dataFinder) deletesData(ctx context.Context, id manifest.ID) (bool, error) {
	mapping, err := f.Target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion("v1"))
	if errors.Is(err, cluster.ErrUnknownKind) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	at := mapping.Locate(id)
	if deletes, err := f.Target.Tracker.DeletesData(ctx, f.Watches, at.Resource, at.ID); err == nil {
		return deletes, nil
	}
	live, err := f.Target.Read(ctx, at)
	return live != nil && tracker.DeletesData(live), err
}

func (f *dataFinder) index(ctx context.Context, key indexKey) (*dataIndex, error) {
	if f.indexes == nil {
		f.indexes, f.lineages = map[indexKey]*dataIndex{}, map[watch.Scope]map[types.NamespacedName]tracker.Lineage{}
	}
	if index := f.indexes[key]; index != nil {
		return index, nil
	}
	index, kinds, namespace := &dataIndex{byOwner: map[manifest.ID][]plan.Step{}}, []schema.GroupKind{claimKind}, key.namespace
	if key.operatorMade {
		kinds = operatorMadeKinds
	} else if namespace == "" {
		kinds = append(kinds, clusterDataKinds...)
	}
	for _, kind := range kinds {
		all, _, err := f.list(ctx, index, kind.WithVersion("v1"), namespace)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.SortedFunc(maps.Keys(all), func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) }) {
			data := plan.Step{ID: manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: name.Namespace, Name: name.Name}, UID: all[name].UID}
			if err := f.addToOwners(ctx, index, namespace, data, all[name]); err != nil {
				return nil, err
			}
		}
	}
	f.indexes[key] = index
	return index, nil
}

// addToOwners files data under its namespace and under each of its owners, and theirs.
func (f *dataFinder) addToOwners(ctx context.Context, index *dataIndex, namespace string, data plan.Step, lineage tracker.Lineage) error {
	// The claim of an ephemeral volume goes with its pod in every rollout.
	if slices.ContainsFunc(lineage.Owners, func(owner tracker.Reference) bool { return owner.GroupKind() == podKind }) {
		return nil
	}
	owners := map[manifest.ID]bool{}
	if data.Namespace != "" && namespace != "" {
		owners[manifest.ID{Kind: apply.NamespaceKind.Kind, Name: namespace}] = true
	}
	for next := slices.Clone(lineage.Owners); len(next) > 0; next = next[1:] {
		all, mapping, err := f.list(ctx, index, next[0].GroupVersionKind, namespace)
		if err != nil {
			return err
		}
		owner := mapping.Locate(manifest.ID{Group: next[0].Group, Kind: next[0].Kind, Namespace: data.Namespace, Name: next[0].Name}).ID
		if !owners[owner] {
			owners[owner] = true
			next = append(next, all[types.NamespacedName{Namespace: owner.Namespace, Name: owner.Name}].Owners...)
		}
	}
	for owner := range owners {
		index.byOwner[owner] = append(index.byOwner[owner], data)
	}
	return nil
}

// list returns nothing for a kind that is not served, or that may not be listed.
func (f *dataFinder) list(ctx context.Context, index *dataIndex, kind schema.GroupVersionKind, namespace string) (map[types.NamespacedName]tracker.Lineage, cluster.Mapping, error) {
	mapping, err := f.Target.Kinds.LookupAnyVersion(ctx, kind)
	if errors.Is(err, cluster.ErrUnknownKind) {
		return nil, mapping, nil
	}
	// What a cluster-scoped object owns is found through the index of the whole cluster.
	if err != nil || !mapping.Namespaced && namespace != "" {
		return nil, mapping, err
	}
	scope := watch.Scope{Resource: mapping.Resource, Namespace: namespace}
	all, known := f.lineages[scope]
	if !known {
		all, err = f.Target.Tracker.Lineages(ctx, f.Watches, scope.Resource, scope.Namespace)
		f.lineages[scope] = all
	}
	if watch.IsLasting(err) {
		index.incomplete, err = true, nil
	}
	return all, mapping, err
}
