package main

import (
	"fmt"
	"net/http"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/internal/testing/localcluster"
)

var (
	hookName     = regexp.MustCompile(`prod-(?:ks|hr)-(?:pre|post)`)
	helmRevision = regexp.MustCompile(`sh\.helm\.release\.v1\.(prod-hr)\.v\d`)
)

// hooks returns a Job that runs before the version's objects are written, and one that runs after. Both take a while.
func (p *productionApp) hooks() string {
	phases := [2]string{"fairlead.dev/hook: PreSync", "fairlead.dev/hook: PostSync"}
	policy := "fairlead.dev/hook-delete-policy: BeforeHookCreation"
	if p.deletesHooks {
		policy = "fairlead.dev/hook-delete-policy: HookSucceeded"
	}
	if p.kind == "HelmRelease" {
		phases = [2]string{"helm.sh/hook: 'pre-install,pre-upgrade'", "helm.sh/hook: 'post-install,post-upgrade'"}
		if policy = "helm.sh/hook-delete-policy: before-hook-creation"; p.deletesHooks {
			policy = "helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'"
		}
	}
	return manifest("Job", p.name+"-pre", p.version(), phases[0], policy, localcluster.StandInTakes+": 1s") + "---\n" +
		manifest("Job", p.name+"-post", p.version(), phases[1], policy, localcluster.StandInTakes+": 500ms")
}

// isRunning is false if the server does not say. A Job from before a restore may have ended in the time that was lost.
func (s *story) isRunning(hook string) bool {
	job, err := s.client.Resource(resourceOf("Job")).Namespace(s.name).Get(s.ctx, hook, metav1.GetOptions{})
	return err == nil && field(job, "status", "completionTime") == "" && !s.restores.follow(job.GetCreationTimestamp().Time)
}

// checkHookDeletion demands that no hook is cut short.
func (s *story) checkHookDeletion(w write) error {
	if w.method == http.MethodDelete && hookName.MatchString(w.name) && s.isRunning(w.name) {
		return fmt.Errorf("the hook %s is still running", w.name)
	}
	return nil
}

// checkHookOrder runs at a version's first write of an object. The caller holds s.rollouts.mu.
func (s *story) checkHookOrder(r *rollout) error {
	if hook := r.app.name + "-pre"; !r.begun || s.isRunning(hook) {
		return fmt.Errorf("%s has not waited for its hook %s", r.app.version(), hook)
	}
	return nil
}

// countHookRun is told of every object that the server has created. It demands that no hook runs twice.
func (s *story) countHookRun(w write) error {
	s.rollouts.mu.Lock()
	defer s.rollouts.mu.Unlock()
	if release := helmRevision.FindSubmatch(w.body); release != nil && w.resource == "secrets" {
		// Helm's hooks belong to a revision, and one that was interrupted is made again.
		for _, r := range s.rollouts.byVersion {
			if r.app.name == string(release[1]) {
				clear(r.hookRuns)
			}
		}
	}
	r, hook := s.rollouts.of(w), string(hookName.Find(w.body))
	if r == nil || w.resource != "jobs" {
		return nil
	}
	s.seen.add("hook runs")
	s.tell("%s starts %s of %s", w.sender, hook, r.app.version())
	earlier, ran := r.hookRuns[hook]
	if r.hookRuns[hook] = time.Now(); ran && !s.restores.undid(earlier) {
		return fmt.Errorf("the hook %s has already run for %s", hook, r.app.version())
	}
	return nil
}
