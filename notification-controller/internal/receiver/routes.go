package receiver

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/controller/watch"
)

// routes keeps every Receiver's hook in memory. It goes by specs and Secrets,
// not by the status, so it needs no leader, and it outlasts an outage of the API server.
type routes struct {
	receivers *watch.Pool[*notificationv1.Receiver]
	resolver  *resolver
	byUID     map[types.UID]*hook
	// byPath is keyed by the path's digest, so that the time of a lookup tells nothing about a path.
	byPath atomic.Pointer[map[[sha256.Size]byte]*hook]
}

func newRoutes(clients watch.Clients, resolver *resolver) *routes {
	project := func(obj *unstructured.Unstructured) *notificationv1.Receiver {
		receiver := &notificationv1.Receiver{}
		// The CRD's schema has vouched for the types.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, receiver)
		return receiver
	}
	compare := func(before, after *notificationv1.Receiver) (bool, time.Duration) {
		return before.UID != after.UID || before.Generation != after.Generation || !maps.Equal(before.Annotations, after.Annotations), 0
	}
	return &routes{receivers: watch.NewPool(clients, project, compare), resolver: resolver}
}

func (r *routes) checkLoaded(*http.Request) error {
	if r.byPath.Load() == nil {
		return errors.New("the Receivers have not been read yet")
	}
	return nil
}

// find must not be called before checkLoaded passes.
func (r *routes) find(path string) *hook { return (*r.byPath.Load())[sha256.Sum256([]byte(path))] }

// serves reports whether the routes have caught up with want.
func (r *routes) serves(want *hook) bool {
	if r.byPath.Load() == nil {
		return false
	}
	served := r.find(want.path)
	return served != nil && served.receiver.Generation >= want.receiver.Generation
}

// follow keeps the routes current until ctx ends.
func (r *routes) follow(ctx context.Context) {
	sub, changed := watch.NewSignalled()
	defer sub.Release()
	for {
		var again <-chan time.Time
		if !r.reload(ctx, sub) {
			again = time.After(reloadRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-again:
		}
	}
}

// reloadRetry is for a failed request. A feed that fails wakes its readers when it works again.
const reloadRetry = 10 * time.Second

// reload reports whether it could judge every Receiver.
func (r *routes) reload(ctx context.Context, sub *watch.Subscriber) (complete bool) {
	receivers, err := r.receivers.Feed(ctx, sub, watch.Scope{Resource: notificationv1.GroupVersion.WithResource("receivers")}).All(sub)
	if err != nil {
		return false
	}
	complete = true
	byUID, byPath := map[types.UID]*hook{}, map[[sha256.Size]byte]*hook{}
	for _, receiver := range receivers {
		found, err := r.resolver.resolve(ctx, sub, receiver)
		if err != nil && !isBroken(err) {
			found, complete = r.byUID[receiver.UID], false
		}
		if found != nil {
			byUID[receiver.UID], byPath[sha256.Sum256([]byte(found.path))] = found, found
		}
	}
	r.byUID = byUID
	r.byPath.Store(&byPath)
	sub.Sweep()
	return complete
}
