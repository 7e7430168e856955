package ui

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"fairlead.dev/internal/view/model"
)

// store keeps a summary of each of Fairlead's objects, with one watch for each kind however many pages are open.
type store struct {
	namespace string
	// hidden names the kinds that the user may not list.
	hidden []string

	mu        sync.Mutex
	summaries map[model.Ref]model.Summary
	// failures holds the kinds whose watch is broken.
	failures map[string]error
	readers  map[*reader]bool
}

// reader is one page. A slow one costs no more than a set of names.
type reader struct {
	bell  bell
	stale map[model.Ref]bool
}

// openStore returns when all objects are known. The store stays current until ctx ends.
func openStore(ctx context.Context, client *model.Client, namespace string) (*store, error) {
	s := &store{namespace: namespace, summaries: map[model.Ref]model.Summary{}, failures: map[string]error{}, readers: map[*reader]bool{}}
	var allowed []model.Kind
	var refusal error
	for _, kind := range client.Kinds() {
		switch _, err := client.Resource(kind, namespace).List(ctx, metav1.ListOptions{Limit: 1}); {
		case apierrors.IsForbidden(err):
			s.hidden, refusal = append(s.hidden, kind.Name), err
		case err != nil:
			return nil, err
		default:
			allowed = append(allowed, kind)
		}
	}
	if len(allowed) == 0 {
		return nil, refusal
	}
	var synced []cache.InformerSynced
	for _, kind := range allowed {
		synced = append(synced, s.follow(ctx, client, kind))
	}
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return nil, ctx.Err()
	}
	return s, nil
}

func (s *store) follow(ctx context.Context, client *model.Client, kind model.Kind) cache.InformerSynced {
	resource := client.Resource(kind, s.namespace)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &unstructured.Unstructured{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				list, err := resource.List(ctx, options)
				if err != nil {
					s.report(kind, err)
				}
				return list, err
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				watcher, err := resource.Watch(ctx, options)
				s.report(kind, err)
				return watcher, err
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    s.put,
			UpdateFunc: func(_, obj any) { s.put(obj) },
			DeleteFunc: func(obj any) { s.remove(kind, obj) },
		},
	})
	// Failures are shown on the page, not logged.
	go informer.RunWithContext(logr.NewContext(ctx, logr.Discard()))
	return informer.HasSynced
}

func (s *store) put(obj any) {
	live, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return
	}
	summary := model.Summarize(live)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !reflect.DeepEqual(s.summaries[summary.Ref], summary) {
		s.summaries[summary.Ref] = summary
		s.announce(summary.Ref)
	}
}

func (s *store) remove(kind model.Kind, obj any) {
	name, err := cache.DeletionHandlingObjectToName(obj)
	if err != nil {
		return
	}
	ref := model.Ref{Kind: kind.Name, Namespace: name.Namespace, Name: name.Name}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.summaries, ref)
	s.announce(ref)
}

func (s *store) announce(ref model.Ref) {
	for r := range s.readers {
		r.stale[ref] = true
		r.bell.ring()
	}
}

func (s *store) report(kind model.Kind, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.failures, kind.Name)
	if err != nil {
		s.failures[kind.Name] = err
	}
	for r := range s.readers {
		r.bell.ring()
	}
}

// subscribe returns a reader to which every object is new, and the function that ends it.
func (s *store) subscribe() (*reader, func()) {
	r := &reader{bell: newBell(), stale: map[model.Ref]bool{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	for ref := range s.summaries {
		r.stale[ref] = true
	}
	s.readers[r] = true
	return r, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.readers, r)
	}
}

// take returns what r has yet to hear, and why that may be out of date.
func (s *store) take(r *reader) (changed []model.Summary, removed []model.Ref, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ref := range r.stale {
		if summary, found := s.summaries[ref]; found {
			changed = append(changed, summary)
		} else {
			removed = append(removed, ref)
		}
	}
	clear(r.stale)
	if kinds := slices.Sorted(maps.Keys(s.failures)); len(kinds) > 0 {
		failure = fmt.Errorf("watching %s: %w", kinds[0], s.failures[kinds[0]])
	}
	return changed, removed, failure
}

// update is one message about all objects. The first of a stream has Reset and holds them all.
type update struct {
	Reset     bool            `json:"reset,omitempty"`
	Changed   []model.Summary `json:"changed,omitempty"`
	Removed   []model.Ref     `json:"removed,omitempty"`
	Cluster   string          `json:"cluster"`
	Namespace string          `json:"namespace,omitempty"`
	Hidden    []string        `json:"hidden,omitempty"`
	Problem   string          `json:"problem,omitempty"`
}

func (s *server) streamObjects(w http.ResponseWriter, r *http.Request) {
	page, unsubscribe := s.objects.subscribe()
	defer unsubscribe()
	out := newStream(w)
	for first := true; ; first = false {
		changed, removed, failure := s.objects.take(page)
		message := update{Reset: first, Changed: changed, Removed: removed, Cluster: s.cluster, Namespace: s.objects.namespace, Hidden: s.objects.hidden}
		if failure != nil {
			message.Problem = s.explain(failure)
		}
		if out.send(message) != nil || !page.bell.wait(r.Context(), settle) {
			return
		}
	}
}
