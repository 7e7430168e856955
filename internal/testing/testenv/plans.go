package testenv

import (
	"fmt"
	"strings"

	"k8s.io/client-go/dynamic"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/planpages"
)

// PlanCase is a change that a plan of either kind has to show well.
type PlanCase struct {
	// Before and After are manifests, and Diff is a part of the diff between them.
	Before, After, Diff string
}

// PlanCases are changes that a list of changed fields would hide or blow up.
func PlanCases() map[string]PlanCase {
	var lines strings.Builder
	for i := 1; i <= 60; i++ {
		fmt.Fprintf(&lines, `setting %d is on\n`, i)
	}
	long := `{apiVersion: v1, kind: ConfigMap, metadata: {name: long, namespace: @NS@}, data: {conf: "` + lines.String() + `"}}`
	const policy = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: policy, namespace: @NS@},
  spec: {podSelector: {}, policyTypes: [Ingress]%s}}`
	const pod = `{apiVersion: v1, kind: PodTemplate, metadata: {name: pod, namespace: @NS@}, template: {spec: {containers: [{name: web, image: web,
  env: [%s{name: A, value: a}, {name: B, value: b}, {name: C, value: c}, {name: D, value: d}]}]}}}`
	return map[string]PlanCase{
		"long": {long, strings.Replace(long, "41 is on", "41 is off", 1),
			"     setting 40 is on\n-    setting 41 is on\n+    setting 41 is off\n     setting 42 is on\n"},
		"policy": {fmt.Sprintf(policy, ""), fmt.Sprintf(policy, ", ingress: [{}]"), " spec:\n+  ingress:\n+  - {}\n   podSelector: {}\n"},
		"pod": {fmt.Sprintf(pod, ""), fmt.Sprintf(pod, "{name: NEW, value: a}, "),
			"       env:\n+      - name: NEW\n+        value: a\n       - name: A\n         value: a\n       - name: B\n"},
	}
}

// WantPlanned checks that plan lists an object of a name, and that what it says of it has all fragments.
func (s *Space) WantPlanned(plan *core.Plan, name string, fragments ...string) {
	s.t.Helper()
	for _, object := range plan.Objects {
		if object.Name == name && containsAll(fmt.Sprint(object), fragments) {
			return
		}
	}
	s.t.Errorf("want %s with %q in the plan %.3000s", name, fragments, fmt.Sprint(plan.Objects))
}

// WholePlan reads the plan of an app as the CLI does.
func (s *Space) WholePlan(app core.Deliverer) (*core.Plan, error) {
	return planpages.Read(s.t.Context(), dynamic.NewForConfigOrDie(s.env.Config), s.Namespace, app.Delivery())
}

// PlanPages returns the names of the namespace's PlanPages.
func (s *Space) PlanPages() []string {
	return strings.Fields(s.Kubectl("get", "planpages", "-o", "name"))
}
