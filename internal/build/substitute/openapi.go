package substitute

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// openAPISchema is the part of an OpenAPI v3 schema that decides types.
type openAPISchema struct {
	Type                 string                    `json:"type"`
	Format               string                    `json:"format"`
	Properties           map[string]*openAPISchema `json:"properties"`
	AdditionalProperties schemaOrBool              `json:"additionalProperties"`
	Items                *openAPISchema            `json:"items"`
	Ref                  string                    `json:"$ref"`
	AllOf                []*openAPISchema          `json:"allOf"`
	OneOf                []*openAPISchema          `json:"oneOf"`
	IntOrString          bool                      `json:"x-kubernetes-int-or-string"`
	Kinds                []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

type schemaOrBool struct{ schema *openAPISchema }

func (s *schemaOrBool) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, &s.schema)
}

var openAPITypes = map[string]valueType{
	"string": stringType, "integer": integerType, "number": numberType,
	"boolean": booleanType, "array": listType, "object": mapType,
}

func (o *openAPISchema) valueType() valueType {
	switch {
	case o.IntOrString, o.Format == "int-or-string":
		return intOrStringType
	case o.Type == "string" && o.Format == "byte":
		return bytesType
	case o.Type == "" && len(o.OneOf) == 2 && o.OneOf[0] != nil && o.OneOf[0].Type == "string":
		// This is how aggregated API servers publish a quantity.
		return quantityType
	}
	return openAPITypes[o.Type]
}

// linker turns OpenAPI schemas into Schemas, following references.
type linker struct {
	components map[string]*openAPISchema
	linked     map[*openAPISchema]*Schema
}

func newLinker(components map[string]*openAPISchema) *linker {
	return &linker{components: components, linked: map[*openAPISchema]*Schema{}}
}

func (l *linker) link(o *openAPISchema) *Schema {
	if known, ok := l.linked[o]; ok || o == nil {
		return known
	}
	// Registered before it is filled, because a schema may refer to itself.
	s := &Schema{kind: o.valueType()}
	l.linked[o] = s
	switch {
	case o.Ref != "":
		s = l.link(l.components[strings.TrimPrefix(o.Ref, "#/components/schemas/")])
	case s.kind == anyType && len(o.AllOf) == 1:
		s = l.link(o.AllOf[0])
	case s.kind == listType:
		s.elements = l.link(o.Items)
	case s.kind == mapType:
		s.elements = l.link(o.AdditionalProperties.schema)
		s.fields = make(map[string]*Schema, len(o.Properties))
		for name, property := range o.Properties {
			s.fields[name] = l.link(property)
		}
	}
	l.linked[o] = s
	return s
}

// ParseSchema reads the OpenAPI schema of one version of a CRD, as JSON.
func ParseSchema(data []byte) (*Schema, error) {
	var parsed openAPISchema
	err := json.Unmarshal(data, &parsed)
	return newLinker(nil).link(&parsed), err
}

// parseOpenAPI returns the schema of each kind in an OpenAPI v3 document.
func parseOpenAPI(data []byte) (map[schema.GroupVersionKind]*Schema, error) {
	var document struct {
		Components struct{ Schemas map[string]*openAPISchema }
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	linker := newLinker(document.Components.Schemas)
	kinds := map[schema.GroupVersionKind]*Schema{}
	for _, component := range document.Components.Schemas {
		if component == nil {
			continue
		}
		for _, gvk := range component.Kinds {
			kinds[gvk] = linker.link(component)
		}
	}
	return kinds, nil
}
