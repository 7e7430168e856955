package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/manifest"
)

var (
	// noon is on a Monday.
	noon   = time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC)
	manual = Barrier{Reason: "sync.mode is Manual"}
)

func newApp() *kustomizev1.Kustomization {
	return &kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app", UID: "app-uid"}}
}

func approve(app core.Deliverer, id string) {
	app.SetAnnotations(map[string]string{core.ApproveAnnotation: id})
}

func step(action core.PlanAction, kind, name string) Step {
	return Step{ID: manifest.ID{Kind: kind, Namespace: "shop", Name: name}, Action: action, UID: "1"}
}

func steps(action core.PlanAction, count int) (all []Step) {
	for i := range count {
		all = append(all, step(action, "ConfigMap", fmt.Sprintf("c%04d", i)))
	}
	return all
}

func TestWhatWaits(t *testing.T) {
	t.Parallel()
	one, closed := steps(core.PlanChange, 1), Barrier{Reason: "closed", Opens: noon}
	for _, c := range []struct {
		reason    string
		proposal  Proposal
		waitsFor  string
		scheduled bool
	}{
		{"Nothing objects.", Proposal{Steps: one}, "", false},
		{"Nothing changes.", Proposal{Barrier: manual, Content: "a"}, "", false},
		{"A barrier holds any change.", Proposal{Steps: one, Barrier: manual}, manual.Reason, false},
		{"A change of only a hook is a change.", Proposal{Steps: []Step{{Action: core.PlanCreate, OutsideID: true}}, Barrier: manual}, manual.Reason, false},
		{"A window opens by itself.", Proposal{Steps: one, Barrier: closed}, "closed", true},
		{"The guard does not yield to a window.", Proposal{Steps: one, Barrier: closed, Reason: "risky"}, "closed, and risky", false},
	} {
		app := newApp()
		proceed, plan := Gate(app, c.proposal), app.Status.Plan
		if proceed != (c.waitsFor == "") || proceed != (plan == nil) || plan != nil && (plan.Reason != c.waitsFor || c.scheduled != (plan.ScheduledAt != nil)) {
			t.Errorf("%s Got %t and %+v", c.reason, proceed, plan)
		}
	}
}

func TestWhatAnApprovalCovers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		reason string
		edit   func(*Proposal)
		goes   bool
	}{
		{"The same plan goes.", func(*Proposal) {}, true},
		{"Another commit with the same outcome is the same plan.", func(p *Proposal) { p.Revision = "later" }, true},
		{"The order of steps does not count.", func(p *Proposal) { p.Steps[0], p.Steps[1] = p.Steps[1], p.Steps[0] }, true},
		{"Nor does what is there for people.", func(p *Proposal) { p.Steps[0].Diff, p.Steps[0].Note, p.Steps[0].Problem = "+a\n", "b", "c" }, true},
		{"Nor a hook that only one side of a restart lists.", func(p *Proposal) { p.Steps = append(p.Steps, Step{Action: core.PlanCreate, OutsideID: true}) }, true},
		{"Other content is another plan.", func(p *Proposal) { p.Content = "other" }, false},
		{"So is another live object of the same name.", func(p *Proposal) { p.Steps[0].UID = "2" }, false},
		{"So is another action.", func(p *Proposal) { p.Steps[0].Action = core.PlanRecreate }, false},
		{"So is a further step.", func(p *Proposal) { p.Steps = steps(core.PlanChange, 3) }, false},
	} {
		app, proposal := newApp(), Proposal{Steps: steps(core.PlanChange, 2), Barrier: manual, Content: "content"}
		Gate(app, proposal)
		approve(app, app.Status.Plan.ID)
		c.edit(&proposal)
		if got := Gate(app, proposal); got != c.goes {
			t.Errorf("%s Got %t", c.reason, got)
		}
	}
}

func TestAnApprovalCoversWhatIsLeftOfItsDeletions(t *testing.T) {
	t.Parallel()
	app, deletions := newApp(), steps(core.PlanDelete, 4)
	Gate(app, Proposal{Steps: deletions[:3], Reason: "risky"})
	approve(app, app.Status.Plan.ID)
	if !Gate(app, Proposal{Steps: deletions[:3], Reason: "risky"}) || !Gate(app, Proposal{Steps: deletions[1:3], Reason: "risky"}) {
		t.Error("the rest of an approved plan waits")
	}
	if Gate(app, Proposal{Steps: deletions[2:], Reason: "risky"}) {
		t.Error("a deletion that was not in the plan goes")
	}
}

func TestAnApprovalNeverMatchesAgain(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		reason      string
		used, stale bool
	}{{"One that was used is not worth a word.", true, false}, {"One that came too late is stale.", false, true}} {
		app, proposal := newApp(), Proposal{Steps: steps(core.PlanDelete, 1), Reason: "risky"}
		Gate(app, proposal)
		if approve(app, app.Status.Plan.ID); c.used {
			Gate(app, proposal)
		}
		End(app.Delivery())
		if Gate(app, proposal) {
			t.Fatalf("%s It has matched again.", c.reason)
		}
		if text := Describe(app, "Kustomization"); strings.Contains(text, "stale") != c.stale {
			t.Errorf("%s Got %s", c.reason, text)
		}
	}
}

// People hold the ids of waiting plans over an upgrade.
func TestAStoredPlanKeepsItsID(t *testing.T) {
	t.Parallel()
	app := newApp()
	const stored = `{"previousPlanID": "p00000000000", "plan": {"id": "paa9fee57a6b", "reason": "sync.mode is Manual", "counts": {"change": 1, "delete": 1},
		"objects": [{"action": "Change", "kind": "ConfigMap", "name": "a", "diff": [{"path": "data.a", "before": "1", "after": "2"}], "omittedFields": 3}]}}`
	if err := json.Unmarshal([]byte(stored), &app.Status); err != nil {
		t.Fatal(err)
	}
	approve(app, app.Status.Plan.ID)
	if !Gate(app, Proposal{Steps: []Step{step(core.PlanChange, "ConfigMap", "a"), step(core.PlanDelete, "Secret", "b")}, Barrier: manual, Content: "content"}) {
		t.Errorf("the id is now %s", app.Status.Plan.ID)
	}
}

func TestAStatusSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	withDiffs := func(diffs ...string) []Step {
		all := steps(core.PlanChange, len(diffs))
		for i := range all {
			all[i].Diff = diffs[i]
		}
		return all
	}
	for _, c := range []struct {
		reason    string
		steps     []Step
		listed    int
		truncated bool
	}{
		{"500 objects fit.", steps(core.PlanCreate, 500), 500, false},
		{"501 do not.", steps(core.PlanCreate, 501), 500, true},
		{"A long diff leaves the room to short ones.", withDiffs(strings.Repeat("+a long diff\n", 30_000), "+short\n"), 2, true},
		{"Escapes take room.", withDiffs(strings.Repeat("+<<<<<<<<\n", 15_000), "+short\n"), 2, true},
	} {
		app := newApp()
		Gate(app, Proposal{Steps: c.steps, Barrier: manual})
		plan := app.Status.Plan
		encoded, err := json.Marshal(plan)
		if err != nil || len(encoded) > 300<<10 || len(plan.Objects) != c.listed || plan.Counts.Create+plan.Counts.Change != len(c.steps) {
			t.Errorf("%s Got %d bytes, %d objects, %+v and %v", c.reason, len(encoded), len(plan.Objects), plan.Counts, err)
		}
		if plan.Truncated != c.truncated || strings.Contains(Describe(app, "Kustomization"), "only a part") != c.truncated {
			t.Errorf("%s Truncated is %t", c.reason, plan.Truncated)
		}
		for i, listed := range plan.Objects {
			whole := c.steps[i].Diff
			if !strings.HasPrefix(whole, listed.UnifiedDiff) || strings.Count(listed.UnifiedDiff, "\n")+listed.OmittedLines != strings.Count(whole, "\n") ||
				len(whole) < 100 && listed.OmittedLines > 0 {
				t.Errorf("%s %s has %d bytes of its diff, and omits %d lines", c.reason, listed.Name, len(listed.UnifiedDiff), listed.OmittedLines)
			}
		}
	}
}

// A pass can end before it reaches the gate.
func TestAnApprovalThatHasYetToBeReadChangesNoMessage(t *testing.T) {
	t.Parallel()
	app := newApp()
	Gate(app, Proposal{Steps: steps(core.PlanDelete, 1), Reason: "risky"})
	before := Describe(app, "Kustomization")
	approve(app, app.Status.Plan.ID)
	if after := Describe(app, "Kustomization"); after != before {
		t.Errorf("got %s, want %s", after, before)
	}
}
