package watch

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Scope says which objects a Feed follows. Empty fields do not narrow it.
type Scope struct {
	Resource      schema.GroupVersionResource
	Namespace     string
	Name          string
	LabelSelector string
}

func (s Scope) options() metav1.ListOptions {
	options := metav1.ListOptions{LabelSelector: s.LabelSelector}
	if s.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", s.Name).String()
	}
	return options
}

// Clients reach one cluster.
type Clients struct {
	// Host is the server's address.
	Host     string
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// OutageDelay, if set, has a feed that fails for this long wake its readers.
	// It suits a remote cluster, whose outage can be reported while it lasts.
	OutageDelay time.Duration
}

// NewClients connects to a cluster. It sends no request.
func NewClients(config *rest.Config) (Clients, error) {
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return Clients{}, err
	}
	metadataClient, err := metadata.NewForConfig(config)
	return Clients{Host: config.Host, Dynamic: dynamicClient, Metadata: metadataClient}, err
}

// Comparer says whether a change matters to readers, and how long their waking
// may be put off so that a burst of changes wakes them once.
type Comparer[T any] func(before, after T) (matters bool, delay time.Duration)

// Pool shares feeds of one projection among subscribers.
type Pool[T any] struct {
	clients      Clients
	metadataOnly bool
	project      func(runtime.Object) T
	compare      Comparer[T]
	feeds        Shared[Scope, *Feed[T]]
}

// NewPool follows whole objects, of which it keeps what project returns.
func NewPool[T any](clients Clients, project func(*unstructured.Unstructured) T, compare Comparer[T]) *Pool[T] {
	return &Pool[T]{clients: clients, compare: compare, project: func(obj runtime.Object) T {
		whole, _ := obj.(*unstructured.Unstructured)
		return project(whole)
	}}
}

// NewMetadataPool is like NewPool, but the server sends metadata only.
func NewMetadataPool[T any](clients Clients, project func(metav1.Object) T, compare Comparer[T]) *Pool[T] {
	return &Pool[T]{clients: clients, metadataOnly: true, compare: compare, project: func(obj runtime.Object) T {
		partial, _ := obj.(metav1.Object)
		return project(partial)
	}}
}

// Feed returns the feed for scope, starting it if need be, once it has either
// caught up or failed.
func (p *Pool[T]) Feed(ctx context.Context, sub *Subscriber, scope Scope) *Feed[T] {
	feed := p.feeds.Get(sub, scope, func(ctx context.Context) *Feed[T] {
		feed := newFeed(p, scope)
		go feed.run(ctx)
		return feed
	})
	feed.settle(ctx, sub)
	feed.checkReturning(sub)
	return feed
}

// Lags reports whether the feed for scope has yet to reach a resourceVersion. It starts none, since a new feed is up to date.
func (p *Pool[T]) Lags(scope Scope, version string) bool {
	p.feeds.mu.Lock()
	running := p.feeds.entries[scope]
	p.feeds.mu.Unlock()
	if running == nil {
		return false
	}
	feed := running.value
	feed.mu.Lock()
	defer feed.mu.Unlock()
	// Readers of a feed that has failed are told so.
	return errors.Is(feed.err, errNotCaughtUp) || feed.err == nil && Older(feed.version, version)
}

func (p *Pool[T]) list(ctx context.Context, scope Scope, options metav1.ListOptions) (runtime.Object, error) {
	if p.metadataOnly {
		return p.clients.Metadata.Resource(scope.Resource).Namespace(scope.Namespace).List(ctx, options)
	}
	return p.clients.Dynamic.Resource(scope.Resource).Namespace(scope.Namespace).List(ctx, options)
}

func (p *Pool[T]) watch(ctx context.Context, scope Scope, options metav1.ListOptions) (kwatch.Interface, error) {
	if p.metadataOnly {
		return p.clients.Metadata.Resource(scope.Resource).Namespace(scope.Namespace).Watch(ctx, options)
	}
	return p.clients.Dynamic.Resource(scope.Resource).Namespace(scope.Namespace).Watch(ctx, options)
}
