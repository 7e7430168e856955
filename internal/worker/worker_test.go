package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"fairlead.dev/internal/limits"
)

const secret = "hunter2"

var testJob = NewJob("the test", act)

func init() { testJob.Serve() }

func act(what string, ask func(string) (string, error)) (string, error) {
	switch what {
	case "pid":
		return strconv.Itoa(os.Getpid()), nil
	case "environment":
		return strings.Join(os.Environ(), " "), nil
	case "limit":
		return limits.YAMLDepth.String(), nil
	case "ask":
		answer, err := ask("name")
		if err != nil {
			return "", fmt.Errorf("asking: %w", err)
		}
		return "hello " + answer, nil
	case "hold 200 MiB":
		held := strings.Repeat("x", 200<<20)
		_, err := ask("holding")
		time.Sleep(10 * checkInterval)
		return held[:1], err
	case "grow":
		for held := []string{}; ; {
			held = append(held, strings.Repeat("x", 1<<20))
			runtime.KeepAlive(held)
		}
	case "allocate 4 GiB":
		return strings.Repeat("x", 4<<30)[:1], nil
	case "allocate 200 TiB":
		return strings.Repeat("x", 200<<40)[:1], nil
	case "recurse":
		return act(what, ask)
	case "announce and spin":
		_, _ = ask(strconv.Itoa(os.Getpid()))
		fallthrough
	case "spin":
		for {
			runtime.Gosched()
		}
	case "log.Fatal":
		log.Fatal(secret)
	case "exit":
		fmt.Println(secret)
		os.Exit(0)
	}
	panic(secret)
}

func set(t *testing.T, limit limits.Limit, value string) {
	t.Helper()
	was := limit.String()
	change := func(value string) {
		workers.mu.Lock()
		defer workers.mu.Unlock()
		if err := limit.Set(value); err != nil {
			t.Fatal(err)
		}
	}
	change(value)
	t.Cleanup(func() { change(was) })
}

func run(t *testing.T, what string) string {
	t.Helper()
	out, err := testJob.Run(t.Context(), what, nil)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func awaitEnd(t *testing.T, pid string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		number, _ := strconv.Atoi(pid)
		if memory, _, err := usage(number); err != nil || memory == 0 {
			return
		}
	}
	t.Fatalf("the worker %s still runs", pid)
}

func TestAWorkerServesManyJobsAndIsReplacedWhenKilled(t *testing.T) {
	first := run(t, "pid")
	if first == strconv.Itoa(os.Getpid()) || run(t, "pid") != first {
		t.Fatal("the jobs did not share a child process")
	}
	pid, _ := strconv.Atoi(first)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if run(t, "pid") == first {
		t.Error("a dead worker answered")
	}
}

func TestAWorkerHasItsParentsLimitsButNotItsEnvironment(t *testing.T) {
	t.Setenv("VAULT_TOKEN", secret)
	set(t, limits.YAMLDepth, "7")
	_, _ = testJob.Run(t.Context(), "exit", nil)
	if got := run(t, "environment"); strings.Contains(got, secret) || strings.Contains(got, "PATH") {
		t.Errorf("the environment is %s", got)
	}
	if got := run(t, "limit"); got != "7" {
		t.Errorf("the limit is %s", got)
	}
}

func TestAJobAsksItsCaller(t *testing.T) {
	out, err := testJob.Run(t.Context(), "ask", func(question string) (string, error) { return "your " + question, nil })
	if out != "hello your name" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
	_, err = testJob.Run(t.Context(), "ask", func(string) (string, error) { return "", os.ErrPermission })
	if !errors.Is(err, os.ErrPermission) || err.Error() != "asking: permission denied" {
		t.Errorf("got %v", err)
	}
}

func TestARunawayIsRefused(t *testing.T) {
	const memory = "it took more than 64Mi of memory (--max-build-memory)"
	for what, want := range map[string]string{
		"grow": memory, "allocate 4 GiB": memory, "allocate 200 TiB": memory, "recurse": memory,
		"spin":      "it took more than 300ms (--max-build-time)",
		"log.Fatal": "it crashed on this input, with exit status 1",
		"exit":      "it crashed on this input, with exit status 0",
		"panic":     "it crashed on this input, with exit status 2",
	} {
		t.Run(what, func(t *testing.T) {
			set(t, limits.BuildMemory, "64Mi")
			if what == "spin" {
				set(t, limits.BuildTime, "300ms")
			}
			if _, err := testJob.Run(t.Context(), what, nil); !errors.Is(err, ErrRefused) || err.Error() != "the test was stopped: "+want {
				t.Errorf("got %v", err)
			}
			run(t, "pid")
		})
	}
}

func TestWhenAJobIsOverdue(t *testing.T) {
	for _, c := range []struct {
		why                    string
		processorTime, running time.Duration
		want                   bool
	}{
		{"it has used up its time", 21, 21, true},
		{"a large build beside another", 13, 26, false},
		{"a runaway on a busy node", 7, 29, true},
		{"a small build on a node that stood still", 1, 300, false},
	} {
		if got := isOverdue(c.processorTime*time.Second, c.running*time.Second, 20*time.Second); got != c.want {
			t.Errorf("%s: got %v", c.why, got)
		}
	}
}

func TestWaitingForAnAnswerCostsAJobNoTime(t *testing.T) {
	run(t, "pid")
	set(t, limits.BuildTime, "200ms")
	if _, err := testJob.Run(t.Context(), "ask", func(string) (string, error) {
		time.Sleep(400 * time.Millisecond)
		return "", nil
	}); err != nil {
		t.Error(err)
	}
}

func TestRunawaysHoldUpNobodyAndEndWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var runaways sync.WaitGroup
	pids := make(chan string, slotsOfAKind())
	for range cap(pids) {
		runaways.Go(func() {
			_, err := testJob.Run(ctx, "announce and spin", func(pid string) (string, error) { pids <- pid; return "", nil })
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
	var spinning []string
	for range cap(pids) {
		spinning = append(spinning, <-pids)
	}
	run(t, "pid")
	cancel()
	runaways.Wait()
	for _, pid := range spinning {
		awaitEnd(t, pid)
	}
}

func TestJobsThatDoNotFitTogetherTakeTurns(t *testing.T) {
	// All workers together have 442 MiB.
	set(t, limits.BuildMemory, "250Mi")
	const jobs = 3
	var all, holding sync.WaitGroup
	holding.Add(jobs)
	var secondTry atomic.Bool
	for range jobs {
		all.Go(func() {
			arrive := sync.OnceFunc(holding.Done)
			defer arrive()
			if _, err := testJob.Run(t.Context(), "hold 200 MiB", func(string) (string, error) {
				workers.mu.Lock()
				if slices.ContainsFunc(workers.all, func(p *process) bool { return p.busy && p.priority }) {
					secondTry.Store(true)
				}
				workers.mu.Unlock()
				arrive()
				// Second tries run one at a time, so one that waited for another would never end.
				if !secondTry.Load() {
					holding.Wait()
				}
				return "", nil
			}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if !secondTry.Load() {
		t.Error("600 MiB were held at once")
	}
}

func TestWhoMakesRoom(t *testing.T) {
	all := []*process{
		{job: "small", busy: true, memory: 10}, {job: "priority", busy: true, priority: true, memory: 500},
		{job: "large", busy: true, memory: 300}, {job: "idle", memory: 20},
	}
	for available, want := range map[int64][]string{
		830: nil, 810: {"idle"}, 510: {"idle", "large"}, 500: {"idle", "large", "small"}, -1: {"idle", "large", "small", "priority"},
	} {
		var got []string
		for _, p := range toEvict(all, available) {
			got = append(got, p.job)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %d available, %v go", available, got)
		}
	}
}

// asParent runs the test again in a process of its own, in which it returns nil.
func asParent(t *testing.T, environment ...string) *exec.Cmd {
	if os.Getenv("WORKER_TEST_PARENT") != "" {
		return nil
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(environment, "WORKER_TEST_PARENT=1")
	return parent
}

func TestTheParentCountsTowardsThePodsLimit(t *testing.T) {
	if parent := asParent(t, "GOMEMLIMIT=300MiB"); parent != nil {
		if output, err := parent.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	hold := func() error {
		_, err := testJob.Run(t.Context(), "hold 200 MiB", func(string) (string, error) { return "", nil })
		return err
	}
	if err := hold(); err != nil {
		t.Fatal(err)
	}
	held := strings.Repeat("x", 100<<20)
	if err := hold(); err == nil || errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "GOMEMLIMIT") {
		t.Errorf("got %v", err)
	}
	runtime.KeepAlive(held)
}

func TestAWorkerDiesWithItsParent(t *testing.T) {
	parent := asParent(t)
	if parent == nil {
		_, err := testJob.Run(t.Context(), "announce and spin", func(pid string) (string, error) {
			time.AfterFunc(50*time.Millisecond, func() { fmt.Println(pid) })
			return "", nil
		})
		t.Fatal(err)
	}
	output, err := parent.StdoutPipe()
	if err = errors.Join(err, parent.Start()); err != nil {
		t.Fatal(err)
	}
	pid, err := bufio.NewReader(output).ReadString('\n')
	if err = errors.Join(err, parent.Process.Kill()); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()
	awaitEnd(t, strings.TrimSpace(pid))
}
