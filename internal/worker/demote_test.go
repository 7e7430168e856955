package worker

import (
	"context"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestARunawayYieldsTheProcessorToNewerJobs(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var runaway sync.WaitGroup
	defer runaway.Wait()
	defer cancel()
	pids := make(chan string, 1)
	runaway.Go(func() {
		_, _ = testJob.Run(ctx, "announce and spin", func(pid string) (string, error) { pids <- pid; return "", nil })
	})
	spinning, _ := strconv.Atoi(<-pids)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(slotTime / 5) {
		run(t, "pid")
		if now, err := syscall.Getpriority(syscall.PRIO_PROCESS, spinning); err != nil {
			t.Fatal(err)
		} else if own, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0); now != own {
			return
		}
	}
	t.Error("the runaway still has its parent's priority")
}
