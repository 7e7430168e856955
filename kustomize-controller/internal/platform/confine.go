package platform

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// Request is a build that is about to be applied.
type Request struct {
	Kustomization *kustomizev1.Kustomization
	Set           *desired.Set
	// Applied are the objects that earlier builds have brought.
	Applied inventory.Set
	Target  *cluster.Target
	IsLocal bool
	Watches *watch.Subscriber
}

// Held are the objects that would start a tenant before the limits are known. Wait says why they are not applied.
type Held struct {
	Objects []manifest.ID
	Wait    error
}

// Confine puts Flux's limits on tenants in force. It has to succeed before anything of a build is applied.
func (f *Finder) Confine(ctx context.Context, r Request) (held Held, _ error) {
	tenancy, set := f.builder.Tenancy, r.Set
	tenants, withAccounts := flux.Onboarding(set.Objects, r.Kustomization.Namespace)
	tenants = slices.DeleteFunc(tenants, r.Applied.Has)
	hasNewChild := slices.ContainsFunc(set.Objects, func(obj manifest.Object) bool {
		return obj.GroupKind() == ownership.Kustomization && !r.Applied.Has(obj.ID)
	})
	limits, err := tenancy.FluxLimits(ctx, r.Watches)
	if err != nil {
		return held, err
	}
	installation := set.Installation
	if r.IsLocal && (hasNewChild && limits == nil || len(tenants) > 0) {
		platform, err := f.find(ctx, r.Watches, r.Kustomization, set, r.Target.Cluster, len(tenants) > 0)
		if err != nil {
			return held, err
		}
		if limits == nil {
			installation = platform.Installation
		}
		if withAccounts {
			platform.Unknown = cmp.Or(platform.Unknown, platform.Unseen)
		}
		if limits != nil || platform.Found || tenancy.IsLockedDown() {
			platform.Unknown = nil
		}
		if cause := cmp.Or(platform.Refusal, platform.Unknown); cause != nil && len(tenants) > 0 {
			held = Held{Objects: tenants, Wait: errclass.Wait(meta.ProgressingReason,
				fmt.Errorf("%s waits until Flux's limits on tenants are known and in force: %w", tenants[0], cause))}
		}
	}
	return held, flux.Confine(ctx, r.Watches, tenancy, r.Target, installation, set.Objects)
}
