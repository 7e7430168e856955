package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"fairlead.dev/internal/testing/localcluster"
)

// restartPause stands for the kubelet's back-off, after a start that failed.
const restartPause = 500 * time.Millisecond

// A leader that has lost its Lease must end. So must a process whose port another has taken since it was chosen.
var rightfulExit = regexp.MustCompile(`leader election lost|address already in use`)

// supervisor keeps a controller running, as a kubelet would. Each start has a log file of its own.
type supervisor struct {
	options localcluster.ControllerOptions
	// ready is nil from a kill until the next process is ready.
	ready atomic.Pointer[readyController]
	// paused is held while the process is frozen.
	paused  sync.Mutex
	cancel  context.CancelFunc
	stopped chan struct{}
	// checked counts the log files that are complete and were found clean.
	checked int
}

type readyController struct {
	*localcluster.Controller
	profileURL string
}

func supervise(ctx context.Context, options localcluster.ControllerOptions, crashed func(error)) *supervisor {
	s := &supervisor{options: options, stopped: make(chan struct{})}
	ctx, s.cancel = context.WithCancel(ctx)
	go func() {
		defer close(s.stopped)
		for starts := 0; ctx.Err() == nil; starts++ {
			// A controller may refuse to start while the API server fails. One that never starts fails the seeds.
			controller, err := s.start(ctx, starts)
			if err != nil {
				time.Sleep(restartPause)
				continue
			}
			s.ready.Store(controller)
			select {
			case <-ctx.Done():
				controller.Kill()
			case <-controller.Exited():
				if s.ready.Swap(nil) != nil && !rightfulExit.MatchString(controller.Logs()) {
					crashed(fmt.Errorf("%s ended by itself; see %s", filepath.Base(options.Program), s.logFile(starts)))
				}
			}
		}
	}()
	return s
}

func (s *supervisor) stop() {
	s.cancel()
	<-s.stopped
}

func (s *supervisor) logFile(start int) string {
	return fmt.Sprintf("%s.%04d.log", s.options.LogFile, start)
}

func (s *supervisor) start(ctx context.Context, start int) (*readyController, error) {
	ports, err := localcluster.FreePorts(1)
	if err != nil {
		return nil, err
	}
	options, address := s.options, fmt.Sprintf("127.0.0.1:%d", ports[0])
	options.LogFile, options.Args = s.logFile(start), append([]string{"--pprof-addr=" + address}, options.Args...)
	controller, err := localcluster.StartController(ctx, options)
	return &readyController{controller, "http://" + address + "/debug/pprof/"}, err
}

// pause sends SIGSTOP, and returns the function that sends SIGCONT. That is nil if the controller is starting or paused.
func (s *supervisor) pause() (resume func() error) {
	if !s.paused.TryLock() {
		return nil
	}
	controller := s.ready.Load()
	if controller == nil || controller.Pause() != nil {
		s.paused.Unlock()
		return nil
	}
	return func() error {
		defer s.paused.Unlock()
		return controller.Resume()
	}
}

// kill sends SIGKILL, and reports false if the controller is starting or paused.
func (s *supervisor) kill() bool {
	if !s.paused.TryLock() {
		return false
	}
	defer s.paused.Unlock()
	controller := s.ready.Swap(nil)
	if controller != nil {
		controller.Kill()
	}
	return controller != nil
}

var panicked = regexp.MustCompile(`(?m)^panic: |^fatal error: |internal error \(|Observed a panic`)

// checkLogs finds the panics that a controller survives or dies of at its start, and whatever check objects to.
func (s *supervisor) checkLogs(check func([]byte) error) error {
	for start := s.checked; ; start++ {
		text, err := os.ReadFile(s.logFile(start))
		if os.IsNotExist(err) {
			return nil
		} else if err != nil {
			return err
		}
		if s.checked = start; panicked.Match(text) {
			return fmt.Errorf("there is a panic in %s", s.logFile(start))
		}
		if err := check(text); err != nil {
			return fmt.Errorf("%s: %w", s.logFile(start), err)
		}
	}
}
