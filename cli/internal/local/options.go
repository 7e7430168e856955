package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/cli/internal/local/checkout"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

var kindNames = map[string]schema.GroupKind{
	"ks": kustomizationKind, "kustomization": kustomizationKind, "kustomizations": kustomizationKind,
	"hr": helmReleaseKind, "helmrelease": helmReleaseKind, "helmreleases": helmReleaseKind,
}

// options are the flags that build and diff share.
type options struct {
	checkout  string
	recursive bool
	tenancy   cluster.Tenancy

	files, keys                        []string
	sources, charts, values, variables []string
}

func (o *options) bind(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "A `FILE` with the object, or with ConfigMaps, Secrets and sources that it refers to; - is standard input")
	flags.StringVar(&o.checkout, "checkout", "", "The `DIR` that stands for the object's source (default: the git work tree around the working directory)")
	flags.BoolVarP(&o.recursive, "recursive", "R", false, "Go on through the Kustomizations and HelmReleases that are built")
	flags.StringArrayVar(&o.charts, "chart", nil, "The chart archive or folder for a HelmRelease, as `NAME=PATH`")
	flags.StringArrayVar(&o.values, "values", nil, "Values for a HelmRelease, in place of a missing valuesFrom, as `NAME=FILE`")
	o.bindInputs(flags)
}

func (o *options) bindInputs(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.sources, "source", nil, "The folder that stands for another source, as `NAME=DIR`")
	flags.StringArrayVar(&o.variables, "var", nil, "A variable for postBuild that wins over all others, as `NAME=VALUE`")
	flags.StringArrayVar(&o.keys, "sops-key", nil, "A `FILE` with age identities or an OpenPGP private key")
}

func (o *options) complete() (err error) {
	for _, flag := range []struct {
		form    string
		entries []string
	}{{"--source NAME=DIR", o.sources}, {"--chart NAME=PATH", o.charts}, {"--values NAME=FILE", o.values}, {"--var NAME=VALUE", o.variables}} {
		if slices.ContainsFunc(flag.entries, func(entry string) bool { return strings.Index(entry, "=") < 1 }) {
			return fmt.Errorf("a name is missing: write %s", flag.form)
		}
	}
	if o.checkout == "" {
		o.checkout, err = checkout.Root(".")
	}
	return err
}

// run builds what args and the files name, and hands it to show.
func (o *options) run(ctx context.Context, s *session.Session, args []string, comparing bool, show func(*server, []*app) error) error {
	in := newInputs()
	if err := errors.Join(o.complete(), in.readKeys(o.keys)); err != nil {
		return err
	}
	var declared []manifest.ID
	for _, path := range o.files {
		objects, err := in.readFile(ctx, path, s.In, s.Namespace())
		if err != nil {
			return err
		}
		for _, obj := range objects {
			if flux.IsApp(obj.ID) {
				declared = append(declared, obj.ID)
			}
		}
	}
	if len(o.files) > 0 && len(args)+len(declared) == 0 {
		return fmt.Errorf("%s holds no Kustomization and no HelmRelease, of Fairlead's or of Flux's", strings.Join(o.files, " with "))
	}
	online := comparing || len(o.files) == 0
	roots, err := choose(s, args, declared, online)
	if err != nil {
		return err
	}
	if online {
		config, err := s.Config()
		if err != nil {
			return err
		}
		if in.server, err = connect(ctx, config, o.tenancy); err != nil {
			return err
		}
		defer in.server.watches.Release()
		in.parents = &parents{options: o, inputs: in, built: map[manifest.ID]*app{}}
	}
	b := newBuilder(o, in)
	b.comparing = comparing
	apps, err := b.walk(ctx, roots)
	if err != nil {
		return err
	}
	if err := cmp.Or(o.checkReleaseNames(apps), b.sources.checkNames(o.sources, apps)); err != nil {
		return err
	}
	return show(in.server, apps)
}

// checkReleaseNames keeps a misspelt name from passing for a flag that had no effect.
func (o *options) checkReleaseNames(apps []*app) error {
	for _, entry := range slices.Concat(o.charts, o.values) {
		used := slices.ContainsFunc(apps, func(a *app) bool {
			_, found := pathFor([]string{entry}, a.ID)
			return a.err != nil || found && a.GroupKind() == helmReleaseKind
		})
		if !used {
			return fmt.Errorf("%s names no HelmRelease that was built", entry)
		}
	}
	return nil
}

// choose returns the app that args name, or else all that the files declare.
func choose(s *session.Session, args []string, declared []manifest.ID, online bool) ([]manifest.ID, error) {
	if len(args) == 0 {
		if len(declared) == 0 {
			return nil, errors.New("name a Kustomization or HelmRelease, as ks/NAME or hr/NAME, or pass its file with -f")
		}
		return declared, nil
	}
	kindName, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	kind, known := kindNames[strings.ToLower(kindName)]
	if !known || name == "" || strings.Contains(name, "/") {
		return nil, fmt.Errorf("%q names no Kustomization or HelmRelease: write ks/NAME or hr/NAME, or pass a file with -f", strings.Join(args, " "))
	}
	id := manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: s.Namespace(), Name: name}
	matches := slices.DeleteFunc(declared, func(other manifest.ID) bool {
		return other.Kind != id.Kind || other.Name != name || s.NamespaceGiven() && other.Namespace != id.Namespace
	})
	switch {
	case len(matches) > 1:
		return nil, fmt.Errorf("the files hold both %s and %s; choose with -n", matches[0], matches[1])
	case len(matches) == 1:
		return matches, nil
	case !online:
		return nil, fmt.Errorf("the files hold no %s %s", id.Kind, name)
	}
	return []manifest.ID{id}, nil
}
