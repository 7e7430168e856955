package alert

import (
	"context"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/notification-controller/internal/news"
	"fairlead.dev/notification-controller/internal/provider"
	"fairlead.dev/notification-controller/internal/service"
)

const (
	firstBackOff = time.Second
	maxBackOff   = 5 * time.Minute
)

// courier sends one Alert's messages, one at a time and beside the workers, so
// that they keep their order and a slow service holds up nothing else.
type courier struct {
	// underWay is nil unless an attempt has been started and not collected.
	underWay chan attempt
	failures int
	retryAt  time.Time
	last     *notificationv1.Delivery
}

type attempt struct {
	step    *news.Step
	line    *provider.Line
	failure *service.Failure
	endedAt time.Time
}

// start sends a step's message, and wakes sub when that has ended.
func (c *courier) start(ctx context.Context, sub *watch.Subscriber, to *provider.Destination, step *news.Step) {
	result := make(chan attempt, 1)
	c.underWay = result
	go func() {
		failure := to.Send(ctx, step.Message)
		if ctx.Err() != nil {
			return
		}
		if failure != nil {
			to.Pause(time.Now().Add(failure.RetryAfter))
		}
		result <- attempt{step: step, line: to.Line, failure: failure, endedAt: time.Now()}
		sub.Wake(0)
	}()
}

// collect enters an attempt that has ended in ledger.
func (c *courier) collect(ledger *news.Ledger) {
	var ended attempt
	select {
	case ended = <-c.underWay:
		c.underWay = nil
	default:
		return
	}
	message := ended.step.Message
	outcome := notificationv1.Delivery{Time: metav1.NewTime(ended.endedAt), Object: message.Object.String(), Reason: message.Reason}
	switch failure := ended.failure; {
	case failure == nil:
		c.failures = 0
		ledger.Delivered(ended.step)
	case failure.Refused:
		outcome.Error = failure.Cause
		ledger.Refused(ended.step, ended.endedAt)
	default:
		outcome.Error = failure.Cause
		ledger.Failed(ended.step, ended.endedAt)
		pause := min(firstBackOff<<min(c.failures, 10), maxBackOff)
		c.failures, c.retryAt = c.failures+1, ended.endedAt.Add(pause+rand.N(pause/10))
	}
	// A reminder is no news, and must not cost a write every minute.
	if !ended.step.Reminder || c.last == nil || c.last.Error != outcome.Error {
		c.last = &outcome
		ended.line.Record(outcome)
	}
}

// hurry ends the back-off.
func (c *courier) hurry() { c.failures, c.retryAt = 0, time.Time{} }
