package watch

import "k8s.io/apimachinery/pkg/types"

// SawRestore reports whether a cluster that s reads has gone back to an older state, as when its etcd is restored from
// a snapshot. The resource versions that the reader has kept can then no longer be compared, and its writes may be lost.
func (s *Subscriber) SawRestore() bool { return s.sawRestore.Load() }

// NoteRestore makes SawRestore true for good, and wakes s.
func (s *Subscriber) NoteRestore() {
	s.sawRestore.Store(true)
	s.wake(0)
}

// contradicts reports whether a list cannot have followed from what the feed has seen.
func (f *Feed[T]) contradicts(listed snapshot[T]) bool {
	if Older(listed.version, f.version) {
		return true
	}
	// The restored server may have counted past our version by now. It then has objects in versions that we should know.
	for name, version := range listed.versions {
		if version != f.versions[name] && Older(version, f.version) {
			return true
		}
	}
	return false
}

// snapshot is a complete list.
type snapshot[T any] struct {
	items    map[types.NamespacedName]T
	versions map[types.NamespacedName]string
	// version is the list's own, and lastChange that of its newest item.
	version, lastChange string
}

// position names a feed also beyond its own life.
type position struct {
	host  string
	scope Scope
}

// noteLeaving remembers the last change in a feed that sub stops reading, as for a suspension. The feed
// may end then, and its successor has nothing to compare with. The caller holds both locks.
func (f *Feed[T]) noteLeaving(sub *Subscriber) {
	// There is no end to the names that one reader can follow in its life.
	if f.scope.Name == "" && f.lastChange != "" {
		sub.left[position{f.pool.clients.Host, f.scope}] = f.lastChange
	}
}

// checkReturning compares a feed with what sub last knew of it.
func (f *Feed[T]) checkReturning(sub *Subscriber) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	at := position{f.pool.clients.Host, f.scope}
	known, returning := sub.left[at]
	if !returning {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		delete(sub.left, at)
		if Older(f.version, known) {
			sub.NoteRestore()
		}
	}
}
