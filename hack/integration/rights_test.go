package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fairlead.dev/internal/testing/testenv"
)

// install looks for forbidden requests when a test ends. This test is there to make every kind of request.
func TestTheShippedRolesAreEnough(t *testing.T) {
	for _, c := range []struct{ name, manifests string }{{"default", defaultInstall}, {"locked down", lockedDown}} {
		t.Run(c.name, func(t *testing.T) {
			tr := prepareTour(t, settings{manifests: c.manifests})
			declared := tr.deploy()
			tr.wantEveryKindInUse()
			tr.deliverLargeChange()
			tr.repairDrift()
			tr.prune()
			tr.lendReleaseToFlux()
			tr.suspendBriefly(declared)
			tr.deleteAll(declared)
		})
	}
}

// deliverLargeChange goes through plans that need PlanPages.
func (tr *tour) deliverLargeChange() {
	long := func(name string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}, data: {text: "` + strings.Repeat("long ", 50_000) + `"}}`
	}
	// Another release has this chart too. If both had one object, its creation would change the plan's id.
	check(tr.t, tr.Repository.Write(map[string]string{
		"app/long.yaml": long("long"), "chart/templates/long.yaml": long("'long-of-{{ .Release.Name }}'"),
		"chart/Chart.yaml": strings.Replace(readFile(tr.t, tr.folder+"/repository/chart/Chart.yaml"), "version: 1.0.0", "version: 1.0.1", 1),
	}))
	_, err := tr.Repository.Commit("Add long values")
	check(tr.t, err)
	tr.Annotate("GitRepository/shop", "fairlead.dev/reconcile", "long")
	for _, ref := range gated {
		tr.AwaitField(ref, "status.planPages.count", "1")
		tr.Annotate(ref, "fairlead.dev/approve", tr.awaitPlan(ref, "long"))
		tr.AwaitField(ref, "status.planPages", "<nil>")
	}
	if left := tr.PlanPages(); len(left) > 0 {
		tr.t.Errorf("left behind: %s", left)
	}
}

func (tr *tour) wantEveryKindInUse() {
	for _, list := range ourKinds(tr.t) {
		// PlanPages last only while a large plan waits.
		if check(tr.t, env.Client.List(tr.t.Context(), list)); len(list.Items) == 0 && list.GetKind() != "PlanPageList" {
			tr.t.Errorf("testdata/tour/objects.yaml leads to an empty %s", list.GetKind())
		}
	}
}

func (tr *tour) repairDrift() {
	for _, ref := range []string{"Deployment/app", "Deployment/from-index"} {
		tr.Patch(ref, "someone", "spec: {replicas: 7}")
		tr.AwaitField(ref, "spec.replicas", "1")
	}
}

func (tr *tour) prune() {
	check(tr.t, tr.Repository.Remove("app/old.yaml"))
	_, err := tr.Repository.Commit("Remove an object")
	check(tr.t, err)
	tr.Annotate("GitRepository/shop", "fairlead.dev/reconcile", "again")
	tr.Annotate("Kustomization/app", "fairlead.dev/approve", tr.awaitPlan("Kustomization/app", `"old"`))
	tr.AwaitGone("ConfigMap/old")
}

// lendReleaseToFlux installs Flux's CRD late, so that helm-controller has had to wait for it.
func (tr *tour) lendReleaseToFlux() {
	const crd, release = "crd/helmreleases.helm.toolkit.fluxcd.io", "helmreleases.helm.toolkit.fluxcd.io/from-index"
	tr.Kubectl("apply", "-f", "testdata/tour/flux-crd.yaml")
	tr.AwaitEstablished(strings.TrimPrefix(crd, "crd/"))
	tr.Apply("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: from-index, namespace: @NS@, finalizers: [finalizers.fluxcd.io]}}")
	tr.await("HelmRelease/from-index", "Ready", "False OwnershipConflict")
	tr.Kubectl("patch", release, "--type=merge", "-p", `{"metadata": {"finalizers": null}, "spec": {"suspend": true}}`)
	tr.await("HelmRelease/from-index", "Ready", "True")
	tr.Kubectl("delete", crd)
}

// suspendBriefly has each controller edit the annotations of its objects.
func (tr *tour) suspendBriefly(refs []string) {
	passed := time.Now().Add(-time.Minute).Format(time.RFC3339)
	for _, ref := range refs {
		tr.Patch(ref, "kubectl-annotate", "metadata: {annotations: {fairlead.dev/suspend: test, fairlead.dev/suspend-until: '"+passed+"'}}")
	}
	for _, ref := range refs {
		testenv.Eventually(tr.t, func() error {
			if _, still := tr.Live(ref).GetAnnotations()["fairlead.dev/suspend"]; still {
				return fmt.Errorf("%s is still suspended", ref)
			}
			return nil
		})
	}
}

func (tr *tour) deleteAll(refs []string) {
	for _, ref := range slices.Backward(refs) {
		tr.Delete(ref)
		tr.AwaitGone(ref)
	}
	tr.AwaitDeleted("Deployment/app", "Deployment/from-index", "Deployment/from-git", "Deployment/generated", "ConfigMap/from-registry")
	if left := strings.TrimSpace(tr.Kubectl("get", "fairlead", "-o", "name")); left != "" {
		tr.t.Errorf("left behind: %s", left)
	}
}
