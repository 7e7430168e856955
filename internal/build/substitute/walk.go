package substitute

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// step leads into a map or a list.
type step struct {
	// key is the map key after substitution.
	key string
	// label is the step as the manifest writes it, so it holds no variable's value.
	label  string
	inList bool
}

type fieldPath []step

func (p fieldPath) String() string {
	var text strings.Builder
	for _, step := range p {
		text.WriteString(step.label)
	}
	return strings.TrimPrefix(text.String(), ".")
}

func (p fieldPath) in(s *Schema) *Schema {
	for _, step := range p {
		if step.inList {
			s = s.item()
		} else {
			s = s.field(step.key)
		}
	}
	return s
}

// hasSyntax reports whether any key or value has something to substitute.
func hasSyntax(value any) bool {
	switch value := value.(type) {
	case string:
		return isTemplate(value)
	case []any:
		return slices.ContainsFunc(value, hasSyntax)
	case map[string]any:
		for key, child := range value {
			if isTemplate(key) || hasSyntax(child) {
				return true
			}
		}
	}
	return false
}

// walker substitutes one object.
type walker struct {
	*expander
	types *catalog
	gvk   schema.GroupVersionKind
}

// readKind comes first, because the kind may hold a variable too.
func (w *walker) readKind(content *unstructured.Unstructured) error {
	apiVersion, err := w.expand(content.GetAPIVersion())
	if err != nil {
		return fmt.Errorf("apiVersion: %w", err)
	}
	kind, err := w.expand(content.GetKind())
	if err != nil {
		return fmt.Errorf("kind: %w", err)
	}
	w.gvk = schema.FromAPIVersionAndKind(apiVersion.text, kind.text)
	return nil
}

func (w *walker) value(ctx context.Context, value any, path fieldPath) (any, error) {
	switch value := value.(type) {
	case map[string]any:
		return w.mapping(ctx, value, path)
	case []any:
		return w.list(ctx, value, path)
	case string:
		if isTemplate(value) {
			result, err := w.scalar(ctx, value, path)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			return result, nil
		}
	}
	return value, nil
}

func (w *walker) mapping(ctx context.Context, in map[string]any, path fieldPath) (map[string]any, error) {
	out := make(map[string]any, len(in))
	written := make(map[string]string, len(in))
	// Sorted, so that the same manifest always gives the same error.
	for _, key := range slices.Sorted(maps.Keys(in)) {
		next := step{key: key, label: "." + key}
		if isTemplate(key) {
			result, err := w.expand(key)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", append(path, next), err)
			}
			next.key = result.text
		}
		if other, taken := written[next.key]; taken {
			return nil, fmt.Errorf("%s: the key is the same as %q after substitution", append(path, next), other)
		}
		written[next.key] = key
		value, err := w.value(ctx, in[key], append(path, next))
		if err != nil {
			return nil, err
		}
		if value != nil || in[key] == nil {
			out[next.key] = value
		}
	}
	return out, nil
}

func (w *walker) list(ctx context.Context, in []any, path fieldPath) ([]any, error) {
	out := make([]any, 0, len(in))
	for i, item := range in {
		value, err := w.value(ctx, item, append(path, step{inList: true, label: fmt.Sprintf("[%d]", i)}))
		if err != nil {
			return nil, err
		}
		if value != nil || item == nil {
			out = append(out, value)
		}
	}
	return out, nil
}

// scalar returns nil if the field is to be left out.
func (w *walker) scalar(ctx context.Context, template string, path fieldPath) (any, error) {
	result, err := w.expand(template)
	if err != nil || len(result.variables) == 0 {
		return result.text, err
	}
	field, err := w.schemaAt(ctx, path, isAmbiguous(result.text))
	if err != nil {
		return nil, err
	}
	if field.valueType() == anyType && (result.quoted || isWrittenAsText(template)) {
		field = stringSchema
	}
	value, ok := convert(result.text, field)
	if !ok {
		return nil, fmt.Errorf("the result of %s is not %s", result.source(), field.valueType())
	}
	if result.secret {
		w.addDerived(result.text, value, field)
	}
	return value, nil
}

// isWrittenAsText reports whether the author can only have meant a string: YAML
// needs quotes or a block to write this template.
func isWrittenAsText(template string) bool {
	return strings.Contains(template, "\n") || strings.ContainsAny(template[:1], "[{ \t")
}

func (w *walker) schemaAt(ctx context.Context, path fieldPath, askCluster bool) (*Schema, error) {
	switch path[0].key {
	case "apiVersion", "kind":
		return stringSchema, nil
	case "metadata":
		return path[1:].in(metadataSchema()), nil
	}
	root, err := w.types.schemaOf(ctx, w.gvk, askCluster)
	return path.in(root), err
}

// addDerived registers the other forms in which a message could quote a secret result.
func (w *walker) addDerived(text string, value any, field *Schema) {
	if _, isString := value.(string); !isString {
		w.addLeaves(value)
		return
	}
	// A Secret's whole value travels in base64, where its parts cannot be found.
	if w.gvk.GroupKind() == (schema.GroupKind{Kind: "Secret"}) {
		w.secrets.Add(text)
	}
	if field.valueType() == bytesType {
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			w.secrets.Add(string(decoded))
		}
	}
}

func (w *walker) addLeaves(value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, child := range value {
			w.addLeaves(child)
		}
	case []any:
		for _, child := range value {
			w.addLeaves(child)
		}
	default:
		w.secrets.Add(fmt.Sprint(value))
	}
}
