package adoption

import (
	"context"
	"fmt"
	"slices"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/view/model"
)

// Handover returns the steps that follow the trial. Until the last begins, Fairlead applies nothing.
func (a *Adoption) Handover() []Step {
	return []Step{
		a.step("suspending Flux's objects", "Suspended Flux's objects", twice((&freezer{a, map[manifest.ID]int{}}).advance)),
		a.step("creating the counterparts", "Created their counterparts", a.createAll),
		a.step("carrying over", "Carried over inventories and field ownership", a.carryOverAll),
		a.step("extending the admission policies", "", a.coverPolicies),
		a.step("waiting for Fairlead", "Started the counterparts", a.startAll),
	}
}

func (a *Adoption) createAll(ctx context.Context, c *census) (string, error) {
	for _, p := range c.where(func(p *pair) bool { return p.phase() == frozen && p.needsCounterpart() && p.ours == nil }) {
		mark := adopted
		if p.Kind == helmReleaseKind && !a.mayUpgrade[p.ID] && !recordOf(p.theirs).Suspended {
			mark = gated
		}
		if err := a.create(ctx, p, mark); err != nil {
			return "", err
		}
	}
	return "", nil
}

func (a *Adoption) carryOverAll(ctx context.Context, c *census) (pending string, err error) {
	for _, p := range c.where(func(p *pair) bool { return p.phase() == frozen }) {
		switch {
		case !p.needsCounterpart():
		case p.mark() != adopted && p.mark() != gated:
			return "", fmt.Errorf("someone has deleted or replaced the counterpart of %s; run this again", p)
		case p.isApp() && !p.hasStopped():
			// Its first write replaces the whole status.
			pending = fmt.Sprintf("Fairlead has not yet seen %s", p)
			continue
		default:
			if err := a.carryOver(ctx, c, p); err != nil {
				return "", fmt.Errorf("%s: %w", p, err)
			}
		}
		r := recordOf(p.theirs)
		r.Phase = handedOver
		if err := a.patch(ctx, p.theirs, annotating(fields{handoverAnnotation: r.encode()})); err != nil {
			return "", err
		}
	}
	return pending, nil
}

func (a *Adoption) carryOver(ctx context.Context, c *census, p *pair) error {
	if err := a.shareOut(ctx, c, p); err != nil {
		return err
	}
	switch p.Kind {
	case kustomizationKind:
		return a.carryInventory(ctx, p)
	case helmReleaseKind:
		// The controller takes over the release and its objects. A request that Flux has had must not force an upgrade.
		if request := p.ours.GetAnnotations()[helmv1.ForceUpgradeAnnotation]; request != "" {
			return a.patch(ctx, p.ours, fields{"status": fields{"lastHandledForceAt": request}}, "status")
		}
	}
	return nil
}

// carryInventory records the objects before it relabels them, so that an undo finds them.
func (a *Adoption) carryInventory(ctx context.Context, p *pair) error {
	target, holdings, err := a.holdingsOf(ctx, p)
	if err != nil {
		return err
	}
	identity, err := a.connector.Identify(ctx, target.Cluster)
	if err != nil {
		return err
	}
	entries := inventory.Set{}
	for _, h := range holdings {
		if id, translates := flux.Counterpart(h.ID); translates {
			entries[id] = inventory.Entry{Version: p.ours.GroupVersionKind().Version}
		} else {
			entries[id] = inventory.Entry{Version: h.Resource.Version}
		}
	}
	if err := a.patch(ctx, p.ours, fields{"status": fields{"inventory": entries.EncodeFor(identity, nil)}}, "status"); err != nil {
		return err
	}
	return transfer(ctx, target, holdings, p.name(), owners[p.Kind].theirs, owners[p.Kind].ours)
}

func (p *pair) isAdopted() bool { return p.mark() == adopted || p.mark() == gated }

func (a *Adoption) startAll(ctx context.Context, c *census) (string, error) {
	for _, p := range c.where(func(p *pair) bool { return p.mark() == gated && (a.mayUpgrade[p.ID] || p.isReleased()) }) {
		if err := a.liftGate(ctx, p); err != nil {
			return "", err
		}
	}
	return a.start(ctx, c, c.where((*pair).isAdopted), func(p *pair) bool {
		switch {
		case p.isSource():
			return p.isReady()
		case !p.isApp() || p.hasPlan():
			return true
		case p.mark() == gated:
			// Until the release is taken over, it is not known whether an upgrade waits for the dependency.
			return len(model.StatusOf(p.ours).History) > 0 && blocker(p, c.ourNeeds) != ""
		}
		return text(p.ours, "status", "appliedInputs") != "" || p.isReady() || p.isReleased() || blocker(p, c.ourNeeds) != ""
	})
}

// isReleased reports whether a HelmRelease has its release as it wants it.
func (p *pair) isReleased() bool {
	return !p.hasPlan() && apimeta.IsStatusConditionTrue(model.StatusOf(p.ours).Conditions, helmv1.ReleasedCondition)
}

func (a *Adoption) liftGate(ctx context.Context, p *pair) error {
	change := annotating(fields{flux.AdoptionAnnotation: adopted})
	change["spec"] = fields{"sync": nil}
	if sync, _, _ := unstructured.NestedMap(p.ours.Object, "spec", "sync"); len(sync) > 1 {
		change["spec"] = fields{"sync": fields{"mode": nil}}
	}
	return a.patch(ctx, p.ours, change)
}

// Outcome is what a person should know after a handover.
type Outcome struct {
	// Problems are new with Fairlead, and Notes are not.
	Problems, Notes []string
	// Namespaces are Flux's, and hold objects of Fairlead's.
	Namespaces []string
}

// Outcome looks at the counterparts.
func (a *Adoption) Outcome(ctx context.Context) (Outcome, error) {
	var outcome Outcome
	c, err := a.takeCensus(ctx)
	if err != nil {
		return outcome, err
	}
	found, err := a.findPrograms(ctx)
	if err != nil {
		return outcome, err
	}
	homes := map[string]bool{"flux-system": true}
	for _, deployment := range found.theirs[kustomizeController] {
		homes[deployment.GetNamespace()] = true
	}
	for _, p := range c.where((*pair).isAdopted) {
		if homes[p.Namespace] && !slices.Contains(outcome.Namespaces, p.Namespace) {
			outcome.Namespaces = append(outcome.Namespaces, p.Namespace)
		}
		switch cause := blocker(p, c.ourNeeds); {
		case p.mark() == gated:
			outcome.Problems = append(outcome.Problems, p.String()+" may need an upgrade that the trial did not show, and keeps sync.mode: Manual; run this again to see and allow it")
		case p.isSuspendedByUser():
		case p.hasPlan():
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("%s has a plan that waits for approval", p))
		case cause != "" && !p.isReady():
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("%s waits, since %s", p, cause))
		case p.isFailing() && p.failsUnderFlux():
			outcome.Notes = append(outcome.Notes, p.state())
		case p.isFailing():
			outcome.Problems = append(outcome.Problems, p.state())
		}
	}
	return outcome, nil
}
