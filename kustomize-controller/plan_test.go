package main

import (
	"fmt"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

func TestAPlanShowsEachChangeInItsContext(t *testing.T) {
	p := parallelProject(t)
	before, after := files{}, files{}
	for name, c := range testenv.PlanCases() {
		before["app/"+name+".yaml"], after["app/"+name+".yaml"] = c.Before, c.After
	}
	p.commit(before)
	p.deployByHand(manual)
	p.Patch("NetworkPolicy/policy", "operator", "metadata: {annotations: {token: planted}, labels: {z: planted}}")
	p.commit(after)
	plan := p.awaitNewestPlan("app")
	for name, c := range testenv.PlanCases() {
		p.WantPlanned(plan, name, c.Diff)
	}
	if shown := fmt.Sprint(p.await("app").Status); strings.Contains(shown, "stale") || strings.Contains(shown, "planted") {
		t.Errorf("the status tells of the used approval, or of another's field: %s", shown)
	}
}

func TestAChangeOfOnlyASyncFailHookNeedsApproval(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deployByHand(manual)
	cleanUp := hook("clean-up", "fairlead.dev/hook: SyncFail")
	for _, c := range []struct {
		changes files
		name    string
		shown   []string
	}{
		{files{"app/hook.yaml": cleanUp}, "clean-up", []string{"a hook for SyncFail", "+kind: Job"}},
		{files{"app/hook.yaml": strings.Replace(cleanUp, `image: "hook"`, "image: other", 1)}, "clean-up", []string{"-        image: hook\n+        image: other\n"}},
		{files{"app/a.yaml": configMap("a", "2")}, "a", nil},
		{files{"app/hook.yaml": removed}, "clean-up", []string{"no longer a hook for SyncFail"}},
	} {
		p.commit(c.changes)
		plan := p.awaitNewestPlan("app")
		if p.WantPlanned(plan, c.name, c.shown...); len(plan.Objects) != 1 {
			t.Errorf("plan: %+v", plan)
		}
		p.approve("app", plan.ID)
		p.await("app", p.applied, synced)
	}
}

func TestAPlanHidesTheOldValuesOfAnotherAppsObject(t *testing.T) {
	p := parallelProject(t)
	p.Apply(configMap("a", "planted"))
	p.Patch("ConfigMap/a", "helm-controller", "metadata: {labels: {helm.fairlead.dev/name: other, helm.fairlead.dev/namespace: @NS@}}")
	p.commit(files{"app/a.yaml": configMap("a", "plain")})
	p.declare("app", manual)
	p.WantPlanned(p.awaitNewestPlan("app"), "a", "belongs to HelmRelease", "-  value: '***'\n+  value: plain\n")
}

func TestAPlanNamesTheHandAddedFieldsThatItRemoves(t *testing.T) {
	p := parallelProject(t)
	p.Kubectl("create", "configmap", "a", "--from-literal=value=1", "--from-literal=extra=1")
	p.commit(files{"app/a.yaml": configMap("a", "2")})
	p.declare("app", manual)
	p.WantPlanned(p.awaitNewestPlan("app"), "a", "resets data.extra")
}
