package flux

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"fairlead.dev/internal/cel"
)

// What Fairlead lacks is told from its CRDs, so no list of it can fall out of date.

//go:embed crds/*.yaml
var crdFiles embed.FS

type fieldSchema = apiextensionsv1.JSONSchemaProps

var schemas = sync.OnceValue(func() map[schema.GroupKind]*fieldSchema {
	byKind := map[schema.GroupKind]*fieldSchema{}
	names, _ := fs.Glob(crdFiles, "crds/*.yaml")
	for _, name := range names {
		var crd apiextensionsv1.CustomResourceDefinition
		text, _ := crdFiles.ReadFile(name)
		if err := yaml.Unmarshal(text, &crd); err != nil {
			panic(fmt.Sprintf("the embedded %s is broken: %v", name, err))
		}
		byKind[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	return byKind
})

// check returns what would make the server refuse a translated object that Flux may accept.
// Wrong types and formats, which Flux refuses too, are left to the server.
func check(obj *unstructured.Unstructured) []string {
	root := schemas()[obj.GroupVersionKind().GroupKind()]
	if root == nil {
		return []string{"Fairlead lacks the kind " + obj.GetKind()}
	}
	var c checker
	c.rules("the object", root, obj.Object)
	c.value("spec", root.Properties["spec"], obj.Object["spec"])
	return c.problems
}

type checker struct {
	problems []string
}

func (c *checker) report(format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf(format, args...))
}

func (c *checker) value(path string, node fieldSchema, value any) {
	before := len(c.problems)
	switch value := value.(type) {
	case nil:
		return
	case map[string]any:
		c.object(path, node, value)
	case []any:
		for i := 0; node.Items != nil && i < len(value); i++ {
			c.value(fmt.Sprintf("%s[%d]", path, i), *node.Items.Schema, value[i])
		}
	case string:
		// A check of files may lack the variable, and in a cluster the server has the last word.
		if strings.Contains(value, "${") {
			return
		}
		quoted, _ := json.Marshal(value)
		if len(node.Enum) > 0 && !slices.ContainsFunc(node.Enum, func(allowed apiextensionsv1.JSON) bool { return string(allowed.Raw) == string(quoted) }) {
			c.report("Fairlead lacks %s: %s", path, value)
		}
	}
	if len(c.problems) == before {
		c.rules(path, &node, value)
	}
}

func (c *checker) object(path string, node fieldSchema, fields map[string]any) {
	// A map, or Helm's values.
	if node.Properties == nil {
		return
	}
	before := len(c.problems)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if child, known := node.Properties[name]; known {
			c.value(path+"."+name, child, fields[name])
		} else {
			c.report("Fairlead lacks the field %s.%s", path, name)
		}
	}
	for _, name := range node.Required {
		if len(c.problems) == before && fields[name] == nil && node.Properties[name].Default == nil {
			c.report("Fairlead needs the field %s.%s", path, name)
		}
	}
}

// compiled maps a rule's text to its condition, which is nil if it needs the server's library.
var compiled sync.Map

// rules leaves to the server a rule that cannot be evaluated here.
func (c *checker) rules(path string, node *fieldSchema, value any) {
	for _, rule := range node.XValidations {
		cached, found := compiled.Load(rule.Rule)
		if !found {
			condition, _ := cel.Compile(rule.Rule, "self")
			cached, _ = compiled.LoadOrStore(rule.Rule, condition)
		}
		condition, _ := cached.(*cel.Condition)
		if condition == nil {
			continue
		}
		if holds, err := condition.Holds(map[string]any{"self": withoutNulls(value)}); err == nil && !holds {
			c.report("Fairlead refuses %s: %s", path, rule.Message)
		}
	}
}

// withoutNulls drops what the server drops before it evaluates a rule.
func withoutNulls(value any) any {
	fields, isObject := value.(map[string]any)
	if !isObject {
		return value
	}
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(_ string, field any) bool { return field == nil })
	return fields
}
