package news

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/notification-controller/internal/selection"
)

var app = selection.Ref{Kind: CommitKind, Namespace: "shop", Name: "web"}

// story plays what happens to app, and notes what is sent.
type story struct {
	Situation
	ledger                      *Ledger
	keepsState, commits, refuse bool
	sent                        []string
}

func (s *story) deliver() {
	for {
		var step *Step
		if s.commits {
			step = s.ledger.NextCommitStatus(s.Situation)
		} else {
			step = s.ledger.NextMessage(s.Situation, s.keepsState)
		}
		if step == nil {
			return
		}
		s.sent = append(s.sent, strings.TrimSpace(step.Message.Reason+" "+step.Message.Commit[:min(1, len(step.Message.Commit))]))
		if s.refuse {
			s.ledger.Refused(step, s.Now)
		} else {
			s.ledger.Delivered(step)
		}
	}
}

// wait lets time pass, and looks again only when the ledger has asked for that.
func (s *story) wait(d time.Duration) {
	end := s.Now.Add(d)
	for at := s.ledger.WakeAt(); !at.IsZero() && !at.After(end); at = s.ledger.WakeAt() {
		s.Now = at
		s.deliver()
	}
	s.Now = end
}

func (s *story) event(reason, text string) {
	s.Events = append(s.Events, &Event{
		Statement: Statement{reason, text}, About: app, Version: strconv.Itoa(len(s.Events) + 1), Warning: reason != reasonRecovered, Time: s.Now, SeenAt: s.Now,
		Revision: revision("1"),
	})
	s.deliver()
}

func (s *story) status(o Object) {
	o.Ref, o.Current, o.SeenAt = app, true, s.Now
	if o.Trouble.Reason != "" {
		o.troubleID = o.Trouble.id()
	}
	s.Objects[app.String()] = &o
	s.deliver()
}

func revision(digit string) string { return "main@sha1:" + strings.Repeat(digit, 40) }

func (s *story) fails() {
	s.status(Object{Failing: true, Trouble: Statement{"Failed", "x"}, Attempted: revision("1")})
}

func (s *story) isWell() {
	s.status(Object{IsReady: true, Attempted: revision("1"), Applied: revision("1")})
}

var stories = []struct {
	reason string
	play   func(*story)
	want   []string
}{
	{"an Event that is ahead of the status is not repeated by it", func(s *story) {
		s.isWell()
		s.wait(time.Hour)
		s.event("Failed", "x")
		s.fails()
		s.wait(time.Hour)
		s.event("Recovered", "")
		s.isWell()
	}, []string{"Failed", "Recovered"}},
	{"an Event that comes very late does not repeat the status", func(s *story) {
		s.fails()
		s.wait(time.Hour)
		s.event("Failed", "x")
		s.isWell()
		s.wait(time.Hour)
		s.event("Recovered", "")
	}, []string{"Failed", "Recovered"}},
	{"ports, times and request ids do not make a failure new", func(s *story) {
		s.event("Failed", "read 10.0.0.1:5001 at 2030-01-31T18:00:00Z after 1.5s, request 0af31c9e-1111-2222")
		s.event("Failed", "read 10.0.0.2:6002 at 2030-01-31T18:00:09Z after 20ms, request 77b31c00-3333-4444")
	}, []string{"Failed"}},
	{"two failures that take turns are each sent once", func(s *story) {
		for range 3 {
			s.event("Failed", "line 3")
			s.event("Failed", "line 7")
		}
	}, []string{"Failed", "Failed"}},
	{"another plan or revision is news", func(s *story) {
		s.event("Waits", "fairlead.dev/approve=0af31c9e11")
		s.event("Waits", "fairlead.dev/approve=77b31c0033")
		s.event("RolledBack", revision("1"))
		s.event("RolledBack", revision("2"))
	}, []string{"Waits", "Waits", "RolledBack", "RolledBack"}},
	{"a failure that is worded anew at every retry falls silent, and its last wording follows in an hour", func(s *story) {
		for i := range 20 {
			s.status(Object{Failing: true, Trouble: Statement{"Failed", "RequestID: ZX" + strconv.Itoa(i)}, Attempted: revision("1")})
			s.event("Failed", "RequestID: ZX"+strconv.Itoa(i))
			s.wait(time.Minute)
		}
	}, []string{"Failed", "Failed", "Failed", "Failed"}},
	{"the failure of each new commit is news, however many came before", func(s *story) {
		for i := range 6 {
			s.status(Object{Failing: true, Trouble: Statement{"Failed", "line " + strconv.Itoa(i)}, Attempted: revision(strconv.Itoa(i))})
			s.wait(time.Minute)
		}
	}, slices.Repeat([]string{"Failed"}, 6)},
	{"a plan whose Event was missed is sent from the status, once, also over a restart", func(s *story) {
		s.status(Object{IsReady: true, Plan: Statement{"Waits", "fairlead.dev/approve=0af31c9e11"}})
		s.wait(time.Hour)
		s.ledger = NewLedger(s.ledger.Unsaved())
		s.deliver()
	}, []string{"Waits"}},
	{"a plan whose Event was sent is not repeated by the status, not even after a recovery", func(s *story) {
		s.event("Failed", "x")
		s.event("Waits", "fairlead.dev/approve=0af31c9e11")
		s.event("Recovered", "")
		s.status(Object{IsReady: true, Plan: Statement{"Waits", "fairlead.dev/approve=0af31c9e11; and drift"}})
	}, []string{"Failed", "Waits", "Recovered"}},
	{"a warning that is no failure has no recovery, and can come again", func(s *story) {
		s.isWell()
		s.event("DriftDetected", "x")
		s.wait(time.Hour)
		s.event("DriftDetected", "x")
	}, []string{"DriftDetected", "DriftDetected"}},
	{"an app that degrades and mends is reported, although no Event tells of the end", func(s *story) {
		s.event("Degraded", "0 of 3")
		s.status(Object{IsReady: true, Trouble: Statement{"Degraded", "1 of 3"}})
		s.wait(time.Hour)
		s.isWell()
	}, []string{"Degraded", "Recovered"}},
	{"a failure that was refused is offered again while it stands", func(s *story) {
		s.refuse = true
		s.event("Failed", "x")
		s.fails()
		s.wait(time.Minute)
		s.refuse = false
	}, []string{"Failed", "Failed"}},
	{"Alertmanager is reminded of a failure, and hears of its end whatever the severity", func(s *story) {
		s.keepsState, s.Filter.errorsOnly = true, true
		s.event("Failed", "x")
		s.fails()
		s.wait(150 * time.Second)
		s.isWell()
	}, []string{"Failed", "Failed", "Failed", "Recovered"}},
	{"Events whose versions start again are still heard", func(s *story) {
		s.event("One", "")
		s.event("Two", "")
		s.Events = nil
		s.ledger.Follow(map[string]string{app.Namespace: "1"}, nil, s.Now)
		s.event("Three", "")
	}, []string{"One", "Two", "Three"}},
	{"a slow rollout is pending, and a retry does not take a failure back", func(s *story) {
		s.commits = true
		for range 2 {
			s.status(Object{Attempted: revision("1")})
			s.wait(time.Minute)
			s.fails()
		}
		s.isWell()
	}, []string{"pending 1", "failure 1", "success 1"}},
	{"a plan that comes after a slow start is told of once", func(s *story) {
		s.commits = true
		s.status(Object{Attempted: revision("1")})
		s.wait(time.Minute)
		for range 2 {
			s.status(Object{IsReady: true, Attempted: revision("1"), Waiting: "Plan p1 waits"})
			s.wait(time.Minute)
		}
	}, []string{"pending 1", "pending 1"}},
	{"a fix is not blamed for the failure before it, but a commit that fails too is", func(s *story) {
		s.commits = true
		s.fails()
		s.status(Object{Failing: true, Attempted: revision("2")})
		s.wait(time.Minute)
		s.status(Object{Failing: true, Attempted: revision("3")})
		s.status(Object{IsReady: true, Attempted: revision("3"), Applied: revision("3")})
	}, []string{"failure 1", "failure 2", "success 3"}},
	{"with errors only, a failed status is still corrected", func(s *story) {
		s.commits, s.Filter.errorsOnly = true, true
		s.isWell()
		s.fails()
		s.isWell()
	}, []string{"failure 1", "success 1"}},
	{"an OCI artifact has a status only if it names its commit", func(s *story) {
		s.commits = true
		source, artifact := selection.Ref{Kind: "OCIRepository", Namespace: "shop", Name: "oci"}, "v1@sha256:"+strings.Repeat("a", 64)
		s.status(Object{Failing: true, Attempted: artifact, Source: source})
		s.Objects[source.String()] = &Object{Ref: source, Applied: artifact, Origin: revision("7")}
		s.deliver()
	}, []string{"failure 7"}},
}

func TestWhatIsSent(t *testing.T) {
	for _, c := range stories {
		s := &story{ledger: NewLedger(&notificationv1.Progress{}), Situation: Situation{
			Now: time.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC), Filter: Filter{Sources: []selection.Selector{{Ref: app}}}, Objects: map[string]*Object{},
		}}
		c.play(s)
		s.wait(time.Hour)
		if diff := cmp.Diff(c.want, s.sent); diff != "" {
			t.Errorf("%s:\n%s", c.reason, diff)
		}
	}
}

func TestACommitThatCannotBeDeliveredDoesNotHoldUpOthers(t *testing.T) {
	wildcard := selection.Ref{Kind: CommitKind, Namespace: "shop", Name: notificationv1.AnyName}
	s := Situation{Now: time.Now(), Filter: Filter{Sources: []selection.Selector{{Ref: wildcard}}}, Objects: map[string]*Object{}}
	for name, digit := range map[string]string{"a": "1", "b": "1", "c": "2", "d": "3"} {
		ref := selection.Ref{Kind: CommitKind, Namespace: "shop", Name: name}
		s.Objects[ref.String()] = &Object{Ref: ref, Current: true, IsReady: true, Applied: revision(digit)}
	}
	ledger, tried := NewLedger(nil), ""
	for range 5 {
		s.Now = s.Now.Add(time.Minute)
		step := ledger.NextCommitStatus(s)
		if tried += step.Message.Object.Name; step.Message.Object.Name == "d" {
			ledger.Delivered(step)
		} else {
			ledger.Failed(step, s.Now)
		}
	}
	if tried != "acdac" {
		t.Errorf("the attempts were for %s, want acdac", tried)
	}
}
