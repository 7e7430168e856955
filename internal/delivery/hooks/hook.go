// Package hooks reads wave and hook annotations, and runs hooks: objects that
// are created once for each change, at a fixed point of its rollout.
package hooks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
)

// Phase is the point of a rollout at which a hook runs.
type Phase string

// The phases, by Argo CD's names.
const (
	// PreSync hooks run before anything is applied.
	PreSync Phase = "PreSync"
	// Sync hooks run once the objects of their wave are applied.
	Sync Phase = "Sync"
	// PostSync hooks run once everything is applied and healthy.
	PostSync Phase = "PostSync"
	// SyncFail hooks run when the rollout has failed.
	SyncFail Phase = "SyncFail"
	// skip marks an object that is never applied.
	skip Phase = "Skip"
)

// The deletion policies. An earlier run is always deleted before the next.
const (
	beforeCreation = "BeforeHookCreation"
	onSuccess      = "HookSucceeded"
	onFailure      = "HookFailed"
)

// Hook is an object that runs in one or more phases.
type Hook struct {
	manifest.Object
	Wave     int
	phases   []Phase
	policies []string
}

// RunsIn reports whether h runs in a phase.
func (h Hook) RunsIn(phase Phase) bool { return slices.Contains(h.phases, phase) }

// Schedule is a build, sorted into waves and hooks.
type Schedule struct {
	// Objects are those that are no hooks.
	Objects []manifest.Object
	Hooks   []Hook
	// Waves are the waves of the objects and the Sync hooks, in ascending order. There is at least one.
	Waves []int

	waveOf map[manifest.ID]int
}

// WaveOf returns an object's wave.
func (s Schedule) WaveOf(obj manifest.Object) int { return s.waveOf[obj.ID] }

// In returns the hooks that run in a phase.
func (s Schedule) In(phase Phase) []Hook {
	return slices.DeleteFunc(slices.Clone(s.Hooks), func(hook Hook) bool { return !hook.RunsIn(phase) })
}

// ForPlan returns the hooks as a plan compares them.
func (s Schedule) ForPlan() (all []plan.Hook) {
	for _, hook := range s.Hooks {
		var phases []string
		for _, phase := range hook.phases {
			phases = append(phases, string(phase))
		}
		runsNow := hook.RunsIn(PreSync) || hook.RunsIn(Sync) || hook.RunsIn(PostSync)
		all = append(all, plan.Hook{ID: hook.ID, Manifest: hook.Object, Events: strings.Join(phases, ", "), RunsNow: runsNow})
	}
	return all
}

// HookIDs returns the ids of all hooks.
func (s Schedule) HookIDs() (ids []manifest.ID) {
	for _, hook := range s.Hooks {
		ids = append(ids, hook.ID)
	}
	return ids
}

// IsOrdered reports whether applying takes more than one step.
func (s Schedule) IsOrdered() bool { return len(s.Hooks) > 0 || len(s.Waves) > 1 }

// Sort reads the annotations of objects.
func Sort(objects []manifest.Object) (Schedule, error) {
	s := Schedule{Objects: make([]manifest.Object, 0, len(objects)), waveOf: map[manifest.ID]int{}}
	for _, obj := range objects {
		hook, err := read(obj)
		switch {
		case err != nil:
			return Schedule{}, fmt.Errorf("%s: %w", obj.Describe(), err)
		case hook.RunsIn(skip):
			// It may have been applied before, and must not be pruned for this.
			obj.Directives.Ignore, hook.phases = true, nil
		}
		if len(hook.phases) == 0 || obj.Directives.Ignore {
			s.Objects = append(s.Objects, obj)
		} else {
			s.Hooks = append(s.Hooks, hook)
		}
		if hook.Wave != 0 {
			s.waveOf[obj.ID] = hook.Wave
		}
		if (len(hook.phases) == 0 || hook.RunsIn(Sync)) && !slices.Contains(s.Waves, hook.Wave) {
			s.Waves = append(s.Waves, hook.Wave)
		}
	}
	if slices.Sort(s.Waves); len(s.Waves) == 0 {
		s.Waves = []int{0}
	}
	return s, nil
}

func read(obj manifest.Object) (hook Hook, err error) {
	hook.Object = obj
	if wave := obj.Ordering.Wave; wave.Key != "" {
		if hook.Wave, err = strconv.Atoi(strings.TrimSpace(wave.Value)); err != nil {
			return hook, fmt.Errorf("%s is %q, but must be a whole number", wave.Key, wave.Value)
		}
	}
	if hook.phases, err = readList(obj.Ordering.Hook, PreSync, Sync, PostSync, SyncFail, skip); err != nil {
		return hook, err
	}
	hook.policies, err = readList(obj.Ordering.DeletePolicy, beforeCreation, onSuccess, onFailure)
	return hook, err
}

func readList[T ~string](setting manifest.Setting, allowed ...T) ([]T, error) {
	if setting.Key == "" {
		return nil, nil
	}
	var values []T
	for word := range strings.SplitSeq(setting.Value, ",") {
		i := slices.IndexFunc(allowed, func(known T) bool { return strings.EqualFold(string(known), strings.TrimSpace(word)) })
		if i < 0 {
			return nil, fmt.Errorf("%s has %q, but must list some of %v", setting.Key, strings.TrimSpace(word), allowed)
		}
		values = append(values, allowed[i])
	}
	return values, nil
}
