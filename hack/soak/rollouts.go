package main

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"
)

var versionName = regexp.MustCompile(`prod-(?:ks|hr)-v\d+`)

// rollouts follows the versions of a seed's production apps, by the controllers' writes alone.
type rollouts struct {
	mu        sync.Mutex
	byVersion map[string]*rollout
}

type rollout struct {
	// app is as it was at this version.
	app       productionApp
	published time.Time
	approved  bool
	// begun is set by the first write, which is a hook's, and applied by the first write of another object.
	begun, applied bool
	hookRuns       map[string]time.Time
}

// add comes before the controllers can know of the version. It reports false if the version is not new.
func (all *rollouts) add(p *productionApp) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byVersion[p.version()] != nil {
		return false
	}
	all.byVersion[p.version()] = &rollout{app: *p, published: time.Now(), hookRuns: map[string]time.Time{}}
	return true
}

func (all *rollouts) approve(version string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if r := all.byVersion[version]; r != nil {
		r.approved = true
	}
}

func (all *rollouts) wasApplied(version string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byVersion[version].applied
}

// of returns the rollout whose object a write is to, or nil. The caller holds the lock.
func (all *rollouts) of(w write) *rollout {
	if !slices.Contains([]string{"configmaps", "deployments", "jobs"}, w.resource) {
		return nil
	}
	return all.byVersion[string(versionName.Find(append([]byte(w.name+" "), w.body...)))]
}

// checkRollout demands that a write to an object of a production app is one that release control allows.
func (s *story) checkRollout(w write) error {
	s.rollouts.mu.Lock()
	defer s.rollouts.mu.Unlock()
	r := s.rollouts.of(w)
	switch {
	case r == nil:
		return nil
	case w.method == http.MethodDelete:
		return s.rollouts.checkReplaced(r)
	case r.app.manual && !r.approved:
		return fmt.Errorf("%s was not approved", r.app.version())
	case r.app.window != nil && !r.approved && !r.begun:
		if r.app.window.forbids(r.published, w.time) {
			return fmt.Errorf("%s begins while its window is closed", r.app.version())
		}
		if _, waited := r.app.window.closedSince(r.published); waited {
			s.seen.add("changes that waited for their window")
		}
	}
	var err error
	if w.resource != "jobs" && !r.applied {
		s.tell("%s applies %s", w.sender, r.app.version())
		r.applied, err = true, s.checkHookOrder(r)
	}
	r.begun = true
	return err
}

// checkReplaced demands a reason to delete a version's ConfigMap: the version fails, or a later one may go out.
func (all *rollouts) checkReplaced(old *rollout) error {
	for _, r := range all.byVersion {
		if old.app.broken != "" || r.app.id == old.app.id && r.app.number > old.app.number && (r.approved || !r.app.manual) {
			return nil
		}
	}
	return fmt.Errorf("%s is sound, and no later version may go out", old.app.version())
}
