package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testenv"
)

const example = "../../../examples/environments"

// bootstrapped is the Kustomization that fairlead bootstrap makes.
func bootstrapped(environment string) string {
	return `{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: cluster, namespace: fairlead-system},
  spec: {interval: 10m, prune: true, sourceRef: {kind: GitRepository, name: cluster}, path: clusters/` + environment + `}}`
}

func TestTheExampleOfThreeEnvironments(t *testing.T) {
	repository, err := gitserver.Create(filepath.Join(scratch, "example.git"), filepath.Join(t.TempDir(), "work"))
	check(t, err)
	check(t, os.CopyFS(repository.WorkTree, os.DirFS(example)))
	w := workTree{t: t, dir: repository.WorkTree, namespace: testenv.RuntimeNamespace}

	env.Kubectl(t, "create", "namespace", "shop")
	for environment, own := range map[string][]string{
		"dev":        {"shop/web:1.5.0", "--memory-limit=64", "kind: ImageUpdateAutomation"},
		"staging":    {"shop/web:1.4.1", "--memory-limit=256", "replicas: 2"},
		"production": {"shop/web:1.4.0", "--memory-limit=1024", "replicas: 4", "mode: Manual", "kind: Allow"},
	} {
		root := filepath.Join(t.TempDir(), "root.yaml")
		check(t, os.WriteFile(root, []byte(bootstrapped(environment)), 0o600))
		built := w.fairlead("build", "-f", root, "-R")
		wantAll(t, built, append(own, "value: "+environment, "exit 0")...)
		built = strings.ReplaceAll(strings.TrimSuffix(built, "exit 0\n"), "NAMESPACE", w.namespace)
		env.KubectlWithInput(t, built, "apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
	}

	startControllers(t)
	check(t, env.Cluster.StartNodeStandIn(t.Context(), "shop"))
	_, err = repository.Commit("Start")
	check(t, err)
	_, err = repository.Push()
	check(t, err)
	system, shop := env.SpaceIn(t, w.namespace), env.SpaceIn(t, "shop")
	system.Apply(`{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: cluster, namespace: "@NS@"},
  spec: {interval: 1h, url: "` + gitURL + `/example.git"}}`)
	system.Apply(bootstrapped("production"))
	release := testenv.Await(system, "cache", testenv.Condition[*helmv1.HelmRelease](meta.ReadyCondition, metav1.ConditionFalse, "AwaitingApproval"))
	shop.WantAbsent("Deployment/cache")
	shop.WantAbsent("Deployment/web")
	system.Annotate("HelmRelease/cache", core.ApproveAnnotation, release.Status.Plan.ID)

	// The window may be open or closed now. If it is closed, the plan says until when, and an approval overrules it.
	deployed := func(app *kustomizev1.Kustomization) error {
		if plan := app.Status.Plan; plan != nil && plan.ScheduledAt != nil {
			system.Annotate("Kustomization/apps", core.ApproveAnnotation, plan.ID)
		}
		return testenv.Condition[*kustomizev1.Kustomization](core.SyncedCondition, metav1.ConditionTrue, "")(app)
	}
	testenv.Await(system, "apps", deployed, testenv.Condition[*kustomizev1.Kustomization](meta.ReadyCondition, metav1.ConditionTrue, ""))
	shop.WantField("Deployment/web", "spec.replicas", "4")

	diff := func() string { return w.fairlead("diff", "-f", w.path("clusters/production/apps.yaml")) }
	wantAll(t, diff(), "exit 0")
	w.replace("apps/production/kustomization.yaml", "newTag: 1.4.0", "newTag: 1.4.1")
	wantAll(t, diff(), "change Deployment/shop/web", "shop/web:1.4.1", "exit 1")
}
