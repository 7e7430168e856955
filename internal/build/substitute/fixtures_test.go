package substitute

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"fairlead.dev/internal/manifest"
)

const (
	configMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\n"
	secret     = "apiVersion: v1\nkind: Secret\nmetadata: {name: app}\n"
	service    = "apiVersion: v1\nkind: Service\nmetadata: {name: app}\n"
	pod        = "apiVersion: v1\nkind: Pod\nmetadata: {name: app}\n"
	deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: app}\n"
	widget     = "apiVersion: example.test/v1\nkind: Widget\nmetadata: {name: app}\n"
	widgetCRD  = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              id: {type: string}
              count: {type: integer}
              ratio: {type: number}
              port: {x-kubernetes-int-or-string: true}
              tags: {type: array, items: {type: string}}
              env: {type: object, additionalProperties: {type: string}}
              free: {type: object, additionalProperties: true}
              values: {x-kubernetes-preserve-unknown-fields: true}
`
	// typedWidget and its result use every field of widgetCRD.
	typedWidget = widget + `spec: {id: "${n}", count: "${n}", ratio: "${n}.50", port: "${n}", tags: "${list}",
  env: {a: "${n}"}, free: {a: "${n}"}, values: {a: "${n}"}}`
	typedWidgetResult = widget + `spec: {id: "7", count: 7, ratio: 7.5, port: 7, tags: ["1", "true"],
  env: {a: "7"}, free: {a: 7}, values: {a: 7}}`
)

type vars = map[string]string

var widgetVars = vars{"n": "7", "list": "[1, true]"}

func parseObjects(t testing.TB, documents ...string) []manifest.Object {
	t.Helper()
	objects := make([]manifest.Object, len(documents))
	for i, document := range documents {
		encoded, err := yaml.YAMLToJSON([]byte(document))
		var content map[string]any
		if err == nil {
			err = kjson.Unmarshal(encoded, &content)
		}
		if err == nil {
			objects[i], err = manifest.New(content, "apps/app.yaml")
		}
		if err != nil {
			t.Fatalf("%v in:\n%s", err, document)
		}
	}
	return objects
}

// wantResult compares the first of documents, after substitution, with want.
func wantResult(t *testing.T, schemas Schemas, variables vars, want string, documents ...string) {
	t.Helper()
	got, err := Apply(t.Context(), parseObjects(t, documents...), variables, schemas, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(parseObjects(t, want)[0].Content(), got[0].Content()); diff != "" {
		t.Error(diff)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q is missing from: %v", phrase, err)
		}
	}
}

// inConfigMap substitutes template as the value of a string field.
func inConfigMap(t *testing.T, template string, variables vars) (map[string]any, error) {
	t.Helper()
	content := parseObjects(t, configMap)[0].Content().Object
	content["data"] = map[string]any{"key": template}
	object, err := manifest.New(content, "")
	if err != nil {
		t.Fatal(err)
	}
	result, err := Apply(t.Context(), []manifest.Object{object}, variables, nil, nil)
	if err != nil {
		return nil, err
	}
	return result[0].Content().Object, nil
}

func configMapWith(t *testing.T, value string) map[string]any {
	t.Helper()
	content := parseObjects(t, configMap)[0].Content().Object
	content["data"] = map[string]any{"key": value}
	return content
}
