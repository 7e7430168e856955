package install

import (
	"log"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

const (
	defaultInstall = "../../manifests"
	lockedDown     = "../../manifests/overlays/locked-down"
	sharded        = "../../manifests/overlays/sharded"
	system         = "fairlead-system"
)

// The tests share one installation, so none is parallel, and each first applies the one it needs.
var env *testenv.Env

func TestMain(m *testing.M) {
	var err error
	if env, err = testenv.Start(testenv.WithoutCRDs()); err != nil {
		log.Fatal(err)
	}
	defer env.Stop()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T, dir string) string {
	t.Helper()
	kustomize, err := localcluster.FindTool("kustomize")
	check(t, err)
	// A warning from kustomize would make this invalid YAML, and so fail the test.
	output, err := exec.Command(kustomize, "build", dir).CombinedOutput()
	if err != nil {
		t.Fatalf("building %s: %v\n%s", dir, err, output)
	}
	return string(output)
}

var installed string

func install(t *testing.T, dir string) {
	t.Helper()
	if installed != dir {
		// kubectl's own types give the same patches as the server's OpenAPI, which it would parse again for each object.
		env.KubectlWithInput(t, build(t, dir), "apply", "--warnings-as-errors", "--openapi-patch=false", "-f", "-")
		env.AwaitCRDs(t)
		installed = dir
	}
}

func TestApplyingAgainChangesNothing(t *testing.T) {
	for _, dir := range []string{defaultInstall, lockedDown} {
		install(t, dir)
		manifests := build(t, dir)
		versions := func() string {
			return env.KubectlWithInput(t, manifests, "get", "-f", "-", "-o", "custom-columns=:kind,:metadata.name,:metadata.resourceVersion")
		}
		before := versions()
		env.KubectlWithInput(t, manifests, "apply", "--warnings-as-errors", "-f", "-")
		if diff := cmp.Diff(before, versions()); diff != "" {
			t.Errorf("%s: %s", dir, diff)
		}
	}
}

func TestEveryControllerIsInstalledAtOneVersionAsARestrictedPod(t *testing.T) {
	install(t, defaultInstall)
	folders, err := filepath.Glob("../../*-controller")
	check(t, err)
	tags := map[string]bool{}
	for _, folder := range folders {
		name := filepath.Base(folder)
		var deployment appsv1.Deployment
		check(t, env.Client.Get(t.Context(), client.ObjectKey{Namespace: system, Name: name}, &deployment))
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: name}, Spec: deployment.Spec.Template.Spec}
		check(t, env.Client.Create(t.Context(), pod, client.DryRunAll))
		tags[strings.TrimPrefix(pod.Spec.Containers[0].Image, "localhost/fairlead/"+name+":")] = true
		env.AwaitAccess(t, system, name, authorizationv1.ResourceAttributes{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: system}, true)

		pod.Spec.SecurityContext = nil
		if err := env.Client.Create(t.Context(), pod, client.DryRunAll); err == nil {
			t.Error("the namespace admits a pod that is not restricted")
		}
	}
	if len(tags) != 1 {
		t.Errorf("the images have the tags %v, want one", tags)
	}
}

func TestLockingDownADefaultInstallTakesClusterAdminAway(t *testing.T) {
	write := authorizationv1.ResourceAttributes{Verb: "create", Resource: "secrets", Namespace: "default"}
	appliers := []string{"kustomize-controller", "helm-controller"}
	install(t, defaultInstall)
	for _, account := range appliers {
		env.AwaitAccess(t, system, account, write, true)
	}
	env.AwaitAccess(t, system, "source-controller", write, false)

	install(t, lockedDown)
	for _, account := range appliers {
		env.AwaitAccess(t, system, account, write, false)
		env.AwaitAccess(t, system, account, authorizationv1.ResourceAttributes{Verb: "impersonate", Resource: "serviceaccounts"}, true)
		env.AwaitAccess(t, system, account, authorizationv1.ResourceAttributes{Verb: "impersonate", Resource: "groups", Name: "system:masters"}, false)
	}
}

func TestEditorsMayWriteOurKindsOnlyWhenLockedDown(t *testing.T) {
	for _, dir := range []string{lockedDown, defaultInstall} {
		install(t, dir)
		got := env.Kubectl(t, "get", "clusterroles", "-o", "name", "-l", "app.kubernetes.io/part-of=fairlead,rbac.authorization.k8s.io/aggregate-to-edit")
		if (got != "") != (dir == lockedDown) {
			t.Errorf("with %s, the roles that join edit are %q", dir, got)
		}
	}
}

func TestTheUserRolesCoverEveryKindButNoStatus(t *testing.T) {
	install(t, defaultInstall)
	namespace := env.Namespace(t)
	for _, role := range []string{"fairlead-view", "fairlead-edit"} {
		env.Kubectl(t, "-n", namespace, "create", "rolebinding", role, "--clusterrole="+role, "--serviceaccount="+system+":"+role)
	}
	var crds apiextensionsv1.CustomResourceDefinitionList
	check(t, env.Client.List(t.Context(), &crds))
	if len(crds.Items) == 0 {
		t.Fatal("no CRD is installed")
	}
	for _, crd := range crds.Items {
		request := func(verb, subresource string) authorizationv1.ResourceAttributes {
			return authorizationv1.ResourceAttributes{Verb: verb, Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural, Subresource: subresource, Namespace: namespace}
		}
		env.AwaitAccess(t, system, "fairlead-view", request("watch", ""), true)
		env.AwaitAccess(t, system, "fairlead-view", request("patch", ""), false)
		// Only the controllers write the pages of a plan.
		env.AwaitAccess(t, system, "fairlead-edit", request("patch", ""), crd.Spec.Names.Kind != "PlanPage")
		env.AwaitAccess(t, system, "fairlead-edit", request("patch", "status"), false)
	}
}

func TestTheServerAcceptsEveryExample(t *testing.T) {
	install(t, defaultInstall)
	examples, err := filepath.Glob("../../examples/*.yaml")
	check(t, err)
	if len(examples) == 0 {
		t.Fatal("there is no example")
	}
	for _, example := range examples {
		env.Kubectl(t, "apply", "--validate=strict", "--warnings-as-errors", "-f", example)
	}
}

func TestTheShardedOverlaySplitsEveryObjectBetweenTwoDeployments(t *testing.T) {
	install(t, sharded)
	for _, name := range []string{"kustomize-controller", "helm-controller"} {
		var selectors []labels.Selector
		for _, shard := range []string{name, name + "-one"} {
			var deployment appsv1.Deployment
			check(t, env.Client.Get(t.Context(), client.ObjectKey{Namespace: system, Name: shard}, &deployment))
			pod := deployment.Spec.Template.Spec
			if pod.ServiceAccountName != name {
				t.Errorf("%s runs as %s", shard, pod.ServiceAccountName)
			}
			args := pod.Containers[0].Args
			selector, err := labels.Parse(strings.TrimPrefix(args[len(args)-1], "--watch-label-selector="))
			check(t, err)
			selectors = append(selectors, selector)
		}
		for _, set := range []labels.Set{{}, {"fairlead.dev/shard": "one"}, {"fairlead.dev/shard": "misspelt"}} {
			if selectors[0].Matches(set) == selectors[1].Matches(set) {
				t.Errorf("the labels %v belong to both shards of %s, or to neither", set, name)
			}
		}
	}
}
