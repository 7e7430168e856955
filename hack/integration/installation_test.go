package integration

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

const (
	defaultInstall = "../../manifests"
	lockedDown     = "../../manifests/overlays/locked-down"
	system         = testenv.RuntimeNamespace
)

// settings say what to install.
type settings struct {
	manifests string
	// programs and tour stand in for today's controllers and for testdata/tour.
	programs map[string]string
	tour     string
	// flags are added to those of the Deployment, by controller.
	flags map[string][]string
	// variables are added to every controller's environment.
	variables []string
	// refusesTenants says that the server is to forbid some of what the controllers do as a tenant.
	refusesTenants bool
}

// installation is all controllers, running until the test ends.
type installation struct {
	settings
	processes map[string]*testenv.Process
	// tokens are those of the controllers' ServiceAccounts.
	tokens map[string]string
	// files holds every folder that a controller is told to write to.
	files       string
	webhookAddr string
}

// applied is the manifests that the server has.
var applied string

func applyManifests(t *testing.T, wanted settings) {
	if applied != wanted.manifests {
		env.KubectlWithInput(t, run(t, ".", "kustomize", "build", wanted.manifests), "apply", "--server-side", "-f", "-")
		env.AwaitCRDs(t)
		awaitRights(t, wanted)
		applied = wanted.manifests
	}
}

func install(t *testing.T, wanted settings) *installation {
	t.Helper()
	if wanted.programs == nil {
		wanted.programs = programs
	}
	applyManifests(t, wanted)
	in := &installation{settings: wanted, processes: map[string]*testenv.Process{}, tokens: map[string]string{}, files: t.TempDir()}
	logs, earlier := t.TempDir(), len(env.Requests(nil))
	t.Cleanup(func() {
		env.ReportOnFailure(t, "")
		// A controller that is told to stop gives up its Lease, which takes a right too.
		in.stop(t)
		if !wanted.refusesTenants {
			wantNothingForbidden(t, env.Requests(nil)[earlier:])
		}
		removeOurObjects(t)
	})
	for name := range in.programs {
		check(t, localcluster.RetryOnTakenPort(func() error { return in.start(t, name, logs) }))
	}
	return in
}

func (in *installation) stop(t *testing.T) {
	for name, process := range in.processes {
		if err := process.Stop(); err != nil {
			t.Errorf("stopping %s: %v", name, err)
		}
	}
}

func (in *installation) start(t *testing.T, name, logs string) error {
	var deployment appsv1.Deployment
	check(t, env.Client.Get(t.Context(), client.ObjectKey{Namespace: system, Name: name}, &deployment))
	pod, home := deployment.Spec.Template.Spec, filepath.Join(in.files, name)
	check(t, os.MkdirAll(home, 0o700))
	kubeconfig, err := env.ServiceAccountKubeconfig(system, pod.ServiceAccountName)
	check(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(t, err)
	in.tokens[name] = config.BearerToken
	process, err := localcluster.StartController(t.Context(), localcluster.ControllerOptions{
		Program: in.programs[name], Kubeconfig: kubeconfig, LogFile: filepath.Join(logs, name),
		Args: slices.Concat(pod.Containers[0].Args, in.flagsOutsideAPod(t, name, home), []string{"--log-level=debug"}, in.flags[name]),
		Env:  append([]string{"HOME=" + home, "TMPDIR=" + home}, in.variables...),
	})
	if err == nil {
		in.processes[name] = process
	}
	return err
}

// flagsOutsideAPod override the Deployment's folders and addresses.
func (in *installation) flagsOutsideAPod(t *testing.T, name, home string) []string {
	switch name {
	case "source-controller":
		return []string{"--storage-path=" + filepath.Join(home, "data"), "--storage-addr=127.0.0.1:0", "--storage-adv-addr="}
	case "image-automation-controller":
		return []string{"--storage-path=" + home}
	case "notification-controller":
		ports, err := localcluster.FreePorts(1)
		check(t, err)
		in.webhookAddr = fmt.Sprint("127.0.0.1:", ports[0])
		return []string{"--receiver-addr=" + in.webhookAddr}
	}
	return nil
}

// awaitRights waits for the authorizer, which learns of roles and bindings through a cache.
func awaitRights(t *testing.T, wanted settings) {
	for name := range wanted.programs {
		env.AwaitAccess(t, system, name, authorizationv1.ResourceAttributes{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: system}, true)
		env.AwaitAccess(t, system, name, authorizationv1.ResourceAttributes{Verb: "create", Resource: "events"}, true)
	}
	for _, name := range []string{"kustomize-controller", "helm-controller"} {
		env.AwaitAccess(t, system, name, authorizationv1.ResourceAttributes{Verb: "delete", Resource: "secrets"}, wanted.manifests != lockedDown)
	}
}

func wantNothingForbidden(t *testing.T, requests []testenv.Request) {
	reported := map[[4]string]bool{}
	for _, request := range requests {
		right := [4]string{request.User, request.Verb, request.Resource, request.Subresource}
		if request.Code == http.StatusForbidden && !reported[right] {
			reported[right] = true
			t.Errorf("forbidden: %s", request)
		}
	}
}

func ourCRDs(t *testing.T) []apiextensionsv1.CustomResourceDefinition {
	var crds apiextensionsv1.CustomResourceDefinitionList
	check(t, env.Client.List(context.Background(), &crds, client.MatchingLabels{"app.kubernetes.io/part-of": "fairlead"}))
	if len(crds.Items) == 0 {
		t.Fatal("no CRD is installed")
	}
	return crds.Items
}

func emptyList(crd apiextensionsv1.CustomResourceDefinition) *unstructured.UnstructuredList {
	return &unstructured.UnstructuredList{Object: object{"apiVersion": crd.Spec.Group + "/v1", "kind": crd.Spec.Names.ListKind}}
}

// ourKinds returns an empty list of each of Fairlead's kinds.
func ourKinds(t *testing.T) (lists []*unstructured.UnstructuredList) {
	for _, crd := range ourCRDs(t) {
		lists = append(lists, emptyList(crd))
	}
	return lists
}

// removeOurObjects leaves the next test's controllers nothing to do.
func removeOurObjects(t *testing.T) {
	ctx, noFinalizers := context.Background(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	for _, list := range ourKinds(t) {
		check(t, env.Client.List(ctx, list))
		for _, object := range list.Items {
			if len(object.GetFinalizers()) > 0 {
				check(t, env.Client.Patch(ctx, &object, noFinalizers))
			}
			check(t, client.IgnoreNotFound(env.Client.Delete(ctx, &object)))
		}
	}
}
