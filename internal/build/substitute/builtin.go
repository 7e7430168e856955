package substitute

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
)

// goSchemas holds the schemas of the Go types that were asked for so far.
var goSchemas = struct {
	sync.Mutex
	byType map[reflect.Type]*Schema
}{byType: map[reflect.Type]*Schema{
	reflect.TypeFor[[]byte]():             {kind: bytesType},
	reflect.TypeFor[intstr.IntOrString](): {kind: intOrStringType},
	reflect.TypeFor[resource.Quantity]():  {kind: quantityType},
	reflect.TypeFor[metav1.Time]():        stringSchema,
	reflect.TypeFor[metav1.MicroTime]():   stringSchema,
	reflect.TypeFor[metav1.Duration]():    stringSchema,
}}

func builtInSchema(gvk schema.GroupVersionKind) *Schema {
	object, err := scheme.Scheme.New(gvk)
	if err != nil {
		return nil
	}
	return schemaOfGoType(reflect.TypeOf(object))
}

func metadataSchema() *Schema {
	return schemaOfGoType(reflect.TypeFor[metav1.ObjectMeta]())
}

func schemaOfGoType(t reflect.Type) *Schema {
	goSchemas.Lock()
	defer goSchemas.Unlock()
	return describe(t)
}

func describe(t reflect.Type) *Schema {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if known, ok := goSchemas.byType[t]; ok {
		return known
	}
	// Registered before it is filled, because a type may contain itself.
	s := &Schema{}
	goSchemas.byType[t] = s
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return s
	}
	switch t.Kind() {
	case reflect.String:
		s.kind = stringType
	case reflect.Bool:
		s.kind = booleanType
	case reflect.Int, reflect.Int32, reflect.Int64, reflect.Uint32, reflect.Uint64:
		s.kind = integerType
	case reflect.Float32, reflect.Float64:
		s.kind = numberType
	case reflect.Slice:
		s.kind, s.elements = listType, describe(t.Elem())
	case reflect.Map:
		s.kind, s.elements = mapType, describe(t.Elem())
	case reflect.Struct:
		s.kind, s.fields = mapType, describeFields(t)
	}
	return s
}

func describeFields(t reflect.Type) map[string]*Schema {
	fields := map[string]*Schema{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			maps.Copy(fields, describe(field.Type).fields)
		case name != "" && name != "-":
			fields[name] = describe(field.Type)
		}
	}
	return fields
}
