package adoption_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestTakeoverKeepsEveryWorkloadAndRevision(t *testing.T) {
	w := newWorld(t)
	w.Apply(`{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux, namespace: "@NS@"}}`)
	w.replace("paused/config.yaml", "old", "new")
	w.push()
	before := w.identities()

	finish := w.keepBusy("Kustomization", "apps")
	done := make(chan string)
	go func() { done <- w.adopt("--yes") }()
	w.await("the others' confirmation", func() bool {
		return field(w.theirs("Kustomization", "tenant"), "status.lastHandledReconcileAt") != "<nil>"
	})
	// The reconcile in flight applies one more object, and a parent in flight resumes its child.
	w.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: late, namespace: "@NS@",
  labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: "@NS@"}}}`)
	check(t, env.Client.Status().Patch(t.Context(), w.theirs("Kustomization", "apps"), client.RawPatch(types.JSONPatchType,
		[]byte(w.Fill(`[{"op":"add","path":"/status/inventory/entries/-","value":{"id":"@NS@_late__ConfigMap","v":"v1"}}]`)))))
	w.patchTheirKustomization("infra", "kustomize-controller", `{"spec":{"suspend":false}}`)
	w.await("a second suspension", func() bool { return field(w.theirs("Kustomization", "infra"), "spec.suspend") == "true" })
	w.wantNoCounterparts()
	finish()

	wantAll(t, <-done, "7 objects of Flux's to take over", "0 to create, 1 to change, 0 to recreate, 0 to prune, 0 new Helm revisions",
		"Never delete the namespace NS:", "flux uninstall --keep-namespace", "exit 0")
	w.wantHandedOver()
	w.AwaitGone("ConfigMap/late")
	w.wantSame("workloads", before, w.identities())
	wantAll(t, w.adopt(), "handed over already", "exit 0")

	for _, obj := range w.allTheirs() {
		check(t, env.Client.Delete(t.Context(), &obj))
	}
	wantAll(t, w.adopt("--undo", "--yes"), "Flux's Kustomization/NS/root is gone", "Flux's GitRepository/NS/repo is gone",
		"Kustomization/NS/paused is suspended by hand", "3 causes", "exit 1")
	w.wantSame("workloads", before, w.identities())

	w.replace("apps/shop.yaml", "  legacy: \"on\"\n", "")
	w.replace("cluster/sync.yaml", "  retryInterval: 7m\n", "")
	check(t, w.repository.Remove("apps/extra.yaml", "infra/reader.yaml", "cluster/flux.yaml"))
	w.deliver()
	w.AwaitField("ConfigMap/shop", "data", "map[colour:blue]")
	w.AwaitField("Kustomization/apps", "spec.retryInterval", "<nil>")
	w.AwaitGone("ConfigMap/extra")
	w.AwaitGone("ClusterRole/@NS@:reader")
	w.AwaitEvent("root", "protected from pruning", "Namespace/")
	w.WantField("Kustomization/apps", "spec.timeout", "9m")
	w.WantField("Kustomization/paused", "spec.suspend", "true")
	w.Live("Deployment/kustomize-controller")

	w.Patch("Kustomization/paused", "someone", "spec: {suspend: null}")
	w.AwaitField("ConfigMap/paused", "data.state", "new")
}

func TestTrialShowsWhatWouldChangeAndChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.setPassword("hunter2-new")
	w.replace("apps/shop.yaml", "  legacy: \"on\"\n", "")
	w.replace("apps/shop.yaml", "blue", "green")
	w.replace("cluster/sync.yaml", "  retryInterval: 7m\n", "")
	w.replace("chart/Chart.yaml", "1.0.0", "1.1.0")
	w.write("apps/new.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: new, namespace: "@NS@"}, stringData: {key: hunter2-third}}`)
	w.write("infra/moving.yaml", strings.ReplaceAll(w.read("apps/moving.yaml"), "${password}", "none"))
	check(t, w.repository.Remove("apps/extra.yaml", "apps/moving.yaml", "infra/reader.yaml"))
	w.push()
	everything := func() map[string][]string {
		return picture(slices.Concat(w.list(workloadKinds...), w.allTheirs()), "metadata.resourceVersion")
	}
	before := everything()

	output := w.adopt("--dry-run")
	wantAll(t, output,
		"~ change   ConfigMap/NS/shop\n", "    -  colour: '***'\n    +  colour: green\n    -  legacy: '***'\n",
		"-          value: '***'", "+ create   Secret/NS/new", "- delete   ConfigMap/NS/extra", "- delete   ClusterRole/NS:reader",
		"~ change   Kustomization/NS/apps\n", "    -  retryInterval: 7m\n", "+  - helm.fairlead.dev\n",
		"the chart goes from web 1.0.0 to web 1.1.0, and the values differ under password",
		"Kustomization/NS/paused\n# it is suspended, and stays so", "Kustomization/NS/tenant\n# it is not compared",
		"1 to create, 5 to change, 0 to recreate, 2 to prune, 1 new Helm revision.", "exit 0")
	wantNone(t, output, "delete   ConfigMap/NS/moving", "seed", "kustomize-controller")
	wantAll(t, adoptVia(t, kubeconfig, "no\n"), "over to Fairlead? [y/N]", "nothing was changed", "exit 1")
	w.wantSame("objects", before, everything())
	w.wantNoCounterparts()

	wantAll(t, adoptVia(t, kubeconfig, "y\n"), "exit 0")
	w.AwaitField("ConfigMap/shop", "data", "map[colour:green]")
	w.AwaitGone("ConfigMap/extra")
	w.AwaitField("Secret/sh.helm.release.v1.web.v2", "metadata.labels.status", "deployed")
	w.Live("ConfigMap/moving")
}

func TestUpgradeThatTheTrialMissedWaits(t *testing.T) {
	w := newWorld(t)
	// Flux passes over a change to a chart whose version stays the same.
	w.replace("chart/templates/web.yaml", "web:1", "web:2")
	w.push()
	before := w.identities()
	wantAll(t, w.adopt("--yes"), "0 new Helm revisions", "HelmRelease/NS/web may need an upgrade that the trial did not show", "exit 1")
	w.wantSame("workloads", before, w.identities())

	wantAll(t, w.adopt("--yes"), "~ change   Deployment/NS/web", "image: web:2", "1 new Helm revision.", "exit 0")
	w.AwaitField("Secret/sh.helm.release.v1.web.v2", "metadata.labels.status", "deployed")
	w.wantHandedOver()
}

func TestRefusalsNameTheirCause(t *testing.T) {
	wantAll(t, adoptVia(t, kubeconfig, "", "--yes"), "no objects of Flux's", "exit 1")
	w := newWorld(t)
	before := w.suspensions()
	refuses := func(causes ...string) {
		t.Helper()
		wantAll(t, w.adopt("--yes"), append(causes, "exit 1")...)
		w.wantSame("Flux's objects", before, w.suspensions())
	}
	wantAll(t, w.adopt("--undo", "--yes"), "nothing in this cluster was taken over", "exit 1")
	wantAll(t, w.adopt("-n", "one"), "leave --namespace out", "exit 1")
	wantAll(t, w.adopt("--flux-stopped"), "Flux's kustomize-controller is not scaled to zero", "exit 1")

	env.Kubectl(t, "-n", "fairlead-system", "delete", "deployment", "--all")
	refuses("no Fairlead installed")
	w.installFairlead("source-controller")
	w.installFairlead("kustomize-controller")
	refuses("Fairlead's helm-controller is not installed")
	w.installFairlead("helm-controller")

	w.patchTheirKustomization("infra", "someone", `{"spec":{"novelty":true}}`)
	w.Apply(`{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: repo, namespace: "@NS@"}, spec: {interval: 1h, suspend: true, url: "` + gitURL + `/own.git"}}`)
	w.Apply(`{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: set, namespace: "@NS@"}}`)
	before = w.suspensions()
	refuses("Kustomization/NS/infra is held: Fairlead lacks the field spec.novelty", "lacks the kind ResourceSet", "Fairlead has a GitRepository/NS/repo of its own", "3 causes")
	w.patchTheirKustomization("infra", "someone", `{"spec":{"novelty":null}}`)
	w.Delete("GitRepository/repo")
	w.AwaitGone("GitRepository/repo")
	check(t, env.Client.Delete(t.Context(), w.theirs("ResourceSet", "set")))
	before = w.suspensions()

	w.write("apps/set.yaml", `{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: in-git, namespace: "@NS@"}}`)
	w.write("infra/typo.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: typo, namespace: "@NS@"}, dta: {}}`)
	w.push()
	refuses("ResourceSet/NS/in-git in apps/set.yaml is held", "the server refuses ConfigMap/NS/typo")
	w.wantNoCounterparts()
	check(t, w.repository.Remove("apps/set.yaml", "infra/typo.yaml"))
	w.push()

	w.meddle.Store(new(func(obj *unstructured.Unstructured) bool {
		if obj.GetName() != "infra" || field(obj, "spec.suspend") != "true" {
			return false
		}
		_ = env.Client.Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":false}}`)), client.FieldOwner("stubborn"))
		return true
	}))
	wantAll(t, w.adopt("--yes"), "Kustomization/NS/infra is resumed again and again by stubborn", "--undo", "exit 1")
	w.wantNoCounterparts()
	wantAll(t, w.adopt("--undo", "--yes"), "exit 0")
	w.wantSame("Flux's objects", before, w.suspensions())
}

const ownAccountOnly = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: "@NS@"}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [helm.toolkit.fluxcd.io], apiVersions: [v2], operations: [CREATE], resources: ["*"]}]},
  validations: [{expression: "%s"}]}}`

func TestATakeoverKeepsTenantsConfined(t *testing.T) {
	w := newWorld(t)
	t.Cleanup(func() {
		for _, object := range []string{"configmap/fairlead-flux-limits", "clusterrolebinding/" + w.Namespace, "validatingadmissionpolicy/" + w.Namespace} {
			env.Kubectl(t, "-n", "fairlead-system", "delete", object, "--ignore-not-found")
		}
	})
	w.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shard, namespace: "@NS@"}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: flux,
    containers: [{name: manager, image: fluxcd/helm-controller, args: [--no-cross-namespace-refs=true]}]}}}}`)
	w.Apply(fmt.Sprintf(ownAccountOnly, "authorizer.group('helm.toolkit.fluxcd.io').resource('helmreleases').check('get').allowed()"))
	wantAll(t, w.adopt("--yes"), "Deployment/NS/shard has Flux's flags to confine tenants, but not Flux's rights",
		"ValidatingAdmissionPolicy/NS: it would not hold for Fairlead", "exit 1")
	w.wantNoCounterparts()

	env.Kubectl(t, "create", "clusterrolebinding", w.Namespace, "--clusterrole=crd-controller", "--serviceaccount="+w.Namespace+":flux")
	w.Apply(fmt.Sprintf(ownAccountOnly, "has(object.spec.serviceAccountName)"))
	wantAll(t, w.adopt("--yes"), "exit 0")
	wantAll(t, w.Kubectl("get", "helmreleases.helm.fairlead.dev", "web", "-o", `jsonpath={.status.conditions[?(@.type=="Confined")].message}`),
		"--no-cross-namespace-refs")
	wantAll(t, env.Kubectl(t, "get", "validatingadmissionpolicy", w.Namespace, "-o", "jsonpath={..apiGroups}"), "helm.toolkit.fluxcd.io", "helm.fairlead.dev")
}
