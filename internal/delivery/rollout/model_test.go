package rollout

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/plan"
)

// The model is a cluster, a source and a status around Next. Its steps do what they are told and
// check nothing, so that whatever keeps the promises is Next. A fault strikes between any two of them.

type commit struct {
	id                        string
	objects                   []string
	hook, broken              bool
	refused, crashes, hookBad bool
}

// stored is what outlasts a restart.
type stored struct {
	phase                     core.Phase
	admission                 core.Admission
	admitted, healthy, failed *commit
	// rollout counts admissions, and created holds the objects that are new since the last healthy commit.
	rollout int
	created []string
}

type model struct {
	t      *testing.T
	random *rand.Rand
	story  []string
	seen   map[core.Phase]bool

	rollsBack, manual, suspended, outage bool
	source                               *commit
	// approved holds what people have approved, and letThrough what has been written with no barrier up.
	approved, letThrough map[string]bool

	status, saved stored
	cluster       map[string]*commit
	// hookRuns counts the runs of each rollout's hook. hookTicks and healthTicks are what the newest of either still takes.
	hookRuns               map[int]int
	hookTicks, healthTicks int
}

func (m *model) tell(format string, args ...any) {
	m.story = append(m.story, fmt.Sprintf(format, args...))
}

func (m *model) require(holds bool, promise string) {
	if !holds {
		m.t.Fatalf("%s\n%s", promise, strings.Join(m.story[max(0, len(m.story)-40):], "\n"))
	}
}

func (m *model) commit(sound bool) {
	odds := func(n int) bool { return !sound && m.random.IntN(n) == 0 }
	c := &commit{id: fmt.Sprint(len(m.story)), hook: m.random.IntN(2) == 0, broken: odds(4), refused: odds(6), crashes: odds(4), hookBad: odds(6)}
	for _, name := range []string{"a", "b", "c", "d"} {
		if m.random.IntN(3) > 0 {
			c.objects = append(c.objects, name)
		}
	}
	m.source = c
	m.tell("commit %+v", *c)
}

func (m *model) barrier() plan.Barrier {
	if m.manual {
		return plan.Barrier{Reason: "Manual"}
	}
	return plan.Barrier{}
}

func (m *model) isBarred() bool {
	return m.status.admitted != nil && !m.status.phase.IsRollback() && !m.barrier().Admits(&m.status.admission, m.status.admitted.id)
}

func (m *model) classify() Candidate {
	switch {
	case m.source.broken:
		return Unknown
	case m.source == m.status.failed, m.source == m.status.admitted && !m.isBarred():
		return Same
	case !m.barrier().Admits(&m.status.admission, m.source.id):
		return Gated
	}
	return Cleared
}

// pass runs one reconcile. It is killed before step number killAt, if that is not negative.
func (m *model) pass(killAt int) {
	if m.suspended {
		return
	}
	o := Observed{Candidate: m.classify(), Outcomes: outcomes{}, PrunesLast: m.rollsBack, CanRollBack: m.rollsBack}
	for steps := 0; steps != killAt; steps++ {
		m.require(steps < 16, "a pass does not end")
		admitted := m.status.admitted
		o.Phase, o.CanAdvance, o.Barred = m.status.phase, admitted != nil, len(o.Outcomes) == 0 && m.isBarred()
		o.HasPreSync, o.HookRunning = admitted != nil && admitted.hook && !m.status.admission.Applied, m.hookTicks > 0 && m.source != admitted
		action := Next(o)
		m.status.phase, m.seen[action.Phase] = action.Phase, true
		m.tell("  %v with the candidate %s", action, o.Candidate)
		switch action.Step {
		case Rest:
			m.saved = m.status
			return
		case Plan:
			if o.Candidate = Held; m.approved[m.source.id] {
				o.Candidate = Cleared
			}
		case Admit:
			m.admit()
			o.Candidate, o.Outcomes = Same, outcomes{}
		case RollBack:
			if o.CanRollBack = false; m.rollBack() {
				o.Outcomes = outcomes{}
			}
		default:
			o.Outcomes[action.Step] = m.step(action.Step, o.Phase)
		}
	}
	m.tell("killed")
	m.status = m.saved
}

func (m *model) admit() {
	if m.source != m.status.admitted {
		m.require(m.hookTicks == 0, "a hook is cut short")
		m.status.rollout, m.status.admission = m.status.rollout+1, core.Admission{Content: m.source.id}
	}
	if m.approved[m.source.id] {
		m.status.admission.Plan = "approved"
	}
	m.status.admitted, m.status.failed, m.status.phase = m.source, nil, core.PhasePreSync
}

func (m *model) rollBack() bool {
	healthy := m.status.healthy
	if healthy == nil || healthy == m.status.admitted {
		return false
	}
	failed := m.status.admitted
	m.require(failed.refused || failed.crashes || failed.hookBad, "a sound commit is rolled back")
	m.require(m.hookTicks == 0, "a rollback cuts a hook short")
	m.status.failed, m.status.admitted, m.status.phase = failed, healthy, core.PhaseRollingBack
	m.status.admission = core.Admission{Content: healthy.id}
	return true
}

func (m *model) step(step Step, from core.Phase) Outcome {
	if m.outage {
		return Blocked
	}
	switch c := m.status.admitted; step {
	case PreSync:
		return m.runHook(c, from)
	case Apply:
		return m.apply(c)
	case Prune:
		m.prune(c)
	case Verify:
		if m.healthTicks > 0 {
			return Running
		} else if c.crashes {
			return Failed
		} else if m.status.phase.IsRollout() {
			m.status.healthy, m.status.created = c, nil
		}
	}
	return Done
}

// write saves the status first, as the engine does.
func (m *model) write(c *commit) {
	m.saved = m.status
	m.letThrough[c.id] = m.letThrough[c.id] || !m.manual || m.approved[c.id]
	restores := m.status.phase.IsRollback() || m.status.admission.Applied
	m.require(!m.manual || m.approved[c.id] || restores && m.letThrough[c.id], "something unapproved is written")
}

func (m *model) runHook(c *commit, from core.Phase) Outcome {
	// The model has no record of a hook once the rollout has moved past it.
	if m.hookRuns[m.status.rollout] == 0 || from == core.PhaseApplying || from == core.PhaseVerifying {
		m.write(c)
		m.hookRuns[m.status.rollout]++
		m.hookTicks = 2
		m.require(m.hookRuns[m.status.rollout] == 1, "a hook runs twice")
	}
	switch {
	case m.hookTicks > 0:
		return Running
	case c.hookBad:
		return Failed
	}
	return Done
}

func (m *model) apply(c *commit) Outcome {
	hookHasPassed := m.hookRuns[m.status.rollout] == 1 && m.hookTicks == 0 && !c.hookBad
	m.require(!c.hook || hookHasPassed || !m.status.phase.IsRollout() || m.status.admission.Applied, "objects go ahead of their hook")
	for i, name := range c.objects {
		if c.refused && i == len(c.objects)/2 {
			return Failed
		}
		if m.cluster[name] == nil && m.status.phase.IsRollout() {
			m.status.created = append(slices.Clip(m.status.created), name)
		}
		if m.cluster[name] != c {
			m.write(c)
			m.cluster[name], m.healthTicks = c, 2
		}
	}
	m.letThrough[c.id], m.status.admission.Applied = true, true
	return Done
}

func (m *model) prune(c *commit) {
	for _, name := range slices.Sorted(maps.Keys(m.cluster)) {
		undoes := m.status.phase.IsRollback()
		if slices.Contains(c.objects, name) || undoes && !slices.Contains(m.status.created, name) {
			continue
		}
		m.require(undoes || !slices.Contains(m.source.objects, name), "something wanted is deleted")
		m.require(undoes || !m.rollsBack || m.status.healthy == c, "something is deleted that a rollback would need")
		m.require(m.status.admission.Applied, "something is deleted before all is applied")
		delete(m.cluster, name)
	}
}

func (m *model) tick() { m.hookTicks, m.healthTicks = max(0, m.hookTicks-1), max(0, m.healthTicks-1) }

func (m *model) event() {
	toggle := func(name string, on *bool) {
		// Each is off for most of the time.
		*on = !*on && m.random.IntN(2) == 0
		m.tell("%s is %t", name, *on)
	}
	switch m.random.IntN(12) {
	case 0, 1:
		m.commit(false)
	case 2:
		m.approved[m.source.id] = !m.source.broken
		m.tell("approved")
	case 3:
		toggle("Manual", &m.manual)
	case 4:
		toggle("suspension", &m.suspended)
	case 5:
		toggle("the outage", &m.outage)
	case 6:
		m.pass(m.random.IntN(5))
	default:
		m.tick()
	}
	m.pass(-1)
}

func (m *model) settle() {
	m.suspended, m.outage, m.approved[m.source.id] = false, false, true
	for range 10 {
		m.tick()
		m.pass(-1)
	}
}

func TestRandomHistoriesKeepThePromises(t *testing.T) {
	seen := map[core.Phase]bool{}
	for seed := range uint64(500) {
		m := &model{
			t: t, random: rand.New(rand.NewPCG(seed, 0)), seen: seen, rollsBack: seed%2 == 0,
			approved: map[string]bool{}, letThrough: map[string]bool{}, cluster: map[string]*commit{}, hookRuns: map[int]int{},
		}
		m.tell("seed %d", seed)
		m.commit(false)
		for range 60 {
			m.event()
		}

		m.settle()
		ended := []core.Phase{"", core.PhaseAwaitingApproval, core.PhaseSucceeded, core.PhaseFailed, core.PhaseRolledBack}
		m.require(slices.Contains(ended, m.status.phase), "a rollout does not end")
		canGoBack := m.rollsBack && m.status.healthy != nil && m.status.healthy != m.status.admitted
		m.require(m.status.phase != core.PhaseFailed || !canGoBack, "a failure is not rolled back")

		m.commit(true)
		m.settle()
		m.require(m.status.phase == core.PhaseSucceeded, "a sound commit does not succeed")
		m.require(slices.Equal(slices.Sorted(maps.Keys(m.cluster)), m.source.objects), "the cluster does not equal the source")
	}
	if len(seen) != 10 {
		t.Errorf("the histories reach only the phases %v", slices.Sorted(maps.Keys(seen)))
	}
}
