// Package worker runs code that others wrote in child processes of the same
// binary, which are killed when a job takes too much memory or time.
//
//	var render = worker.NewJob("Helm", renderChart)
//
//	func init() { render.Serve() }
//
// Values travel over pipes as gob, so only exported fields arrive, and a pointer to 0, false or "" arrives as nil.
package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/slots"
)

// ErrRefused marks a job that passed a limit or crashed its worker. The same input would do so again.
var ErrRefused = errors.New("was stopped")

// slotTime is how long a job can keep others of its kind waiting. After that it runs beside them, and yields the processor to newer jobs.
const slotTime = 500 * time.Millisecond

// Job is one kind of work. Each kind has workers of its own, so none waits behind another.
// A running job can ask its caller a Question, and gets an Answer.
type Job[In, Out, Question, Answer any] struct {
	name  string
	work  func(In, func(Question) (Answer, error)) (Out, error)
	slots *slots.Pool
}

// NewJob defines a job. Its name is unique in the binary, and is the subject of messages such as "Helm was stopped".
func NewJob[In, Out, Question, Answer any](
	name string, work func(in In, ask func(Question) (Answer, error)) (Out, error),
) *Job[In, Out, Question, Answer] {
	// Memory bounds the slow jobs: those that do not fit wait without a worker.
	pool := slots.NewPool(slots.Options{Size: slotsOfAKind(), MaxStalled: math.MaxInt, StallTime: slotTime})
	return &Job[In, Out, Question, Answer]{name: name, work: work, slots: pool}
}

func slotsOfAKind() int {
	return min(runtime.GOMAXPROCS(0), 4)
}

// Warm starts a worker, so that the first job need not wait for one. If that fails, the first job says why.
func (j *Job[In, Out, Question, Answer]) Warm() {
	if p, _, err := workers.take(j.name, false); err == nil {
		p.finished = true
		workers.giveBack(p)
	}
}

// order starts a job.
type order[In any] struct {
	In         In
	Limits     []int64
	SoftMemory int64
}

// report is a question if Done is false, and otherwise the end of the job.
type report[Out, Question any] struct {
	Question Question
	Done     bool
	Out      Out
	Err      *sentError
}

type reply[Answer any] struct {
	Answer Answer
	Err    *sentError
}

// sentError is an error's text. If it goes back to a failed answer, Answer is that failure's number, from 1.
type sentError struct {
	Text   string
	Answer int
	cause  error
}

func (e *sentError) Error() string { return e.Text }
func (e *sentError) Unwrap() error { return e.cause }

// Run does the job in a worker, and calls answer on this goroutine for each question. A job that has
// to make room for others starts again, so answer must be safe to repeat. Of the job's error only the
// text arrives, and the error from answer that it wraps. Inside a worker, Run is a plain call.
func (j *Job[In, Out, Question, Answer]) Run(ctx context.Context, in In, answer func(Question) (Answer, error)) (out Out, err error) {
	if isWorker() {
		return j.work(in, answer)
	}
	slot := j.slots.NewSlot()
	if err := slot.Acquire(ctx); err != nil {
		return out, err
	}
	out, err = j.attempt(ctx, in, answer, false)
	slot.Release()
	if !errors.Is(err, errInterrupted) {
		return out, err
	}
	release, err := workers.awaitPriority(ctx)
	if err != nil {
		return out, err
	}
	defer release()
	return j.attempt(ctx, in, answer, true)
}

func (j *Job[In, Out, Question, Answer]) attempt(
	ctx context.Context, in In, answer func(Question) (Answer, error), priority bool,
) (out Out, err error) {
	if ctx.Err() != nil {
		return out, context.Cause(ctx)
	}
	p, softMemory, err := workers.take(j.name, priority)
	if err != nil {
		return out, fmt.Errorf("starting a worker for %s: %w", j.name, err)
	}
	defer workers.giveBack(p)
	spare := context.AfterFunc(ctx, func() { workers.stop(p, context.Cause(ctx)) })
	defer spare()

	var failures []error
	err = p.encoder.Encode(order[In]{In: in, Limits: limits.Values(), SoftMemory: softMemory})
	for err == nil {
		var r report[Out, Question]
		if err = p.decoder.Decode(&r); err != nil {
			break
		}
		if r.Done {
			p.finished = spare()
			if r.Err == nil {
				return r.Out, nil
			} else if r.Err.Answer > 0 {
				r.Err.cause = failures[r.Err.Answer-1]
			}
			return r.Out, r.Err
		}
		var next reply[Answer]
		p.asking.Store(true)
		next.Answer, err = answer(r.Question)
		if p.asking.Store(false); err != nil {
			failures = append(failures, err)
			next.Err = &sentError{Text: err.Error(), Answer: len(failures)}
		}
		err = p.encoder.Encode(next)
	}
	return out, workers.explain(p, err)
}
