package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/kustomize-controller/internal/claims"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// confine puts Flux's limits on tenants in force before anything of set is applied.
func (r *run) confine(ctx context.Context, set *desired.Set) error {
	if r.ks.Spec.Compatibility != core.CompatibilityFlux {
		return nil
	}
	tenancy := r.options.tenancy
	isOld := func(id manifest.ID) bool { _, recorded := r.inventory[id]; return recorded }
	tenants, withAccounts := flux.Onboarding(set.Objects, r.ks.Namespace)
	tenants = slices.DeleteFunc(tenants, isOld)
	hasNewChild := slices.ContainsFunc(set.Objects, func(obj manifest.Object) bool {
		return obj.GroupKind() == claims.KustomizationKind && !isOld(obj.ID)
	})
	limits, err := tenancy.FluxLimits(ctx, r.Watches)
	if err != nil {
		return err
	}
	installation := set.Installation
	if r.isLocal() && (hasNewChild && limits == nil || len(tenants) > 0) {
		platform, err := r.claims.Platform(ctx, r.Watches, r.ks, set, r.target.Cluster, len(tenants) > 0)
		if err != nil {
			return err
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
			r.heldTenants, r.tenantsWait = tenants, errclass.Wait(meta.ProgressingReason,
				fmt.Errorf("%s waits until Flux's limits on tenants are known and in force: %w", tenants[0], cause))
		}
	}
	return flux.Confine(ctx, r.Watches, tenancy, r.target, installation, set.Objects)
}

// withoutHeldTenants has a round apply all else, since that may be what the limits wait for.
func (r *run) withoutHeldTenants(options round) round {
	if later := options.later; len(r.heldTenants) > 0 {
		options.later = func(obj manifest.Object) bool {
			return slices.Contains(r.heldTenants, obj.ID) || later != nil && later(obj)
		}
	}
	return options
}
