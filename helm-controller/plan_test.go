package main

import (
	"fmt"
	"strings"
	"testing"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/testing/testenv"
)

// approveAndAwait approves a plan, and waits until it is carried out.
func (p *project) approveAndAwait(plan *core.Plan) {
	p.t.Helper()
	p.approve(plan.ID)
	p.await("app", ready, synced, func(hr *helmv1.HelmRelease) error {
		if hr.Status.Plan != nil {
			return fmt.Errorf("plan %s has not ended", hr.Status.Plan.ID)
		}
		return nil
	})
}

// planFor sets the values of a release in Manual mode, and returns its plan.
func (p *project) planFor(spec string) *core.Plan {
	p.t.Helper()
	p.declare("app", manual+spec)
	return p.await("app", outOfSync("AwaitingApproval")).Status.Plan
}

func TestAPlanShowsEachChangeInItsContext(t *testing.T) {
	chart := files{}
	for name, c := range testenv.PlanCases() {
		chart["chart/templates/case-"+name+".yaml"] = "{{ if .Values.after }}\n" + c.After + "\n{{ else }}\n" + c.Before + "\n{{ end }}"
	}
	p := parallelProject(t, app(chart))
	p.approveAndAwait(p.planFor(""))
	plan := p.planFor("values: {after: true}")
	for name, c := range testenv.PlanCases() {
		p.WantPlanned(plan, name, c.Diff)
	}
	if shown := fmt.Sprint(p.await("app").Status.Conditions); strings.Contains(shown, "stale") {
		t.Errorf("the status tells of the used approval: %s", shown)
	}
}

func TestAChangeOfOnlyATestOrDeleteHookNeedsApproval(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/later.yaml": `{{ range $event, $value := .Values.later }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $event }}, annotations: {helm.sh/hook: {{ $event }}}}, data: {run: {{ $value }}}}
{{ end }}`}))
	p.release("")
	for _, c := range []struct {
		values, name string
		shown        []string
	}{
		{"later: {test: one}", "test", []string{"a hook for test", "+  run: one\n"}},
		{"later: {test: one, pre-delete: one}", "pre-delete", []string{"a hook for pre-delete", "+  run: one\n"}},
		{"later: {test: one, pre-delete: two}", "pre-delete", []string{"-  run: one\n+  run: two\n"}},
		{"later: {test: one}", "pre-delete", []string{"no longer a hook for pre-delete"}},
	} {
		plan := p.planFor("values: {" + c.values + "}")
		if p.WantPlanned(plan, c.name, c.shown...); len(plan.Objects) != 1 {
			t.Errorf("plan: %+v", plan)
		}
		p.approveAndAwait(plan)
	}
}

func TestAPlanShowsHooksAndCRDsButNoneOfTheirSecrets(t *testing.T) {
	const annotations = "annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}"
	p := parallelProject(t, app(files{
		"chart/crds/widgets.yaml": crd("widgets", "Widget", "first"),
		"chart/templates/hooks.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: login, ` + annotations + `}, stringData: {key: planted-hook}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: migrate, ` + annotations + `}, data: {own: planted-hook, step: {{ .Values.value }},
  found: {{ (lookup "v1" "Secret" .Release.Namespace "existing").data.key | b64dec }}}}`,
	}))
	p.Kubectl("create", "secret", "generic", "existing", "--from-literal=key=planted-lookup")
	const spec = "upgrade: {crds: CreateReplace}\n"
	first := p.planFor(spec)
	p.WantPlanned(first, p.Fill("widgets.@NS@.test"), "+kind: CustomResourceDefinition")
	p.WantPlanned(first, "migrate", "a hook for pre-install,pre-upgrade", "+  step: default\n")
	p.approveAndAwait(first)

	p.commit(files{"chart/crds/widgets.yaml": crd("widgets", "Widget", "second"), "chart/values.yaml": "value: next"})
	second := p.await("app", outOfSync("AwaitingApproval")).Status.Plan
	p.WantPlanned(second, p.Fill("widgets.@NS@.test"), "first", "second")
	p.WantPlanned(second, "migrate", "-  step: default\n+  step: next\n")
	p.WantPlanned(second, "login", "runs again unchanged")
	if shown := fmt.Sprint(first.Objects, second.Objects); strings.Contains(shown, "planted") {
		t.Errorf("a secret shows: %s", shown)
	}
}
