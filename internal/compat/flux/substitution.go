package flux

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/build/substitute"
	"fairlead.dev/internal/manifest"
)

// SchemasFor types the variables in Flux's kinds by their counterparts' fields if compatibility
// is Flux, since the cluster need not know those kinds. All else goes to cluster, which may be nil.
func SchemasFor(compatibility core.Compatibility, cluster substitute.Schemas) substitute.Schemas {
	if compatibility != core.CompatibilityFlux {
		return cluster
	}
	return counterpartSchemas{cluster}
}

type counterpartSchemas struct{ cluster substitute.Schemas }

func (c counterpartSchemas) Schema(ctx context.Context, gvk schema.GroupVersionKind) (*substitute.Schema, error) {
	id, _ := Counterpart(manifest.ID{Group: gvk.Group, Kind: gvk.Kind})
	if known := schemas()[id.GroupKind()]; known != nil {
		encoded, err := json.Marshal(known)
		if err != nil {
			return nil, err
		}
		return substitute.ParseSchema(encoded)
	}
	if c.cluster == nil {
		return nil, nil
	}
	return c.cluster.Schema(ctx, gvk)
}
