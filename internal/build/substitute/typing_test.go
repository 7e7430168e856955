package substitute

import (
	"fmt"
	"strings"
	"testing"
)

func TestResultTakesTheTypeOfItsField(t *testing.T) {
	t.Parallel()
	const (
		text      = configMap + "data: {key: %s}"
		port      = service + "spec: {ports: [{port: %s}]}"
		target    = service + "spec: {ports: [{targetPort: %s}]}"
		container = deployment + "spec: {template: {spec: {containers: [{%s}]}}}"
		open      = widget + "spec: {values: {key: %s}}"
	)
	for _, tc := range []struct{ reason, manifest, value, want string }{
		{"yes is a string in a string field", text, "yes", `"yes"`},
		{"so is a version", text, "1.20", `"1.20"`},
		{"so is an account id", text, "123456789012", `"123456789012"`},
		{"so is JSON", text, `{"a": 1}`, `'{"a": 1}'`},
		{"so is nothing", text, "", `""`},
		{"a port is a number", port, "8080", "8080"},
		{"a number read from a file ends in a newline", port, "8080\n", "8080"},
		{"a target port may be a number", target, "8080", "8080"},
		{"or a name", target, "http", "http"},
		{"a file mode is octal", pod + "spec: {volumes: [{secret: {defaultMode: %s}}]}", "0644", "420"},
		{"a boolean field takes YAML's spellings", pod + "spec: {hostNetwork: %s}", "Yes", "true"},
		{"a quantity is kept as written", fmt.Sprintf(container, "resources: {limits: {cpu: %s}}"), "0.50", `"0.50"`},
		{"an environment value is a string", fmt.Sprintf(container, "env: [{value: %s}]"), "true", `"true"`},
		{"items take their type too", fmt.Sprintf(container, "args: %s"), "[--port, 80, 1.20]", `[--port, "80", "1.20"]`},
		{"and so do fields", fmt.Sprintf(container, "ports: %s"), `[{name: 1, containerPort: "2"}]`, `[{name: "1", containerPort: 2}]`},
		{"a Secret's stringData is text", secret + "stringData: {key: %s}", "1234", `"1234"`},
		{"a Secret's data is base64", secret + "data: {key: %s}", "1234", `"1234"`},
		{"a field newer than our types is open", pod + "spec: {future: %s}", "1", "1"},
		{"labels of any kind are strings", "apiVersion: a.test/v1\nkind: A\nmetadata: {name: a, labels: {a: %s}}", "1", `"1"`},
		{"names of any kind are strings", "apiVersion: a.test/v1\nkind: A\nmetadata: {name: %s}", "1", `"1"`},
		{"so are a template's annotations", widget + "spec: {template: {metadata: {annotations: {a: %s}}}}", "true", `"true"`},
		{"true is a boolean in a Helm value", open, "true", "true"},
		{"a whole number is a number", open, "-123456789012", "-123456789012"},
		{"so is a fraction", open, "0.5", "0.5"},
		{"brackets make a list", open, `[a, 1, "2", {b: false, c: null}]`, `[a, 1, "2", {b: false, c: null}]`},
		{"braces make a map", open, "{\"a\": 1.0}\n", "{a: 1}"},
		{"a version would lose its zero", open, "1.20", `"1.20"`},
		{"an id would lose its zeros", open, "0123", `"0123"`},
		{"a long id would lose digits", open, "9007199254740993", `"9007199254740993"`},
		{"a commit is not an exponent", open, "123e45", `"123e45"`},
		{"NaN is a word", open, "NaN", `"NaN"`},
		{"no may be Norway", open, "no", `"no"`},
		{"null is a word", open, "null", `"null"`},
		{"an empty result does not unset a Helm value", open, "", `""`},
		{"a Go template is not a map", open, "{{ .Values.a }}", `"{{ .Values.a }}"`},
		{"a comment would be lost", open, "[a] #b]", `"[a] #b]"`},
		{"a second document would be lost", open, "[a]\n---\n[b]", `"[a]\n---\n[b]"`},
		{"only brackets make a map", open, "a: b", `"a: b"`},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			wantResult(t, nil, vars{"v": tc.value}, fmt.Sprintf(tc.manifest, tc.want), fmt.Sprintf(tc.manifest, `"${v}"`))
		})
	}
}

func TestManifestCanAskForAStringInAnOpenField(t *testing.T) {
	t.Parallel()
	wantResult(t, nil, vars{"n": "1", "q": "'"},
		widget+`spec: {json: '{"a": 1}', block: "1\n", quoted: "1", default: "2", escaped: "${n}"}`,
		widget+`spec: {json: '{"a": ${n}}', block: "${n}\n", quoted: "${q}${n}${q}", default: '${x:="2"}', escaped: "$${n}"}`)
}

func TestEmptyResultUnsetsAFieldThatIsNotAString(t *testing.T) {
	t.Parallel()
	wantResult(t, nil, nil,
		pod+"spec: {nodeName: '', overhead: null, securityContext: {supplementalGroups: [1]}}",
		pod+"spec: {nodeName: '${x:=}', overhead: null, priority: '${x:=}', securityContext: {supplementalGroups: [1, '${x:=}']}}")
}

func TestCRDAmongTheObjectsGivesTheTypes(t *testing.T) {
	t.Parallel()
	// Its own variables are substituted first, though it comes last.
	crd := strings.NewReplacer("widgets.example.test", `"widgets.${x:=example.test}"`, "served: true", "served: ${x:=true}").Replace(widgetCRD)
	wantResult(t, nil, widgetVars, typedWidgetResult, typedWidget, crd)
}

func TestResultOfTheWrongTypeIsRefused(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, manifest, value, want string }{
		{"a word is no port", service + "spec: {ports: [{port: '${v}'}]}", "hunter2", "spec.ports[0].port: the result of ${v} is not an integer"},
		{"an integer has 64 bits", deployment + "spec: {replicas: '${v}'}", "99999999999999999999", "is not an integer"},
		{"a word is no boolean", pod + "spec: {hostPID: '${v}'}", "hunter2", "is not a boolean"},
		{"a map is no list", pod + "spec: {tolerations: '${v}'}", "{hunter2: x}", "is not a [...] list"},
		{"a list's items count", service + "spec: {ports: '${v}'}", "[{port: hunter2}]", "is not a [...] list"},
		{"a Secret's data must be encoded", secret + "data: {key: '${v}'}", "hunter2!", "data.key: the result of ${v} is not base64"},
		{"a CRD's types count too", widget + "spec: {ratio: '${v}'}", "hunter2", "is not a number"},
	} {
		_, err := Apply(t.Context(), parseObjects(t, tc.manifest, widgetCRD), vars{"v": tc.value}, nil, nil)
		wantError(t, err, "apps/app.yaml: ", "/app: ", tc.want)
		if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), tc.value) {
			t.Errorf("%s: the value is in: %v", tc.reason, err)
		}
	}
}
