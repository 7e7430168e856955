package lifecycle

import (
	"context"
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
	// parked holds the objects that wait in a lane, and called those that have been given a turn and are back in the queue.
	parked map[reconcile.Request]bool
	called map[reconcile.Request]*lane
}

type runningPass struct {
	slot *slots.Slot
	// lane may be nil.
	lane *lane
}

type lane struct {
	name         string
	turns, width int
	// waiting is sorted oldest first.
	waiting []reconcile.Request
}

func newFairQueue(queue priorityqueue.PriorityQueue[reconcile.Request], options slots.Options, remoteOf func(reconcile.Request) string) *fairQueue {
	return &fairQueue{
		PriorityQueue: queue, options: options, pool: slots.NewPool(options), remoteOf: remoteOf, getting: make(chan struct{}, 1),
		running: map[reconcile.Request]runningPass{}, hanging: map[reconcile.Request]bool{}, lanes: map[string]*lane{},
		parked: map[reconcile.Request]bool{}, called: map[reconcile.Request]*lane{},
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
	in := q.called[request]
	delete(q.called, request)
	if in == nil {
		switch in = q.laneFor(request, remote); {
		case in == nil:
		case in.turns < in.width:
			in.turns++
		case q.parked[request]:
			return false
		default:
			q.parked[request], in.waiting = true, append(in.waiting, request)
			return false
		}
	}
	q.running[request] = runningPass{slot, in}
	slot.Progress()
	return true
}

func (q *fairQueue) laneFor(request reconcile.Request, remote string) *lane {
	name, width := remote, q.options.MaxStalled/2
	if q.hanging[request] {
		name, width = hangingLane, q.options.MaxStalled/4
	}
	if name != "" && q.lanes[name] == nil {
		q.lanes[name] = &lane{name: name, width: max(width, q.options.Size)}
	}
	return q.lanes[name]
}

func (q *fairQueue) Done(request reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	pass := q.running[request]
	delete(q.running, request)
	if pass.lane != nil {
		q.passTurnOn(pass.lane)
	}
	q.PriorityQueue.Done(request)
	pass.slot.Release()
}

// passTurnOn keeps the turn for the object that has waited longest, so that no newcomer takes it first.
func (q *fairQueue) passTurnOn(in *lane) {
	if len(in.waiting) == 0 {
		if in.turns--; in.turns == 0 {
			delete(q.lanes, in.name)
		}
		return
	}
	next := in.waiting[0]
	in.waiting, q.called[next] = in.waiting[1:], in
	delete(q.parked, next)
	q.Add(next)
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
