package lifecycle

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const timeout = 30 * time.Second

func TestAnyNumberOfHangingObjectsLeavesRoomAndTakesTurns(t *testing.T) {
	// Each has to hang once before the queue knows it.
	t.Run("on a webhook", func(t *testing.T) { testHanging(t, "", 10*timeout) })
	t.Run("on one remote cluster", func(t *testing.T) { testHanging(t, "team/remote", 0) })
}

func testHanging(t *testing.T, remote string, onset time.Duration) {
	const hanging = 100
	named := func(name string) reconcile.Request {
		return reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}
	}
	synctest.Test(t, func(t *testing.T) {
		options := slotsFor(2, true)
		queue := newFairQueue(priorityqueue.New[reconcile.Request](""), options, func(request reconcile.Request) string {
			if request.Name == "healthy" {
				return ""
			}
			return remote
		})
		var mu sync.Mutex
		passes := map[string]int{}
		count := func(name string) int {
			mu.Lock()
			defer mu.Unlock()
			return passes[name]
		}
		work := func() bool {
			request, _, shutdown := queue.GetWithPriority()
			if shutdown {
				return false
			}
			defer queue.Done(request)
			mu.Lock()
			passes[request.Name]++
			mu.Unlock()
			if request.Name != "healthy" {
				time.Sleep(timeout)
				queue.setHanging(request, true)
				queue.AddAfter(request, firstRetry)
			}
			return true
		}
		var workers sync.WaitGroup
		for range options.Size + options.MaxStalled {
			workers.Go(func() {
				for work() {
				}
			})
		}
		for i := range hanging {
			queue.Add(named(fmt.Sprint(i)))
		}
		time.Sleep(onset)

		for round := 1; round <= 100; round++ {
			queue.Add(named("healthy"))
			if time.Sleep(2 * time.Second); count("healthy") != round {
				t.Fatalf("the healthy object has had %d passes, want %d", count("healthy"), round)
			}
			time.Sleep(timeout / 3)
		}
		for i := range hanging {
			if got := count(fmt.Sprint(i)); got < 2 {
				t.Errorf("object %d has had %d passes", i, got)
			}
		}
		queue.ShutDown()
		workers.Wait()
	})
}
