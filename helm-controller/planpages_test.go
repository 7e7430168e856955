package main

import "testing"

func TestAPlanThatTheStatusTruncatesIsKeptWhole(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/long.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: long}
data:
  conf: |
    {{- range until 15000 }}
    setting {{ . }} is on
    {{- end }}
`}))
	cut := p.planFor("")
	whole, err := p.WholePlan(p.await("app"))
	check(t, err)
	if p.WantPlanned(whole, "long", "+    setting 14999 is on\n"); !cut.Truncated || len(p.PlanPages()) != 1 {
		t.Errorf("truncated is %t, with the pages %v", cut.Truncated, p.PlanPages())
	}
	if p.approveAndAwait(cut); len(p.PlanPages()) > 0 {
		t.Errorf("the pages %v outlast their plan", p.PlanPages())
	}
}
