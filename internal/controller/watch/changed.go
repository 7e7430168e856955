package watch

import "k8s.io/apimachinery/pkg/types"

// Changed is like All, but returns only what has appeared, changed or gone since the last call that succeeded.
// It also returns the resourceVersion that the feed has reached.
func (f *Feed[T]) Changed(sub *Subscriber) (changed map[types.NamespacedName]View[T], version string, err error) {
	f.subscribe(sub, everything)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		f.missed[sub] = struct{}{}
		return nil, "", f.err
	}
	changed = map[types.NamespacedName]View[T]{}
	names, known := f.unread[sub]
	if !known {
		for name, item := range f.items {
			changed[name] = View[T]{Item: item, Found: true}
		}
	}
	for name := range names {
		item, found := f.items[name]
		changed[name] = View[T]{Item: item, Found: found}
	}
	if f.unread == nil {
		f.unread = map[*Subscriber]map[types.NamespacedName]struct{}{}
	}
	f.unread[sub] = map[types.NamespacedName]struct{}{}
	return changed, f.version, nil
}
