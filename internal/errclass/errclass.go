// Package errclass gives an error the reason for a Ready condition, and a class that says whether to try again.
package errclass

import (
	"errors"

	"github.com/fluxcd/pkg/apis/meta"
)

// Class says what the driver does after an error.
type Class int

const (
	// Retryable is a failure that is tried again with back-off.
	Retryable Class = iota
	// Waiting is no failure: something else has to happen first, and a watch will tell.
	Waiting
	// Permanent is a failure that trying again cannot cure.
	Permanent
)

// Error gives a step's error the reason for the Ready condition and a class.
type Error struct {
	Reason string
	Class  Class
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Retry marks err as Retryable. Like Wait and Terminal, it leaves nil and an
// error that is marked already as they are.
func Retry(reason string, err error) error { return mark(reason, Retryable, err) }

// Wait marks err as Waiting.
func Wait(reason string, err error) error { return mark(reason, Waiting, err) }

// Terminal marks err as Permanent.
func Terminal(reason string, err error) error { return mark(reason, Permanent, err) }

func mark(reason string, class Class, err error) error {
	if _, marked := errors.AsType[*Error](err); marked || err == nil {
		return err
	}
	return &Error{Reason: reason, Class: class, Err: err}
}

// Of returns the reason and class of err. An unmarked one is retried.
func Of(err error) (string, Class) {
	if marked, ok := errors.AsType[*Error](err); ok {
		return marked.Reason, marked.Class
	}
	return meta.ReconciliationFailedReason, Retryable
}

// IsFailure tells a failure from a wait, and from nil.
func IsFailure(err error) bool {
	_, class := Of(err)
	return err != nil && class != Waiting
}
