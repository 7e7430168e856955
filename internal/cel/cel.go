// Package cel checks and evaluates the CEL conditions that users write in specs. Both happen in a
// worker process: CEL's count of cost misses work such as comparing values that nest, and its checker has none.
package cel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/worker"
)

// refusalLifetime keeps a runaway from being run again for each object and each pass.
const refusalLifetime = time.Minute

var (
	// ErrTooCostly says that an evaluation was cut off, which no wait for a status mends.
	ErrTooCostly = errors.New("the expression is too costly")
	// ErrNotEvaluated says that no worker could be had, so nothing is known.
	ErrNotEvaluated = errors.New("the expression was not evaluated")
)

// Condition is a checked expression that yields a boolean. It is safe for concurrent use.
type Condition struct {
	source source
	// uses names the variables that the expression reads. It is nil if that is not known.
	uses map[string]bool

	mu        sync.Mutex
	refusal   error
	refusedAt time.Time
}

// Compile checks text, in which only the variables given may appear.
func Compile(text string, variables ...string) (*Condition, error) {
	return check(source{Text: text, Variables: variables})
}

// CompileOpen is like Compile for when the variables are an object's top-level
// fields, which can have any name.
func CompileOpen(text string) (*Condition, error) {
	return check(source{Text: text, Open: true})
}

func check(s source) (*Condition, error) {
	r, err := job.Run(context.Background(), task{Source: s}, nil)
	if err != nil && (r.Ran || errors.Is(err, worker.ErrRefused)) {
		return nil, err
	}
	// The lack of a worker does not make an expression invalid. Each evaluation checks it too.
	return &Condition{source: s, uses: r.Uses}, nil
}

// Holds evaluates the condition. The variables must be as JSON gives them.
func (c *Condition) Holds(variables map[string]any) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refusal != nil && time.Since(c.refusedAt) < refusalLifetime {
		return false, c.refusal
	}
	used := map[string]any{}
	for name, value := range variables {
		if c.uses == nil || c.uses[name] {
			used[name] = value
		}
	}
	values, err := json.Marshal(used)
	if err != nil {
		return false, err
	}
	switch r, err := job.Run(context.Background(), task{Source: c.source, Values: values}, nil); {
	case errors.Is(err, worker.ErrRefused):
		c.refusal, c.refusedAt = fmt.Errorf("%w: %w", ErrTooCostly, err), time.Now()
		return false, c.refusal
	case !r.Ran:
		return false, fmt.Errorf("%w: %w", ErrNotEvaluated, err)
	case r.TooCostly:
		return false, fmt.Errorf("%w: it passes the limit of %s", ErrTooCostly, limits.CELCost.Stated())
	default:
		return r.Holds, err
	}
}
