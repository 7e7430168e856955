// Package model reads Fairlead's objects, and what they deliver, into views that the commands and the
// dashboard share, and carries out what a person can ask of them. It acts with the user's own rights.
// It never reads more of a Secret than its metadata.
package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"fairlead.dev/api/core"
)

// ErrNotInstalled says that the cluster serves none of Fairlead's kinds.
var ErrNotInstalled = errors.New("the cluster has none of Fairlead's CRDs: run `fairlead install`")

// Kind is one of Fairlead's kinds, as the cluster serves it.
type Kind struct {
	Name       string
	Resource   schema.GroupVersionResource
	ShortNames []string
}

// Client reads and annotates the objects of one cluster.
type Client struct {
	dynamic  dynamic.Interface
	metadata metadata.Interface
	mapper   *restmapper.DeferredDiscoveryRESTMapper
	kinds    []Kind
}

// New connects to a cluster and finds the kinds in the category fairlead.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	// A tree takes one request for each object; the client bounds how many run at once.
	config.QPS = -1
	finder, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(finder)
	c := &Client{mapper: restmapper.NewDeferredDiscoveryRESTMapper(cached)}
	if c.kinds, err = findKinds(cached); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	return c, nil
}

func findKinds(finder discovery.DiscoveryInterface) ([]Kind, error) {
	lists, err := finder.ServerPreferredResources()
	// Someone else's broken aggregated API is no reason to stop.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	var kinds []Kind
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil || !core.IsFairleadGroup(version.Group) {
			continue
		}
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Categories, "fairlead") {
				kinds = append(kinds, Kind{Name: resource.Kind, Resource: version.WithResource(resource.Name), ShortNames: resource.ShortNames})
			}
		}
	}
	if len(kinds) == 0 {
		return nil, ErrNotInstalled
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return strings.Compare(a.Name, b.Name) })
	return kinds, nil
}

// Kinds returns Fairlead's kinds, sorted by name.
func (c *Client) Kinds() []Kind { return slices.Clone(c.kinds) }

// Kind finds a kind by its name, plural or short name, in any case.
func (c *Client) Kind(word string) (Kind, error) {
	lower := strings.ToLower(word)
	var names []string
	for _, kind := range c.kinds {
		singular := strings.ToLower(kind.Name)
		if lower == singular || lower == kind.Resource.Resource || lower == kind.Resource.GroupResource().String() || slices.Contains(kind.ShortNames, lower) {
			return kind, nil
		}
		names = append(names, singular)
	}
	return Kind{}, fmt.Errorf("unknown kind %q: use one of %s", word, strings.Join(names, ", "))
}

// Resource returns the client for a kind in a namespace, or in all of them if that is empty.
func (c *Client) Resource(kind Kind, namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(kind.Resource).Namespace(namespace)
}

// Get reads one of Fairlead's objects.
func (c *Client) Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	kind, err := c.Kind(ref.Kind)
	if err != nil {
		return nil, err
	}
	return c.Resource(kind, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
}

// List sums up the objects of the given kinds, or of all kinds, sorted by kind, namespace and name.
// An empty namespace means all. Kinds that the user may not list are left out, unless that is all of them.
func (c *Client) List(ctx context.Context, namespace string, kinds ...Kind) ([]Summary, error) {
	if len(kinds) == 0 {
		kinds = c.kinds
	}
	var summaries []Summary
	refused := 0
	for _, kind := range kinds {
		list, err := c.Resource(kind, namespace).List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			if refused++; refused < len(kinds) {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			summaries = append(summaries, Summarize(&list.Items[i]))
		}
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return a.Compare(b.Ref) })
	return summaries, nil
}
