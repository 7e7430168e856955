package adoption

import (
	"context"
	"fmt"
	"slices"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/view/model"
)

// Report is what a trial has found. Its secret values are masked.
type Report struct {
	// Findings has only the objects that there is something to say about.
	Findings []Finding
	// Objects counts those of Flux's that are to get a counterpart.
	Objects int
	// Resuming says that a handover is under way, so that there was no trial.
	Resuming bool
	// Finished says that nothing is left to do.
	Finished bool
}

// Finding is about one object of Flux's.
type Finding struct {
	Object manifest.ID
	// Changes are to the objects that it applies.
	Changes []core.PlannedObject
	// Upgrade says why a Helm release would get a new revision.
	Upgrade string
	Notes   []string
	// Obstacles rule the handover out.
	Obstacles []string
}

// Refusal returns the obstacles of all findings, or nil.
func (r Report) Refusal() error {
	var causes []string
	for _, finding := range r.Findings {
		for _, obstacle := range finding.Obstacles {
			causes = append(causes, fmt.Sprintf("%s: %s", finding.Object, obstacle))
		}
	}
	return refuse(causes)
}

// Trial returns the steps that find what Fairlead would alter. They write only counterparts that apply
// nothing: the real controllers fetch, decrypt and build, and answer with plans. EndTrial removes those.
func (a *Adoption) Trial() []Step {
	return []Step{
		a.step("checking the cluster", "", func(ctx context.Context, c *census) (string, error) { return "", a.preflight(ctx, c) }),
		a.step("carrying over the limits on tenants", "", a.carryLimits),
		a.EndTrial(),
		a.step("starting the trial", "", a.stageTrial),
		a.step("starting the trial", "", a.shareOutTrial),
		a.step("waiting for the trial", "", a.runTrial),
	}
}

// EndTrial returns the step that removes the trial's objects.
func (a *Adoption) EndTrial() Step {
	return a.step("removing the trial's objects", "", func(ctx context.Context, c *census) (string, error) {
		return a.discard(ctx, c, flux.AdoptionTrial)
	})
}

// Report is valid once the trial's steps are done.
func (a *Adoption) Report() Report { return a.trial }

func (p *pair) isOnTrial() bool { return p.mark() == flux.AdoptionTrial }

func (a *Adoption) stageTrial(ctx context.Context, c *census) (string, error) {
	open := c.where((*pair).isOpen)
	a.trial = Report{
		Objects:  len(c.where(func(p *pair) bool { return p.isOpen() && p.needsCounterpart() })),
		Resuming: slices.ContainsFunc(c.pairs, func(p *pair) bool { return p.isPaused() && !p.isOnTrial() }),
	}
	a.trial.Finished = len(open) == 0 && !a.trial.Resuming && !slices.ContainsFunc(c.pairs, func(p *pair) bool { return p.mark() == gated })
	if a.trial.Resuming {
		return "", nil
	}
	for _, p := range open {
		// A generated HelmChart shows which version Fairlead would pick.
		if p.ours == nil && (p.needsCounterpart() || p.Kind == sourcev1.HelmChartKind) {
			if err := a.create(ctx, p, flux.AdoptionTrial); err != nil {
				return "", err
			}
		}
	}
	return "", nil
}

// shareOutTrial lets a parent's plan show the fields that it would remove from a child.
func (a *Adoption) shareOutTrial(ctx context.Context, c *census) (string, error) {
	for _, p := range c.where(func(p *pair) bool { return p.isOnTrial() && p.theirs != nil }) {
		if err := a.shareOut(ctx, c, p); err != nil {
			return "", err
		}
	}
	return "", nil
}

func (a *Adoption) runTrial(ctx context.Context, c *census) (string, error) {
	// The others stay paused: they would commit, notify, or take a release over.
	running := c.where(func(p *pair) bool { return p.isOnTrial() && (p.isSource() || p.Kind == kustomizationKind) })
	pending, err := a.start(ctx, c, running, func(p *pair) bool { return p.isReady() || p.hasPlan() })
	if pending != "" || err != nil {
		return pending, err
	}
	a.trial.Findings = nil
	a.readPlans(ctx, c)
	declared := c.declared()
	for _, p := range c.where(func(p *pair) bool { return p.isOnTrial() || p.mark() == gated }) {
		finding := Finding{Object: p.ID}
		if err := a.examine(ctx, c, declared, p, &finding); err != nil {
			return "", fmt.Errorf("%s: %w", p, err)
		}
		if len(finding.Changes)+len(finding.Upgrade)+len(finding.Notes)+len(finding.Obstacles) > 0 {
			a.trial.Findings = append(a.trial.Findings, finding)
		}
	}
	return "", nil
}

func (f *Finding) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

// fail counts against the handover only what works under Flux.
func (f *Finding) fail(p *pair, message string) {
	if p.failsUnderFlux() {
		f.note("it fails under Flux, and would under Fairlead: %s", message)
	} else {
		f.Obstacles = append(f.Obstacles, message)
	}
}

func (a *Adoption) examine(ctx context.Context, c *census, declared map[claim]bool, p *pair, f *Finding) (err error) {
	if p.mark() == gated {
		a.examineGated(c, p, f)
		return nil
	}
	if p.theirs == nil {
		return nil
	}
	remarkOn(p, f)
	var holdings []holding
	if p.Kind == kustomizationKind {
		// The handover will need them, so they must be within reach also if nothing is compared.
		if _, holdings, err = a.holdingsOf(ctx, p); err != nil {
			return err
		}
	}
	switch cause := blocker(p, c.ourInputs); {
	case p.isSuspendedByUser():
		a.mayUpgrade[p.ID] = true
		f.note("it is suspended, and stays so")
	case cause != "":
		a.mayUpgrade[p.ID] = true
		if p.isApp() {
			f.note("it is not compared, and applies nothing while %s", cause)
		}
	case p.lacksRights() && c.translatesRoles():
		f.note("it is not compared, since its account has no rights to Fairlead's kinds until the roles are translated")
	case p.isFailing():
		ready, _ := readiness(p.ours)
		f.fail(p, ready.Message)
	case p.Kind == kustomizationKind:
		readPlan(p, f)
		foreseePruning(declared, p, holdings, f)
	case p.Kind == helmReleaseKind:
		return a.foreseeRelease(ctx, c, p, f)
	}
	return nil
}

// remarkOn notes what will differ about an object, whatever it applies.
func remarkOn(p *pair, f *Finding) {
	if _, remark, _ := translate(p.theirs); remark != "" && !p.generated {
		f.note("%s", remark)
	}
	for _, owner := range p.theirs.GetOwnerReferences() {
		if !p.generated {
			f.note("%s %s owns it, and its changes will not reach the counterpart", owner.Kind, owner.Name)
		}
	}
	if p.Kind == "Receiver" {
		f.note("its webhook works once your Ingress leads to Fairlead's notification-controller")
	}
	if account := text(p.theirs, "spec", "serviceAccountName"); p.isApp() && (account == kustomizeController || account == helmController) {
		f.note(`it acts as Flux's ServiceAccount %s, which "flux uninstall" deletes; give it another before that`, account)
	}
}

// examineGated shows a HelmRelease that an earlier handover has left waiting.
func (a *Adoption) examineGated(c *census, p *pair, f *Finding) {
	switch plan := model.StatusOf(p.ours).Plan; {
	case plan != nil:
		f.Upgrade, f.Changes = "the chart or what it renders differs from the release", plan.Objects
	case p.isFailing() || blocker(p, c.ourNeeds) != "":
		f.note("it is not compared, and is upgraded if its release turns out to differ")
	default:
		return
	}
	a.mayUpgrade[p.ID] = true
}
