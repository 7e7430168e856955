package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"fairlead.dev/internal/testing/testenv"
)

const variablesFromSecret = "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"

// variablesIn takes the entries as the inside of a YAML flow map.
func variablesIn(kind, name, entries string) string {
	field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: @NS@}\n%s: {%s}\n", kind, name, field, entries)
}

func TestVariablesHaveAnOrderAndTheirChangesAreApplied(t *testing.T) {
	p := parallelProject(t)
	p.Apply(variablesIn("ConfigMap", "first", "a: first, b: first, c: first"))
	p.Apply(variablesIn("Secret", "second", "b: second, c: second"))
	p.commit(files{"app/out.yaml": configMap("out", "${a} ${b} ${c} ${d:=default}")})
	p.deploy("app", `
postBuild:
  substitute: {c: inline}
  substituteFrom: [{kind: ConfigMap, name: first}, {kind: Secret, name: second}, {kind: Secret, name: third, optional: true}]`)
	p.WantField("ConfigMap/out", "data.value", "first second inline default")

	// The interval is an hour, so only a watch can bring these.
	p.Patch("ConfigMap/first", "test", "data: {a: edited}")
	p.AwaitField("ConfigMap/out", "data.value", "edited second inline default")
	p.Patch("Secret/second", "test", "stringData: {b: rotated}")
	p.AwaitField("ConfigMap/out", "data.value", "edited rotated inline default")
	p.Apply(variablesIn("Secret", "third", "d: arrived"))
	p.AwaitField("ConfigMap/out", "data.value", "edited rotated inline arrived")
	p.Delete("Secret/third")
	p.AwaitField("ConfigMap/out", "data.value", "edited rotated inline default")

	p.Delete("Secret/second")
	p.await("app", failing(meta.BuildFailedReason, "substituteFrom", "Secret "+p.ns+"/second not found"))
	p.WantField("ConfigMap/out", "data.value", "edited rotated inline default")
}

func TestSubstituteStrategyDecidesWhenThereAreNoVariables(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/out.yaml": configMap("out", "${a:=default}")})
	p.deploy("app", "postBuild: {substituteFrom: [{kind: ConfigMap, name: absent, optional: true}]}")
	p.WantField("ConfigMap/out", "data.value", "${a:=default}")
	p.deploy("app", "postBuild: {substituteStrategy: Always}")
	p.WantField("ConfigMap/out", "data.value", "default")
}

func TestAVariableArrivesByteForByteAndMayNameTheNamespace(t *testing.T) {
	p := parallelProject(t)
	const awkward = "*a\"b' #c: d\n-----BEGIN X-----\n---\nkind: Secret\n"
	p.Apply(variablesIn("ConfigMap", "vars", fmt.Sprintf("home: @NS@, text: %q", awkward)))
	p.commit(files{"app/out.yaml": strings.ReplaceAll(documents(configMap("out", "${text}"), configMap("old", "1")), "@NS@", "${home}")})
	p.deploy("app", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}")
	p.WantField("ConfigMap/out", "data.value", awkward)

	p.commit(files{"app/out.yaml": strings.ReplaceAll(configMap("out", "${text}"), "@NS@", "${home}")})
	p.await("app", p.applied)
	p.WantAbsent("ConfigMap/old")
}

func TestACustomFieldIsTypedByTheCRDInTheCluster(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/w.yaml": widget("w", `size: "${count}", label: "${count}"`)})
	p.declare("app", "postBuild: {substitute: {count: '3'}}")
	p.await("app", failing(meta.ReconciliationFailedReason, "is its CRD installed"))

	// The first build had to guess that both are numbers, and the server takes only one.
	p.Apply(widgetCRD)
	p.await("app", p.applied)
	if got := fmt.Sprintf("%#v", p.Live("Widget/w").Object["spec"]); !strings.Contains(got, `"label":"3", "size":3`) {
		t.Errorf("want a string and a number, got %s", got)
	}
}

func TestABadVariableIsNamedAndChangesNothing(t *testing.T) {
	p := parallelProject(t)
	p.Apply(variablesIn("Secret", "vars", "word: "+plantedValue))
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", variablesFromSecret)
	for _, c := range []struct {
		why, file string
		want      []string
	}{
		{"an empty value would pass unnoticed", configMap("b", "${missing}"), []string{"missing", "ConfigMap/" + p.ns + "/b"}},
		{"a hyphen looks like a default", configMap("b", "${my-name}"), []string{"my-name", "invalid"}},
		{"a word is no port", service("b", `ports: [{port: "${word}"}]`), []string{"word", "port", "Service/" + p.ns + "/b"}},
	} {
		t.Log(c.why)
		p.commit(files{"app/a.yaml": configMap("a", "2"), "app/b.yaml": c.file})
		p.await("app", failing(meta.BuildFailedReason, c.want...))
		p.WantField("ConfigMap/a", "data.value", "1")
		p.WantField("ConfigMap/b", "data.value", "1")
	}
	p.wantNeverShown(plantedValue)
}

// quoteSecrets has the server quote the password of the Secret "db", as a careless policy would.
func (p *project) quoteSecrets(action string) {
	p.t.Helper()
	p.Apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: @NS@}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: @NS@}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [secrets]}]
  validations: [{expression: "object.metadata.name != 'db'", messageExpression: "'weak password ' + string(object.data.password)"}]`)
	p.Apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: @NS@}
spec: {policyName: @NS@, validationActions: [` + action + `]}`)
	testenv.Eventually(p.t, func() error {
		if !p.serverQuotes(secretWith("db", "password", "probe"), inBase64("probe")) {
			return errors.New("the policy is not in force yet")
		}
		return nil
	})
}

// serverQuotes reports whether the server's error or warning about a manifest holds text.
func (p *project) serverQuotes(manifest, text string) bool {
	p.t.Helper()
	var answer warningText
	config := rest.CopyConfig(env.Config)
	config.WarningHandler, config.WarningHandlerWithContext = &answer, nil
	server, err := client.New(config, client.Options{Mapper: env.Client.RESTMapper()})
	check(p.t, err)
	obj := &unstructured.Unstructured{}
	check(p.t, yaml.Unmarshal([]byte(p.Fill(manifest)), obj))
	err = server.Apply(p.t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("test"), client.DryRunAll)
	return strings.Contains(fmt.Sprint(err, answer), text)
}

type warningText string

func (w *warningText) HandleWarningHeader(_ int, _, text string) { *w += warningText(text) }

func TestSecretValuesThatTheServerQuotesAreMasked(t *testing.T) {
	t.Parallel()
	const value = plantedValue + `"\<pass>`
	badAddress := func(text string) string {
		return service("web", fmt.Sprintf("clusterIP: %q, ports: [{port: 80}]", text))
	}
	for name, c := range map[string]struct {
		why, file, spec, policy string
		encrypted               bool
	}{
		"decrypted":   {why: "the server quotes an invalid field", file: badAddress(value), spec: decryptWithKeys, encrypted: true},
		"substituted": {why: "the value comes from a Secret", file: badAddress("${password}"), spec: variablesFromSecret},
		"derived":     {why: "a function's result is as secret as its input", file: badAddress("${password^^}"), spec: variablesFromSecret},
		"plain":       {why: "a Secret in git is still a Secret", file: secretWith("db", "password", value), policy: "Deny"},
		"encoded":     {why: "the server sees the base64 of more than the variable", file: secretWith("db", "password", "x${password}"), spec: variablesFromSecret, policy: "Deny"},
		"mistyped":    {why: "the server prints a value of the wrong type", file: strings.Replace(secretWith("db", "password", "@"), "stringData:\n  password: \"@\"", "data:\n  password: ["+plantedValue+"]", 1)},
		"warned of":   {why: "clients log warnings by default", file: secretWith("db", "password", value), policy: "Warn"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Log(c.why)
			p, key := parallelProject(t), newAgeKey(t)
			p.Apply(key.secret())
			p.Apply(secretWith("vars", "password", value))
			if c.policy != "" {
				p.quoteSecrets(c.policy)
			}
			if c.encrypted {
				c.file = p.encrypt(key, "file.yaml", c.file)
			}
			p.commit(files{"app/file.yaml": c.file})
			p.declare("app", c.spec)
			if c.policy == "Warn" {
				p.await("app", p.applied)
			} else {
				p.await("app", failing("", "app/file.yaml", "***"))
				p.AwaitEvent("app", "Warning", "***")
			}
			p.wantNeverShown(plantedValue, strings.ToUpper(plantedValue), value, "x"+value)
		})
	}
}
