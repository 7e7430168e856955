package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	authorizationv1 "k8s.io/api/authorization/v1"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

const asDeployer = "serviceAccountName: deployer"

// replaceController is withFlags for another identity or environment.
func replaceController(t *testing.T, kubeconfig string, variables []string, args ...string) {
	t.Helper()
	process.Kill()
	t.Cleanup(func() { restartController(t, func() {}) })
	started, err := env.StartControllerWithEnv(kubeconfig, variables, append(args, "--log-level=debug")...)
	check(t, err)
	process = started
}

// tenantAccount lets a ServiceAccount manage the ConfigMaps of its namespace, and watch nothing.
func tenantAccount(name string) string {
	return strings.ReplaceAll(`apiVersion: v1
kind: ServiceAccount
metadata: {name: @NAME@, namespace: @NS@}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: @NAME@, namespace: @NS@}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: @NAME@, namespace: @NS@}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: @NAME@}
subjects: [{kind: ServiceAccount, name: @NAME@, namespace: @NS@}]
`, "@NAME@", name)
}

func (p *project) accountUser(name string) string {
	return "system:serviceaccount:" + p.ns + ":" + name
}

func (p *project) addAccount(cluster *testenv.Env, name string) {
	p.t.Helper()
	cluster.KubectlWithInput(p.t, p.Fill(tenantAccount(name)), "apply", "--server-side", "-f", "-")
	p.awaitRights(cluster, name, true)
}

// awaitRights waits for the authorizer, which lags behind changes of roles.
func (p *project) awaitRights(cluster *testenv.Env, account string, allowed bool) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: p.accountUser(account), ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: p.ns, Verb: "delete", Resource: "configmaps"},
		}}
		if err := cluster.Client.Create(p.t.Context(), review); err != nil || review.Status.Allowed == allowed {
			return err
		}
		return fmt.Errorf("%s is allowed: %t", account, !allowed)
	})
}

// wantActedAs checks who has read, written and deleted the project's ConfigMaps for the controller.
func (p *project) wantActedAs(cluster *testenv.Env, controller, account string) {
	p.t.Helper()
	verbs := map[string]bool{}
	for _, request := range cluster.Requests(func(r testenv.Request) bool {
		return r.User == controller && r.Namespace == p.ns && r.Resource == "configmaps"
	}) {
		if verbs[request.Verb] = true; request.Impersonated != p.accountUser(account) {
			p.t.Errorf("not as %s: %s", account, request)
		}
	}
	if !verbs["patch"] || !verbs["delete"] {
		p.t.Errorf("want a patch and a delete among %v", verbs)
	}
}

func TestAServiceAccountAppliesRepairsAndPrunes(t *testing.T) {
	p := parallelProject(t)
	p.addAccount(env, "deployer")
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", asDeployer)
	p.Patch("ConfigMap/a", "kubectl-edit", "data: {value: edited}")
	p.AwaitField("ConfigMap/a", "data.value", "1")

	p.commit(files{"app/b.yaml": removed, "app/role.yaml": clusterRole("@NS@")})
	p.await("app", failing(meta.ReconciliationFailedReason, "ClusterRole/"+p.ns, "forbidden", p.accountUser("deployer")))
	p.WantAbsent("ClusterRole/@NS@")
	p.Live("ConfigMap/b")

	p.commit(files{"app/role.yaml": removed})
	p.await("app", p.applied, synced)
	p.WantAbsent("ConfigMap/b")
	p.Delete("Kustomization/app")
	p.AwaitGone("Kustomization/app")
	p.WantAbsent("ConfigMap/a")
	p.wantActedAs(env, controllerUser, "deployer")
}

func TestHealthChecksSeeNoMoreThanTheAccount(t *testing.T) {
	p := parallelProject(t)
	p.addAccount(env, "deployer")
	p.Apply(deployment("private", "web"))
	p.finishRollout("private")
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.declare("app", asDeployer+"\nhealthChecks: [{kind: Deployment, name: private}]")
	p.await("app", progressing("Deployment/"+p.ns+"/private", "forbidden"))
}

func TestDeletionLetsGoOnlyOnceTheAccountIsGone(t *testing.T) {
	p := parallelProject(t)
	p.addAccount(env, "deployer")
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", asDeployer)

	p.Kubectl("delete", "rolebinding", "deployer")
	p.awaitRights(env, "deployer", false)
	p.Delete("Kustomization/app")
	p.await("app", failing(meta.PruneFailedReason, "ConfigMap/"+p.ns+"/a", "forbidden"))

	p.Delete("ServiceAccount/deployer")
	p.AwaitGone("Kustomization/app")
	p.AwaitEvent("app", "Warning Orphaned", "ServiceAccount is gone", "ConfigMap/"+p.ns+"/a")
	p.Live("ConfigMap/a")
}

func TestTheLockedDownController(t *testing.T) {
	const role = "fairlead-kustomize-controller"
	account := testenv.RuntimeNamespace + ":kustomize-controller"
	user := "system:serviceaccount:" + account
	kubeconfig, err := env.ServiceAccountKubeconfig(testenv.RuntimeNamespace, "kustomize-controller")
	check(t, err)
	env.Kubectl(t, "apply", "-f", "../manifests/kustomize-controller/role.yaml")
	env.Kubectl(t, "create", "clusterrolebinding", role, "--clusterrole="+role, "--serviceaccount="+account)
	t.Cleanup(func() { env.Kubectl(t, "delete", "clusterrolebinding", role) })
	replaceController(t, kubeconfig, nil, "--default-service-account=default", "--no-cross-namespace-refs")

	for name, test := range map[string]func(*testing.T){
		"acts as the default account":       func(t *testing.T) { actsAsTheDefaultAccount(t, user) },
		"refuses other namespaces":          refusesOtherNamespaces,
		"lets no neighbour hold up a prune": letsNoNeighbourHoldUpAPrune,
		"lets a refused app keep its own":   letsARefusedAppKeepItsObjects,
		"lets go once the account is gone":  TestDeletionLetsGoOnlyOnceTheAccountIsGone,
	} {
		t.Run(name, test)
	}
}

func actsAsTheDefaultAccount(t *testing.T, controller string) {
	p := parallelProject(t)
	p.Apply(secretWith("vars", "word", plantedValue))
	p.commit(files{"app/a.yaml": configMap("a", "${word}"), "app/b.yaml": configMap("b", "1")})
	p.declare("app", variablesFromSecret+"\nwait: true")
	p.await("app", failing(meta.ReconciliationFailedReason, "forbidden", p.accountUser("default")))

	p.addAccount(env, "default")
	p.await("app", p.applied, synced, healthy)
	p.Patch("ConfigMap/a", "kubectl-edit", "data: {value: edited}")
	p.AwaitField("ConfigMap/a", "data.value", plantedValue)
	p.commit(files{"app/b.yaml": removed})
	p.AwaitEvent("app", "Normal Pruned", "ConfigMap/"+p.ns+"/b")
	p.Delete("Kustomization/app")
	p.AwaitGone("Kustomization/app")
	p.WantAbsent("ConfigMap/a")
	p.wantActedAs(env, controller, "default")
	for _, request := range env.Requests(func(r testenv.Request) bool { return r.User == controller && r.Impersonated == "" && r.Code == 403 }) {
		if request.Namespace == p.ns {
			t.Errorf("the role lacks a right: %s", request)
		}
	}
}

func refusesOtherNamespaces(t *testing.T) {
	p, other := parallelProject(t), newProject(t)
	p.addAccount(env, "deployer")
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	other.commit(p.files)

	p.declare("app", asDeployer+"\nsourceRef: {kind: GitRepository, name: repo, namespace: "+other.ns+"}")
	p.await("app", failing(core.AccessDeniedReason, "GitRepository "+other.ns+"/repo", "--no-cross-namespace-refs"))
	p.declare("app", asDeployer+"\ndependsOn: [{name: base, namespace: "+other.ns+"}]")
	p.await("app", failing(core.AccessDeniedReason, "Kustomization "+other.ns+"/base", "--no-cross-namespace-refs"))
	p.WantAbsent("ConfigMap/a")

	p.deploy("app", asDeployer+"\nsourceRef: {kind: GitRepository, name: repo, namespace: @NS@}")
	p.Live("ConfigMap/a")
}

func letsARefusedAppKeepItsObjects(t *testing.T) {
	p := parallelProject(t)
	p.addAccount(env, "default")
	p.commit(files{"app/a.yaml": configMap("a", "1"), "rival/a.yaml": configMap("a", "2")})
	p.deploy("app", "")
	p.declare("app", "sourceRef: {kind: GitRepository, name: repo, namespace: elsewhere}")
	p.await("app", failing(core.AccessDeniedReason))
	p.declare("rival", "")
	p.await("rival", func(ks *kustomizev1.Kustomization) error {
		p.WantField("ConfigMap/a", "data.value", "1")
		return failing("OwnershipConflict")(ks)
	})
}

func letsNoNeighbourHoldUpAPrune(t *testing.T) {
	p, neighbour := parallelProject(t), newProject(t)
	p.addAccount(env, "default")
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", "")
	neighbour.commit(files{"app/b.yaml": p.Fill(configMap("b", "theirs"))})
	neighbour.declare("app", "")
	neighbour.await("app", failing(meta.ReconciliationFailedReason, "forbidden"))

	p.commit(files{"app/b.yaml": removed})
	p.await("app", p.applied, synced)
	p.WantAbsent("ConfigMap/b")
}
