package main

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestAPlanThatTheStatusTruncatesIsKeptWhole(t *testing.T) {
	p := parallelProject(t)
	pageRequests := func() int {
		return len(slices.DeleteFunc(p.requests(), func(r testenv.Request) bool { return r.Resource != "planpages" }))
	}
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deployByHand(manual)
	if pageRequests() > 0 {
		t.Errorf("a plan that fits cost requests: %v", p.requests())
	}

	// Random text does not compress, so it takes more than one page.
	var noise strings.Builder
	for noise.Len() < 700_000 {
		noise.WriteString(rand.Text())
	}
	many := []string{configMap("big", noise.String()), configMap("bigger", strings.ToLower(noise.String())), secretWith("login", "key", "planted-value")}
	for i := range 498 {
		many = append(many, configMap(fmt.Sprint("c", i), "1"))
	}
	p.commit(files{"app/many.yaml": documents(many...)})
	p.awaitNewestPlan("app", outOfSync("AwaitingApproval", "501 to create", "only a part"))
	ks := p.await("app")
	whole, err := p.WholePlan(ks)
	check(t, err)
	pages := p.PlanPages()
	if cut := ks.Status.Plan; !cut.Truncated || len(cut.Objects) != 500 || whole.Truncated || len(whole.Objects) != 501 || len(pages) != 2 {
		t.Fatalf("%d objects in the status, and %d in the pages %v", len(cut.Objects), len(whole.Objects), pages)
	}
	p.WantPlanned(whole, "big", noise.String())
	p.WantPlanned(whole, "login", "key: '***'")

	before := pageRequests()
	p.commit(files{"unrelated.md": "x"})
	if p.awaitNewestPlan("app"); pageRequests() != before {
		t.Error("the same plan was stored again")
	}

	p.Kubectl("patch", pages[0], "--type=merge", "-p", `{"data": "AAAA"}`)
	if plan, err := p.WholePlan(ks); err == nil || !strings.Contains(err.Error(), "do not match") || !plan.Truncated {
		t.Errorf("reading an edited page gave %v", err)
	}
	_, err = p.WholePlan(p.reconcileNow("app"))
	check(t, err)

	p.commit(files{"app/many.yaml": removed, "app/a.yaml": configMap("a", "2")})
	if plan := p.awaitNewestPlan("app"); plan.Counts != (core.PlanCounts{Change: 1}) || p.await("app").Status.PlanPages != nil || len(p.PlanPages()) > 0 {
		t.Errorf("the pages %v outlast their plan", p.PlanPages())
	}
}
