package sweeper

import (
	"context"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/source-controller/internal/store"
)

const (
	// healTick is how soon a loss that a reader has run into is acted on. Others wait for a sweep.
	healTick = 500 * time.Millisecond
	// firstPause follows the first attempt. Each further one doubles it, up to the object's interval.
	firstPause = time.Second
)

// healer has lost artifacts made again. It runs on the leader alone, which is the one that talks to remotes.
type healer[T core.Object] struct {
	*sweeper[T]
	// suspended picks the objects. Their restores can be slow, and must not hold up the waking of the others.
	suspended bool
	// lost holds the objects whose artifacts were lost at the last look.
	lost map[types.UID]attempt
}

type attempt struct {
	pause time.Duration
	next  time.Time
}

// Start implements manager.Runnable.
func (h *healer[T]) Start(ctx context.Context) error {
	var losses int64
	var looked time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if latest := h.store.Losses(); latest != losses || len(h.lost) > 0 || time.Since(looked) >= h.interval {
			losses, looked = latest, time.Now()
			h.report(ctx, h.look(ctx))
		}
	}, min(healTick, h.interval))
	return nil
}

func (h *healer[T]) look(ctx context.Context) error {
	blank, err := h.scheme.New(sourcev1.GroupVersion.WithKind(h.kind.Name + "List"))
	if err != nil {
		return err
	}
	list, _ := blank.(client.ObjectList)
	if err := h.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	previous := h.lost
	h.lost = map[types.UID]attempt{}
	return apimeta.EachListItem(list, func(item runtime.Object) error {
		if object, _ := item.(T); isSuspended(object) == h.suspended && h.isLost(object) {
			h.lost[object.GetUID()] = h.heal(ctx, object, previous[object.GetUID()])
		}
		return nil
	})
}

// heal makes an attempt if one is due, and says when the next is.
func (h *healer[T]) heal(ctx context.Context, object T, last attempt) attempt {
	if time.Now().Before(last.next) || h.kind.CanRestore != nil && !h.kind.CanRestore(object) {
		return last
	}
	if !h.suspended {
		h.queues.Wake(h.kind.Name, client.ObjectKeyFromObject(object))
	} else if err := h.restore(ctx, object); err == nil || isWaiting(err) {
		return attempt{pause: last.pause, next: time.Now().Add(firstPause)}
	} else if ctx.Err() == nil {
		h.log.Error(err, "restoring the artifact of a suspended object", "namespace", object.GetNamespace(), "name", object.GetName())
	}
	pause := max(firstPause, min(2*last.pause, object.Schedule().Interval))
	return attempt{pause: pause, next: time.Now().Add(pause)}
}

func (h *healer[T]) restore(ctx context.Context, object T) error {
	if timeout := object.Schedule().Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	watches := watch.NewSubscriber(func(time.Duration) {})
	defer watches.Release()
	return h.kind.Restore(ctx, watches, object)
}

func (h *healer[T]) isLost(object T) bool {
	if h.kind.IsLost != nil {
		return h.kind.IsLost(object)
	}
	owner := store.Owner{Kind: h.kind.Name, Namespace: object.GetNamespace(), Name: object.GetName()}
	return IsLost(h.store, owner, h.kind.Artifact(object))
}

// IsLost reports whether an artifact, which may be nil, is the owner's and is missing or damaged.
func IsLost(artifacts *store.Store, owner store.Owner, artifact *core.Artifact) bool {
	return artifact != nil && store.BelongsTo(artifact, owner) && !artifacts.Holds(artifact)
}

func isSuspended(object core.Object) bool {
	return apimeta.IsStatusConditionTrue(object.Lifecycle().Conditions, core.SuspendedCondition)
}

func isWaiting(err error) bool {
	_, class := errclass.Of(err)
	return class == errclass.Waiting
}
