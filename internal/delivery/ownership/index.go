// Package ownership tells whether another app wants an object, so that one which moves is never deleted on the way.
// Each app publishes what it declares in its status, and each controller keeps an index of that, by target cluster.
// A declaration whose inputs have changed since is "unknown", never "no".
package ownership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/artifact/lru"
	"fairlead.dev/internal/source/sources"
)

const (
	// wakeDelay lets a burst of declarations wake a waiting app once.
	wakeDelay     = 25 * time.Millisecond
	mentionsBytes = 32 << 20
)

// Readers are what an Index reads through. Sources and Refs must be the ones that builds use.
type Readers struct {
	Clients   watch.Clients
	Sources   *sources.Reader
	Refs      *refs.Reader
	Artifacts *artifact.Cache
	Tenancy   cluster.Tenancy
}

// Index knows what all apps declare. It starts its watches at the first question, and from then on
// a question costs only the apps that have changed since the last. It is safe for concurrent use.
type Index struct {
	Readers
	apps     *watch.Pool[*app]
	sub      *watch.Subscriber
	mentions *lru.Cache[string, *Mentions]
	// changed holds the ids of the apps whose inputs have changed, and waiters the subscribers that have asked.
	changed, waiters sync.Map
	waiterCount      atomic.Int64
	wakeIsDue        atomic.Bool

	mu sync.Mutex
	table
	// updates counts the calls of update, and so serves as a clock.
	updates int
	// versions say how far the watch of each kind had got at the last update.
	versions map[string]string
	// asked holds when a source was last asked to fetch.
	asked map[sources.Ref]time.Time
}

// NewIndex sends no request.
func NewIndex(readers Readers) *Index {
	x := &Index{
		Readers: readers, mentions: lru.New[string, *Mentions](mentionsBytes),
		table: newTable(), versions: map[string]string{}, asked: map[sources.Ref]time.Time{},
	}
	x.sub = watch.NewSubscriber(x.wakeWaiters)
	x.apps = watch.NewPool(readers.Clients, decodeApp, func(before, after *app) (bool, time.Duration) {
		if before == nil || after == nil {
			return before != after, 0
		}
		was := *before
		was.version = after.version
		return !reflect.DeepEqual(&was, after), 0
	})
	return x
}

// wakeWaiters waits the longer the more there are, so that they leave the workers to the apps that they wait for.
func (x *Index) wakeWaiters(time.Duration) {
	if count := x.waiterCount.Load(); count == 0 || !x.wakeIsDue.CompareAndSwap(false, true) {
		return
	}
	time.AfterFunc(wakeDelay+time.Duration(x.waiterCount.Load())*time.Millisecond, func() {
		x.wakeIsDue.Store(false)
		for _, wake := range x.waiters.Range {
			wake.(func(time.Duration))(time.Millisecond) //nolint:forcetypeassert // Only subscribe stores.
		}
	})
}

// subscribe wakes sub whenever an answer may have changed.
func (x *Index) subscribe(sub *watch.Subscriber) {
	watch.Hold(sub, x, func() (struct{}, func()) {
		x.waiters.Store(sub, sub.Wake)
		x.waiterCount.Add(1)
		return struct{}{}, func() {
			x.waiters.Delete(sub)
			x.waiterCount.Add(-1)
		}
	})
}

// follow looks one app up.
func (x *Index) follow(ctx context.Context, sub *watch.Subscriber, id manifest.ID) (watch.View[*app], error) {
	view, err := x.apps.Feed(ctx, sub, watch.Scope{Resource: resources[id.GroupKind()]}).Get(sub, nameOf(id))
	if errors.Is(err, watch.ErrNotServed) {
		err = nil
	}
	return view, err
}

// update takes in what has changed since the last call.
func (x *Index) update(ctx context.Context) error {
	x.updates++
	changed := map[manifest.ID]*app{}
	// The watches are asked only once about a change, so this must not be cut short.
	defer x.replaceAll(context.WithoutCancel(ctx), changed)
	for _, kind := range []schema.GroupKind{Kustomization, HelmRelease} {
		views, version, err := x.apps.Feed(ctx, x.sub, watch.Scope{Resource: resources[kind]}).Changed(x.sub)
		if errors.Is(err, watch.ErrNotServed) {
			for id := range x.entries[kind.Kind] {
				changed[id] = nil
			}
		} else if err != nil {
			return err
		}
		x.versions[kind.Kind] = version
		for name, view := range views {
			changed[IDOf(kind, name)] = view.Item
		}
	}
	return nil
}

// replaceAll evaluates the apps that have changed, and those whose inputs have.
func (x *Index) replaceAll(ctx context.Context, changed map[manifest.ID]*app) {
	for again := true; again; clear(changed) {
		for key := range x.changed.Range {
			id, _ := key.(manifest.ID)
			x.changed.Delete(id)
			if _, isNewer := changed[id]; !isNewer && x.entries[id.Kind][id] != nil {
				changed[id] = x.entries[id.Kind][id].app
			}
		}
		again = false
		for id, a := range changed {
			// The watches may have shown only just now what it has applied, and so have outdated other apps.
			e := x.replace(ctx, id, a)
			again = again || e != nil && e.outdated == "" && len(a.declared.AppliedVersions) > 0
		}
	}
}

// replace evaluates an app anew. a is nil if it is gone, and so is the result.
func (x *Index) replace(ctx context.Context, id manifest.ID, a *app) *entry {
	old := x.entries[id.Kind][id]
	if old != nil {
		x.remove(old)
	} else {
		old = &entry{sub: watch.NewSubscriber(func(time.Duration) {
			x.changed.Store(id, nil)
			x.wakeWaiters(0)
		})}
	}
	if a == nil {
		old.sub.Release()
		return nil
	}
	e := x.evaluate(ctx, old.sub, a)
	e.follow(old, x.updates)
	old.sub.Sweep()
	x.add(e)
	return e
}

const notBuilt = "has not built its newest inputs yet"

// evaluate holds a's declaration against its inputs as they are now. sub is woken when they change.
func (x *Index) evaluate(ctx context.Context, sub *watch.Subscriber, a *app) *entry {
	e := &entry{app: a, sub: sub}
	if a.declared.Generation != a.generation {
		e.outdated, e.reconfigured = notBuilt, true
	}
	for _, input := range a.declared.Inputs {
		version, err := x.versionOf(ctx, sub, refOf(input))
		isSource := !isValues(input.Kind)
		if err == nil && isSource {
			err = x.addLineage(ctx, e, refOf(input))
		}
		if err != nil {
			e.outdated, e.reconfigured = fmt.Sprintf("has an input that cannot be read, %s", refOf(input)), true
		} else if version != input.Version {
			e.outdated, e.reconfigured = notBuilt, e.reconfigured || !isSource
		}
	}
	e.noteInputs()
	for key, version := range a.declared.AppliedVersions {
		if x.lags(key, version) {
			e.outdated = "has applied changes that have not been seen yet"
			sub.Wake(wakeDelay)
		}
	}
	for _, unknown := range a.declared.Unknown {
		d := doubt{entry: e, UnknownObjects: unknown}
		if unknown.Until != nil {
			d.lapses = unknown.Until.Add(longOutage)
		}
		if unknown.Source != nil {
			// A failure has made the entry outdated above.
			source, _ := x.Sources.Peek(ctx, sub, refOf(*unknown.Source))
			d.files = &source.Artifact
		}
		e.doubts = append(e.doubts, d)
	}
	return e
}

// addLineage notes where a source comes from, and the changes that are on their way to it.
func (x *Index) addLineage(ctx context.Context, e *entry, ref sources.Ref) error {
	source, err := x.Sources.Peek(ctx, e.sub, ref)
	if err != nil {
		return err
	}
	lineage, lags, err := x.Sources.Lineage(ctx, e.sub, source)
	e.lineage = append(e.lineage, lineage...)
	if i := slices.IndexFunc(lineage, func(s sources.Source) bool { return s.State.SpecPending }); i >= 0 {
		e.outdated = fmt.Sprintf("follows %s, whose new spec has not taken effect", lineage[i].Ref)
	}
	for _, lag := range lags {
		behind := lag.Behind.Ref
		if made := lag.Behind.Generated; made != nil {
			behind = made.Generator
		}
		reason := fmt.Sprintf("%s has not caught up with revision %s", behind, lag.Ahead.Artifact.Revision)
		if lag.Behind.State.Suspended || lag.Behind.State.Failing {
			e.doubts = append(e.doubts, e.doubtAbout(reason, lag.Ahead.Artifact, nil))
		} else {
			e.outdated = cmp.Or(e.outdated, "waits, since "+reason)
		}
	}
	if made := source.Generated; made != nil && made.Pending != nil {
		e.doubts = append(e.doubts, e.doubtAbout(ref.String()+" is suspended", *made.Pending, e.paths))
	}
	return err
}

func (x *Index) versionOf(ctx context.Context, sub *watch.Subscriber, input sources.Ref) (string, error) {
	read := x.Refs.ConfigMap
	if input.Kind == "Secret" {
		read = x.Refs.Secret
	} else if input.Kind != "ConfigMap" {
		source, err := x.Sources.Peek(ctx, sub, input)
		return source.Artifact.Digest, err
	}
	data, err := read(ctx, sub, input.Namespace, input.Name)
	if errors.Is(err, refs.ErrNotFound) {
		err = nil
	}
	return data.Version, err
}
