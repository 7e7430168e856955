package lru

import (
	"slices"
	"sync"
)

const maxOwners = 10_000

// Owned is a Cache that also keeps only the newest few values of each owner, so that memory does not
// grow with every commit. A value that two owners have put goes when either drops it.
type Owned[K comparable, V any] struct {
	values *Cache[K, V]
	each   int

	mu sync.Mutex
	// keys holds each owner's, the newest first.
	keys *Cache[string, []K]
}

// NewOwned returns an empty cache that keeps so many values for each owner.
func NewOwned[K comparable, V any](maxBytes int64, each int) *Owned[K, V] {
	return &Owned[K, V]{values: New[K, V](maxBytes), each: each, keys: New[string, []K](maxOwners)}
}

// Get returns a value, whoever has put it.
func (o *Owned[K, V]) Get(key K) (V, bool) { return o.values.Get(key) }

// Delete drops a value, if it is there.
func (o *Owned[K, V]) Delete(key K) { o.values.Delete(key) }

// Put adds or replaces a value that takes the given memory. If owner is empty, only the cache's size bounds it.
func (o *Owned[K, V]) Put(owner string, key K, value V, bytes int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.values.Put(key, value, bytes)
	if owner == "" {
		return
	}
	keys, _ := o.keys.Get(owner)
	keys = append([]K{key}, slices.DeleteFunc(keys, func(older K) bool { return older == key })...)
	if len(keys) > o.each {
		o.values.Delete(keys[o.each])
		keys = keys[:o.each]
	}
	o.keys.Put(owner, keys, 1)
}

// Forget drops an owner's values.
func (o *Owned[K, V]) Forget(owner string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	keys, _ := o.keys.Get(owner)
	for _, key := range keys {
		o.values.Delete(key)
	}
	o.keys.Delete(owner)
}
