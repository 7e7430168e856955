// Package fence decides whether a write may start: the process must still hold its lease, and the object that
// the write is for must not be suspended. It sits in the transport of the clients, so that no step can forget it.
package fence

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/internal/errclass"
)

// ErrRefused marks a write that was never sent. Such an error has the class Waiting.
var ErrRefused = errors.New("nothing is written")

// Refuse returns the error for a write that must not start.
func Refuse(because string) error {
	return errclass.Wait(meta.SuspendedReason, fmt.Errorf("%w, because %s", ErrRefused, because))
}

type (
	checkKey   struct{}
	noLeaseKey struct{}
)

// With has check asked before each write that is made with the context. It may block. With nil, only the lease counts.
func With(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, checkKey{}, check)
}

// WithoutLease is for the writes that a process makes after it has given up its lease.
func WithoutLease(ctx context.Context) context.Context {
	return context.WithValue(ctx, noLeaseKey{}, true)
}

// leaseFor returns nil if a write with ctx needs no lease.
func leaseFor(ctx context.Context) *lease {
	if ctx.Value(noLeaseKey{}) != nil {
		return nil
	}
	return processLease.Load()
}

// Check returns nil if a write may start now. While the lease is overdue it waits, since
// the process will either renew it or exit within seconds.
func Check(ctx context.Context) error {
	for {
		if check, _ := ctx.Value(checkKey{}).(func() error); check != nil {
			if err := check(); err != nil {
				return err
			}
		}
		renewed := leaseFor(ctx).overdue()
		if renewed == nil {
			return nil
		}
		select {
		case <-renewed:
		case <-ctx.Done():
			return Refuse("the controller's lease has not been renewed")
		}
	}
}

// Transport puts Check before every request that can change something, and cancels
// it when the process's term as the leader ends. It suits rest.Config.Wrap.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || request.URL.Query().Has("dryRun") {
		return t.next.RoundTrip(request)
	}
	if err := Check(request.Context()); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	lease := leaseFor(request.Context())
	if lease == nil {
		return t.next.RoundTrip(request)
	}
	// A write that hangs, as behind a webhook, could otherwise arrive after those of the next leader.
	ctx, cancel := context.WithCancelCause(request.Context())
	defer context.AfterFunc(lease.term, func() { cancel(errTermOver) })()
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = cancelOnClose{response.Body, cancel}
	return response, nil
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel(nil)
	return c.ReadCloser.Close()
}

// WrappedRoundTripper lets client-go reach the connections below.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }
