package substitute

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"fairlead.dev/internal/testing/testenv"
)

// requestCounter counts the reads of the OpenAPI index and of its documents.
type requestCounter struct {
	next             http.RoundTripper
	index, documents atomic.Int32
}

func (c *requestCounter) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path == openAPIRoot {
		c.index.Add(1)
	} else {
		c.documents.Add(1)
	}
	return c.next.RoundTrip(r)
}

func countedSchemas(config *rest.Config) (Schemas, *requestCounter) {
	counter := &requestCounter{}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		counter.next = next
		return counter
	})
	return ClusterSchemas(discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient()), counter
}

func awaitIDType(t *testing.T, schemas Schemas, want valueType) {
	t.Helper()
	testenv.Eventually(t, func() error {
		found, err := schemas.Schema(t.Context(), schema.FromAPIVersionAndKind("example.test/v1", "Widget"))
		if got := found.field("spec").field("id").valueType(); err == nil && got != want {
			return fmt.Errorf("spec.id is %q, want %q", got, want)
		}
		return err
	})
}

func TestClusterSchemas(t *testing.T) {
	if testing.Short() {
		t.Skip("needs an API server")
	}
	t.Parallel()
	env, err := testenv.Start(testenv.WithoutCRDs())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(env.Stop)
	schemas, requests := countedSchemas(env.Config)
	const withID = widget + "spec: {id: '${n}'}"

	t.Run("the cluster is not asked without need", func(t *testing.T) {
		wantResult(t, schemas, widgetVars, widget+"spec: {id: v7}", widget+"spec: {id: 'v${n}'}",
			service+"spec: {ports: [{port: '${n}'}]}", "apiVersion: a.test/v1\nkind: A\nmetadata: {name: '${n}'}")
		wantResult(t, schemas, widgetVars, typedWidgetResult, typedWidget, widgetCRD)
		if n := requests.index.Load() + requests.documents.Load(); n != 0 {
			t.Errorf("made %d requests", n)
		}
	})
	t.Run("a kind that is not served is open", func(t *testing.T) {
		wantResult(t, schemas, widgetVars, widget+"spec: {id: 7}", withID)
	})
	t.Run("an installed CRD gives the types, and is downloaded once", func(t *testing.T) {
		env.KubectlWithInput(t, widgetCRD, "apply", "-f", "-")
		awaitIDType(t, schemas, stringType)
		index, documents := requests.index.Load(), requests.documents.Load()
		var group sync.WaitGroup
		for i := range 4 {
			group.Go(func() {
				t.Run(fmt.Sprint(i), func(t *testing.T) { wantResult(t, schemas, widgetVars, typedWidgetResult, typedWidget) })
			})
		}
		group.Wait()
		if i, d := requests.index.Load()-index, requests.documents.Load()-documents; i != 4 || d != 0 {
			t.Errorf("four builds read the index %d times and %d documents", i, d)
		}
	})
	t.Run("references and recursion are followed", func(t *testing.T) {
		const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.b.test}\n" +
			"spec: {versions: [{schema: {openAPIV3Schema: {properties: {a: {title: %s, maxLength: %s}}}}}]}"
		wantResult(t, schemas, widgetVars, fmt.Sprintf(crd, "'7'", "7"), fmt.Sprintf(crd, "'${n}'", "'${n}'"))
	})
	t.Run("a changed or deleted CRD is noticed", func(t *testing.T) {
		env.KubectlWithInput(t, strings.Replace(widgetCRD, "id: {type: string}", "id: {type: integer}", 1), "apply", "-f", "-")
		awaitIDType(t, schemas, integerType)
		env.KubectlWithInput(t, widgetCRD, "delete", "-f", "-")
		awaitIDType(t, schemas, anyType)
	})
	t.Run("a failed read is an error, not an unknown kind", func(t *testing.T) {
		config := rest.AnonymousClientConfig(env.Config)
		config.BearerToken = "expired"
		refused, _ := countedSchemas(config)
		_, err := Apply(t.Context(), parseObjects(t, withID), widgetVars, refused, nil)
		wantError(t, err, "Widget/app: spec.id", "OpenAPI index")
	})
}
