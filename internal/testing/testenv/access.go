package testenv

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/localcluster"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Namespace creates a new namespace, named after the test. It lasts as long as the Env. If the test fails, it prints
// the statuses of the Fairlead objects there.
func (e *Env) Namespace(t testing.TB) string {
	t.Helper()
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "t-" + name[:min(len(name), 24)] + "-"}}
	if err := e.Client.Create(context.Background(), namespace); err != nil {
		t.Fatalf("creating a namespace: %v", err)
	}
	t.Cleanup(func() { e.ReportOnFailure(t, namespace.Name) })
	return namespace.Name
}

// Kubectl runs kubectl as the administrator and returns its standard output. A failure ends the test.
func (e *Env) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return e.KubectlWithInput(t, "", args...)
}

// KubectlWithInput is Kubectl with text on standard input, for `apply -f -`.
func (e *Env) KubectlWithInput(t testing.TB, input string, args ...string) string {
	t.Helper()
	output, err := e.kubectl().Run(input, args...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// Kubeconfig writes a kubeconfig for a user and returns its path. The group system:masters gives every right.
func (e *Env) Kubeconfig(user string, groups ...string) (string, error) {
	config, err := e.Cluster.UserConfig(user, groups...)
	if err != nil {
		return "", err
	}
	return e.writeKubeconfig(config)
}

// ServiceAccountKubeconfig is Kubeconfig for a ServiceAccount, which it creates if need be.
func (e *Env) ServiceAccountKubeconfig(namespace, name string) (string, error) {
	ctx := context.Background()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	if err := client.IgnoreAlreadyExists(e.Client.Create(ctx, account)); err != nil {
		return "", err
	}
	config, err := e.Cluster.ServiceAccountConfig(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	return e.writeKubeconfig(config)
}

// AwaitAccess waits until a ServiceAccount has a right, or lacks it. The authorizer learns of a change through a cache.
func (e *Env) AwaitAccess(t testing.TB, namespace, account string, request authorizationv1.ResourceAttributes, want bool) {
	t.Helper()
	Eventually(t, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + namespace + ":" + account, ResourceAttributes: &request,
		}}
		if err := e.Client.Create(t.Context(), review); err != nil {
			return err
		}
		if review.Status.Allowed != want {
			return fmt.Errorf("%s may %s %s: %t", account, request.Verb, request.Resource, review.Status.Allowed)
		}
		return nil
	})
}

// AwaitCRDs waits until every CRD is established. `kubectl wait` takes seconds for that.
func (e *Env) AwaitCRDs(t testing.TB) {
	t.Helper()
	Eventually(t, func() error {
		var crds apiextensionsv1.CustomResourceDefinitionList
		if err := e.Client.List(t.Context(), &crds); err != nil {
			return err
		}
		for _, crd := range crds.Items {
			if !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
				return fmt.Errorf("%s is not established", crd.Name)
			}
		}
		return nil
	})
}

func (e *Env) writeKubeconfig(config *rest.Config) (string, error) {
	path, err := e.newFile("kubeconfig-*")
	if err != nil {
		return "", err
	}
	return path, localcluster.WriteKubeconfig(config, path)
}

// Request is one line of the API server's audit log.
type Request = localcluster.Request

// Requests returns the requests that arrived before the call and pass the filter, oldest first. A nil filter passes all.
// The list only grows, so slicing it at an earlier length gives what came since. It panics if the log is unreadable.
func (e *Env) Requests(filter func(Request) bool) []Request { return e.RequestsIn("", filter) }

// RequestsIn is Requests for one namespace. It does not wait for the requests that other tests keep hanging.
func (e *Env) RequestsIn(namespace string, filter func(Request) bool) []Request {
	requests, err := e.Cluster.RequestsIn(namespace)
	if err != nil {
		panic(err)
	}
	return slices.DeleteFunc(requests, func(r Request) bool { return filter != nil && !filter(r) })
}

// GrantShippedRole gives the user with a controller's name the ClusterRole that it has in a cluster.
func (e *Env) GrantShippedRole(controller string) error {
	root, err := RepositoryRoot()
	if err != nil {
		return err
	}
	if _, err := e.kubectl().Run("", "create", "-f", filepath.Join(root, "manifests", controller, "role.yaml")); err != nil {
		return err
	}
	_, err = e.kubectl().Run("", "create", "clusterrolebinding", controller, "--clusterrole=fairlead-"+controller, "--user="+controller)
	return err
}

func (e *Env) kubectl() localcluster.Kubectl {
	return localcluster.Kubectl{Kubeconfig: e.adminKubeconfig, CacheDir: filepath.Join(e.dir, "kubectl-cache")}
}
