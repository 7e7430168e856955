package health

import (
	"context"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
)

// Summary is the state of the worst object in a group, and what is wrong.
type Summary struct {
	State core.HealthState
	// Failed is true if an object has failed for good.
	Failed bool
	// Unobserved is set if the API server has failed to answer for an object, which may then be healthy after all.
	Unobserved error
	Problems   []string
}

// Report is the outcome of a Check.
type Report struct {
	All, Gating Summary
	// WakeAt is when the report changes with no event, or zero.
	WakeAt time.Time
	// Jobs has the state of the Jobs that are complete or have a TTL. Keep that on record, since they may go.
	Jobs map[manifest.ID]inventory.JobState
	// TTLsDue says that there is something for StartTTLs to do.
	TTLsDue bool
	// Outage is set if the cluster cannot be reached. Nothing is Healthy then.
	Outage error
}

// addProblem adds an object that is not Ready.
func (r *Report) addProblem(ctx context.Context, check Check, subject Subject, e *entry) {
	state := core.Degraded
	if graceEnds := e.unreadySince.Add(GracePeriod); e.verdict.Phase != Failed && (!subject.Gates || !check.Overdue) {
		if e.verdict.Phase == RollingOut {
			state = core.Progressing
		} else if check.Now.Before(graceEnds) {
			state = core.Progressing
			r.wakeBy(graceEnds)
		}
	}
	problem := subject.String() + ": " + check.Secrets.Text(e.explain(ctx, check, subject, state))
	r.All.add(state, e.verdict.Phase, problem)
	if subject.Gates {
		r.Gating.add(state, e.verdict.Phase, problem)
	}
}

func (r *Report) noteUnread(subject Subject, err error) {
	if !cluster.IsTransient(err) {
		return
	}
	if r.All.Unobserved = err; subject.Gates {
		r.Gating.Unobserved = err
	}
}

// AddPending adds a gating object that could not even be looked for.
func (r *Report) AddPending(problem string, overdue bool) {
	state := core.Progressing
	if overdue {
		state = core.Degraded
	}
	r.All.add(state, RollingOut, problem)
	r.Gating.add(state, RollingOut, problem)
}

// add puts Degraded objects first, so that a shortened list still names them.
func (s *Summary) add(state core.HealthState, phase Phase, problem string) {
	s.Failed = s.Failed || phase == Failed
	if s.State != core.Degraded {
		s.State = state
	}
	if state == core.Degraded {
		s.Problems = append([]string{problem}, s.Problems...)
	} else {
		s.Problems = append(s.Problems, problem)
	}
}

func (r *Report) wakeBy(t time.Time) {
	if r.WakeAt.IsZero() || t.Before(r.WakeAt) {
		r.WakeAt = t
	}
}
