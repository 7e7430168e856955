package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// confinement is what putting a build's limits in force has come to.
type confinement struct {
	set *desired.Set
	err error
	// heldTenants are not applied in this pass, and tenantsWait says why.
	heldTenants []manifest.ID
	tenantsWait error
}

// confine puts Flux's limits on tenants in force before anything of set is applied.
func (b *backend) confine(ctx context.Context, set *desired.Set) error {
	if b.ks.Spec.Compatibility == core.CompatibilityFlux && b.confined.set != set {
		b.confined = confinement{set: set}
		b.confined.err = set.Secrets.Error(b.recordLimits(ctx, set))
	}
	return b.confined.err
}

func (b *backend) recordLimits(ctx context.Context, set *desired.Set) error {
	tenancy := b.Tenancy
	isOld := func(id manifest.ID) bool { _, recorded := b.Inventory[id]; return recorded }
	tenants, withAccounts := flux.Onboarding(set.Objects, b.ks.Namespace)
	tenants = slices.DeleteFunc(tenants, isOld)
	hasNewChild := slices.ContainsFunc(set.Objects, func(obj manifest.Object) bool {
		return obj.GroupKind() == ownership.Kustomization && !isOld(obj.ID)
	})
	limits, err := tenancy.FluxLimits(ctx, b.Watches)
	if err != nil {
		return err
	}
	installation := set.Installation
	if b.IsLocal() && (hasNewChild && limits == nil || len(tenants) > 0) {
		platform, err := b.platform.Find(ctx, b.Watches, b.ks, set, b.Target.Cluster, len(tenants) > 0)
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
			b.confined.heldTenants, b.confined.tenantsWait = tenants, errclass.Wait(meta.ProgressingReason,
				fmt.Errorf("%s waits until Flux's limits on tenants are known and in force: %w", tenants[0], cause))
		}
	}
	return flux.Confine(ctx, b.Watches, tenancy, b.Target, installation, set.Objects)
}
