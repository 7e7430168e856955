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

const (
	forFlux = noWait + "compatibility: Flux\n"
	// The sources are suspended, so that nothing is fetched.
	fluxRepository = `{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {suspend: true, url: "http://127.0.0.1:1"}}`
	fluxGit        = `{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: %s}, spec: {suspend: true, interval: 1h, url: "http://127.0.0.1:1/git", %s}}`
	fluxRole       = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [source.toolkit.fluxcd.io], resources: ['*'], verbs: [get]}]}"
	fluxAccount    = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: source-controller, labels: {app.kubernetes.io/part-of: flux}}}"
)

func rendering(manifests ...string) string {
	return "values: {more: [" + strings.Join(manifests, ", ") + "]}\n"
}

func translated(want ...string) expectation {
	return func(hr *helmv1.HelmRelease) error {
		var got []string
		for _, note := range hr.Status.Translation {
			got = append(got, fmt.Sprint(note.Outcome, " ", strings.Replace(note.Object, "/"+hr.Namespace, "", 1), " ", note.File))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("status.translation has %q, want %q", got, want)
		}
		return nil
	}
}

func (p *project) ourRepositories() string {
	p.t.Helper()
	return p.Kubectl("get", "helmrepositories.source.fairlead.dev", "--output=jsonpath={.items[*].metadata.name}")
}

// wantRepositories also expects Flux's "charts", which nothing may delete.
func (p *project) wantRepositories(ours string) {
	p.t.Helper()
	if gotFluxs, gotOurs := p.fluxNames("helmrepositories.source"), p.ourRepositories(); gotFluxs != "charts" || gotOurs != ours {
		p.t.Errorf("the HelmRepositories are %q of Flux's and %q of ours, want \"charts\" and %q", gotFluxs, gotOurs, ours)
	}
}

func (p *project) readerGroups() string {
	p.t.Helper()
	return p.Kubectl("get", "role", "reader", "--output=jsonpath={.rules[0].apiGroups[*]}")
}

func TestAChartsFluxObjectsAreTranslated(t *testing.T) {
	p := parallelProject(t, app(files{
		"chart/templates/git.yaml":  `{{ if .Capabilities.APIVersions.Has "source.toolkit.fluxcd.io/v1/GitRepository" }}` + fmt.Sprintf(fluxGit, "seen", "") + "{{ end }}",
		"chart/templates/hook.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: check, labels: {app.kubernetes.io/part-of: flux}, annotations: {helm.sh/hook: pre-install}}}",
		"chart/crds/bucket.yaml":    "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: buckets.source.toolkit.fluxcd.io}}",
	}))
	spec := forFlux + "driftDetection: {mode: enabled}\n"
	p.release(spec + rendering(fluxRole, fluxAccount, "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @NS@}}"))
	p.Live("ClusterRole/@NS@")
	p.await("app", translated("Skipped ServiceAccount/source-controller app/templates/more.yaml", "Skipped ServiceAccount/check app/templates/hook.yaml",
		"Skipped CustomResourceDefinition/buckets.source.toolkit.fluxcd.io app/crds/bucket.yaml"))
	p.WantField("GitRepository/seen", "spec.ref.branch", "master")
	p.WantAbsent("ServiceAccount/source-controller")
	p.WantAbsent("ServiceAccount/check")
	if groups := p.readerGroups(); groups != "source.fairlead.dev" {
		t.Errorf("the role names %s", groups)
	}
	if stored := p.run("helm", "get", "manifest", "app"); strings.Contains(stored, "fairlead") {
		t.Errorf("the stored manifest is not in Flux's form:\n%s", stored)
	}

	p.Patch("GitRepository/seen", "kubectl-edit", "spec: {ref: {branch: other}}")
	p.AwaitField("GitRepository/seen", "spec.ref.branch", "master")

	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.AwaitGone("GitRepository/seen")
	p.WantAbsent("ClusterRole/@NS@")
}

func TestAHeldObjectIsNeitherWrittenNorDeleted(t *testing.T) {
	p := parallelProject(t, app(nil))
	hold := func(name string) {
		t.Helper()
		p.release(forFlux + rendering(fmt.Sprintf(fluxGit, name, "ref: {branch: first}")))
		p.declare("app", forFlux+rendering(fmt.Sprintf(fluxGit, name, "ref: {branch: second}, novelty: true")))
		p.await("app", condition(meta.ReadyCondition, metav1.ConditionTrue, "UpgradeSucceeded", "is held", "spec.novelty"),
			outOfSync(core.UnsupportedReason, "spec.novelty"), translated("Held GitRepository/"+name+" app/templates/more.yaml"))
		p.WantField("GitRepository/"+name, "spec.ref.branch", "first")
	}
	hold("dropped")
	p.AwaitEvent("app", "Warning", core.UnsupportedReason)
	p.release(forFlux)
	p.await("app", translated())
	p.AwaitGone("GitRepository/dropped")

	hold("left")
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.WantAbsent("ConfigMap/config")
	p.Live("GitRepository/left")
}

func TestTogglingCompatibilityDeletesNoTwin(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.serveFluxKinds()
	spec := "driftDetection: {mode: enabled}\n" + rendering(fluxRepository, fluxAccount)
	p.release(noWait + spec)
	p.wantRepositories("")

	// While the change waits, drift repair keeps to the form that was released.
	p.declare("app", forFlux+spec+"sync: {mode: Manual}")
	p.await("app", ready, outOfSync(core.AwaitingApprovalReason))
	p.reconcileNow()
	p.wantRepositories("")

	p.release(forFlux + spec)
	p.wantRepositories("charts")
	p.Live("ServiceAccount/source-controller")

	p.release(noWait + spec)
	p.wantRepositories("charts")
	p.wantHistory("superseded", "superseded", "deployed")

	p.release(forFlux + spec)
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.Live("ServiceAccount/source-controller")
	testenv.Eventually(t, func() error {
		if left := p.ourRepositories(); left != "" {
			return fmt.Errorf("the uninstall has left %s", left)
		}
		return nil
	})
	p.wantRepositories("")
}

func TestAdoptionWritesTheCounterpartsWithNoRevision(t *testing.T) {
	p := parallelProject(t, app(nil))
	spec := forFlux + rendering(fluxRepository, fluxRole, fluxAccount)
	p.declareForFlux("app", "spec: {suspend: true}")
	p.releaseAsFlux("app", spec)
	account := p.Field("ServiceAccount/source-controller", "metadata.resourceVersion")
	p.declare("app", spec)
	p.await("app", adopted, synced, translated("Skipped ServiceAccount/source-controller app/templates/more.yaml"))
	p.wantHistory("deployed")
	p.wantRepositories("charts")
	p.WantField("ServiceAccount/source-controller", "metadata.resourceVersion", account)
	if groups := p.readerGroups(); groups != "source.fairlead.dev" {
		t.Errorf("after adoption the role names %s", groups)
	}

	p.declareForFlux("app", "spec: {}")
	p.AwaitEvent("app", "HandedBack")
	if groups := p.readerGroups(); groups != "source.toolkit.fluxcd.io" {
		t.Errorf("after handing back the role names %s", groups)
	}
}

func TestAnObjectCanOptOutOfDriftDetection(t *testing.T) {
	p := parallelProject(t, app(nil))
	const optedOut = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s, %[1]s: {helm.toolkit.fluxcd.io/driftDetection: disabled}}, data: {value: chart}}"
	p.release("driftDetection: {mode: enabled}\n" + rendering(fmt.Sprintf(optedOut, "labels"), fmt.Sprintf(optedOut, "annotations")))
	for _, name := range []string{"labels", "annotations", "config"} {
		p.Patch("ConfigMap/"+name, "kubectl-edit", "data: {value: edited}")
	}
	p.AwaitField("ConfigMap/config", "data.value", "default")
	p.reconcileNow()
	p.await("app", synced)
	p.WantField("ConfigMap/labels", "data.value", "edited")
	p.WantField("ConfigMap/annotations", "data.value", "edited")
}
