package depgraph

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

// app describes a node. spec and status are the insides of YAML flow maps.
type app struct{ kind, name, parent, spec, status string }

const (
	isReady      = "observedGeneration: 2, conditions: [{type: Ready, status: 'True'}]"
	isSuspended  = "observedGeneration: 2, conditions: [{type: Ready, status: 'True'}, {type: Suspended, status: 'True'}]"
	isUnobserved = "observedGeneration: 2, conditions: [{type: Ready, status: 'True'}, {type: Healthy, status: Unknown, reason: Unobserved}]"
	readsVars    = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
	readsValues  = "valuesFrom: [{kind: ConfigMap, name: vars}]"
)

func (a app) object(t *testing.T) *unstructured.Unstructured {
	t.Helper()
	if a.kind == "" {
		a.kind = "Kustomization"
	}
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, `{apiVersion: x/v1, kind: %s, spec: {%s}, status: {%s}, metadata: {name: %s, namespace: ns,
  generation: 2, labels: {kustomize.fairlead.dev/name: %q, kustomize.fairlead.dev/namespace: ns}}}`, a.kind, a.spec, a.status, a.name, a.parent))
	obj := &unstructured.Unstructured{}
	if err == nil {
		err = obj.UnmarshalJSON(text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return obj
}

func after(names ...string) string {
	return "dependsOn: [{name: " + strings.Join(names, "}, {name: ") + "}]"
}

func TestWhetherADependencyHasAppliedAnArtifact(t *testing.T) {
	const repo, applied = "sourceRef: {kind: GitRepository, name: repo}", isReady + ", lastAppliedRevision: b"
	self := Dependant{Source: sources.Ref{Kind: "GitRepository", Namespace: "ns", Name: "repo"}, Artifact: core.Artifact{Revision: "b", Digest: "d"}}
	for name, c := range map[string]struct {
		dependency app
		want       string
	}{
		"at the revision":           {app{spec: repo, status: applied}, ""},
		"at another revision":       {app{spec: repo, status: isReady + ", lastAppliedRevision: a"}, "has not applied revision b yet"},
		"with other content":        {app{spec: repo, status: applied + ", lastAppliedArtifactDigest: c"}, "has not applied revision b yet"},
		"of another source":         {app{spec: "sourceRef: {kind: GitRepository, name: other}", status: isReady}, ""},
		"without a status":          {app{spec: repo}, "is not ready"},
		"ready for an older spec":   {app{spec: repo, status: strings.Replace(applied, "2", "1", 1)}, "is not ready"},
		"a release at the revision": {app{kind: "HelmRelease", spec: "chart: {spec: {" + repo + "}}", status: isReady + ", lastAppliedSourceRevision: b"}, ""},
		"a release that is behind":  {app{kind: "HelmRelease", spec: "chart: {spec: {" + repo + "}}", status: isReady}, "has not applied revision b yet"},
	} {
		c.dependency.name = "dependency"
		if got := judge(project(c.dependency.object(t)), self); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhetherADependencyVouchesForNewSettings(t *testing.T) {
	const current, stale = ", readySettings: now", ", readySettings: before"
	const behind, blind = "has not become ready", "does not follow"
	self := project(app{name: "prod", parent: "root", spec: after("staging") + ", " + readsVars}.object(t))
	for name, c := range map[string]struct {
		dependency app
		want       string
	}{
		"ready with its settings":              {app{name: "staging", spec: readsVars, status: isReady + current}, ""},
		"ready with older ones":                {app{name: "staging", spec: readsVars, status: isReady + stale}, behind},
		"unrelated, with older ones":           {app{name: "staging", status: isReady + stale}, behind},
		"not ready":                            {app{name: "staging", status: "observedGeneration: 2" + current}, "is not ready"},
		"suspended, with a shared ConfigMap":   {app{name: "staging", spec: readsVars, status: isSuspended + current}, blind},
		"suspended, under the same parent":     {app{name: "staging", parent: "root", status: isSuspended + current}, blind},
		"suspended and unrelated":              {app{name: "staging", parent: "other", status: isSuspended + current}, ""},
		"unobserved":                           {app{name: "staging", spec: readsVars, status: isUnobserved + current}, blind},
		"an old status, related":               {app{name: "staging", spec: readsVars, status: isReady}, behind},
		"an old status, unrelated":             {app{name: "staging", status: isReady}, ""},
		"further up, with older ones":          {app{kind: "HelmRelease", name: "dev", spec: readsValues, status: isReady + stale}, behind},
		"further up, suspended since it tried": {app{name: "dev", spec: readsVars, status: isSuspended + current}, ""},
	} {
		if got := judgeSettings(self, project(c.dependency.object(t)), "now"); !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhoHasToTryNewSettingsFirst(t *testing.T) {
	const child = "inventory: {entries: [{id: ns_%s_kustomize.fairlead.dev_Kustomization}]}"
	const byExpression = "dependsOn: [{name: dev, readyExpr: 'true'}]"
	for name, c := range map[string]struct {
		others []app
		want   string
	}{
		"a dependency":                  {[]app{{name: "staging"}}, "staging"},
		"a chain with a shared input":   {[]app{{name: "staging", spec: after("dev")}, {name: "dev", spec: readsVars}}, "staging dev"},
		"a chain under one parent":      {[]app{{name: "staging", spec: after("dev")}, {name: "dev", parent: "root"}}, "staging dev"},
		"a chain that is unrelated":     {[]app{{name: "staging", spec: after("dev")}, {name: "dev", parent: "other"}}, "staging"},
		"a chain through a readyExpr":   {[]app{{name: "staging", spec: byExpression}, {name: "dev", spec: readsVars}}, "staging"},
		"a chain that ends in nothing":  {[]app{{name: "staging", spec: after("gone")}}, "staging"},
		"a parent that does not wait":   {[]app{{name: "staging", status: fmt.Sprintf(child, "prod")}}, "staging"},
		"a parent that waits":           {[]app{{name: "staging", spec: "wait: true", status: fmt.Sprintf(child, "prod")}}, ""},
		"one that checks the dependant": {[]app{{name: "staging", spec: "healthChecks: [{kind: Kustomization, name: prod}]"}}, ""},
		"one whose child comes later": {[]app{
			{name: "staging", spec: "wait: true", status: fmt.Sprintf(child, "late")}, {name: "late", spec: after("prod")},
		}, ""},
		"one behind a parent that waits": {[]app{
			{name: "staging", spec: after("root")}, {name: "root", spec: "wait: true, " + readsVars, status: fmt.Sprintf(child, "prod")},
		}, ""},
	} {
		self := project(app{name: "prod", parent: "root", spec: after("staging") + ", " + readsVars}.object(t))
		nodes := map[Ref]*Node{self.Ref: self}
		for _, other := range c.others {
			node := project(other.object(t))
			nodes[node.Ref] = node
		}
		var got []string
		for _, node := range goFirst(self, nodes) {
			got = append(got, node.Name)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %q", name, got, c.want)
		}
	}
}

func TestTheOrderInWhichAParentWritesItsChildren(t *testing.T) {
	reads := func(name string) string {
		return "valuesFrom: [{kind: Secret, name: " + name + "}, {kind: ConfigMap, name: vars}]"
	}
	var children []*unstructured.Unstructured
	for _, child := range []app{
		{kind: "HelmRelease", name: "prod", spec: reads("prod") + ", dependsOn: [{name: dev}, {kind: Kustomization, name: staging}, {name: outside}]"},
		{name: "staging", spec: "dependsOn: [{kind: HelmRelease, name: dev}]"},
		{kind: "HelmRelease", name: "dev", spec: reads("dev")},
		{name: "loop", spec: after("loop")},
	} {
		children = append(children, child.object(t))
	}
	order := OrderOf(children)
	var turns []int
	for _, id := range []manifest.ID{
		{Kind: "Secret", Name: "dev"},
		{Group: "helm.fairlead.dev", Kind: "HelmRelease", Name: "dev"},
		{Group: "kustomize.fairlead.dev", Kind: "Kustomization", Name: "staging"},
		{Kind: "Secret", Name: "prod"},
		{Group: "helm.fairlead.dev", Kind: "HelmRelease", Name: "prod"},
		{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease", Name: "dev"},
	} {
		id.Namespace = "ns"
		turns = append(turns, order.Turn(id))
	}
	if !slices.IsSorted(turns) || len(slices.Compact(slices.Clone(turns))) != len(turns) {
		t.Errorf("the turns %v do not rise", turns)
	}
	if turn := order.Turn(manifest.ID{Kind: "ConfigMap", Namespace: "ns", Name: "vars"}); turn != 0 {
		t.Errorf("a shared ConfigMap waits for turn %d", turn)
	}
	if order := OrderOf(children[2:3]); len(order) > 0 {
		t.Errorf("children without dependencies are ordered: %v", order)
	}
}
