package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
)

// lostTime is how long the cluster goes on after the snapshot that it is then restored from.
const lostTime = 5 * time.Second

func (r *rig) startStandIn() error {
	var ctx context.Context
	ctx, r.stopStandIn = context.WithCancel(r.ctx)
	return r.cluster.StartNodeStandIn(ctx, "")
}

// interrupt runs an outage of the cluster beside the commits. It reports false if another is under way.
func (r *rig) interrupt(outage func() error) bool {
	if !r.restarting.TryLock() {
		return false
	}
	r.outages.Go(func() {
		defer r.restarting.Unlock()
		// The outage stops the stand-in, since a new one is there sooner than the old one's back-off ends.
		if err := errors.Join(outage(), r.startStandIn()); err != nil {
			r.abort(fmt.Errorf("restarting the cluster: %w", err))
		}
	})
	return true
}

func (r *rig) restartAPIServer() error {
	r.stopStandIn()
	return r.cluster.RestartAPIServer(r.ctx)
}

// restoreEtcd goes back in time under controllers that keep running, unless they lose their Lease.
func (r *rig) restoreEtcd() error {
	from := time.Now()
	snapshot, err := r.cluster.Snapshot()
	if err != nil {
		return err
	}
	time.Sleep(lostTime)
	r.stopStandIn()
	r.restores.add(from, time.Now().Add(time.Second))
	return errors.Join(r.cluster.Restore(r.ctx, snapshot), os.RemoveAll(snapshot))
}

// restores holds the periods that the cluster has forgotten.
type restores struct {
	mu   sync.Mutex
	lost []period
}

type period struct{ from, to time.Time }

func (r *restores) add(from, to time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost = append(r.lost, period{from, to})
}

// undid reports whether what happened at a time was lost.
func (r *restores) undid(at time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.lost, func(p period) bool { return at.After(p.from) && at.Before(p.to) })
}

// follow reports whether there has been a restore since a time.
func (r *restores) follow(at time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.lost, func(p period) bool { return at.Before(p.to) })
}

// heal ends all faults. It repairs nothing that they broke.
func (r *rig) heal() {
	r.api.heal()
	r.remotes.heal()
	r.outages.Wait()
}
