package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/testing/testenv"
)

const otherConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}"

func TestAReleaseIsInstalledUpgradedAndUninstalled(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("values: {value: one, more: [" + otherConfigMap + "]}")
	p.WantField("ConfigMap/config", "data.value", "one")
	p.AwaitEvent("app", "InstallSucceeded", "app@1.0.0")

	p.release("{values: {value: two}, maxHistory: 2}")
	p.WantAbsent("ConfigMap/other")
	p.wantHistory("superseded", "deployed")
	if values := p.run("helm", "get", "values", "app", "--output=yaml"); values != "value: two\n" {
		t.Errorf("helm get values gives %q", values)
	}

	// Helm would keep the old values if it were given none.
	p.release("maxHistory: 2")
	p.WantField("ConfigMap/config", "data.value", "default")
	p.wantHistory("superseded", "deployed")

	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.WantAbsent("ConfigMap/config")
	p.WantAbsent("HelmChart/@NS@-app")
	p.WantAbsent("Secret/sh.helm.release.v1.app.v3")
}

func TestTheManifestEqualsThatOfHelmInstall(t *testing.T) {
	p := parallelProject(t, app(files{
		"values.yaml":               "value: 12345678\nextra: {list: [1, 2.5, null]}\nimage: web\n",
		"chart/templates/info.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: info}, data: {kube: {{ quote .Capabilities.KubeVersion }}, service: {{ .Release.Service }}, apps: \"{{ .Capabilities.APIVersions.Has \"apps/v1/Deployment\" }}\"}}\n",
	}))
	p.run("helm", "install", "app", "./chart", "--values=values.yaml")
	want := p.run("helm", "get", "manifest", "app")
	p.run("helm", "uninstall", "app")

	p.release("{install: {disableWait: true}, values: {value: 12345678, extra: {list: [1, 2.5, null]}, image: web}}")
	if got := p.run("helm", "get", "manifest", "app"); strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(want), " ") {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAChartInGitIsFollowedByContent(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.commit(files{"readme.md": "unrelated"})
	p.await("app", p.current)
	p.wantHistory("deployed")

	p.commit(files{"chart/values.yaml": "value: same version\n"})
	p.await("app", p.current)
	p.WantField("ConfigMap/config", "data.value", "same version")
}

func TestChartsFromARegistry(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.push("1.2.3")
	p.Apply(fmt.Sprintf(`{apiVersion: source.fairlead.dev/v1, kind: OCIRepository, metadata: {name: chart, namespace: @NS@}, spec: {interval: 1h, insecure: true,
  url: "oci://%s/@NS@/app", ref: {tag: 1.2.3}, layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}}}`, registry.Host))
	p.release("chartRef: {kind: OCIRepository, name: chart}")
	p.WantField("ConfigMap/config", "metadata.labels.chart", "app-1.2.3")

	p.push("1.3.0")
	p.Apply(fmt.Sprintf(`{apiVersion: source.fairlead.dev/v1, kind: HelmRepository, metadata: {name: charts, namespace: @NS@}, spec: {type: oci, insecure: true, url: "oci://%s/@NS@"}}`, registry.Host))
	const fromRepository = "chart: {spec: {chart: app, sourceRef: {kind: HelmRepository, name: charts}%s}}"
	p.release(fmt.Sprintf(fromRepository, ""))
	p.WantField("ConfigMap/config", "metadata.labels.chart", "app-1.3.0")
	p.reconcileNow()

	p.declare("app", fmt.Sprintf(fromRepository, ", version: 9.9.9"))
	p.await("app", failing(core.SourceNotReadyReason, "9.9.9"))
	p.wantHistory("superseded", "deployed")
	p.AwaitEvent("app", "Warning", "9.9.9")
	if warnings := p.CountEvents("app", "Warning FloatingVersion"); warnings != 1 {
		t.Errorf("%d warnings of the floating version, want 1", warnings)
	}
}

func TestBadInputLeavesTheReleaseAlone(t *testing.T) {
	for name, c := range map[string]struct {
		change files
		spec   string
		want   expectation
	}{
		"a template error":   {change: files{"chart/templates/bad.yaml": "{{ .Values.no.such }}"}, want: failing("UpgradeFailed", "templates/bad.yaml", "nil pointer")},
		"a schema error":     {change: files{"chart/values.schema.json": `{"properties": {"value": {"type": "integer"}}}`}, want: failing("UpgradeFailed", "schema", "value")},
		"a missing Secret":   {spec: "valuesFrom: [{kind: Secret, name: nowhere}]", want: failing("ValuesFailed", "nowhere", "not found")},
		"a missing chart":    {spec: "chart: {spec: {chart: ./typo, sourceRef: {kind: GitRepository, name: repo}}}", want: failing(core.SourceNotReadyReason, "typo")},
		"a patch that fails": {spec: `postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: '[{"op": "remove", "path": "/no"}]'}]}}]`, want: failing("UpgradeFailed", "postRenderers[0]")},
		"a bad expression":   {spec: "healthCheckExprs: [{apiVersion: v1, current: '('}]", want: failing(meta.InvalidCELExpressionReason)},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t, app(nil))
			p.release("upgrade: {remediation: {retries: 1}}")
			if c.change != nil {
				p.commit(c.change)
			} else {
				p.declare("app", c.spec)
			}
			p.await("app", c.want)
			p.wantHistory("deployed")
			p.Live("ConfigMap/config")
		})
	}
}

func TestPostRenderersAndCommonMetadata(t *testing.T) {
	p := parallelProject(t, app(nil))
	const base = "values: {image: 'web:1'}\ninstall: {disableWait: true}\nupgrade: {disableWait: true}\n"
	p.release(base)
	p.release(base + `
commonMetadata: {labels: {team: blue}, annotations: {count: "1"}}
postRenderers:
- kustomize:
    images: [{name: web, newTag: "2"}]
    patches: [{target: {kind: ConfigMap}, patch: '[{"op": "add", "path": "/data/patched", "value": "yes"}]'}]`)
	p.WantField("ConfigMap/config", "data.patched", "yes")
	p.WantField("Deployment/web", "metadata.labels.team", "blue")
	p.WantField("ConfigMap/config", "metadata.annotations.count", "1")
	p.finishRollout("web:2")
	p.wantHistory("superseded", "deployed")
}

func crd(plural, kind, description string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.@NS@.test, annotations: {note: %[3]s}},
  spec: {group: @NS@.test, names: {kind: %[2]s, plural: %[1]s}, scope: Namespaced,
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, plural, kind, description)
}

func TestCRDPolicies(t *testing.T) {
	p := parallelProject(t, app(files{
		"chart/Chart.yaml":                   "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]\n",
		"chart/crds/widgets.yaml":            crd("widgets", "Widget", "first"),
		"chart/templates/widget.yaml":        "{{ if .Capabilities.APIVersions.Has \"@NS@.test/v1\" }}{apiVersion: @NS@.test/v1, kind: Widget, metadata: {name: w}}{{ end }}",
		"chart/charts/sub/Chart.yaml":        "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"chart/charts/sub/crds/gadgets.yaml": crd("gadgets", "Gadget", "first"),
	}))
	const widgets, disabled = "CustomResourceDefinition/widgets.@NS@.test", "values: {sub: {enabled: false}}\n"
	p.release(disabled)
	p.Live("Widget/w")
	p.WantAbsent("CustomResourceDefinition/gadgets.@NS@.test")

	p.commit(files{"chart/crds/widgets.yaml": crd("widgets", "Widget", "second")})
	p.await("app", p.current)
	p.WantField(widgets, "metadata.annotations.note", "first")

	p.release(disabled + "upgrade: {crds: CreateReplace}")
	p.commit(files{"chart/crds/widgets.yaml": crd("widgets", "Widget", "third")})
	p.await("app", p.current)
	p.WantField(widgets, "metadata.annotations.note", "third")

	// Helm alone cannot uninstall a release with an object whose kind is gone.
	p.Delete(widgets)
	p.AwaitGone(widgets)
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.WantAbsent("ConfigMap/config")
}

func hookJob(event string) string {
	return `{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: "` + event + `"}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: hook}]}}}}`
}

// endHook stands in for the Job's controller, once a Job is there that has not ended.
func (p *project) endHook(namespace string, succeed bool) {
	p.t.Helper()
	conditions := `"conditions":[{"type":"FailureTarget","status":"True"},{"type":"Failed","status":"True","reason":"BackoffLimitExceeded"}]`
	if succeed {
		conditions = `"completionTime":"2030-01-01T00:00:00Z","conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]`
	}
	testenv.Eventually(p.t, func() error {
		if jobs := env.Kubectl(p.t, "-n", namespace, "get", "jobs", "-o=jsonpath={range .items[*]}{.metadata.name}{.status.startTime}{end}"); jobs != "hook" {
			return fmt.Errorf("no running hook: %q", jobs)
		}
		return nil
	})
	env.Kubectl(p.t, "-n", namespace, "patch", "job", "hook", "--subresource=status", "--type=merge", "-p", `{"status":{"startTime":"2030-01-01T00:00:00Z",`+conditions+`}}`)
}

func TestHooksWaitForTheirTurn(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/hook.yaml": hookJob("post-install,pre-upgrade")}))
	p.declare("app", "values: {image: 'web:1'}")
	p.await("app", progressing("Deployment/"))
	p.WantAbsent("Job/hook")
	p.finishRollout("web:1")
	p.endHook(p.Namespace, true)
	p.await("app", ready)

	p.declare("app", "values: {image: 'web:2'}")
	p.endHook(p.Namespace, false)
	p.await("app", failing("UpgradeFailed", "pre-upgrade", "Job/", "BackoffLimitExceeded"), stalled)
	p.WantField("Deployment/web", "metadata.generation", "1")
}

func TestALongNameIsShortenedAlikeForInstallTestAndUninstall(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/test.yaml": hookJob("test")}))
	name, target := strings.Repeat("long", 10), p.Namespace+"-target"
	p.declare(name, "{targetNamespace: "+target+", install: {createNamespace: true}, test: {enable: true}}")
	p.endHook(target, true)
	hr := p.await(name, ready, condition(helmv1.TestSuccessCondition, metav1.ConditionTrue, ""))
	if listed := strings.TrimSpace(p.run("helm", "list", "--short")); listed != hr.Status.ReleaseName || len(listed) != 53 {
		t.Errorf("helm lists %q, and the status says %q", listed, hr.Status.ReleaseName)
	}
	p.Delete("HelmRelease/" + name)
	p.AwaitGone("HelmRelease/" + name)
	if left := p.run("helm", "list", "--short") + env.Kubectl(t, "-n", target, "get", "configmaps", "-o=name"); left != "" {
		t.Errorf("left: %s", left)
	}
	p.Live("Namespace/" + target)
}

func TestSuspensionAndTheForceAnnotation(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.Annotate("HelmRelease/app", helmv1.ForceUpgradeAnnotation, "1")
	p.AwaitEvent("app", "UpgradeSucceeded")

	p.Annotate("HelmRelease/app", core.SuspendAnnotation, "why")
	p.await("app", condition(core.SuspendedCondition, metav1.ConditionTrue, "", "why"))
	p.commit(files{"chart/values.yaml": "value: waiting\n"})
	p.AwaitField("HelmChart/@NS@-app", "status.observedSourceArtifactRevision", p.revision)
	p.wantHistory("superseded", "deployed")
	p.Annotate("HelmRelease/app", core.SuspendAnnotation, testenv.Removed)
	p.await("app", p.current)
	p.WantField("ConfigMap/config", "data.value", "waiting")

	p.Annotate("HelmRelease/app", core.SuspendAnnotation, "why")
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.Live("ConfigMap/config")
}

func TestOrderingAcrossKinds(t *testing.T) {
	p := parallelProject(t, app(files{
		"before/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: before, namespace: @NS@}}",
		"after/a.yaml":  "{apiVersion: v1, kind: ConfigMap, metadata: {name: after, namespace: @NS@}}",
	}))
	kustomization := func(name, dependsOn string) {
		p.Apply(fmt.Sprintf(`{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: %[1]s, namespace: @NS@},
  spec: {interval: 1h, prune: true, path: %[1]s, sourceRef: {kind: GitRepository, name: repo}, dependsOn: [%[2]s]}}`, name, dependsOn))
	}
	kustomization("after", "{kind: HelmRelease, name: app}")
	p.declare("app", "dependsOn: [{kind: Kustomization, name: before}]")
	p.await("app", failing(meta.DependencyNotReadyReason, "Kustomization/"+p.Namespace+"/before"))
	p.WantAbsent("ConfigMap/config")
	p.WantAbsent("ConfigMap/after")

	kustomization("before", "{name: after}")
	p.await("app", failing(core.DependencyCycleReason, "HelmRelease/", "/before -> ", "/after -> "))
	kustomization("before", "")
	p.await("app", ready)
	p.AwaitField("ConfigMap/after", "kind", "ConfigMap")

	p.commit(files{"chart/values.yaml": "value: next\n"})
	p.AwaitField("Kustomization/after", "status.lastAppliedRevision", p.revision)
	p.WantField("ConfigMap/config", "data.value", "next")
}

func TestAnUpgradeMayDropAKindThatIsNoLongerServed(t *testing.T) {
	p := parallelProject(t, app(files{"chart/crds/relics.yaml": crd("relics", "Relic", "first")}))
	const definition, relic = "CustomResourceDefinition/relics.@NS@.test", "more: [{apiVersion: @NS@.test/v1, kind: Relic, metadata: {name: r}}]"
	p.release("values: {" + relic + "}")
	p.Delete(definition)
	p.AwaitGone(definition)
	p.release("values: {value: without}")
	p.WantField("ConfigMap/config", "data.value", "without")

	p.declare("app", "values: {"+relic+"}")
	p.await("app", failing("UpgradeFailed", "no matches for kind"))
}

func TestATemplateCanLookUpLiveObjects(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/copy.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: copy},
  data: {seen: {{ dig "data" "value" "nothing" (lookup "v1" "ConfigMap" .Release.Namespace "config") }}}}`}))
	p.release("values: {value: first}")
	p.WantField("ConfigMap/copy", "data.seen", "nothing")
	p.release("values: {value: second}")
	p.WantField("ConfigMap/copy", "data.seen", "first")
}

func TestAHookPodIsAwaitedUntilItEndsAndThenDeleted(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/hook.yaml": `{apiVersion: v1, kind: Pod, spec: {restartPolicy: Never, containers: [{name: main, image: hook}]},
  metadata: {name: hook, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}}}`}))
	p.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: @NS@}}")
	p.declare("app", "")
	p.AwaitField("Pod/hook", "kind", "Pod")
	p.SetStatus("Pod/hook", `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	p.await("app", progressing("Pod/"))
	p.WantAbsent("ConfigMap/config")
	p.SetStatus("Pod/hook", "{phase: Succeeded}")
	p.await("app", ready)
	p.WantAbsent("Pod/hook")
}
