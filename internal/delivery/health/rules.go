package health

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cel"
)

// Rules are compiled healthCheckExprs.
type Rules []rule

type rule struct {
	kind  schema.GroupKind
	tests []test
}

type test struct {
	field     string
	phase     Phase
	condition *cel.Condition
}

// CompileRules checks and compiles exprs.
func CompileRules(exprs []core.HealthCheckExpr) (Rules, error) {
	rules := make(Rules, len(exprs))
	for i, expr := range exprs {
		gv, err := schema.ParseGroupVersion(expr.APIVersion)
		if err != nil {
			return nil, fmt.Errorf("healthCheckExprs[%d].apiVersion: %w", i, err)
		}
		rules[i].kind = schema.GroupKind{Group: gv.Group, Kind: expr.Kind}
		sources := []string{expr.InProgress, expr.Failed, expr.Current}
		for j, t := range []test{{field: "inProgress", phase: RollingOut}, {field: "failed", phase: Failed}, {field: "current", phase: Ready}} {
			if sources[j] == "" {
				continue
			}
			if t.condition, err = cel.CompileOpen(sources[j]); err != nil {
				return nil, fmt.Errorf("healthCheckExprs[%d].%s is not a valid CEL expression: %w", i, t.field, err)
			}
			rules[i].tests = append(rules[i].tests, t)
		}
	}
	return rules, nil
}

// find prefers a rule for the kind to one for its whole group.
func (rules Rules) find(kind schema.GroupKind) *rule {
	for _, wanted := range []schema.GroupKind{kind, {Group: kind.Group}} {
		for i := range rules {
			if rules[i].kind == wanted {
				return &rules[i]
			}
		}
	}
	return nil
}

// assess goes on after an expression that cannot be evaluated, since that is
// what a status field which is not set yet looks like.
func (r *rule) assess(obj *unstructured.Unstructured) Verdict {
	waiting := Verdict{RollingOut, "the expression `current` is false"}
	for _, t := range r.tests {
		holds, err := t.condition.Holds(obj.Object)
		switch {
		case errors.Is(err, cel.ErrTooCostly):
			return Verdict{Failed, fmt.Sprintf("in `%s`, %v", t.field, err)}
		case errors.Is(err, cel.ErrNotEvaluated):
			return Verdict{RollingOut, fmt.Sprintf("in `%s`, %v", t.field, err)}
		case err != nil:
			waiting.Message = fmt.Sprintf("the expression `%s` cannot be evaluated yet: %v", t.field, err)
		case holds && t.phase == Ready:
			return Verdict{}
		case holds:
			return Verdict{t.phase, fmt.Sprintf("the expression `%s` is true", t.field)}
		}
	}
	return waiting
}
