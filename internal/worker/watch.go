package worker

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"fairlead.dev/internal/limits"
)

// podMemory is what the parent and its workers may take together, or 0 if that is not known. The manifests
// set GOMEMLIMIT to the container's limit. A tenth is left for what a worker takes between two checks.
var podMemory = sync.OnceValue(func() int64 {
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		return 0
	}
	limit -= limit / 10
	// The parent's garbage must leave room for a warm worker.
	debug.SetMemoryLimit(max(limit-largestIdle, limit/2))
	return limit
})

// room is the memory that all workers may take together.
func room() int64 {
	if podMemory() == 0 {
		return limits.BuildMemory.Get() + 2*largestIdle
	}
	own, _, _ := usage(os.Getpid())
	return podMemory() - own
}

func (p *process) measure() {
	// This fails only for a worker that has ended, which its job finds out by itself.
	if memory, processorTime, err := usage(p.cmd.Process.Pid); err == nil {
		p.memory, p.processorTime, p.measuredAt = memory, processorTime, time.Now()
	}
}

// watch enforces the limits for as long as any job runs. A pod without privileges cannot make a
// cgroup, and an rlimit counts address space, of which Go reserves far more than it uses.
func (w *pool) watch() {
	for busy := true; busy; {
		started := time.Now()
		time.Sleep(checkInterval)
		w.mu.Lock()
		w.enforce(time.Since(started))
		busy = slices.ContainsFunc(w.all, func(p *process) bool { return p.busy })
		w.watching = busy
		w.mu.Unlock()
	}
}

func (w *pool) enforce(elapsed time.Duration) {
	// The clock of a demoted job stands still while others go first.
	preempted := slices.ContainsFunc(w.all, func(p *process) bool { return p.busy && !p.demoted && !p.asking.Load() })
	for _, p := range slices.Clone(w.all) {
		if !p.busy {
			continue
		}
		if !p.asking.Load() && (!p.demoted || !preempted) {
			p.running += elapsed
		}
		if p.measure(); p.memory > limits.BuildMemory.Get() {
			w.kill(p, tooMuchMemory(p.job))
		} else if isOverdue(p.processorTime-p.startTime, p.running, limits.BuildTime.Get()) {
			w.kill(p, fmt.Errorf("%s %w: it took more than %s (%s)", p.job, ErrRefused, limits.BuildTime, limits.BuildTime.Flag()))
		}
	}
	available := room()
	for _, p := range toEvict(w.all, available) {
		w.kill(p, fmt.Errorf("%s %w: the memory limit (GOMEMLIMIT) leaves it %d MiB of the %s that %s allows",
			p.job, errInterrupted, max(available, 0)>>20, limits.BuildMemory, limits.BuildMemory.Flag()))
	}
}

// isOverdue goes by processor time, which a neighbour does not use up. On a busy node the clock ends a
// runaway soon after, but never a small job that has hardly had its turn.
func isOverdue(processorTime, running, limit time.Duration) bool {
	return processorTime > limit || running > limit*7/5 && processorTime > limit/10
}

// toEvict picks the workers to kill so that the rest fit: first the idle ones, then the largest, and last the one with priority.
func toEvict(all []*process, available int64) []*process {
	rank := func(p *process) int {
		switch {
		case !p.busy:
			return 0
		case !p.priority:
			return 1
		}
		return 2
	}
	for _, p := range all {
		available -= p.memory
	}
	if available >= 0 {
		return nil
	}
	sorted := slices.SortedFunc(slices.Values(all), func(a, b *process) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.memory, a.memory))
	})
	count := 0
	for ; available < 0 && count < len(sorted); count++ {
		available += sorted[count].memory
	}
	return sorted[:count]
}

func tooMuchMemory(job string) error {
	return fmt.Errorf("%s %w: it took more than %s of memory (%s)", job, ErrRefused, limits.BuildMemory, limits.BuildMemory.Flag())
}
