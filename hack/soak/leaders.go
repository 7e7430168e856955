package main

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/testing/localcluster"
)

const (
	// leaseDuration leaves a renewal 3 s. With less, the load of a round makes one leader after another lose its Lease.
	leaseDuration = 9 * time.Second
	// drainTime lets the requests that a leader has begun arrive. No process can call back what it has half sent.
	drainTime = 300 * time.Millisecond
	// headStart lets a new leader work before the old one wakes.
	headStart = 1500 * time.Millisecond
)

// leaders knows, for each controller with replicas, which one wrote its Lease last.
type leaders struct{ replicas sync.Map }

// controllerOf takes a replica's name, such as helm-controller.a. A controller that runs alone has its own name for that.
func controllerOf(replica string) string {
	controller, _, _ := strings.Cut(replica, ".")
	return controller
}

func (l *leaders) note(replica string) { l.replicas.Store(controllerOf(replica), replica) }

// of returns the name of the replica that works.
func (l *leaders) of(controller string) string {
	if replica, elected := l.replicas.Load(controller); elected {
		return replica.(string)
	}
	return controller
}

// checkSender demands that neither a standby nor a deposed leader writes.
func (l *leaders) checkSender(w write) error {
	if leader := l.of(controllerOf(w.sender)); leader != w.sender {
		return fmt.Errorf("the leader is %s", leader)
	}
	return nil
}

// pauseLeader freezes the sender until the standby has taken over. It returns at once, so that commits go on meanwhile.
func (b blow) pauseLeader() bool {
	controller := controllerOf(b.sender)
	if controller == b.sender {
		return false
	}
	release := b.api.hold(b.sender)
	time.Sleep(drainTime)
	resume := b.controllers[b.sender].pause()
	release()
	if resume == nil {
		return false
	}
	b.outages.Go(func() {
		err := b.await(func() error {
			if b.leaders.of(controller) == b.sender {
				return errors.New("the standby has not taken over")
			}
			return nil
		})
		time.Sleep(headStart)
		if err = errors.Join(err, resume()); err != nil {
			b.abort(fmt.Errorf("pausing %s: %w", b.sender, err))
		}
	})
	return true
}

// kill sends SIGKILL to a replica. A leader's Lease is then released for it, or most of a round would be spent with no leader.
func (r *rig) kill(replica string) bool {
	controller, leases := controllerOf(replica), r.client.Resource(resourceOf("Lease")).Namespace(localcluster.RuntimeNamespace)
	if !r.controllers[replica].kill() {
		return false
	}
	// If any of this fails, the Lease runs out by itself.
	if lease, err := leases.Get(r.ctx, controller, metav1.GetOptions{}); err == nil && r.leaders.of(controller) == replica {
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"holderIdentity":""}}`, lease.GetResourceVersion())
		_, _ = leases.Patch(r.ctx, lease.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return true
}
