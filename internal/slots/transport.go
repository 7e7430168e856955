package slots

import (
	"context"
	"net/http"
)

type slotKey struct{}

// With has the answers to requests that are made with the context count as the slot's progress.
func With(ctx context.Context, slot *Slot) context.Context {
	return context.WithValue(ctx, slotKey{}, slot)
}

// Transport reports each answer to the slot in the request's context. It suits rest.Config.Wrap.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if slot, found := request.Context().Value(slotKey{}).(*Slot); found {
		defer slot.Progress()
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the connections below.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }
