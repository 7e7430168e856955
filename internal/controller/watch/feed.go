package watch

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// ErrNotServed says that the cluster has no such kind. The feed is then empty,
// and wakes its readers when the kind's CRD arrives.
var ErrNotServed = errors.New("the kind is not installed")

var errNotCaughtUp = errors.New("the API server has not answered a list request yet")

const (
	// settleTimeout bounds how long a slow server can hold a reader.
	settleTimeout = 10 * time.Second
	// A reader that has just seen a list fail does not wait for another. This spans
	// the lookups of one pass, and ends before a failed pass is tried again.
	freshFailure = 250 * time.Millisecond
)

// everything is the name that readers of a whole feed subscribe to.
var everything = types.NamespacedName{}

// Feed mirrors the objects in one Scope.
type Feed[T any] struct {
	pool  *Pool[T]
	scope Scope
	// hurry cuts the pause after a failure short.
	hurry chan struct{}

	mu      sync.Mutex
	items   map[types.NamespacedName]T
	version string
	// versions holds the resourceVersion of each item, and lastChange the newest that any has had.
	versions   map[types.NamespacedName]string
	lastChange string
	err        error
	// missed holds the readers that were given err.
	missed map[*Subscriber]struct{}
	// attempted is closed, and replaced, whenever a list ends.
	attempted chan struct{}
	// overdue is set once a reader has waited for that in vain.
	overdue bool
	// waited holds when each reader last stopped waiting for a list.
	waited map[*Subscriber]time.Time
	// failingSince is zero while the feed works, and alarmed is set once its readers were woken for that.
	failingSince time.Time
	alarmed      bool
	readers      map[types.NamespacedName]map[*Subscriber]struct{}
	// unread holds the names that each caller of Changed has yet to be given.
	unread map[*Subscriber]map[types.NamespacedName]struct{}
}

// View is what a feed knows about one object.
type View[T any] struct {
	Item  T
	Found bool
	// Version is the resourceVersion that the feed as a whole has reached.
	Version string
}

func newFeed[T any](pool *Pool[T], scope Scope) *Feed[T] {
	return &Feed[T]{
		pool: pool, scope: scope, err: errNotCaughtUp,
		hurry: make(chan struct{}, 1), attempted: make(chan struct{}),
		missed:  map[*Subscriber]struct{}{},
		waited:  map[*Subscriber]time.Time{},
		readers: map[types.NamespacedName]map[*Subscriber]struct{}{},
	}
}

// Get looks one object up, and wakes sub when it appears, changes or goes. An
// error means that the feed cannot tell; sub is woken when it can again.
func (f *Feed[T]) Get(sub *Subscriber, name types.NamespacedName) (View[T], error) {
	f.subscribe(sub, name)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		f.missed[sub] = struct{}{}
		return View[T]{}, f.err
	}
	item, found := f.items[name]
	return View[T]{Item: item, Found: found, Version: f.version}, nil
}

// All is like Get, for every object of the feed.
func (f *Feed[T]) All(sub *Subscriber) (map[types.NamespacedName]T, error) {
	f.subscribe(sub, everything)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		f.missed[sub] = struct{}{}
		return nil, f.err
	}
	return maps.Clone(f.items), nil
}

type readerKey[T any] struct {
	feed *Feed[T]
	name types.NamespacedName
}

func (f *Feed[T]) subscribe(sub *Subscriber, name types.NamespacedName) {
	Hold(sub, readerKey[T]{f, name}, func() (struct{}, func()) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.readers[name] == nil {
			f.readers[name] = map[*Subscriber]struct{}{}
		}
		f.readers[name][sub] = struct{}{}
		return struct{}{}, func() { f.unsubscribe(sub, name) }
	})
}

func (f *Feed[T]) unsubscribe(sub *Subscriber, name types.NamespacedName) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.noteLeaving(sub)
	delete(f.missed, sub)
	delete(f.waited, sub)
	delete(f.unread, sub)
	delete(f.readers[name], sub)
	if len(f.readers[name]) == 0 {
		delete(f.readers, name)
	}
}

// settle waits for the first list. After a passing failure it has the feed try
// again at once, so that readers do not fail on an outage that is already over.
func (f *Feed[T]) settle(ctx context.Context, sub *Subscriber) {
	f.mu.Lock()
	err, attempted, overdue, waited := f.err, f.attempted, f.overdue, f.waited[sub]
	f.mu.Unlock()
	if err == nil || overdue || IsLasting(err) || time.Since(waited) < freshFailure {
		return
	}
	select {
	case f.hurry <- struct{}{}:
	default:
	}
	select {
	case <-attempted:
	case <-ctx.Done():
	case <-time.After(settleTimeout):
		overdue = true
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.overdue = f.overdue || overdue && f.attempted == attempted
	if f.err != nil {
		f.waited[sub] = time.Now()
	}
}

// replace takes in a complete list.
func (f *Feed[T]) replace(listed snapshot[T]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.contradicts(listed) {
		f.forEachReader((*Subscriber).NoteRestore)
	}
	before, items := f.items, listed.items
	f.items, f.versions, f.version, f.lastChange = items, listed.versions, listed.version, listed.lastChange
	for name := range before {
		if _, kept := items[name]; !kept {
			f.wake(name, 0)
		}
	}
	for name, item := range items {
		old, existed := before[name]
		f.announce(name, old, existed, item)
	}
	for sub := range f.missed {
		sub.wake(0)
	}
	clear(f.missed)
	clear(f.waited)
	f.failingSince, f.alarmed = time.Time{}, false
	f.conclude(nil)
}

func (f *Feed[T]) fail(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.conclude(err)
	if f.failingSince.IsZero() {
		f.failingSince = time.Now()
	}
	if delay := f.pool.clients.OutageDelay; delay == 0 || f.alarmed || time.Since(f.failingSince) < delay {
		return
	}
	f.alarmed = true
	f.forEachReader(func(sub *Subscriber) { sub.wake(0) })
}

func (f *Feed[T]) forEachReader(tell func(*Subscriber)) {
	for _, readers := range f.readers {
		for sub := range readers {
			tell(sub)
		}
	}
}

func (f *Feed[T]) conclude(err error) {
	f.err, f.overdue = err, false
	close(f.attempted)
	f.attempted = make(chan struct{})
}

func (f *Feed[T]) put(name types.NamespacedName, item T, version string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old, existed := f.items[name]
	f.items[name], f.versions[name], f.version, f.lastChange = item, version, version, version
	f.announce(name, old, existed, item)
}

func (f *Feed[T]) remove(name types.NamespacedName, version string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.items, name)
	delete(f.versions, name)
	f.version, f.lastChange = version, version
	f.wake(name, 0)
}

func (f *Feed[T]) announce(name types.NamespacedName, old T, existed bool, item T) {
	if !existed {
		f.wake(name, 0)
	} else if matters, delay := f.pool.compare(old, item); matters {
		f.wake(name, delay)
	}
}

func (f *Feed[T]) wake(name types.NamespacedName, delay time.Duration) {
	for _, names := range f.unread {
		names[name] = struct{}{}
	}
	for sub := range f.readers[name] {
		sub.wake(delay)
	}
	for sub := range f.readers[everything] {
		sub.wake(delay)
	}
}
