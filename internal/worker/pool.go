package worker

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"fairlead.dev/internal/limits"
)

const (
	// idleLifetime is how long a worker waits for a job, unless it is the last of its kind.
	idleLifetime = 30 * time.Second
	// largestIdle is the most memory that a worker may keep between jobs.
	largestIdle = 96 << 20
)

var (
	// errInterrupted ends a job through no fault of its own.
	errInterrupted = errors.New("was interrupted")
	errRetired     = errors.New("the worker is no longer needed")
)

// workers is global because memory is: all kinds of job share the pod's.
var workers = &pool{priority: make(chan struct{}, 1)}

type pool struct {
	// priority is held by the one job that never has to make room, so that some job always ends.
	priority chan struct{}

	mu sync.Mutex
	// all holds the living workers. Those that were used last are at the end.
	all      []*process
	watching bool
}

func (w *pool) awaitPriority(ctx context.Context) (release func(), err error) {
	select {
	case w.priority <- struct{}{}:
		// The parent's garbage must not count against the job's last try.
		debug.FreeOSMemory()
		return func() { <-w.priority }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// take returns a worker for a job, and the memory at which the worker should collect its garbage.
func (w *pool) take(job string, priority bool) (_ *process, softMemory int64, err error) {
	p := w.takeIdle(job, priority)
	if p == nil {
		if p, err = start(job); err != nil {
			return nil, 0, err
		}
		w.mu.Lock()
		w.all = append(w.all, p)
		w.begin(p, priority)
		w.mu.Unlock()
	}
	softMemory = limits.BuildMemory.Get()
	if priority {
		softMemory = max(min(softMemory, room()), largestIdle)
	}
	return p, softMemory * 9 / 10, nil
}

func (w *pool) takeIdle(job string, priority bool) *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range slices.Backward(w.all) {
		// A job's last try gets a new worker, since an idle one may have been killed from outside.
		if p.job == job && !p.busy && !priority {
			w.begin(p, false)
			return p
		}
	}
	return nil
}

func (w *pool) begin(p *process, priority bool) {
	for _, other := range w.all {
		// By the clock, a small job on a busy machine would be demoted too.
		if other.busy && other.processorTime-other.startTime >= slotTime {
			other.demote()
		}
	}
	p.busy, p.priority, p.finished, p.startTime, p.running = true, priority, false, p.processorTime, 0
	if !w.watching {
		w.watching = true
		go w.watch()
	}
}

func (w *pool) giveBack(p *process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p.busy, p.idleSince = false, time.Now()
	if time.Since(p.measuredAt) >= checkInterval {
		p.measure()
	}
	if !p.finished || p.stopped != nil || p.demoted || p.memory > largestIdle {
		w.kill(p, errRetired)
		return
	}
	w.all = append(slices.DeleteFunc(w.all, func(other *process) bool { return other == p }), p)
	if p.idleTimer == nil {
		p.idleTimer = time.AfterFunc(idleLifetime, w.retireIdle)
	}
	p.idleTimer.Reset(idleLifetime)
}

func (w *pool) stop(p *process, cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kill(p, cause)
}

func (w *pool) kill(p *process, cause error) {
	if p.stopped == nil {
		p.stopped = cause
		_ = p.cmd.Process.Signal(os.Kill)
		closeAll(p.pipes...)
		w.all = slices.DeleteFunc(w.all, func(other *process) bool { return other == p })
	}
}

// explain says why an exchange with a worker failed.
func (w *pool) explain(p *process, failure error) error {
	w.mu.Lock()
	stopped := p.stopped
	w.mu.Unlock()
	if stopped != nil {
		return stopped
	}
	return p.crash(failure)
}

// retireIdle keeps one worker of each kind warm.
func (w *pool) retireIdle() {
	w.mu.Lock()
	defer w.mu.Unlock()
	warm := map[string]bool{}
	for _, p := range slices.Backward(slices.Clone(w.all)) {
		if warm[p.job] && !p.busy && time.Since(p.idleSince) >= idleLifetime {
			w.kill(p, errRetired)
		}
		warm[p.job] = true
	}
}
