package substitute

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/internal/manifest"
)

// Schemas gives the schemas of kinds that are not built in.
type Schemas interface {
	// Schema returns nil for a kind that it does not know.
	Schema(ctx context.Context, gvk schema.GroupVersionKind) (*Schema, error)
}

// Schema holds the types of a value and its parts. A nil Schema allows anything.
type Schema struct {
	kind   valueType
	fields map[string]*Schema
	// elements describes a list's items, or the values of a map with free keys.
	elements *Schema
}

// valueType is worded for messages.
type valueType string

const (
	anyType         valueType = ""
	stringType      valueType = "a string"
	bytesType       valueType = "base64"
	integerType     valueType = "an integer"
	numberType      valueType = "a number"
	booleanType     valueType = "a boolean"
	intOrStringType valueType = "an integer or a string"
	quantityType    valueType = "a quantity"
	listType        valueType = "a [...] list of the type that the field takes"
	mapType         valueType = "a {...} map of the type that the field takes"
)

var (
	stringSchema    = &Schema{kind: stringType}
	stringMapSchema = &Schema{kind: mapType, elements: stringSchema}
	// nestedMetadata serves templates of pods and the like, which CRDs often leave open.
	nestedMetadata = &Schema{fields: map[string]*Schema{
		"name": stringSchema, "namespace": stringSchema, "labels": stringMapSchema, "annotations": stringMapSchema,
	}}
)

func (s *Schema) valueType() valueType {
	if s == nil {
		return anyType
	}
	return s.kind
}

func (s *Schema) field(name string) *Schema {
	var field *Schema
	if s != nil {
		if field = s.fields[name]; field == nil && s.kind == mapType {
			field = s.elements
		}
	}
	if name == "metadata" && field.isOpen() {
		return nestedMetadata
	}
	return field
}

func (s *Schema) isOpen() bool {
	return s == nil || (s.kind == anyType || s.kind == mapType) && len(s.fields) == 0 && s.elements == nil
}

func (s *Schema) item() *Schema {
	if s.valueType() != listType {
		return nil
	}
	return s.elements
}

// catalog finds the schemas for one call of Apply.
type catalog struct {
	crds    []manifest.Object
	cluster Schemas
	// local and served remember the answers, "unknown" included.
	local, served map[schema.GroupVersionKind]*Schema
}

func newCatalog(cluster Schemas) *catalog {
	return &catalog{
		cluster: cluster,
		local:   map[schema.GroupVersionKind]*Schema{},
		served:  map[schema.GroupVersionKind]*Schema{},
	}
}

func (c *catalog) schemaOf(ctx context.Context, gvk schema.GroupVersionKind, askCluster bool) (*Schema, error) {
	found, asked := c.local[gvk]
	if !asked {
		if found = builtInSchema(gvk); found == nil {
			found = c.fromCRDs(gvk)
		}
		c.local[gvk] = found
	}
	if found != nil || !askCluster || c.cluster == nil {
		return found, nil
	}
	if found, asked = c.served[gvk]; asked {
		return found, nil
	}
	found, err := c.cluster.Schema(ctx, gvk)
	if err != nil {
		return nil, fmt.Errorf("looking up the field's type: %w", err)
	}
	c.served[gvk] = found
	return found, nil
}

func (c *catalog) fromCRDs(gvk schema.GroupVersionKind) *Schema {
	for _, crd := range c.crds {
		// A CRD is named <plural>.<group>, so most need no decoding.
		if schema.ParseGroupResource(crd.Name).Group != gvk.Group {
			continue
		}
		content := crd.Content().Object
		if kind, _, _ := unstructured.NestedString(content, "spec", "names", "kind"); kind == gvk.Kind {
			return versionSchema(content, gvk.Version)
		}
	}
	return nil
}

// versionSchema leaves it to the API server to say what is wrong with a malformed CRD.
func versionSchema(crd map[string]any, version string) *Schema {
	var spec struct {
		Versions []struct {
			Name   string
			Schema struct{ OpenAPIV3Schema *openAPISchema }
		}
	}
	encoded, err := json.Marshal(crd["spec"])
	if err != nil || json.Unmarshal(encoded, &spec) != nil {
		return nil
	}
	for _, candidate := range spec.Versions {
		if candidate.Name == version {
			return newLinker(nil).link(candidate.Schema.OpenAPIV3Schema)
		}
	}
	return nil
}
