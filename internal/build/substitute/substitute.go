// Package substitute replaces ${variables} in rendered manifests. It works
// inside parsed values, so a variable cannot break a manifest or reach outside
// its field, and it gives each result the type that the field's schema asks for.
package substitute

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

var (
	validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	crdKind   = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// Apply returns objects, in their order, with vars substituted. It leaves its
// input as it is. A variable whose value is in secrets is secret, and what is
// derived from it is added to secrets. Both schemas and secrets may be nil.
func Apply(ctx context.Context, objects []manifest.Object, vars map[string]string, schemas Schemas, secrets *redact.Set) ([]manifest.Object, error) {
	if secrets == nil {
		secrets = &redact.Set{}
	}
	result, err := apply(ctx, objects, vars, schemas, secrets)
	return result, secrets.Error(err)
}

func apply(ctx context.Context, objects []manifest.Object, vars map[string]string, schemas Schemas, secrets *redact.Set) ([]manifest.Object, error) {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if !validName.MatchString(name) {
			return nil, invalidName(name)
		}
	}
	expander := newExpander(vars, secrets)
	types := newCatalog(schemas)
	result := slices.Clone(objects)
	// CRDs go first, because they give the types of the others.
	for _, crds := range []bool{true, false} {
		for i, object := range objects {
			if (object.GroupKind() == crdKind) != crds {
				continue
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			var err error
			if result[i], err = substituteObject(ctx, object, expander, types); err != nil {
				return nil, fmt.Errorf("%s: %w", object.Describe(), err)
			}
			if crds {
				types.crds = append(types.crds, result[i])
			}
		}
	}
	if err := checkDistinct(objects, result); err != nil {
		return nil, err
	}
	return result, nil
}

func invalidName(name string) error {
	return fmt.Errorf("the variable name %q is invalid: use letters, digits and underscores, and no digit first", name)
}

func substituteObject(ctx context.Context, object manifest.Object, expander *expander, types *catalog) (manifest.Object, error) {
	if object.Directives.NoSubstitute {
		return object, nil
	}
	content := object.Content()
	if !hasSyntax(content.Object) {
		return object, nil
	}
	w := &walker{expander: expander, types: types}
	if err := w.readKind(content); err != nil {
		return manifest.Object{}, err
	}
	substituted, err := w.mapping(ctx, content.Object, nil)
	if err != nil {
		return manifest.Object{}, err
	}
	return manifest.New(substituted, object.Origin)
}

func checkDistinct(before, after []manifest.Object) error {
	seen := make(map[manifest.ID]int, len(after))
	for i, object := range after {
		if first, taken := seen[object.ID]; taken {
			return fmt.Errorf("%s and %s are both %s after substitution", before[first].Describe(), before[i].Describe(), object.ID)
		}
		seen[object.ID] = i
	}
	return nil
}
