package controller

import (
	"net/http"

	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/slots"
)

// WrapTransport is for the rest.Config of every cluster that a controller works on. The fence is
// outermost, so that the time a write waits there does not count against its timeout.
func WrapTransport(next http.RoundTripper) http.RoundTripper {
	return fence.Transport(slots.Transport(limits.BoundRequests(next)))
}
