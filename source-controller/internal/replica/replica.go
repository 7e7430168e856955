// Package replica keeps the stores of several source-controller pods alike. Each
// pod copies whatever appears at another, so none needs to know which one leads.
// Deletions are not copied: each pod's own sweeper makes them, from the statuses,
// so a pod that has lost its files cannot empty the others.
package replica

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/source-controller/internal/store"
)

const (
	// catchUpLimit is inside the time that the startup probe allows. Copying goes on afterwards.
	catchUpLimit   = 90 * time.Second
	connectTimeout = 2 * time.Second
	// retryPause is the longest after a failure.
	retryPause = 10 * time.Second
)

// Options say what is shared, and with whom.
type Options struct {
	Store *store.Store
	// Kinds are those whose artifacts are shared.
	Kinds []string
	// Selector picks the replicas among the pods of the controller's namespace, and Self names this one.
	Selector, Self string
}

// Set is this pod's view of the replicas. It serves the store in their name.
type Set struct {
	Options
	process *controller.Process
	log     logr.Logger
	client  *http.Client
	pods    *watch.Pool[string]
	// stopping ends the requests that wait for a change.
	stopping context.Context
	members  atomic.Pointer[members]
}

// Join copies what the other replicas hold, and goes on doing so until ctx ends.
// Called before the manager starts, it keeps an empty pod from being Ready or elected.
func Join(ctx context.Context, process *controller.Process, options Options) (*Set, error) {
	s := &Set{
		Options: options, process: process, log: process.Manager.GetLogger(), pods: newPodPool(process.Clients), stopping: ctx,
		client: &http.Client{
			// No proxy and no redirect: only the pods' own addresses are ever called.
			Transport: &http.Transport{
				DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, DisableCompression: true, IdleConnTimeout: time.Minute,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	changed := make(chan struct{}, 1)
	sub := watch.NewSubscriber(func(after time.Duration) {
		time.AfterFunc(after, func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
	})
	if err := s.readMembers(ctx, sub); err != nil {
		sub.Release()
		return nil, fmt.Errorf("finding the other replicas: %w", err)
	}
	followers := map[string]context.CancelFunc{}
	caughtUp := s.adjust(ctx, followers)
	go func() {
		defer sub.Release()
		for {
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
			// On a failure the last known members stay, so that copying outlasts an outage of the API server.
			if err := s.readMembers(ctx, sub); err != nil && ctx.Err() == nil {
				s.log.Error(err, "finding the other replicas")
				sub.Wake(retryPause)
			}
			s.adjust(ctx, followers)
		}
	}()
	select {
	case <-caughtUp:
	case <-time.After(catchUpLimit):
	}
	return s, nil
}

// adjust gives each peer a follower. The channel closes when the new ones have made their first attempt.
func (s *Set) adjust(ctx context.Context, followers map[string]context.CancelFunc) <-chan struct{} {
	peers := s.members.Load().peers
	for address, stop := range followers {
		if !peers.Has(address) {
			stop()
			delete(followers, address)
		}
	}
	var attempts sync.WaitGroup
	for address := range peers {
		if followers[address] == nil {
			var following context.Context
			following, followers[address] = context.WithCancel(ctx)
			attempts.Add(1)
			go (&follower{Set: s, address: address}).run(following, sync.OnceFunc(attempts.Done))
		}
	}
	done := make(chan struct{})
	go func() {
		attempts.Wait()
		close(done)
	}()
	return done
}
