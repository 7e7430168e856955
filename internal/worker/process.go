package worker

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"
)

// exitBrokenPipe is the status of a worker that cannot send or receive a value.
const exitBrokenPipe = 74

// process is a worker, as its parent sees it.
type process struct {
	job     string
	cmd     *exec.Cmd
	encoder *gob.Encoder
	decoder *gob.Decoder
	pipes   []*os.File
	output  crashOutput
	exited  chan struct{}
	// finished says that the job ran to its end, so the worker can take another.
	finished bool

	// The pool's lock guards the rest.
	busy, priority bool
	idleSince      time.Time
	idleTimer      *time.Timer
	measuredAt     time.Time
	memory         int64
	// processorTime is the worker's total, and startTime what that was when the job began.
	processorTime, startTime time.Duration
	// running is for how long the job has run by the clock, less its waits for an answer. asking is set during those.
	running time.Duration
	asking  atomic.Bool
	// demoted says that the worker has a low scheduling priority. Only a privileged process could raise it again.
	demoted bool
	// stopped is why the pool killed it.
	stopped error
}

func start(job string) (*process, error) {
	binary, err := executable()
	if err != nil {
		return nil, err
	}
	orders, toWorker, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer closeAll(orders)
	fromWorker, reports, err := os.Pipe()
	if err != nil {
		closeAll(toWorker)
		return nil, err
	}
	defer closeAll(reports)

	p := &process{
		job: job, pipes: []*os.File{toWorker, fromWorker}, exited: make(chan struct{}),
		encoder: gob.NewEncoder(toWorker), decoder: gob.NewDecoder(bufio.NewReaderSize(fromWorker, 64<<10)),
	}
	p.cmd = &exec.Cmd{
		Path: binary, Args: []string{processName, job}, ExtraFiles: []*os.File{orders, reports}, Stderr: &p.output,
		// A job is one goroutine. More threads would only let the garbage collector use up its processor time.
		Env: []string{"GOMAXPROCS=2"},
		// Ctrl-C is for the parent.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if zone, set := os.LookupEnv("TZ"); set {
		p.cmd.Env = append(p.cmd.Env, "TZ="+zone)
	}
	if _, err = p.cmd.StdinPipe(); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		closeAll(p.pipes...)
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// demote gives the worker about a tenth of the weight that the parent and the other workers have.
func (p *process) demote() {
	const nice = 10
	// Linux has a priority for each thread, and the worker's process group holds them all.
	p.demoted = p.demoted || syscall.Setpriority(syscall.PRIO_PGRP, p.cmd.Process.Pid, nice) == nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// crash explains why an exchange with a worker failed, when the pool has not killed it.
func (p *process) crash(failure error) error {
	if !errors.Is(failure, io.EOF) && !errors.Is(failure, io.ErrUnexpectedEOF) && !errors.Is(failure, syscall.EPIPE) {
		return fmt.Errorf("talking to the worker for %s: %w", p.job, failure)
	}
	<-p.exited
	switch state := p.cmd.ProcessState; {
	case p.output.outOfMemory:
		return tooMuchMemory(p.job)
	case !state.Exited():
		return fmt.Errorf("%s %w: its worker ended with %s", p.job, errInterrupted, state)
	case state.ExitCode() == exitBrokenPipe:
		return fmt.Errorf("the worker for %s cannot send or receive a value", p.job)
	default:
		return fmt.Errorf("%s %w: it crashed on this input, with %s", p.job, ErrRefused, state)
	}
}

var outOfMemory = regexp.MustCompile(`(?m)^(fatal error: |runtime: )+(out of memory|cannot allocate memory|stack overflow)`)

// crashOutput keeps none of what a worker prints, which can quote secret values.
type crashOutput struct{ outOfMemory bool }

func (o *crashOutput) Write(text []byte) (int, error) {
	o.outOfMemory = o.outOfMemory || outOfMemory.Match(text)
	return len(text), nil
}
