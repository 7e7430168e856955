package lifecycle

import (
	"context"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"fairlead.dev/internal/slots"
)

// hangTime is how long a failed pass must have taken for its object to count as hanging.
const hangTime = 5 * time.Second

// slotsFor is patient with the kinds that fetch, since one download is often slow and can take much memory.
func slotsFor(concurrent int, isApp bool) slots.Options {
	if isApp {
		return slots.ForApps(concurrent)
	}
	return slots.Options{Size: concurrent, MaxStalled: 2 * concurrent, StallTime: time.Second}
}

// hangingLane is that of the objects whose last pass failed slowly. No kubeconfig has this name.
const hangingLane = "hanging"

// fairQueue hands out an object only when a slot is free. There are workers for the stalled passes too.
// Objects that are likely to hang together are in a lane, where they take turns at a share of the workers.
type fairQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	options slots.Options
	pool    *slots.Pool
	// remoteOf names an object's kubeconfig, or is empty.
	remoteOf func(reconcile.Request) string
	// getting lets one worker at a time reserve a slot for the next object.
	getting chan struct{}

	mu      sync.Mutex
	running map[reconcile.Request]runningPass
	hanging map[reconcile.Request]bool
	lanes   map[string]*lane
}

type runningPass struct {
	slot *slots.Slot
	// lane may be nil.
	lane *lane
}

type lane struct {
	running, width int
	// parked are the objects that wait for their turn, oldest first.
	parked []reconcile.Request
}

func newFairQueue(queue priorityqueue.PriorityQueue[reconcile.Request], options slots.Options, remoteOf func(reconcile.Request) string) *fairQueue {
	return &fairQueue{
		PriorityQueue: queue, options: options, pool: slots.NewPool(options), remoteOf: remoteOf, getting: make(chan struct{}, 1),
		running: map[reconcile.Request]runningPass{}, hanging: map[reconcile.Request]bool{}, lanes: map[string]*lane{},
	}
}

func (q *fairQueue) GetWithPriority() (reconcile.Request, int, bool) {
	q.getting <- struct{}{}
	defer func() { <-q.getting }()
	slot := q.pool.NewSlot()
	// It fails only with its context. At a shutdown the running passes end, and so make room.
	_ = slot.Reserve(context.Background())
	for {
		request, priority, shutdown := q.PriorityQueue.GetWithPriority()
		if shutdown {
			slot.Release()
			return request, priority, true
		}
		if q.startOrPark(request, slot) {
			return request, priority, false
		}
		q.PriorityQueue.Done(request)
	}
}

func (q *fairQueue) startOrPark(request reconcile.Request, slot *slots.Slot) (started bool) {
	remote := q.remoteOf(request)
	q.mu.Lock()
	defer q.mu.Unlock()
	var in *lane
	if q.hanging[request] {
		in = q.lane(hangingLane, q.options.MaxStalled/4)
	} else if remote != "" {
		in = q.lane(remote, q.options.MaxStalled/2)
	}
	if in != nil && in.running >= in.width {
		if !slices.Contains(in.parked, request) {
			in.parked = append(in.parked, request)
		}
		return false
	}
	if in != nil {
		in.running++
	}
	q.running[request] = runningPass{slot, in}
	slot.Progress()
	return true
}

func (q *fairQueue) lane(name string, width int) *lane {
	if q.lanes[name] == nil {
		q.lanes[name] = &lane{width: max(width, q.options.Size)}
	}
	return q.lanes[name]
}

func (q *fairQueue) Done(request reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	pass := q.running[request]
	delete(q.running, request)
	if pass.lane != nil {
		pass.lane.running--
	}
	// All lanes get a look, since an object can have changed lanes while it was parked.
	for name, l := range q.lanes {
		if l.running < l.width && len(l.parked) > 0 {
			q.Add(l.parked[0])
			l.parked = l.parked[1:]
		} else if l.running == 0 {
			delete(q.lanes, name)
		}
	}
	q.PriorityQueue.Done(request)
	pass.slot.Release()
}

func (q *fairQueue) slotOf(request reconcile.Request) *slots.Slot {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.running[request].slot
}

func (q *fairQueue) setHanging(request reconcile.Request, hanging bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if hanging {
		q.hanging[request] = true
	} else {
		delete(q.hanging, request)
	}
}
