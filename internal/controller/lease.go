package controller

import (
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"fairlead.dev/internal/controller/fence"
)

// electLeader has the manager work only while it holds a Lease. config must not be fenced.
func electLeader(options *manager.Options, config *rest.Config, namespace, name string, duration time.Duration) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	deadline := duration * 2 / 3
	holder := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, name, holder, config, deadline)
	if err != nil {
		return err
	}
	options.LeaderElection, options.LeaderElectionID, options.LeaderElectionReleaseOnCancel = true, name, true
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = &duration, &deadline, new(min(duration*2/15, 2*time.Second))
	// Most of the last third of the duration is for the writes that are under way.
	options.LeaderElectionResourceLockInterface = fence.WatchLease(lock, deadline)
	return nil
}
