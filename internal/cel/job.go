package cel

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/lru"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/worker"
)

var job = worker.NewJob("CEL", work)

func init() { job.Serve() }

type source struct {
	Text string
	// Open allows any variable, and not only those of Variables.
	Open      bool
	Variables []string
}

type task struct {
	Source source
	// Values holds the variables as JSON. Without it the expression is only checked.
	Values []byte
}

type result struct {
	// Ran tells the expression's own error from a failure of the worker.
	Ran, Holds, TooCostly bool
	Uses                  map[string]bool
}

type compiled struct {
	program cel.Program
	uses    map[string]bool
}

var (
	environment = sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(
			cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true),
			ext.Strings(), ext.Sets(), ext.Lists(), ext.Encoders(),
		)
	})
	programs = lru.New(256)
)

func work(t task, _ func(bool) (bool, error)) (result, error) {
	r := result{Ran: true}
	key := fmt.Sprintf("%#v %d", t.Source, limits.CELCost.Get())
	cached, _ := programs.Get(key)
	c, found := cached.(compiled)
	if !found {
		var err error
		if c, err = compile(t.Source); err != nil {
			return r, err
		}
		programs.Add(key, c)
	}
	if t.Values == nil {
		r.Uses = c.uses
		return r, nil
	}
	var variables map[string]any
	if err := kjson.Unmarshal(t.Values, &variables); err != nil {
		return r, err
	}
	value, _, err := c.program.Eval(variables)
	if err != nil {
		cancelled, found := errors.AsType[interpreter.EvalCancelledError](err)
		r.TooCostly = found && cancelled.Cause == interpreter.CostLimitExceeded
		return r, err
	}
	var isBool bool
	if r.Holds, isBool = value.Value().(bool); !isBool {
		return r, fmt.Errorf("the expression yields a %s, not a boolean", value.Type().TypeName())
	}
	return r, nil
}

func compile(s source) (compiled, error) {
	env, err := environment()
	if err != nil {
		return compiled{}, err
	}
	parsed, issues := env.Parse(s.Text)
	if issues.Err() != nil {
		return compiled{}, issues.Err()
	}
	uses := freeNames(parsed)
	if s.Open {
		s.Variables = slices.Collect(maps.Keys(uses))
	}
	var declarations []cel.EnvOption
	for _, name := range s.Variables {
		declarations = append(declarations, cel.Variable(name, cel.DynType))
	}
	if env, err = env.Extend(declarations...); err != nil {
		return compiled{}, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return compiled{}, issues.Err()
	}
	if output := checked.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return compiled{}, fmt.Errorf("the expression yields a %s, not a boolean", output)
	}
	program, err := env.Program(checked, cel.CostLimit(uint64(limits.CELCost.Get())))
	return compiled{program, uses}, err
}

// reserved are the identifiers that CEL itself defines.
var reserved = []string{
	"bool", "bytes", "double", "dyn", "int", "list", "map", "null_type", "string", "type", "uint", "optional", "sets", "lists", "strings", "base64",
}

func freeNames(parsed *cel.Ast) map[string]bool {
	names := map[string]bool{}
	for _, identifier := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		// A leading dot means the same variable.
		if name := strings.TrimPrefix(identifier.AsIdent(), "."); !slices.Contains(reserved, name) {
			names[name] = true
		}
	}
	return names
}
