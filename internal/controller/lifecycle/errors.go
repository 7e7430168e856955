package lifecycle

import (
	"errors"

	"github.com/fluxcd/pkg/apis/meta"
)

// Class says what the driver does after an error.
type Class int

const (
	// ClassRetry is a failure that is tried again with back-off.
	ClassRetry Class = iota
	// ClassWait is no failure: something else has to happen first, and a watch will tell.
	ClassWait
	// ClassTerminal is a failure that trying again cannot cure.
	ClassTerminal
)

// Error gives a step's error the reason for the Ready condition and a class.
type Error struct {
	Reason string
	Class  Class
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Retry marks err as ClassRetry. Like Wait and Terminal, it leaves nil and an
// error that is marked already as they are.
func Retry(reason string, err error) error { return mark(reason, ClassRetry, err) }

// Wait marks err as ClassWait.
func Wait(reason string, err error) error { return mark(reason, ClassWait, err) }

// Terminal marks err as ClassTerminal.
func Terminal(reason string, err error) error { return mark(reason, ClassTerminal, err) }

func mark(reason string, class Class, err error) error {
	if _, marked := errors.AsType[*Error](err); marked || err == nil {
		return err
	}
	return &Error{Reason: reason, Class: class, Err: err}
}

// Classify returns the reason and class of err. An unmarked one is retried.
func Classify(err error) (string, Class) {
	if marked, ok := errors.AsType[*Error](err); ok {
		return marked.Reason, marked.Class
	}
	return meta.ReconciliationFailedReason, ClassRetry
}
