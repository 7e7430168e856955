package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 3 * time.Minute
	probeTimeout = 10 * time.Second
	stopTimeout  = 45 * time.Second
	pollInterval = 50 * time.Millisecond
)

// Process is a child that does not outlive this process, however this one ends.
type Process struct {
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
	exitErr error
}

// StartProcess starts the command with all its output going to logFile.
func StartProcess(cmd *exec.Cmd, logFile string) (*Process, error) {
	log, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	// The kernel closes the watchdog's input when this process dies. Unlike a parent-death signal, that works on macOS too.
	watchdog := exec.Command("/bin/sh", "-c", `trap '' INT HUP TERM; read -r _; kill -9 "$0"`, strconv.Itoa(cmd.Process.Pid))
	if _, err = watchdog.StdinPipe(); err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, fmt.Errorf("starting a watchdog: %w", err)
	}

	p := &Process{cmd: cmd, logFile: logFile, exited: make(chan struct{})}
	go func() {
		p.exitErr = cmd.Wait()
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
		close(p.exited)
	}()
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Logs returns all that the process has printed.
func (p *Process) Logs() string {
	text, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Pause sends SIGSTOP to a running process, and waits until all its threads have stopped.
func (p *Process) Pause() error {
	if err := p.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	_, err := syscall.Wait4(p.PID(), nil, syscall.WUNTRACED, nil)
	return err
}

// Resume lets a paused process go on.
func (p *Process) Resume() error { return p.cmd.Process.Signal(syscall.SIGCONT) }

// Stop sends SIGTERM, waits for the end and reports an unclean one. It may be called again, or after Kill.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
		return p.exitErr
	case <-time.After(stopTimeout):
		p.Kill()
		return fmt.Errorf("%s ignored SIGTERM for %s", filepath.Base(p.cmd.Path), stopTimeout)
	}
}

// WaitUntil polls until ready succeeds. If the process ends first, the error holds the end of its log.
func (p *Process) WaitUntil(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		probeCtx, cancelProbe := context.WithTimeout(ctx, probeTimeout)
		err := ready(probeCtx)
		cancelProbe()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended before it was ready (%s):\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.logTail())
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w\n%s", filepath.Base(p.cmd.Path), err, p.logTail())
		case <-time.After(pollInterval):
		}
	}
}

// WaitForURL is WaitUntil for a URL that answers 200 once the process is ready.
func (p *Process) WaitForURL(ctx context.Context, url string) error {
	return p.WaitUntil(ctx, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s answers %s", url, response.Status)
		}
		return errors.Join(err, response.Body.Close())
	})
}

func (p *Process) logTail() string {
	lines := strings.SplitAfter(p.Logs(), "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "")
}

// FreePorts returns distinct loopback ports that were free a moment ago. Use them inside RetryOnTakenPort.
func FreePorts(count int) ([]int, error) {
	var ports []int
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// RetryOnTakenPort calls start again, a few times, while its child loses the race for a port.
func RetryOnTakenPort(start func() error) error {
	err := start()
	for attempt := 0; attempt < 3 && err != nil && strings.Contains(err.Error(), "address already in use"); attempt++ {
		err = start()
	}
	return err
}
