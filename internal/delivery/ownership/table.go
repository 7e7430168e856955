package ownership

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

// entry is an app's declaration, held against its inputs. It is immutable.
type entry struct {
	*app
	sub *watch.Subscriber
	// outdated is empty if the declaration is current. Otherwise it completes a sentence about the app.
	outdated string
	// since is the update that first found it outdated. reconfigured says that a spec or a value has changed since, and not only an artifact.
	since        int
	reconfigured bool
	doubts       []doubt
	// lineage holds its sources, and those that they are made from.
	lineage []sources.Source
	// inputs are those sources, their generators, and its ConfigMaps and Secrets.
	inputs map[hash]sources.Ref
}

func (e *entry) noteInputs() {
	e.inputs = map[hash]sources.Ref{}
	for _, ref := range e.values {
		e.inputs[hashOfInput(ref)] = ref
	}
	for _, source := range e.lineage {
		if e.inputs[hashOfInput(source.Ref)] = source.Ref; source.Generated != nil {
			e.inputs[hashOfInput(source.Generated.Generator)] = source.Generated.Generator
		}
	}
}

// follow carries on from the app's last entry, which is empty for a new app.
func (e *entry) follow(last *entry, update int) {
	sameSpec := func(a, b sources.Source) bool { return a.State.Generation == b.State.Generation }
	e.since, e.reconfigured = update, e.reconfigured || !slices.EqualFunc(e.lineage, last.lineage, sameSpec)
	if last.outdated != "" {
		e.since, e.reconfigured = last.since, e.reconfigured || last.reconfigured
	}
}

// hasArtifact is false if its source has none, or may not be used. Its declaration then does not say what it has dropped.
func (e *entry) hasArtifact() bool { return len(e.lineage) > 0 && e.lineage[0].Artifact.Digest != "" }

// doubt is a set of objects that an app may want.
type doubt struct {
	*entry
	core.UnknownObjects
	// files is the artifact that would mention them, if there is one.
	files *core.Artifact
	// namespaces is where they are likely to be, besides the target namespace.
	namespaces []string
	// lapses, if set, is when it stops covering the objects of an app that is only nearby.
	lapses time.Time
	// awaitsFetch says that it is about a source which has not answered a request.
	awaitsFetch bool
	// input is the one that may change. If it is missing, the doubt holds only if one of creators covers it.
	input    sources.Ref
	creators []doubt
	// nearby is set for one question, by isNearby.
	nearby bool
}

// doubtFor says that e may get other objects, of which nothing is known.
func (e *entry) doubtFor(reason string) doubt {
	return doubt{entry: e, UnknownObjects: unknownOf(e.app, reason, e.source), namespaces: e.occupied}
}

// doubtAbout says that e may get other objects from some files.
func (e *entry) doubtAbout(reason string, files core.Artifact, paths []string) doubt {
	d := e.doubtFor(reason)
	if d.Source != nil {
		d.files, d.Paths = &files, paths
	}
	return d
}

// A place is a cluster by one of its names, or a group of apps whose cluster is not known.
type place string

const anywhere, local place = "*", "host "

func placesOf(identity core.ClusterIdentity) []place {
	if identity.UID == "" {
		return []place{place("host " + identity.Host)}
	}
	return []place{place("host " + identity.Host), place("uid " + identity.UID)}
}

func (a *app) cluster() core.ClusterIdentity {
	return *cmp.Or(a.declared.Cluster, &core.ClusterIdentity{})
}

// places are those of the declaration.
func (a *app) places() []place {
	if a.declared.ClusterUnknown {
		// A kubeconfig that is bad for good must not hold up everybody.
		return []place{place("namespace " + a.id.Namespace)}
	}
	return placesOf(a.cluster())
}

// mayBeRetargeted reports whether the spec could lead to another cluster than the declaration says.
func (a *app) mayBeRetargeted() bool {
	return a.declared.Generation != a.generation && (a.access.KubeConfig != nil || a.declared.Cluster != nil || a.declared.ClusterUnknown)
}

// appliesTo reports whether a declaration that was found in a place of a cluster may be about that cluster.
func (a *app) appliesTo(identity core.ClusterIdentity) bool {
	return a.declared.ClusterUnknown || cluster.Same(a.cluster(), identity)
}

type objectKey struct {
	place place
	hash  hash
}

type entrySet = map[*entry]bool

func sorted(entries entrySet) []*entry {
	return slices.SortedFunc(maps.Keys(entries), func(a, b *entry) int { return a.id.Compare(b.id) })
}

// table indexes entries, so that no lookup walks over the apps.
type table struct {
	// entries are by kind.
	entries map[string]map[manifest.ID]*entry
	// running holds the kinds that a controller is known to reconcile.
	running map[string]bool
	objects map[objectKey][]*entry
	// doubtful are the apps with a doubt, an input to change or a source that is stuck.
	outdated, doubtful map[place]entrySet
	// repositories holds the sources that poll, with the apps that are built from them.
	repositories map[place]map[sources.Ref]entrySet
	// readers holds the apps by their inputs.
	readers map[hash]entrySet
	// lacking are the apps with an input that is missing.
	lacking entrySet
}

func newTable() table {
	return table{
		entries: map[string]map[manifest.ID]*entry{}, running: map[string]bool{}, objects: map[objectKey][]*entry{},
		outdated: map[place]entrySet{}, doubtful: map[place]entrySet{}, repositories: map[place]map[sources.Ref]entrySet{},
		readers: map[hash]entrySet{}, lacking: entrySet{},
	}
}

func (t *table) add(e *entry) {
	set(t.entries, e.id.Kind, e.id, e, true)
	t.running[e.id.Kind] = t.running[e.id.Kind] || e.reconciled
	t.file(e, true)
}

func (t *table) remove(e *entry) {
	set(t.entries, e.id.Kind, e.id, e, false)
	t.file(e, false)
}

// file enters e wherever a question has to find it, or takes it out. An app that is being deleted wants nothing.
func (t *table) file(e *entry, present bool) {
	if e.terminating {
		return
	}
	if slices.ContainsFunc(e.doubts, func(d doubt) bool { return d.Remote }) {
		set(t.doubtful, anywhere, e, true, present)
	}
	for h := range e.inputs {
		set(t.readers, h, e, true, present)
	}
	if delete(t.lacking, e); present && slices.ContainsFunc(e.declared.Inputs, isMissing) {
		t.lacking[e] = true
	}
	isDoubtful := len(e.doubts) > 0 || len(e.declared.PendingInputs) > 0 || slices.ContainsFunc(e.lineage, isStuck)
	set(t.outdated, anywhere, e, true, present && e.mayBeRetargeted())
	for _, at := range e.places() {
		set(t.outdated, at, e, true, present && e.outdated != "")
		set(t.doubtful, at, e, true, present && isDoubtful)
		for _, source := range e.lineage {
			if source.State.Polls {
				if t.repositories[at] == nil {
					t.repositories[at] = map[sources.Ref]entrySet{}
				}
				set(t.repositories[at], source.Ref, e, true, present)
			}
		}
		for h := range unpack(e.declared.Objects) {
			key := objectKey{at, h}
			if present {
				t.objects[key] = append(t.objects[key], e)
			} else if t.objects[key] = slices.DeleteFunc(t.objects[key], func(other *entry) bool { return other == e }); len(t.objects[key]) == 0 {
				delete(t.objects, key)
			}
		}
	}
}

// set adds or removes an inner key, and leaves no empty inner map.
func set[K, I comparable, V any](outer map[K]map[I]V, key K, inner I, value V, present bool) {
	switch {
	case present && outer[key] == nil:
		outer[key] = map[I]V{inner: value}
	case present:
		outer[key][inner] = value
	default:
		if delete(outer[key], inner); len(outer[key]) == 0 {
			delete(outer, key)
		}
	}
}

func (a *app) declares(h hash) bool { return contains(a.declared.Objects, h) }
