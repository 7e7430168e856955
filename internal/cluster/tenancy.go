package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

// Tenancy holds the operator's rules for objects that tenants write.
type Tenancy struct {
	// DefaultServiceAccount is impersonated where a spec names none.
	DefaultServiceAccount string
	// NoCrossNamespaceRefs keeps references inside their namespace.
	NoCrossNamespaceRefs bool

	// refs reads the FluxLimits in namespace, of which those for fluxController hold. It may be nil.
	refs                      *refs.Reader
	namespace, fluxController string
	witnesses                 *witnesses
}

// WithFluxLimits returns a Tenancy that also obeys what the ConfigMap in namespace says of one of Flux's controllers.
func (t Tenancy) WithFluxLimits(reader *refs.Reader, namespace, fluxController string) Tenancy {
	t.refs, t.namespace, t.fluxController = reader, namespace, fluxController
	return t
}

// Namespace is that of the FluxLimits.
func (t Tenancy) Namespace() string { return t.namespace }

// IsLockedDown reports whether the controller's own flags keep tenants apart.
func (t Tenancy) IsLockedDown() bool { return t.DefaultServiceAccount != "" && t.NoCrossNamespaceRefs }

// FluxLimits returns nil if none are recorded, and wakes sub when they change.
func (t Tenancy) FluxLimits(ctx context.Context, sub *watch.Subscriber) (*FluxLimits, error) {
	if t.refs == nil {
		return nil, nil
	}
	data, err := t.refs.ConfigMap(ctx, sub, t.namespace, FluxLimitsName)
	if errors.Is(err, refs.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	limits, err := ParseFluxLimits(data.Entries)
	return &limits, errclass.Retry(core.AccessDeniedReason, err)
}

// FluxFlagsIn returns the limits from Flux that hold in a namespace.
func (t Tenancy) FluxFlagsIn(ctx context.Context, sub *watch.Subscriber, namespace string) (FluxFlags, error) {
	flags, _, err := t.fluxLimitsIn(ctx, sub, namespace)
	return flags, err
}

func (t Tenancy) fluxLimitsIn(ctx context.Context, sub *watch.Subscriber, namespace string) (flags FluxFlags, admins []string, err error) {
	// Whoever can write there can name the controller's own account.
	if namespace == t.namespace {
		return FluxFlags{}, nil, nil
	}
	limits, err := t.FluxLimits(ctx, sub)
	if limits == nil || err != nil || slices.Contains(limits.Exempt, namespace) {
		return FluxFlags{}, nil, err
	}
	return limits.Flags[t.fluxController], limits.Admins, nil
}

// Account returns the ServiceAccount to impersonate. It is empty for the controller itself, or the kubeconfig's user.
func (t Tenancy) Account(ctx context.Context, sub *watch.Subscriber, access Access) (string, error) {
	flags, admins, err := t.fluxLimitsIn(ctx, sub, access.Namespace)
	if err != nil {
		return "", err
	}
	return t.account(flags, admins, access)
}

func (t Tenancy) account(flags FluxFlags, admins []string, access Access) (string, error) {
	isAdmin := func(kind, name string) bool { return slices.Contains(admins, kind+"/"+access.Namespace+"/"+name) }
	if !flags.watches(access.Namespace) {
		return "", t.denyAsFlux("Flux did not watch the namespace " + access.Namespace)
	}
	if isAdmin("Kustomization", access.Kustomization) {
		flags.DefaultServiceAccount = ""
	}
	account := cmp.Or(access.ServiceAccountName, flags.DefaultServiceAccount)
	switch {
	case access.KubeConfig != nil:
		return account, nil
	// Flux's accounts come and go with Flux. A locked-down controller has no rights to lend them.
	case t.DefaultServiceAccount == "" && isAdmin("ServiceAccount", account):
		return "", nil
	}
	return cmp.Or(account, t.DefaultServiceAccount), nil
}

func (t Tenancy) denyAsFlux(why string) error {
	return errclass.Terminal(core.AccessDeniedReason, fmt.Errorf("%s (see the ConfigMap %s/%s)", why, t.namespace, FluxLimitsName))
}

// CheckAccess is CheckReference with the limits from Flux, which cover every reference but dependsOn.
func (t Tenancy) CheckAccess(ctx context.Context, sub *watch.Subscriber, from, kind, namespace, name string) error {
	if err := t.CheckReference(from, kind, namespace, name); err != nil || from == namespace {
		return err
	}
	if err := t.CheckNotLost(ctx, sub, from, false); err != nil {
		return err
	}
	flags, err := t.FluxFlagsIn(ctx, sub, from)
	if err != nil || !flags.NoCrossNamespaceRefs && flags.watches(from) {
		return err
	}
	return t.denyAsFlux(fmt.Sprintf("%s %s/%s is in another namespace, and cross-namespace references are turned off, as under Flux", kind, namespace, name))
}

// MayClaim reports whether an app may keep the objects of an app in a namespace from being deleted. In doubt it may.
func (t Tenancy) MayClaim(ctx context.Context, sub *watch.Subscriber, claimant Access, namespace string) bool {
	if _, class := errclass.Of(t.CheckAccess(ctx, sub, claimant.Namespace, "", namespace, "")); class != errclass.Permanent {
		return true
	}
	return !t.NoCrossNamespaceRefs && t.ActsAsController(ctx, sub, claimant)
}

// ActsAsController reports whether an app surely has the controller's own rights.
func (t Tenancy) ActsAsController(ctx context.Context, sub *watch.Subscriber, access Access) bool {
	account, err := t.Account(ctx, sub, access)
	return err == nil && account == "" && access.KubeConfig == nil
}

// BindFlags adds the flags that set t.
func (t *Tenancy) BindFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.DefaultServiceAccount, "default-service-account", "",
		"Act as this ServiceAccount of the object's namespace when it names neither an account nor a kubeconfig.")
	flags.BoolVar(&t.NoCrossNamespaceRefs, "no-cross-namespace-refs", false,
		"Refuse references to sources and dependencies in other namespaces.")
}

// Allows reports whether the flags let an object in one namespace refer to another.
func (t Tenancy) Allows(from, to string) bool { return from == to || !t.NoCrossNamespaceRefs }

// CheckReference returns a terminal error if Allows does not.
func (t Tenancy) CheckReference(from, kind, namespace, name string) error {
	if t.Allows(from, namespace) {
		return nil
	}
	return errclass.Terminal(core.AccessDeniedReason, fmt.Errorf(
		"%s %s/%s is in another namespace, and cross-namespace references are turned off (--no-cross-namespace-refs)", kind, namespace, name))
}
