package watch

import (
	"context"
	"sync"
)

// Shared hands out one value for each key and ends it with its last holder.
// The zero value is ready for use.
type Shared[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*sharedEntry[V]
}

type sharedEntry[V any] struct {
	value   V
	holders int
	stop    context.CancelFunc
}

type sharedKey[K comparable, V any] struct {
	shared *Shared[K, V]
	key    K
}

// Get returns the value for key on behalf of sub. open makes it if nobody holds
// one; it must not block, and its context ends when the last holder lets go.
func (s *Shared[K, V]) Get(sub *Subscriber, key K, open func(ctx context.Context) V) V {
	return Hold(sub, sharedKey[K, V]{s, key}, func() (V, func()) {
		s.mu.Lock()
		defer s.mu.Unlock()
		entry := s.entries[key]
		if entry == nil {
			ctx, stop := context.WithCancel(context.Background())
			entry = &sharedEntry[V]{value: open(ctx), stop: stop}
			if s.entries == nil {
				s.entries = map[K]*sharedEntry[V]{}
			}
			s.entries[key] = entry
		}
		entry.holders++
		return entry.value, func() { s.release(key, entry) }
	})
}

func (s *Shared[K, V]) release(key K, entry *sharedEntry[V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry.holders--; entry.holders == 0 {
		entry.stop()
		delete(s.entries, key)
	}
}
