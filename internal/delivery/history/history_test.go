package history

import (
	"cmp"
	"io"
	"strings"
	"testing"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/rollout"
)

var start = time.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC)

type pass struct {
	phase core.Phase
	Pass
}

func TestChanges(t *testing.T) {
	writes := func(revision string) pass { return pass{core.PhaseVerifying, Pass{Revision: revision, Wrote: true}} }
	succeeds := func(revision string) pass { return pass{core.PhaseSucceeded, Pass{Revision: revision, Done: true}} }
	fails := func(revision string) pass { return pass{core.PhaseFailed, Pass{Revision: revision, Failed: true}} }
	refused := pass{core.PhaseFailed, Pass{Revision: "b", Failed: true, Admitted: &rollout.Revision{}}}
	for reason, c := range map[string]struct {
		passes []pass
		want   string
	}{
		"a revision that writes nothing is no change":     {[]pass{succeeds("a")}, ""},
		"several waves are one change":                    {[]pass{writes("a"), writes("a"), succeeds("a")}, "a Succeeded"},
		"the next commit ends a rollout":                  {[]pass{writes("a"), writes("b")}, "b Progressing, a Superseded"},
		"a refused revision is on record once":            {[]pass{refused, refused}, "b Failed"},
		"a failed change can still succeed":               {[]pass{writes("a"), fails("a"), succeeds("a")}, "a Succeeded"},
		"the success of another revision mends nothing":   {[]pass{writes("a"), fails("a"), succeeds("b")}, "a Failed"},
		"trouble after a success does not take that back": {[]pass{writes("a"), succeeds("a"), fails("a")}, "a Succeeded"},
		"a rollback is an outcome, and no change": {
			[]pass{writes("b"), {core.PhaseRollingBack, Pass{Revision: "a", Wrote: true}}, {core.PhaseRolledBack, Pass{Revision: "a"}}}, "b RolledBack",
		},
	} {
		status := &core.DeliveryStatus{}
		for _, p := range c.passes {
			status.Phase = p.phase
			Record(status, p.Pass)
		}
		var got []string
		for _, change := range status.Changes {
			got = append(got, change.Revision+" "+string(change.Outcome))
		}
		if joined := strings.Join(got, ", "); joined != c.want {
			t.Errorf("%s: got %q, want %q", reason, joined, c.want)
		}
	}
}

func TestHealthySince(t *testing.T) {
	later := start.Add(time.Hour)
	for reason, c := range map[string]struct {
		change func(*core.DeliveryStatus, *Pass)
		want   time.Time
	}{
		"a commit that changes nothing keeps the time": {func(_ *core.DeliveryStatus, p *Pass) { p.Revision = "b" }, start},
		"so does a hiccup":       {func(s *core.DeliveryStatus, _ *Pass) { s.Health = core.Progressing }, start},
		"a write starts it anew": {func(_ *core.DeliveryStatus, p *Pass) { p.Wrote = true }, later},
		"a rollout ends it":      {func(s *core.DeliveryStatus, _ *Pass) { s.Phase = core.PhaseApplying }, time.Time{}},
		"so does bad health":     {func(s *core.DeliveryStatus, _ *Pass) { s.Health = core.Degraded }, time.Time{}},
		"a suspended object is no evidence": {
			func(_ *core.DeliveryStatus, p *Pass) { p.Outcomes = []converge.Outcome{{Verdict: converge.Held}} }, time.Time{},
		},
		"nor is one that cannot be read": {func(_ *core.DeliveryStatus, p *Pass) { p.Health.All.Unobserved = io.EOF }, time.Time{}},
	} {
		status := &core.DeliveryStatus{Phase: core.PhaseSucceeded, Health: core.Healthy}
		p := Pass{Revision: "a", Now: start, Admitted: &rollout.Revision{Written: true}, Health: &health.Report{}}
		Record(status, p)
		p.Now = later
		c.change(status, &p)
		Record(status, p)
		if got := cmp.Or(status.Healthy, &core.HealthyRevision{}).Since.Time; !got.Equal(c.want) {
			t.Errorf("%s: healthy since %s, want %s", reason, got, c.want)
		}
	}
}
