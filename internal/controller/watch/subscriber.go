// Package watch keeps small projections of cluster objects up to date, so that
// reading them costs no request and a change wakes whoever has read them.
//
// Reading is subscribing: a reconcile reads through its Subscriber, and what it
// stops reading is released. A watch ends with its last reader.
package watch

import (
	"sync"
	"sync/atomic"
	"time"
)

// Subscriber is one reader, usually one reconciled object.
type Subscriber struct {
	wake func(after time.Duration)

	mu     sync.Mutex
	leases map[any]*lease
	// left holds the last change in each feed that is no longer read.
	left       map[position]string
	sawRestore atomic.Bool
}

type lease struct {
	value   any
	release func()
	renewed bool
}

// NewSubscriber returns a reader that is woken through wake, which must not block.
func NewSubscriber(wake func(after time.Duration)) *Subscriber {
	return &Subscriber{wake: wake, leases: map[any]*lease{}, left: map[position]string{}}
}

// NewSignalled returns a reader for a goroutine of its own, and the channel that wakes it without delay.
func NewSignalled() (*Subscriber, <-chan struct{}) {
	woken := make(chan struct{}, 1)
	return NewSubscriber(func(time.Duration) {
		select {
		case woken <- struct{}{}:
		default:
		}
	}), woken
}

// Wake asks for another look after a delay. It may be called from any goroutine.
func (s *Subscriber) Wake(after time.Duration) { s.wake(after) }

// Hold keeps a resource for as long as s asks for it between one Sweep and the
// next. acquire runs only if s does not hold key yet, and must not block.
func Hold[T any](s *Subscriber, key any, acquire func() (value T, release func())) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.leases[key]
	if held == nil {
		held = &lease{}
		held.value, held.release = acquire()
		s.leases[key] = held
	}
	held.renewed = true
	value, _ := held.value.(T)
	return value
}

// Sweep releases what was not read since the last Sweep.
func (s *Subscriber) Sweep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, held := range s.leases {
		if !held.renewed {
			held.release()
			delete(s.leases, key)
		}
		held.renewed = false
	}
}

// Release lets go of everything. s can be used again afterwards.
func (s *Subscriber) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.leases {
		held.release()
	}
	clear(s.leases)
}
