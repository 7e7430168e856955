package ownership

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

// One app can change what another declares, by applying its source, ConfigMap or Secret. So each app publishes
// the inputs that it has yet to change, and afterwards the versions that a watch has to reach to show the change.

// maxVersions bounds the ConfigMaps and Secrets whose versions a status has.
const maxVersions = 50

func isValues(kind string) bool { return kind == "ConfigMap" || kind == "Secret" }

func isInput(id manifest.ID) bool {
	return id.Group == sourcev1.GroupVersion.Group || id.Group == "" && isValues(id.Kind)
}

func idOfInput(ref sources.Ref) manifest.ID {
	id := manifest.ID{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
	if !isValues(ref.Kind) {
		id.Group = sourcev1.GroupVersion.Group
	}
	return id
}

func hashOfInput(ref sources.Ref) hash { return hashOf(idOfInput(ref)) }

// AppliedInputs has a digest of each source, ConfigMap and Secret as an app has last applied it, or is nil if that is not known.
// The digests allow guessing secret values, so they stay in memory.
type AppliedInputs map[manifest.ID][sha256.Size]byte

// Note takes in a write, which may be part of an apply that does not end.
func (a AppliedInputs) Note(obj manifest.Object) {
	if a != nil && isInput(obj.ID) {
		a[obj.ID] = obj.Hash()
	}
}

// pendingInputs returns the inputs that applying a build would create, change or delete.
func (d *declaration) pendingInputs(build Build) (pending []hash) {
	wanted := AppliedInputs{}
	for _, obj := range build.Objects {
		if !isInput(obj.ID) || obj.Directives.Ignore {
			continue
		}
		if recorded := d.Recorded(obj.ID); recorded && !obj.Directives.IfNotPresent || !recorded && !reveals(build.SecretNames, obj.Namespace, obj.Name) {
			wanted.Note(obj)
		}
	}
	if build.Applied {
		*d.Applied = wanted
	} else if *d.Applied == nil && d.wasBuiltBefore() {
		// After a restart, the previous declaration tells which of them are in place.
		*d.Applied = maps.Clone(wanted)
		maps.DeleteFunc(*d.Applied, func(id manifest.ID, _ [sha256.Size]byte) bool { return contains(d.previous.PendingInputs, hashOf(id)) })
	}
	for _, inputs := range []AppliedInputs{wanted, *d.Applied} {
		for id := range inputs {
			if wanted[id] != (*d.Applied)[id] {
				pending = append(pending, hashOf(id))
			}
		}
	}
	return pending
}

// pendingDoubts are about the apps with an input that an app has yet to change.
// One that cannot list its objects may change any input that it has, and create one that is missing.
func (l lookup) pendingDoubts() (doubts []doubt) {
	changers := slices.DeleteFunc(sorted(l.doubtful[local]), func(e *entry) bool { return !l.isOther(e) || l.isDropped(e) })
	// A release asks before it has applied anything, and a Kustomization deletes only afterwards.
	if l.asker.id.Kind == HelmRelease.Kind && !l.asker.terminating && l.asker.declared.Cluster == nil {
		changers = append(changers, l.asker)
	}
	var unlisted []doubt
	own := l.ownRepository()
	for _, changer := range changers {
		nearby := l.isNearby(changer)
		for h := range unpack(changer.declared.PendingInputs) {
			for _, e := range l.receivers(l.readers[h]) {
				d := e.doubtOfInput(e.inputs[h], nearby)
				d.Reason = fmt.Sprintf("the change that %s declares for %s has not taken effect", Describe(changer.id), d.input)
				doubts = append(doubts, d)
			}
		}
		for _, cause := range changer.doubts {
			if cause.nearby = nearby; cause.Kind != "" || cause.Remote || cause.by() == l.asker.id && l.asker.terminating {
				continue
			}
			unlisted = append(unlisted, cause)
			for _, id := range l.heldBy(cause.by()) {
				for _, e := range l.receivers(l.readers[hashOf(id)]) {
					if d := e.doubtOfInput(e.inputs[hashOf(id)], nearby); d.input != own {
						doubts = append(doubts, d.causedBy(cause))
					}
				}
			}
		}
	}
	if len(unlisted) == 0 {
		return doubts
	}
	for _, e := range l.receivers(l.lacking) {
		for _, input := range e.declared.Inputs {
			if d := e.doubtOfInput(refOf(input), false); isMissing(input) {
				d.creators = unlisted
				doubts = append(doubts, d)
			}
		}
	}
	return doubts
}

func isMissing(input core.DeclarationInput) bool { return input.Version == "" }

// heldBy returns the apps and inputs in an app's inventory.
func (l lookup) heldBy(id manifest.ID) []manifest.ID {
	if e := l.entries[id.Kind][id]; e != nil {
		return e.holds
	}
	return nil
}

// doubtOfInput says that e may get other objects once an input has changed.
func (e *entry) doubtOfInput(input sources.Ref, nearby bool) doubt {
	d := e.doubtFor("")
	if isValues(input.Kind) && e.hasArtifact() {
		d = e.doubtAbout("", e.lineage[0].Artifact, e.paths)
	}
	d.input, d.nearby = input, nearby
	return d
}

// causedBy says that the app which may change d's input is the one that cause is about.
func (d doubt) causedBy(cause doubt) doubt {
	d.Reason = fmt.Sprintf("%s may change %s (%s)", Describe(cause.by()), d.input, cause.Reason)
	d.nearby, d.lapses = d.nearby || cause.nearby, cmp.Or(cause.lapses, cause.abandonedAt)
	return d
}

// HasVersion reports whether NoteVersion takes in an object's version.
func HasVersion(id manifest.ID) bool { return IsApp(id) || isInput(id) }

// NoteVersion returns versions with that of an applied object taken in, if it is an app or can be the input of one.
func NoteVersion(versions map[string]string, id manifest.ID, version string) map[string]string {
	if !HasVersion(id) || version == "" {
		return versions
	}
	// Apps and sources have one watch for each kind, but each ConfigMap and Secret has its own.
	key := id.Kind
	if isValues(id.Kind) {
		key += "/" + nameOf(id).String()
	}
	if versions == nil {
		versions = map[string]string{}
	}
	if !watch.Older(version, versions[key]) {
		versions[key] = version
	}
	return versions
}

// newestVersions leaves out all but the newest ConfigMaps and Secrets.
func newestVersions(versions map[string]string) map[string]string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(versions)), func(key string) bool { return !strings.Contains(key, "/") })
	slices.SortFunc(keys, func(a, b string) int {
		if watch.Older(versions[a], versions[b]) {
			return -1
		}
		return 1
	})
	for _, key := range keys[:max(len(keys)-maxVersions, 0)] {
		delete(versions, key)
	}
	return versions
}

// lags reports whether a watch has yet to show an entry that NoteVersion has made.
func (x *Index) lags(key, version string) bool {
	if parts := strings.Split(key, "/"); len(parts) == 3 {
		return x.Refs.Lags(parts[0], types.NamespacedName{Namespace: parts[1], Name: parts[2]}, version)
	}
	return watch.Older(x.versions[key], version) || x.Sources.Lags(key, version)
}
