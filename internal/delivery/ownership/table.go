package ownership

import (
	"cmp"
	"slices"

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
	// everything says that it covers every object.
	everything bool
	// nearby is set for one question, by isNearby.
	nearby bool
}

// doubtAbout says that newer files are on their way to e.
func (e *entry) doubtAbout(reason string, files core.Artifact, paths []string) doubt {
	d := doubt{entry: e, UnknownObjects: unknownOf(e.app, reason, sources.Source{})}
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

// table indexes entries, so that no lookup walks over the apps.
type table struct {
	// entries are by kind.
	entries map[string]map[manifest.ID]*entry
	// running holds the kinds that a controller is known to reconcile.
	running            map[string]bool
	objects            map[objectKey][]*entry
	outdated, doubtful map[place]entrySet
	// repositories holds the sources that poll, with the apps that are built from them.
	repositories map[place]map[sources.Ref]entrySet
}

func newTable() table {
	return table{
		entries: map[string]map[manifest.ID]*entry{}, running: map[string]bool{}, objects: map[objectKey][]*entry{},
		outdated: map[place]entrySet{}, doubtful: map[place]entrySet{}, repositories: map[place]map[sources.Ref]entrySet{},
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
	set(t.outdated, anywhere, e, true, present && e.mayBeRetargeted())
	for _, at := range e.places() {
		set(t.outdated, at, e, true, present && e.outdated != "")
		set(t.doubtful, at, e, true, present && len(e.doubts) > 0)
		for _, source := range e.lineage {
			if source.State.Polls {
				if t.repositories[at] == nil {
					t.repositories[at] = map[sources.Ref]entrySet{}
				}
				set(t.repositories[at], source.Ref, e, true, present)
			}
		}
		for h := range e.hashes {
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

func (a *app) hashes(yield func(hash) bool) {
	for rest := a.declared.Objects; len(rest) >= len(hash{}) && yield(hash(rest)); {
		rest = rest[len(hash{}):]
	}
}

func (a *app) declares(h hash) bool {
	for declared := range a.hashes {
		if declared == h {
			return true
		}
	}
	return false
}
