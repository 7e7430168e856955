package cluster

import (
	"errors"
	"io"
	"net"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IsTransient reports whether the API server was away, busy or failing, which says nothing about what it was sent.
func IsTransient(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		_, unanswered := errors.AsType[net.Error](err)
		return unanswered || errors.Is(err, io.ErrUnexpectedEOF)
	}
	status := answer.Status()
	// A manifest with a field of the wrong type is refused with a 500 that has no reason.
	return status.Code == http.StatusTooManyRequests || status.Code >= http.StatusInternalServerError && status.Reason != metav1.StatusReasonUnknown
}
