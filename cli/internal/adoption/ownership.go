package adoption

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/manifest/fieldset"
)

const parallelRequests = 8

// signature is how one controller marks what it has applied.
type signature struct {
	manager string
	labels  tracker.OwnerLabels
}

var appKinds = []string{kustomizationKind, helmReleaseKind}

var owners = map[string]struct{ theirs, ours signature }{
	kustomizationKind: {
		signature{flux.KustomizeFieldManager, flux.KustomizeLabels},
		signature{core.KustomizeFieldManager, tracker.KustomizationLabels},
	},
	helmReleaseKind: {
		signature{flux.HelmFieldManager, flux.HelmLabels},
		signature{core.HelmFieldManager, tracker.HelmReleaseLabels},
	},
}

func (s signature) ownerOf(obj *unstructured.Unstructured) types.NamespacedName {
	return s.labels.OwnerIn(obj.GetLabels()).NamespacedName
}

// inventoryOf reads that of either tool. obj may be nil.
func inventoryOf(obj *unstructured.Unstructured) (inventory.Set, error) {
	var stored core.Inventory
	if obj == nil {
		return inventory.Set{}, nil
	}
	if err := decode(obj, &stored, "status", "inventory"); err != nil {
		return nil, err
	}
	for i, entry := range stored.Entries {
		// Flux spells a colon in these names as two underscores.
		if id, err := manifest.ParseID(entry.ID); err == nil && id.Group == rbacv1.GroupName && flux.IsGroup(obj.GroupVersionKind().Group) {
			id.Name = strings.ReplaceAll(id.Name, "__", ":")
			stored.Entries[i].ID = id.Encode()
		}
	}
	return inventory.Decode(&stored)
}

// holding is a live object from an inventory.
type holding struct {
	cluster.Location
	live *unstructured.Unstructured
}

// readAll returns those of the entries that exist.
func readAll(ctx context.Context, target *cluster.Target, entries inventory.Set) ([]holding, error) {
	ids := entries.IDs()
	holdings := make([]holding, len(ids))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i, id := range ids {
		group.Go(func() error {
			mapping, err := target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion(entries[id].Version))
			if err == nil {
				holdings[i].Location = mapping.Locate(id)
				holdings[i].live, err = target.Read(ctx, holdings[i].Location)
			}
			if err != nil && !errors.Is(err, cluster.ErrUnknownKind) {
				return fmt.Errorf("reading %s: %w", id, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(holdings, func(h holding) bool { return h.live == nil }), err
}

// holdingsOf returns what a Kustomization of Flux's has applied, less Flux itself, which Fairlead must never prune.
func (a *Adoption) holdingsOf(ctx context.Context, p *pair) (*cluster.Target, []holding, error) {
	target, err := a.targetOf(ctx, p.theirs)
	if err != nil {
		return nil, nil, err
	}
	entries, err := inventoryOf(p.theirs)
	if err != nil {
		return nil, nil, err
	}
	holdings, err := readAll(ctx, target, entries)
	if err != nil {
		return nil, nil, err
	}
	objects := make([]manifest.Object, 0, len(holdings))
	for _, h := range holdings {
		if obj, err := manifest.New(h.live.Object, ""); err == nil {
			objects = append(objects, obj)
		}
	}
	for _, note := range flux.Translate(objects).Notes {
		if note.Outcome == core.TranslationSkipped {
			holdings = slices.DeleteFunc(holdings, func(h holding) bool { return h.ID == note.Object.ID })
		}
	}
	return target, holdings, nil
}

// transfer moves the labels and fields of owner's objects from one controller to another. It changes no
// spec and no annotation, so no generation rises. The two tools' own objects are left out.
func transfer(ctx context.Context, target *cluster.Target, holdings []holding, owner types.NamespacedName, from, to signature) error {
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for _, h := range holdings {
		if flux.IsGroup(h.Group) || core.IsFairleadGroup(h.Group) {
			continue
		}
		group.Go(func() error {
			return retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
				live := h.live
				if h.live = nil; live == nil {
					if live, err = target.Read(ctx, h.Location); live == nil {
						return err
					}
				}
				if change := transferring(live, owner, from, to); change != nil {
					return patchAs(ctx, target.Endpoint(h.Location), to.manager, live, change)
				}
				return nil
			})
		})
	}
	return group.Wait()
}

// transferring returns the patch for one object, or nil if it is not owner's to give.
func transferring(live *unstructured.Unstructured, owner types.NamespacedName, from, to signature) fields {
	entries := live.GetManagedFields()
	labelled := from.ownerOf(live) == owner
	hasFields := slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == from.manager && entry.Subresource == ""
	})
	if !labelled && (from.ownerOf(live).Name != "" || !hasFields) {
		return nil
	}
	metadata := fields{}
	if hasFields {
		metadata["managedFields"] = renameManager(entries, from.manager, to.manager)
	}
	if labelled {
		// In a remote cluster the controller adds its install's id.
		labels := from.labels.Removal()
		labels[to.labels.Name], labels[to.labels.Namespace] = owner.Name, owner.Namespace
		// It leaves git together with Flux's components, and still holds the root objects and their Secrets.
		if manifest.IDOf(live).GroupKind() == apply.NamespaceKind && live.GetLabels()[core.PartOfLabel] == "flux" {
			if labels[core.Domain+"/prune"] = nil; to.manager == core.KustomizeFieldManager {
				labels[core.Domain+"/prune"] = disabled
			}
		}
		metadata["labels"] = labels
	}
	return fields{"metadata": metadata}
}

// renameManager leaves the entries of subresources alone.
func renameManager(entries []metav1.ManagedFieldsEntry, from, to string) []metav1.ManagedFieldsEntry {
	renamed, _ := fieldset.Rename(entries, to, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == from && entry.Subresource == "" })
	return renamed
}
