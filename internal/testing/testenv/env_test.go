package testenv_test

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

var env *testenv.Env

func TestMain(m *testing.M) {
	testenv.RunMainIfChild(serveHealth)
	var err error
	if env, err = testenv.Start(testenv.WithoutCRDs("kustomizations")); err != nil {
		log.Fatal(err)
	}
	defer env.Stop()
	m.Run()
}

// serveHealth is the least that StartController expects of a controller.
func serveHealth() {
	flags := flag.NewFlagSet("controller", flag.ExitOnError)
	flags.String("kubeconfig", "", "")
	flags.String("metrics-addr", "", "")
	addr := flags.String("health-addr", "", "")
	_ = flags.Parse(os.Args[1:])
	log.Print("running in ", os.Getenv("RUNTIME_NAMESPACE"))
	log.Fatal(http.ListenAndServe(*addr, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
}

func TestOnlyTheWantedCRDsAreServed(t *testing.T) {
	t.Parallel()
	if err := env.Client.List(t.Context(), &sourcev1.GitRepositoryList{}); err != nil {
		t.Errorf("listing GitRepositories: %v", err)
	}
	if err := env.Client.List(t.Context(), &kustomizev1.KustomizationList{}); !meta.IsNoMatchError(err) {
		t.Errorf("listing Kustomizations gave %v, want an unknown kind", err)
	}
}

func TestRequestsAreRecordedWithTheirUserAndOutcome(t *testing.T) {
	t.Parallel()
	namespace := env.Namespace(t)
	kubeconfig, err := env.ServiceAccountKubeconfig(namespace, "robot")
	if err != nil {
		t.Fatal(err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	robot, err := client.New(config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "a"}}
	if err := robot.Delete(t.Context(), object); !apierrors.IsForbidden(err) {
		t.Errorf("an account with no role got %v, want Forbidden", err)
	}
	env.Kubectl(t, "-n", namespace, "create", "configmap", "b", "--dry-run=server", "--as=ann", "--as-group=system:masters")

	got := env.Requests(func(r testenv.Request) bool { return r.Namespace == namespace && r.Resource == "configmaps" })
	want := []testenv.Request{
		{User: "system:serviceaccount:" + namespace + ":robot", Verb: "delete", Name: "a", Code: http.StatusForbidden},
		{User: "admin", Impersonated: "ann", Verb: "create", Name: "b", DryRun: true, Code: http.StatusCreated},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(testenv.Request{}, "Time", "URI", "Namespace", "Resource")); diff != "" {
		t.Error(diff)
	}
}

func TestTheStandInFinishesEveryKindOfWorkload(t *testing.T) {
	t.Parallel()
	namespace := env.Namespace(t)
	if err := env.Cluster.StartNodeStandIn(t.Context(), namespace); err != nil {
		t.Fatal(err)
	}
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		env.KubectlWithInput(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: app}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: app}]}}}}`, kind), "-n", namespace, "apply", "-f", "-")
		env.Kubectl(t, "-n", namespace, "rollout", "status", kind+"/app", "--timeout=90s")
	}
	env.Kubectl(t, "-n", namespace, "create", "job", "app", "--image=app")
	env.Kubectl(t, "-n", namespace, "wait", "job/app", "--for=condition=Complete", "--timeout=90s")
}

func TestAControllerRunsAsAChildProcess(t *testing.T) {
	t.Parallel()
	kubeconfig, err := env.Kubeconfig("controller")
	if err != nil {
		t.Fatal(err)
	}
	process, err := env.StartController(kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	process.Kill()
	if logs := process.Logs(); !strings.Contains(logs, "running in fairlead-system") {
		t.Errorf("the logs are %q", logs)
	}
	if _, err := env.StartController(kubeconfig, "--no-such-flag"); err == nil || !strings.Contains(err.Error(), "no-such-flag") {
		t.Errorf("a controller that exits gave %v, want its log", err)
	}
}
