// Package lru is the cache, bounded in bytes, that holds artifacts and what is
// built from them.
package lru

import (
	"container/list"
	"sync"
)

// Cache drops its least recently used values to stay within a size. It keeps
// the newest whatever its size, or a large value would be made anew for every
// use. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu       sync.Mutex
	maxBytes int64
	bytes    int64
	byKey    map[K]*list.Element
	byUse    list.List
}

type item[K comparable, V any] struct {
	key   K
	value V
	bytes int64
}

// New returns an empty cache.
func New[K comparable, V any](maxBytes int64) *Cache[K, V] {
	return &Cache[K, V]{maxBytes: maxBytes, byKey: map[K]*list.Element{}}
}

// Get returns a value and marks it as used.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.byKey[key]
	if element == nil {
		return value, false
	}
	c.byUse.MoveToFront(element)
	return element.Value.(item[K, V]).value, true
}

// Put adds or replaces a value that takes the given memory.
func (c *Cache[K, V]) Put(key K, value V, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(c.byKey[key])
	c.byKey[key] = c.byUse.PushFront(item[K, V]{key: key, value: value, bytes: bytes})
	c.bytes += bytes
	for c.bytes > c.maxBytes && c.byUse.Len() > 1 {
		c.remove(c.byUse.Back())
	}
}

// Delete drops a value, if it is there.
func (c *Cache[K, V]) Delete(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(c.byKey[key])
}

func (c *Cache[K, V]) remove(element *list.Element) {
	if element != nil {
		removed := c.byUse.Remove(element).(item[K, V])
		delete(c.byKey, removed.key)
		c.bytes -= removed.bytes
	}
}
