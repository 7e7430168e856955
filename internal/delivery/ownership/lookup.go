package ownership

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

const (
	// askAgain paces a wait whose end no watch reports.
	askAgain = 5 * time.Second
	// maxGenerations bounds a walk from child to parent.
	maxGenerations = 10
)

// Claim says that an object is, or may be, on its way to another app.
type Claim struct {
	By manifest.ID
	// Doubt is empty if By surely wants the object. Otherwise it says why that cannot be told.
	Doubt string
	// Until is when to ask again although no watch has spoken, or zero.
	Until time.Time
	// Redeclared says that the asker's parent is waiting to create it again, and so does not get further until it has gone.
	Redeclared bool

	awaitsFetch bool
}

// lookup holds the decisions of one question. It reads nothing but the table.
type lookup struct {
	*table
	asker   *entry
	cluster core.ClusterIdentity
	now     time.Time
	// mayClaim leaves out the apps whose declarations do not count.
	mayClaim func(*app) bool
}

func (l lookup) places() []place {
	return append(placesOf(l.cluster), place("namespace "+l.asker.id.Namespace), anywhere)
}

func (l lookup) isOther(e *entry) bool { return e.id != l.asker.id && l.mayClaim(e.app) }

func (l lookup) counts(e *entry) bool { return e.appliesTo(l.cluster) && l.isOther(e) }

// isHere reports whether e applies to the asker's cluster, or is a neighbour whose cluster is not known.
func (l lookup) isHere(e *entry) bool {
	return e.appliesTo(l.cluster) && slices.ContainsFunc(l.places(), func(at place) bool { return slices.Contains(e.places(), at) })
}

// receivers returns those of some apps that could get an object if their inputs changed, in a fixed order. The asker may be one.
func (l lookup) receivers(apps entrySet) []*entry {
	return slices.DeleteFunc(sorted(apps), func(e *entry) bool {
		if e.id == l.asker.id {
			return l.asker.terminating
		}
		return !l.isHere(e) || !l.isOther(e) || l.isDropped(e)
	})
}

// awaited returns an app whose answer is missing, or nil. It prefers the last one, so that a message does not change needlessly.
//
// In a busy cluster some answer is always out of date. One that has been current since the update cutoff will do, unless
// another app may have changed the inputs, since that is how one commit reaches a child.
func (l lookup) awaited(last manifest.ID, cutoff int) *entry {
	isAwaited := func(e *entry) bool {
		// An install need not have both controllers.
		abandoned := !l.running[e.id.Kind] && e.parent != l.asker.id && !l.now.Before(e.created.Add(firstFetch))
		return !abandoned && (e.since <= cutoff || e.reconfigured && l.isConfiguredByApp(e)) &&
			(e.mayBeRetargeted() || e.appliesTo(l.cluster)) && l.isOther(e)
	}
	known := l.entries[last.Kind][last]
	if slices.ContainsFunc(l.places(), func(at place) bool { return l.outdated[at][known] }) && isAwaited(known) {
		return known
	}
	for _, at := range l.places() {
		for e := range l.outdated[at] {
			if isAwaited(e) {
				return e
			}
		}
	}
	return nil
}

// isConfiguredByApp reports whether an app applies e, or one of its sources, ConfigMaps or Secrets.
func (l lookup) isConfiguredByApp(e *entry) bool {
	for h := range e.inputs {
		if len(l.objects[objectKey{local, h}]) > 0 {
			return true
		}
	}
	return e.parent.Name != ""
}

// redeclared reports whether the asker is being deleted although its parent declares it, as when a rename is reverted.
func (l lookup) redeclared() bool {
	parent := l.entries[l.asker.parent.Kind][l.asker.parent]
	// A release does not repair drift by default, so it may never make the asker again.
	return l.asker.terminating && parent != nil && parent.id.Kind == Kustomization.Kind && !parent.terminating && !parent.suspended &&
		l.mayClaim(parent.app) && parent.declares(hashOf(l.asker.id))
}

// claims returns the claims of the apps that declare one of ids.
func (l lookup) claims(ids []manifest.ID) map[manifest.ID]Claim {
	claims, redeclared := map[manifest.ID]Claim{}, l.redeclared()
	for _, id := range ids {
		h := hashOf(id)
		if redeclared && l.asker.declares(h) {
			claims[id] = Claim{By: l.asker.id, Redeclared: true}
			continue
		}
		for _, at := range l.places() {
			for _, e := range l.objects[objectKey{at, h}] {
				claim := Claim{By: e.id, Redeclared: redeclared}
				if e.declared.ClusterUnknown {
					claim.Doubt = "which cluster that applies to cannot be told"
				}
				known, found := claims[id]
				if l.counts(e) && (!found || cmp.Or(cmp.Compare(claim.Doubt, known.Doubt), claim.By.Compare(known.By)) < 0) {
					claims[id] = claim
				}
			}
		}
	}
	return claims
}

// doubts returns those that concern the asker's cluster, in a fixed order.
func (l lookup) doubts() []doubt {
	doubtful := entrySet{}
	for _, at := range l.places() {
		maps.Copy(doubtful, l.doubtful[at])
	}
	// Of the asker's own doubts, only those about its children count. A release asks before it has applied them.
	all := slices.DeleteFunc(slices.Clone(l.asker.doubts), func(d doubt) bool {
		unnamed := d.id.Kind == HelmRelease.Kind && (d.Reason == reasonUnnamedChild || d.Reason == reasonTooMuch)
		return d.Child == "" && !unnamed || l.asker.terminating
	})
	for _, e := range sorted(doubtful) {
		for _, d := range e.doubts {
			neverComing := d.by() == l.asker.id && l.asker.terminating && !l.redeclared()
			if (l.isHere(e) || d.Remote) && !neverComing && l.isOther(e) && !l.isDropped(e) {
				all = append(all, d)
			}
		}
	}
	// The children that a chart brings are not bound to its namespace.
	for _, d := range all {
		if by := d.by(); by.Kind == HelmRelease.Kind && d.Kind == "" && slices.ContainsFunc(l.heldBy(by), IsApp) {
			d.Namespace, d.lapses = "", d.abandonedAt
			all = append(all, d)
		}
	}
	return slices.Concat(all, l.pendingDoubts(), l.stuckDoubts(doubtful))
}

// isDropped reports whether e is about to be pruned, or goes with an app that is. Its doubts could then hold its own deletion.
func (l lookup) isDropped(e *entry) bool {
	for range maxGenerations {
		parent := l.entries[e.parent.Kind][e.parent]
		if e.parent == l.asker.id {
			parent = l.asker
		}
		h := hashOf(e.id)
		isMoving := slices.ContainsFunc(l.objects[objectKey{local, h}], func(other *entry) bool {
			return other.id != e.parent && l.mayClaim(other.app)
		})
		if parent == nil || e.protected || isMoving {
			return false
		}
		isListed := parent.outdated == "" && parent.hasArtifact() &&
			!slices.ContainsFunc(parent.doubts, func(d doubt) bool { return d.Child == "" })
		switch {
		case !parent.terminating && !parent.keepsDropped && isListed && !parent.declares(h):
			return true
		case parent.terminating || parent.orphans:
			return !parent.orphans
		}
		e = parent
	}
	return false
}

// by names the app that may want the objects.
func (d doubt) by() manifest.ID {
	if child, err := manifest.ParseID(d.Child); err == nil {
		return child
	}
	return d.id
}

// covers reports whether an object is among those of a doubt. found is what its files mention, or nil without any.
func (l lookup) covers(d doubt, found *Mentions, id manifest.ID) bool {
	switch {
	// The asker's own child, or its next spec, holds up nobody else and needs no bound.
	case d.Until != nil && (l.now.Before(d.Until.Time) || d.by() == l.asker.id || d.id == l.asker.id || d.Child == "" && d.parent == l.asker.id):
		return true
	case d.Kind != "" && d.Kind != id.Kind:
		return false
	case found != nil && !found.opaque:
		return found.mayDeclare(id, d.UnknownObjects) || found.mayRender(id, d.Namespace, d.nearby) ||
			slices.ContainsFunc(found.children, func(c child) bool { return !c.uses(*d.Source) && l.isNear(d, c.namespace, id) })
	}
	return slices.Contains(d.namespaces, id.Namespace) || l.isNear(d, d.Namespace, id)
}

// isNear reports whether an object is near an app of which only the target namespace is known, if it has one.
func (l lookup) isNear(d doubt, namespace string, id manifest.ID) bool {
	if id.Namespace != "" && namespace != "" {
		return id.Namespace == namespace
	}
	// This could be any object, so it is heeded only where a move is likely.
	return d.nearby && (d.lapses.IsZero() || l.now.Before(d.lapses))
}

// isNearby reports whether e shares a namespace, a parent or a source with the asker, or if its parent does.
func (l lookup) isNearby(e *entry) bool {
	for _, other := range []*entry{e, l.entries[e.parent.Kind][e.parent]} {
		if other != nil && (other.id.Namespace == l.asker.id.Namespace || other.id == l.asker.parent || l.sharesSource(other)) {
			return true
		}
	}
	return false
}

func (l lookup) sharesSource(e *entry) bool {
	return slices.ContainsFunc(e.lineage, func(theirs sources.Source) bool {
		return slices.ContainsFunc(l.asker.lineage, func(ours sources.Source) bool {
			// Charts from one repository have little to do with each other.
			return ours.Ref == theirs.Ref && ours.Ref.Kind != sourcev1.HelmRepositoryKind || ours.Origin != "" && ours.Origin == theirs.Origin
		})
	})
}
