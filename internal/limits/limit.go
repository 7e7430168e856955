// Package limits holds the bounds on what a process takes in, each with the
// flag that sets it. They protect the process as a whole, so they are global:
// flags set them before any work starts, and nothing changes them afterwards.
package limits

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
)

// largest leaves room to add and multiply limits without overflow.
const largest = 1 << 40

// Limit is an Amount or a Timeout.
type Limit interface {
	pflag.Value
	describe() description
	number() *int64
}

// defined lists every limit.
var defined []Limit

func define[L Limit](limit L) L {
	defined = append(defined, limit)
	return limit
}

// Values returns what all limits are set to, for SetValues in a worker process.
func Values() []int64 {
	values := make([]int64, len(defined))
	for i, limit := range defined {
		values[i] = *limit.number()
	}
	return values
}

// SetValues takes over the Values of another process of this binary.
func SetValues(values []int64) {
	for i, limit := range defined {
		*limit.number() = values[i]
	}
}

type description struct{ flag, usage string }

func (d description) describe() description { return d }

// Flag names the limit in messages.
func (d description) Flag() string { return "--" + d.flag }

// Bind adds the flags of some limits.
func Bind(flags *pflag.FlagSet, some ...Limit) {
	for _, limit := range some {
		flags.Var(limit, limit.describe().flag, limit.describe().usage)
	}
}

// Amount bounds a size or a count.
type Amount struct {
	description
	unit  string
	value int64
}

func amount(flag string, value int64, unit, usage string) *Amount {
	return define(&Amount{description{flag, usage}, unit, value})
}

func (a *Amount) number() *int64 { return &a.value }

// Get returns the most that is allowed.
func (a *Amount) Get() int64 { return a.value }

// Stated is the limit for a refusal, such as "200 levels (--max-yaml-depth)".
func (a *Amount) Stated() string { return fmt.Sprintf("%d %s (%s)", a.value, a.unit, a.Flag()) }

// Set implements pflag.Value.
func (a *Amount) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.CmpInt64(1) < 0 || quantity.CmpInt64(largest) > 0 || quantity.CmpInt64(quantity.Value()) != 0 {
		return errors.New("it must be a whole number from 1 to 1Ti, such as 5000 or 512Mi")
	}
	a.value = quantity.Value()
	return nil
}

func (a *Amount) String() string {
	if a.unit == bytes {
		return resource.NewQuantity(a.value, resource.BinarySI).String()
	}
	return strconv.FormatInt(a.value, 10)
}

// Type implements pflag.Value.
func (*Amount) Type() string { return "quantity" }

// Timeout bounds a network call or a build.
type Timeout struct {
	description
	value time.Duration
}

func timeout(flag string, value time.Duration, usage string) *Timeout {
	return define(&Timeout{description{flag, usage}, value})
}

func (t *Timeout) number() *int64 { return (*int64)(&t.value) }

// Get returns how long the call may take.
func (t *Timeout) Get() time.Duration { return t.value }

// Set implements pflag.Value.
func (t *Timeout) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil || value <= 0 {
		return errors.New("it must be a positive duration, such as 90s")
	}
	t.value = value
	return nil
}

func (t *Timeout) String() string { return t.value.String() }

// Type implements pflag.Value.
func (*Timeout) Type() string { return "duration" }

// Within calls work under a deadline, which is the timeout unless another is
// given, and names the flag if work fails because of it.
func (t *Timeout) Within(ctx context.Context, instead time.Duration, work func(context.Context) error) error {
	allowed := cmp.Or(instead, t.value)
	bounded, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()
	err := work(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("it took more than %s (%s): %w", allowed, t.Flag(), err)
	}
	return err
}
