package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

const (
	kustomizationKind = "Kustomization"
	helmReleaseKind   = "HelmRelease"
)

// stages has a folder and a chart that each make a Deployment named after the stage, with an image from a variable.
var stages = func() files {
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: "%[1]s", namespace: @NS@}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "%[2]s"}]}}}}`
	return files{
		"stage/web.yaml":           fmt.Sprintf(deployment, "${stage}", "${image}"),
		"chart/Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/templates/web.yaml": fmt.Sprintf(deployment, "{{ .Release.Name }}", "{{ .Values.image }}"),
	}
}()

// stage is a Kustomization or HelmRelease that takes its image inline, from a ConfigMap or Secret, or both. Then inline wins.
type stage struct{ kind, name, image, from string }

func (s stage) manifest(dependsOn ...stage) string {
	var dependencies []string
	for _, other := range dependsOn {
		dependencies = append(dependencies, fmt.Sprintf("{kind: %s, name: %s}", other.kind, other.name))
	}
	var inline, from string
	if s.image != "" {
		inline = "image: " + s.image
	}
	if kind, name, found := strings.Cut(s.from, "/"); found {
		from = fmt.Sprintf("{kind: %s, name: %s%s}", kind, name, map[string]string{helmReleaseKind: ", valuesKey: values"}[s.kind])
	}
	const source = "sourceRef: {kind: GitRepository, name: repo}"
	group, spec := "helm", fmt.Sprintf("chart: {spec: {chart: ./chart, %s}}, values: {%s}, valuesFrom: [%s]", source, inline, from)
	if s.kind == kustomizationKind {
		group = "kustomize"
		spec = fmt.Sprintf("%s, path: stage, prune: true, wait: true, postBuild: {substitute: {stage: %s, %s}, substituteFrom: [%s]}", source, s.name, inline, from)
	}
	return fmt.Sprintf("{apiVersion: %s.fairlead.dev/v1, kind: %s, metadata: {name: %s, namespace: @NS@}, spec: {interval: 1h, dependsOn: [%s], %s}}\n",
		group, s.kind, s.name, strings.Join(dependencies, ", "), spec)
}

// variables is a ConfigMap or Secret that gives both kinds an image.
func variables(ref, image string) string {
	kind, name, _ := strings.Cut(ref, "/")
	field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	entries := fmt.Sprintf("{image: %[1]s, values: 'image: %[1]s'}", image)
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, namespace: @NS@}, %s: %s}\n", kind, name, field, entries)
}

func (p *project) hasImage(s stage, image string) error {
	if containers := p.Field("Deployment/"+s.name, "spec.template.spec.containers"); !strings.Contains(containers, "image:"+image+" ") {
		return fmt.Errorf("%s should have the image %s, but has %s", s.name, image, containers)
	}
	return nil
}

// rollOut stands in for the controller of a stage's Deployment, and waits until the stage is Ready.
func (p *project) rollOut(s stage, image string) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error { return p.hasImage(s, image) })
	p.SetStatus("Deployment/"+s.name, fmt.Sprintf(`{observedGeneration: %d, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
  conditions: [{type: Progressing, status: "True", reason: NewReplicaSetAvailable}, {type: Available, status: "True"}]}`, p.Live("Deployment/"+s.name).GetGeneration()))
	p.awaitReady(s, metav1.ConditionTrue, "")
}

func (p *project) awaitReady(s stage, status metav1.ConditionStatus, reason string, fragments ...string) {
	p.t.Helper()
	if s.kind == helmReleaseKind {
		p.await(s.name, condition(meta.ReadyCondition, status, reason, fragments...))
	} else {
		testenv.Await(p.Space, s.name, testenv.Condition[*kustomizev1.Kustomization](meta.ReadyCondition, status, reason, fragments...))
	}
}

// wantWaiting expects a stage to wait for a dependency, and to keep its image meanwhile.
func (p *project) wantWaiting(s stage, image string, fragments ...string) {
	p.t.Helper()
	p.awaitReady(s, metav1.ConditionFalse, meta.DependencyNotReadyReason, fragments...)
	check(p.t, p.hasImage(s, image))
}

func forEachPairOfKinds(t *testing.T, test func(p *project, staging, prod stage)) {
	t.Parallel()
	for _, first := range []string{kustomizationKind, helmReleaseKind} {
		for _, second := range []string{kustomizationKind, helmReleaseKind} {
			t.Run(second+" after "+first, func(t *testing.T) {
				test(parallelProject(t, stages), stage{kind: first, name: "staging"}, stage{kind: second, name: "prod"})
			})
		}
	}
}

func TestASharedVariableReachesADependantLast(t *testing.T) {
	forEachPairOfKinds(t, func(p *project, staging, prod stage) {
		staging.from, prod.from = "ConfigMap/vars", "ConfigMap/vars"
		p.Apply(variables("ConfigMap/vars", "v1"))
		p.Apply(staging.manifest())
		p.Apply(prod.manifest(staging))
		p.rollOut(staging, "v1")
		p.rollOut(prod, "v1")

		p.Apply(variables("ConfigMap/vars", "v2"))
		p.wantWaiting(prod, "v1", "staging")
		p.rollOut(staging, "v2")
		p.rollOut(prod, "v2")

		p.Annotate(staging.kind+"/staging", core.SuspendAnnotation, "incident")
		p.Apply(variables("ConfigMap/vars", "v3"))
		p.wantWaiting(prod, "v2", "suspended")
		p.Annotate(staging.kind+"/staging", core.SuspendAnnotation, testenv.Removed)
		p.rollOut(staging, "v3")
		p.rollOut(prod, "v3")
	})
}

func TestVariablesUnderOneParentReachADependantLast(t *testing.T) {
	forEachPairOfKinds(t, func(p *project, staging, prod stage) {
		commit := func(stagingImage, prodImage string) {
			p.commit(files{"root/all.yaml": strings.Join([]string{
				prod.manifest(staging), variables("ConfigMap/prod", prodImage), staging.manifest(), variables("ConfigMap/staging", stagingImage),
			}, "---\n")})
		}
		staging.from, prod.from = "ConfigMap/staging", "ConfigMap/prod"
		commit("v1", "v1")
		p.Apply(`{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: root, namespace: @NS@},
  spec: {interval: 1h, prune: true, wait: true, path: root, sourceRef: {kind: GitRepository, name: repo}}}`)
		p.rollOut(staging, "v1")
		p.rollOut(prod, "v1")
		promote := func(from, to string) {
			p.wantWaiting(prod, from, "staging")
			p.rollOut(staging, to)
			p.rollOut(prod, to)
		}

		commit("v2", "v2")
		promote("v1", "v2")
		staging.image = "v3"
		commit("v2", "v3")
		promote("v2", "v3")
		staging.image, prod.image = "v4", "v4"
		commit("v2", "v3")
		promote("v3", "v4")
		p.awaitReady(stage{kind: kustomizationKind, name: "root"}, metav1.ConditionTrue, "")
	})
}

func TestASharedSecretPassesThroughAChain(t *testing.T) {
	p := parallelProject(t, stages)
	dev, prod := stage{helmReleaseKind, "dev", "", "Secret/vars"}, stage{kustomizationKind, "prod", "", "Secret/vars"}
	// The first reads nothing, and the second reads the Secret without being changed by it.
	between, pinned := stage{kustomizationKind, "between", "fixed", ""}, stage{helmReleaseKind, "pinned", "fixed", "Secret/vars"}
	for _, manifest := range []string{variables("Secret/vars", "image-1"), dev.manifest(), between.manifest(dev), pinned.manifest(), prod.manifest(between, pinned)} {
		p.Apply(manifest)
	}
	p.rollOut(dev, "image-1")
	p.rollOut(between, "fixed")
	p.rollOut(pinned, "fixed")
	p.rollOut(prod, "image-1")

	p.Apply(variables("Secret/vars", "image-2"))
	p.wantWaiting(prod, "image-1", "/dev")
	// A new version with the same content must not leave anybody waiting.
	p.Annotate("Secret/vars", "note", "rotated")
	p.rollOut(dev, "image-2")
	p.rollOut(prod, "image-2")
}

func TestADependantWaitsForThePlanOfItsDependency(t *testing.T) {
	p := parallelProject(t, stages)
	staging, prod := stage{kustomizationKind, "staging", "", "ConfigMap/vars"}, stage{helmReleaseKind, "prod", "", "ConfigMap/vars"}
	for _, manifest := range []string{variables("ConfigMap/vars", "v1"), staging.manifest(), prod.manifest(staging)} {
		p.Apply(manifest)
	}
	p.rollOut(staging, "v1")
	p.rollOut(prod, "v1")
	p.Patch("Kustomization/staging", "someone", "spec: {sync: {mode: Manual}}")
	p.awaitReady(staging, metav1.ConditionTrue, "")

	p.Apply(variables("ConfigMap/vars", "v2"))
	p.AwaitField("Kustomization/staging", "status.plan.counts.change", "1")
	p.wantWaiting(prod, "v1", "staging")
	p.Annotate("Kustomization/staging", core.ApproveAnnotation, p.Field("Kustomization/staging", "status.plan.id"))
	p.rollOut(staging, "v2")
	p.rollOut(prod, "v2")
}

func TestAChartWritesADependencyBeforeItsDependant(t *testing.T) {
	staging, prod := stage{kustomizationKind, "staging", "{{ .Values.value }}", ""}, stage{kustomizationKind, "prod", "", "ConfigMap/prod"}
	p := parallelProject(t, app(files{"chart/templates/children.yaml": strings.Join([]string{
		prod.manifest(staging), variables("ConfigMap/prod", "{{ .Values.value }}"), staging.manifest(),
	}, "---\n")}))
	p.release(noWait)
	before := len(p.requests())
	p.release(noWait + "values: {value: next}")
	var written []string
	for _, request := range p.requests()[before:] {
		if request.IsWrite() && (request.Name == "staging" || request.Name == "prod") {
			written = append(written, request.Resource+"/"+request.Name)
		}
	}
	if got, want := strings.Join(written, " "), "kustomizations/staging configmaps/prod kustomizations/prod"; got != want {
		t.Errorf("wrote %s, want %s", got, want)
	}
}
