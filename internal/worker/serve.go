package worker

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"runtime/debug"

	"fairlead.dev/internal/limits"
)

// processName is a worker's first argument. The second is its job's name.
const processName = "fairlead-worker"

func isWorker() bool { return len(os.Args) == 2 && os.Args[0] == processName }

// Serve never returns in a worker for this job, and does nothing in any other process. Call it from
// the init function of the job's package: then every binary that can run the job, even a test, can be
// its worker. A worker never reaches main, and has the limits of its parent but no other flag.
func (j *Job[In, Out, Question, Answer]) Serve() {
	if !isWorker() || os.Args[1] != j.name {
		return
	}
	go func() {
		// The parent writes nothing here, and the kernel closes the pipe however the parent ends.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	// Go keeps the goroutine of init on one thread, which makes every switch to it slow.
	go j.serve(gob.NewDecoder(bufio.NewReader(os.NewFile(3, "orders"))), gob.NewEncoder(os.NewFile(4, "reports")))
	select {}
}

func (j *Job[In, Out, Question, Answer]) serve(decoder *gob.Decoder, encoder *gob.Encoder) {
	ask := func(question Question) (Answer, error) {
		var r reply[Answer]
		exitOn(encoder.Encode(report[Out, Question]{Question: question}))
		exitOn(decoder.Decode(&r))
		if r.Err != nil {
			return r.Answer, r.Err
		}
		return r.Answer, nil
	}
	var softMemory int64
	for {
		var o order[In]
		exitOn(decoder.Decode(&o))
		limits.SetValues(o.Limits)
		if o.SoftMemory != softMemory {
			softMemory = o.SoftMemory
			debug.SetMemoryLimit(softMemory)
		}
		out, err := j.work(o.In, ask)
		r := report[Out, Question]{Done: true, Out: out}
		if err != nil {
			r.Err = &sentError{Text: err.Error()}
			if failed, found := errors.AsType[*sentError](err); found {
				r.Err.Answer = failed.Answer
			}
		}
		exitOn(encoder.Encode(r))
	}
}

func exitOn(err error) {
	if err != nil {
		os.Exit(exitBrokenPipe)
	}
}
