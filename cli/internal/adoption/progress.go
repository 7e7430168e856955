package adoption

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/view/model"
)

// isFailing and isReady are about a counterpart that runs.
func (p *pair) isFailing() bool {
	return p.ours != nil && !p.isPaused() && !p.hasStopped() && lifecycle.IsFailing(model.StatusOf(p.ours).Conditions)
}

func (p *pair) isReady() bool {
	if p.ours == nil || p.isPaused() || p.hasStopped() {
		return false
	}
	ready, _ := readiness(p.ours)
	return ready.Status == metav1.ConditionTrue
}

// lacksRights reports whether an account is refused Fairlead's kinds, as it is until its role has been translated.
func (p *pair) lacksRights() bool {
	if !p.isFailing() {
		return false
	}
	ready, _ := readiness(p.ours)
	return strings.Contains(ready.Message, "is forbidden") && strings.Contains(ready.Message, core.Domain+`"`)
}

func (p *pair) hasPlan() bool { return p.ours != nil && model.StatusOf(p.ours).Plan != nil }

// state words what the counterpart is doing.
func (p *pair) state() string {
	if ready, _ := readiness(p.ours); ready.Message != "" {
		return fmt.Sprintf("%s: %s", p, ready.Message)
	}
	return p.String() + " has no status yet"
}

// ourInputs leaves out what only Flux has.
func (c *census) ourInputs(p *pair) []*pair {
	return slices.DeleteFunc(c.inputsOf(p.ours), func(input *pair) bool { return input.ours == nil })
}

func (c *census) ourNeeds(p *pair) []*pair {
	return append(c.ourInputs(p), slices.DeleteFunc(c.dependenciesOf(p.ours), func(needed *pair) bool { return needed.ours == nil })...)
}

// blocker says what keeps a counterpart from going on until a person acts, or returns "".
func blocker(p *pair, needs func(*pair) []*pair) string {
	stuck := search(needs(p), needs, func(needed *pair) bool {
		return needed.isSuspendedByUser() || needed.isFailing() || needed.hasPlan() && !needed.isReady()
	})
	switch {
	case stuck == nil:
		return ""
	case stuck.isSuspendedByUser():
		return stuck.String() + " is suspended"
	case stuck.isFailing():
		return stuck.String() + " fails"
	}
	return stuck.String() + " waits for approval"
}

// start lets each counterpart run once its inputs are there, so that none fails for being early.
// It names one that has not come to an end, as told by isThrough.
func (a *Adoption) start(ctx context.Context, c *census, pairs []*pair, isThrough func(*pair) bool) (pending string, err error) {
	for _, p := range pairs {
		blocked := blocker(p, c.ourInputs) != ""
		inputs := c.ourInputs(p)
		late := slices.IndexFunc(inputs, func(input *pair) bool { return !input.isReady() })
		switch {
		case p.isPaused() && late >= 0 && !blocked && !p.isSuspendedByUser():
			pending = inputs[late].state()
		case p.isPaused():
			if err := a.unpause(ctx, p); err != nil {
				return "", err
			}
			pending = p.state()
		case !p.isSuspendedByUser() && !blocked && !p.isFailing() && !isThrough(p):
			pending = p.state()
		case !p.isOnTrial() && p.lacksRights() && !p.failsUnderFlux():
			// It tries again by itself, and another Kustomization is about to write the role.
			pending = p.state()
		}
	}
	return pending, nil
}
