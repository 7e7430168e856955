package fence

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// These tests run client-go's elector on a fake clock, with the default durations.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// leaseServer stores one Lease.
type leaseServer struct {
	mu      sync.Mutex
	stored  *coordinationv1.Lease
	version int
}

// restore puts a snapshot in place. With nil the Lease is gone.
func (s *leaseServer) restore(snapshot *coordinationv1.Lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = snapshot.DeepCopy()
}

func (s *leaseServer) snapshot() *coordinationv1.Lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stored.DeepCopy()
}

// replica is one process, and its connection to the server.
type replica struct {
	typedv1.LeaseInterface
	server        *leaseServer
	lease         *lease
	cutOff, leads atomic.Bool
	stop          context.CancelFunc
}

func (r *replica) Leases(string) typedv1.LeaseInterface { return r }

var errCutOff = errors.New("connection refused")

func (r *replica) Get(context.Context, string, metav1.GetOptions) (*coordinationv1.Lease, error) {
	if r.cutOff.Load() {
		return nil, errCutOff
	}
	if stored := r.server.snapshot(); stored != nil {
		return stored, nil
	}
	return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), "test")
}

func (r *replica) Create(ctx context.Context, sent *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return r.Update(ctx, sent, metav1.UpdateOptions{})
}

func (r *replica) Update(_ context.Context, sent *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	s := r.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.cutOff.Load() {
		return nil, errCutOff
	}
	if s.stored == nil && sent.ResourceVersion != "" || s.stored != nil && s.stored.ResourceVersion != sent.ResourceVersion {
		return nil, apierrors.NewConflict(coordinationv1.Resource("leases"), "test", errors.New("it has changed"))
	}
	s.version++
	s.stored = sent.DeepCopy()
	s.stored.ResourceVersion = strconv.Itoa(s.version)
	return s.stored.DeepCopy(), nil
}

func (r *replica) mayWrite() bool { return r.leads.Load() && r.lease.overdue() == nil }

func (s *leaseServer) connect(t *testing.T, name string) *replica {
	r := &replica{server: s}
	lock := &resourcelock.LeaseLock{Client: r, LockConfig: resourcelock.ResourceLockConfig{Identity: name}}
	r.lease, _ = WatchLease(lock, renewDeadline).(*lease)
	t.Cleanup(func() { processLease.Store(nil) })
	return r
}

// start returns once the replica has made its first try.
func (s *leaseServer) start(t *testing.T, name string) *replica {
	r := s.connect(t, name)
	ctx, stop := context.WithCancel(logr.NewContext(t.Context(), logr.Discard()))
	r.stop = stop
	go leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: r.lease, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { r.leads.Store(true) },
			OnStoppedLeading: func() { r.leads.Store(false) },
		},
	})
	synctest.Wait()
	return r
}

// startSecondTerm returns a leader, and a snapshot from before its term, in which the Lease is free.
func startSecondTerm(t *testing.T) (server *leaseServer, leader *replica, free *coordinationv1.Lease) {
	server = &leaseServer{}
	server.start(t, "first").stop()
	time.Sleep(time.Second)
	free = server.snapshot()
	if leader = server.start(t, "leader"); !leader.mayWrite() {
		t.Fatal("a Lease that was released is not taken at once")
	}
	return server, leader, free
}

func neverBoth(t *testing.T, a, b *replica, during time.Duration) {
	t.Helper()
	for end := time.Now().Add(during); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		if synctest.Wait(); a.mayWrite() && b.mayWrite() {
			t.Fatal("two replicas may write")
		}
	}
}

// After a restore the successor counts the same transitions as the old leader, so only the holder's name tells their terms apart.
func TestAStoppingLeaderLeavesItsSuccessorsLeaseAlone(t *testing.T) {
	for name, outage := range map[string]time.Duration{"within its deadline": time.Second, "overdue": 11 * time.Second} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, leader, free := startSecondTerm(t)
				leader.cutOff.Store(true)
				time.Sleep(outage)
				server.restore(free)
				server.start(t, "successor")
				leader.cutOff.Store(false)
				leader.stop()
				synctest.Wait()
				if holder := *server.snapshot().Spec.HolderIdentity; holder != "successor" {
					t.Errorf("the Lease is held by %q", holder)
				}
			})
		})
	}
}

func TestAStandbyWaitsOutALeaseThatWasLost(t *testing.T) {
	for name, restored := range map[string]bool{"deleted": false, "restored": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, leader, snapshot := startSecondTerm(t)
				standby := server.start(t, "standby")
				if !restored {
					snapshot = nil
				}
				leader.cutOff.Store(true)
				server.restore(snapshot)
				neverBoth(t, leader, standby, 2*leaseDuration)
				if !standby.mayWrite() {
					t.Error("the standby has not taken over")
				}
			})
		})
	}
}

func TestAStandbyTakesAReleasedLeaseAtItsNextTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, leader, _ := startSecondTerm(t)
		standby := server.start(t, "standby")
		leader.stop()
		neverBoth(t, leader, standby, 5*time.Second)
		if !standby.mayWrite() {
			t.Error("the standby has not taken over")
		}
	})
}

func TestALeaderMakesItsDeletedLeaseAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, leader, _ := startSecondTerm(t)
		standby := server.start(t, "standby")
		server.restore(nil)
		neverBoth(t, leader, standby, 2*leaseDuration)
		if !leader.mayWrite() {
			t.Error("the leader has lost its Lease")
		}
	})
}

// A replica that starts after the loss cannot know of the leader.
func TestALeaderStopsWritingWhenItSeesAnotherHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, leader, _ := startSecondTerm(t)
		own := server.snapshot()
		server.restore(nil)
		newcomer := server.start(t, "newcomer")
		time.Sleep(retryPeriod)
		neverBoth(t, leader, newcomer, time.Second)

		newcomer.cutOff.Store(true)
		server.restore(own)
		neverBoth(t, leader, newcomer, leaseDuration)
	})
}

func (r *replica) acquire(t *testing.T) resourcelock.LeaderElectionRecord {
	record := resourcelock.LeaderElectionRecord{HolderIdentity: r.lease.Identity(), RenewTime: metav1.Now()}
	if err := r.lease.Create(t.Context(), record); err != nil {
		t.Fatal(err)
	}
	return record
}

// The Lease can name a frozen leader although another leads, if a restore has undone the takeover.
func TestATermThatHasRunOutIsNotRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		frozen := (&leaseServer{}).connect(t, "frozen")
		record := frozen.acquire(t)
		time.Sleep(leaseDuration)
		if frozen.lease.Update(t.Context(), record) == nil || frozen.lease.overdue() == nil {
			t.Error("the leader goes on")
		}
	})
}

func TestAStandbySeesEachRenewalWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &leaseServer{}
		leader, standby := server.connect(t, "leader"), server.connect(t, "standby")
		record := leader.acquire(t)
		_, before, _ := standby.lease.Get(t.Context())
		time.Sleep(900 * time.Millisecond)
		record.RenewTime = metav1.Now()
		if err := leader.lease.Update(t.Context(), record); err != nil {
			t.Fatal(err)
		}
		if _, after, err := standby.lease.Get(t.Context()); err != nil || bytes.Equal(before, after) {
			t.Errorf("the standby's wait does not start again: %v", err)
		}
	})
}

// slowServer takes 20 s, as behind a slow webhook.
type slowServer struct{}

func (slowServer) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case <-request.Context().Done():
		return nil, request.Context().Err()
	case <-time.After(20 * time.Second):
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
}

func TestASlowWriteIsCancelledBeforeAStandbyCanLead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		write := func() error {
			response, err := Transport(slowServer{}).RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodPatch, "/", nil))
			if err != nil {
				return err
			}
			return response.Body.Close()
		}
		leader := (&leaseServer{}).start(t, "leader")
		if err := write(); err != nil {
			t.Errorf("with renewals: %v", err)
		}
		synctest.Wait()
		leader.cutOff.Store(true)
		start := time.Now()
		if err := write(); err == nil || time.Since(start) >= leaseDuration {
			t.Errorf("without renewals: %v after %s", err, time.Since(start))
		}
	})
}
