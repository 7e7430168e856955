package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// FluxLimitsName is the ConfigMap, in the controllers' namespace, that holds the FluxLimits.
	FluxLimitsName = "fairlead-flux-limits"
	// SystemNamespace is the controllers' namespace in every shipped install.
	SystemNamespace = "fairlead-system"

	exemptKey, adminsKey = "exemptNamespaces", "admins"
)

// The controllers of Flux's that have flags to confine tenants.
const (
	FluxKustomize       = "kustomize-controller"
	FluxHelm            = "helm-controller"
	FluxNotification    = "notification-controller"
	FluxImageReflector  = "image-reflector-controller"
	FluxImageAutomation = "image-automation-controller"
	FluxSourceWatcher   = "source-watcher"
)

// FluxControllers lists them.
var FluxControllers = []string{FluxKustomize, FluxHelm, FluxNotification, FluxImageReflector, FluxImageAutomation, FluxSourceWatcher}

// FluxLimits are the limits that were carried over from Flux. As there, they hold
// in the whole cluster, so nothing that a tenant can write decides whether they apply.
type FluxLimits struct {
	// Flags are by the name of Flux's controller.
	Flags map[string]FluxFlags
	// Exempt are the namespaces in which they do not hold.
	Exempt []string
	// Admins act with the controller's own rights. Each is ServiceAccount/<namespace>/<name> or Kustomization/<namespace>/<name>.
	Admins []string
}

// FluxFlags are the limits of one controller.
type FluxFlags struct {
	DefaultServiceAccount string
	NoCrossNamespaceRefs  bool
	// Namespaces, if any, are the only ones that Flux watched.
	Namespaces []string
}

// Bind adds the flags that Flux and the ConfigMap have in common.
func (f *FluxFlags) Bind(flags *pflag.FlagSet) {
	flags.StringVar(&f.DefaultServiceAccount, "default-service-account", "", "")
	flags.BoolVar(&f.NoCrossNamespaceRefs, "no-cross-namespace-refs", false, "")
}

// String is empty if there is no limit.
func (f FluxFlags) String() string {
	var flags []string
	if f.DefaultServiceAccount != "" {
		flags = append(flags, "--default-service-account="+f.DefaultServiceAccount)
	}
	if f.NoCrossNamespaceRefs {
		flags = append(flags, "--no-cross-namespace-refs")
	}
	if len(f.Namespaces) > 0 {
		flags = append(flags, "--namespaces="+strings.Join(f.Namespaces, ","))
	}
	return strings.Join(flags, " ")
}

func (f FluxFlags) watches(namespace string) bool {
	return len(f.Namespaces) == 0 || slices.Contains(f.Namespaces, namespace)
}

// Tighten adds limits for one controller. It never takes one away.
func (l *FluxLimits) Tighten(controller string, more FluxFlags) error {
	have, account := l.Flags[controller], more.DefaultServiceAccount
	switch {
	case more.String() == "":
		return nil
	case account != "" && len(validation.IsDNS1123Subdomain(account)) > 0:
		return fmt.Errorf("the default account of %s, %q, is not a valid name", controller, account)
	case account != "" && have.DefaultServiceAccount != "" && account != have.DefaultServiceAccount:
		return fmt.Errorf("%s has two default accounts, %s and %s", controller, have.DefaultServiceAccount, account)
	case l.Flags == nil:
		l.Flags = map[string]FluxFlags{}
	}
	l.Flags[controller] = FluxFlags{
		DefaultServiceAccount: cmp.Or(have.DefaultServiceAccount, account),
		NoCrossNamespaceRefs:  have.NoCrossNamespaceRefs || more.NoCrossNamespaceRefs,
		Namespaces:            sortedSet(slices.Concat(have.Namespaces, more.Namespaces)),
	}
	return nil
}

// With returns l with the flags of more added, and whether that changes anything.
func (l FluxLimits) With(more FluxLimits) (FluxLimits, bool, error) {
	before := l.Data()
	l.Flags = maps.Clone(l.Flags)
	for _, controller := range FluxControllers {
		if err := l.Tighten(controller, more.Flags[controller]); err != nil {
			return l, false, err
		}
	}
	return l, !maps.Equal(before, l.Data()), nil
}

// Data is the ConfigMap's.
func (l FluxLimits) Data() map[string]string {
	data := map[string]string{exemptKey: strings.Join(sortedSet(l.Exempt), " "), adminsKey: strings.Join(sortedSet(l.Admins), " ")}
	for controller, flags := range l.Flags {
		data[controller] = flags.String()
	}
	return data
}

// ParseFluxLimits reverses Data. It is strict, since a misspelling would lift a limit.
func ParseFluxLimits[Text string | []byte](data map[string]Text) (limits FluxLimits, err error) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		switch words := strings.Fields(string(data[key])); {
		case key == exemptKey:
			limits.Exempt = words
		case key == adminsKey:
			limits.Admins = words
		case slices.Contains(FluxControllers, key):
			err = limits.parseFlags(key, words)
		default:
			err = errors.New("there is no such entry")
		}
		if err != nil {
			return limits, fmt.Errorf("the ConfigMap %s: %s: %w", FluxLimitsName, key, err)
		}
	}
	return limits, nil
}

func (l *FluxLimits) parseFlags(controller string, words []string) error {
	var parsed FluxFlags
	flags := pflag.NewFlagSet(controller, pflag.ContinueOnError)
	parsed.Bind(flags)
	flags.StringSliceVar(&parsed.Namespaces, "namespaces", nil, "")
	if err := flags.Parse(words); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	return l.Tighten(controller, parsed)
}

func sortedSet(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
