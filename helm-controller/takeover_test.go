package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
)

var adopted = condition(meta.ReadyCondition, metav1.ConditionTrue, "Adopted")

// volatile renders otherwise each time.
var volatile = files{"chart/templates/volatile.yaml": `apiVersion: v1
kind: Secret
metadata:
  name: volatile
  annotations:
stringData:
  random: {{ randAlpha 9 | quote }}
  time: {{ now | unixEpoch | quote }}
  action: "{{ .Release.Revision }} {{ .Release.IsInstall }}"
  found: {{ lookup "v1" "ConfigMap" .Release.Namespace "config" | empty | quote }}
`}

func patchingReplicas(count int) string {
	return fmt.Sprintf("postRenderers: [{kustomize: {patches: [{target: {kind: Deployment}, patch: '- {op: replace, path: /spec/replicas, value: %d}'}]}}]\n", count)
}

func TestAReleaseOfFluxIsAdoptedAsItIs(t *testing.T) {
	for name, settings := range map[string]string{
		"server-side":   "install: {disableWait: true}\n",
		"client-side":   "install: {disableWait: true, serverSideApply: false}\n",
		"post-rendered": patchingReplicas(2) + "commonMetadata: {labels: {team: a}, annotations: {owner: b}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t, app(volatile))
			settings += "upgrade: {disableWait: true}\ndriftDetection: {mode: enabled}\n"
			spec := settings + "values: {image: 'web:1', extra: {count: 3}}"
			p.releaseAsFlux("app", spec)
			random := p.Field("Secret/volatile", "data.random")

			p.declare("app", spec)
			p.await("app", adopted, synced)
			p.reconcileNow()
			p.wantHistory("deployed")
			p.WantField("Deployment/web", "metadata.generation", "1")
			p.WantField("Secret/volatile", "data.random", random)

			p.release(settings + "values: {image: 'web:1'}")
			p.WantField("ConfigMap/config", "data", "map[value:default]")
			if left := p.Field("ConfigMap/config", "metadata"); strings.Contains(left, "fluxcd") || strings.Contains(left, "helm-controller") {
				t.Errorf("the upgrade has left something of Flux's: %s", left)
			}
		})
	}
}

func TestAReleaseOfFluxThatDiffersIsUpgraded(t *testing.T) {
	const values = noWait + "values: {image: 'web:1'}\n"
	for name, c := range map[string]struct{ theirs, ours, replicas string }{
		"another patch":    {patchingReplicas(2), patchingReplicas(3), "3"},
		"a patch removed":  {patchingReplicas(2), "", "1"},
		"metadata removed": {"commonMetadata: {labels: {team: a}}", "", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t, app(volatile))
			p.releaseAsFlux("app", values+c.theirs)
			p.declareForFlux("app", "spec: {suspend: true}, status: {history: [{version: 1}], observedPostRenderersDigest: 'sha256:other'}")
			p.release(values + c.ours)
			p.wantHistory("superseded", "deployed")
			p.WantField("Deployment/web", "spec.replicas", c.replicas)
			p.WantField("Deployment/web", "metadata.labels.team", "<nil>")
		})
	}
}

func TestFluxsRecordVouchesForWhatCannotBeRenderedAgain(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/api.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: api},
  data: {served: "{{ .Capabilities.APIVersions.Has "@NS@.test/v1" }}"}}`}))
	const spec = "commonMetadata: {labels: {team: a}}"
	p.releaseAsFlux("app", spec)
	p.Apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.@NS@.test}, spec: {group: @NS@.test, scope: Namespaced,
  names: {plural: widgets, kind: Widget}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	digest := sha256.Sum256([]byte(`{"labels":{"team":"a"}}` + "\n"))
	p.declareForFlux("app", fmt.Sprintf("spec: {}, status: {history: [{version: 1}], observedCommonMetadataDigest: 'sha256:%x'}", digest))
	p.declare("app", spec)
	p.await("app", failing(core.OwnershipConflictReason))
	p.Kubectl("patch", "helmreleases.helm.toolkit.fluxcd.io", "app", "--type=merge", `--patch={"spec":{"suspend":true}}`)
	p.await("app", adopted, synced)
	p.wantHistory("deployed")
}

func TestAdoptionFindsAShortenedNameInAnotherNamespace(t *testing.T) {
	p := parallelProject(t, app(nil))
	name := strings.Repeat("long-", 11) + "name"
	spec := fmt.Sprintf("targetNamespace: @NS@\nstorageNamespace: %s\nupgrade: {preserveValues: true}\n", env.Namespace(t))
	p.releaseAsFlux(name, spec+"values: {extra: first}")
	p.releaseAsFlux(name, spec+"values: {value: second}")
	p.declare(name, spec+"values: {value: second}")
	hr := p.await(name, adopted, synced)
	if hr.Status.History[0].Version != 2 || len(hr.Status.ReleaseName) != 53 {
		t.Errorf("adopted revision %d of %s", hr.Status.History[0].Version, hr.Status.ReleaseName)
	}
}

func TestTestsThatHavePassedDoNotRunAgainOnAdoption(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/test.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: probe, annotations: {helm.sh/hook: test}}}"}))
	p.releaseAsFlux("app", "")
	p.run("helm", "test", "app")
	probe := p.Field("ConfigMap/probe", "metadata.uid")
	p.release("test: {enable: true}")
	p.WantField("ConfigMap/probe", "metadata.uid", probe)
}

func TestAReleaseIsLeftToFluxUnlessThatIsSuspended(t *testing.T) {
	p := parallelProject(t, app(nil))
	const theirs = "releaseName: app\nvalues: {value: theirs, extra: kept}"
	wantNotOurs := func() {
		t.Helper()
		p.await("app", failing(core.OwnershipConflictReason, "Flux's HelmRelease "+p.Namespace+"/old"))
		if marks := p.Field("ConfigMap/config", "metadata") + p.Field("Secret/sh.helm.release.v1.app.v1", "metadata.labels"); strings.Contains(marks, "fairlead") {
			t.Errorf("Flux's release has marks of ours: %s", marks)
		}
	}
	p.releaseAsFlux("old", theirs)
	p.declareForFlux("old", "spec: {releaseName: app}")
	p.declare("app", "values: {value: ours}")
	wantNotOurs()
	p.wantHistory("deployed")

	p.declare("app", theirs)
	p.declareForFlux("old", "spec: {releaseName: app, suspend: true}")
	p.await("app", adopted, synced)

	p.declareForFlux("old", "spec: {releaseName: app}")
	wantNotOurs()
	p.AwaitEvent("app", "HandedBack")
	p.releaseAsFlux("old", "releaseName: app")
	p.WantField("ConfigMap/config", "data", "map[value:default]")

	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.wantHistory("superseded", "deployed")
}

func TestDeletionSparesAReleaseThatFluxHasJustResumed(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.declareForFlux("app", "spec: {suspend: true}")
	p.release("")
	// Flux has yet to mark it, so only the deletion takes notice.
	p.Apply("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: app, namespace: @NS@}, spec: {}}")
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.wantHistory("deployed")
	if owner := p.Live("ConfigMap/config").GetLabels()[helmv1.NameLabel]; owner != "" {
		t.Errorf("the ConfigMap is still labelled for %s", owner)
	}
}

func TestACRDLosesTheFieldsThatFluxWrote(t *testing.T) {
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.@NS@.test, labels: {%s: "yes"}}, spec: {group: @NS@.test,
  scope: Namespaced, names: {plural: widgets, kind: Widget}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	p := parallelProject(t, app(files{"chart/crds/widget.yaml": fmt.Sprintf(crd, "old")}))
	p.releaseAsFlux("app", "")
	p.commit(files{"chart/crds/widget.yaml": fmt.Sprintf(crd, "new")})
	p.declare("app", "upgrade: {crds: CreateReplace}\ncompatibility: "+string(core.CompatibilityFlux))
	p.await("app", p.current)
	p.WantField("CustomResourceDefinition/widgets.@NS@.test", "metadata.labels", "map[new:yes]")
}
