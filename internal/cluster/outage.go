package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/controller/watch"
)

// ErrUnreachable says that a cluster does not answer at all.
var ErrUnreachable = errors.New("the cluster cannot be reached")

const (
	// outageDelay is how long a remote cluster's watches may fail before their readers are woken.
	outageDelay = 5 * time.Second
	// answerTimeout bounds a request that any working server answers at once.
	answerTimeout = 10 * time.Second
)

// Outage lets work on many objects stop at the first connection error, or the first write that the
// fence refuses, instead of meeting it once for each. The zero value is ready for concurrent use.
type Outage struct {
	probe sync.Once
	cause atomic.Pointer[error]
}

// Err is nil until an outage has been noticed. Then it matches ErrUnreachable or fence.ErrRefused.
func (o *Outage) Err() error {
	switch cause := o.cause.Load(); {
	case cause == nil:
		return nil
	case errors.Is(*cause, fence.ErrRefused):
		return *cause
	default:
		return fmt.Errorf("%w: %w", ErrUnreachable, *cause)
	}
}

// Note takes in the result of a request that was made with ctx.
func (o *Outage) Note(ctx context.Context, err error) {
	if _, unanswered := errors.AsType[*url.Error](err); unanswered && ctx.Err() == nil {
		o.cause.CompareAndSwap(nil, &err)
	}
}

// NoteWatch takes in the result of a lookup in a watch. Its error may be old, or
// concern one kind only, so the server is asked, once, whether it is there.
func (o *Outage) NoteWatch(ctx context.Context, cluster *Cluster, err error) {
	if err == nil || watch.IsLasting(err) {
		return
	}
	o.probe.Do(func() {
		bounded, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		err := cluster.Discovery.RESTClient().Get().AbsPath("/version").MaxRetries(1).Do(bounded).Error()
		answered := err == nil || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsTooManyRequests(err)
		if !answered && ctx.Err() == nil {
			o.cause.CompareAndSwap(nil, &err)
		}
	})
}
