package adoption

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

const (
	kustomizationKind = kustomizev1.KustomizationKind
	helmReleaseKind   = helmv1.HelmReleaseKind
	// instanceKind is the Flux Operator's, which installs Flux and writes its root objects.
	instanceKind = "FluxInstance"
)

// pair is an object of Flux's and its counterpart. Either may be nil.
type pair struct {
	// ID is in Flux's group.
	manifest.ID
	theirs, ours *unstructured.Unstructured
	// generated says that a controller has made theirs from another object, as Fairlead's will make ours.
	generated bool
	// plan is the whole plan of a counterpart on trial, once the trial has come to rest.
	plan *core.Plan
}

func (p *pair) name() types.NamespacedName {
	return types.NamespacedName{Namespace: p.Namespace, Name: p.Name}
}

func (p *pair) isApp() bool { return p.Kind == kustomizationKind || p.Kind == helmReleaseKind }

func (p *pair) isSource() bool { return p.Group == flux.SourceGroup || p.Group == flux.ExtensionsGroup }

// needsCounterpart is false for what Fairlead makes by itself, or has no use for.
func (p *pair) needsCounterpart() bool { return !p.generated && p.Kind != instanceKind }

// census holds the objects of Flux and of Fairlead in all namespaces.
type census struct {
	pairs []*pair
	// byName is keyed by kind, namespace and name, as references are written.
	byName map[manifest.ID]*pair
}

func findKinds(finder discovery.DiscoveryInterface) (map[schema.GroupKind]schema.GroupVersionResource, error) {
	matters := func(group string) bool { return flux.IsGroup(group) || core.IsFairleadGroup(group) }
	lists, err := discovery.ServerPreferredResources(finder)
	// A broken aggregated API, such as that for metrics, is not in the way.
	if partial, isPartial := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); isPartial &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(partial.Groups)), func(failed schema.GroupVersion) bool { return matters(failed.Group) }) {
		err = nil
	}
	kinds := map[schema.GroupKind]schema.GroupVersionResource{}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			if matters(version.Group) && !strings.Contains(resource.Name, "/") && resource.Kind != "FluxReport" {
				kinds[schema.GroupKind{Group: version.Group, Kind: resource.Kind}] = version.WithResource(resource.Name)
			}
		}
	}
	return kinds, err
}

func (a *Adoption) takeCensus(ctx context.Context) (*census, error) {
	c := &census{byName: map[manifest.ID]*pair{}}
	for _, resource := range a.kinds {
		list, err := a.own.Client.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
		}
		for i := range list.Items {
			c.add(&list.Items[i])
		}
	}
	slices.SortFunc(c.pairs, func(a, b *pair) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), a.Compare(b.ID)) })
	for _, p := range c.pairs {
		if p.theirs == nil {
			continue
		}
		if chart := c.chartOf(p.theirs); chart != nil {
			chart.generated = true
		}
		p.generated = p.generated || p.Kind == sourcev1.ExternalArtifactKind && text(p.theirs, "spec", "sourceRef", "kind") == sourcev1.ArtifactGeneratorKind
	}
	return c, nil
}

func (c *census) add(obj *unstructured.Unstructured) {
	id, isOurs := flux.Original(manifest.IDOf(obj))
	p := c.find(id.Kind, id.Namespace, id.Name)
	if p == nil || p.Group != id.Group {
		p = &pair{ID: id}
		c.pairs = append(c.pairs, p)
	}
	if _, known := flux.Counterpart(id); known {
		c.byName[manifest.ID{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}] = p
	}
	if isOurs || core.IsFairleadGroup(id.Group) {
		p.ours = obj
	} else {
		p.theirs = obj
	}
}

// rank puts whatever writes other objects first, so that it is stopped before they are.
func (p *pair) rank() int {
	return -slices.Index([]string{helmReleaseKind, kustomizationKind, instanceKind}, p.Kind)
}

func (c *census) find(kind, namespace, name string) *pair {
	return c.byName[manifest.ID{Kind: kind, Namespace: namespace, Name: name}]
}

func (c *census) where(wanted func(*pair) bool) []*pair {
	return slices.DeleteFunc(slices.Clone(c.pairs), func(p *pair) bool { return !wanted(p) })
}
