package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/cli/internal/sealed"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/build/substitute"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
)

func (b *builder) buildKustomization(ctx context.Context, a *app, obj manifest.Object) error {
	var ks, live kustomizev1.Kustomization
	if err := errors.Join(decode(obj, &ks), b.decodeLive(ctx, a.ID, &live)); err != nil {
		return err
	}
	spec := &ks.Spec
	if spec.SourceRef.Kind == "" || spec.SourceRef.Name == "" {
		return errors.New("spec.sourceRef needs a kind and a name")
	}
	a.access = cluster.Access{Namespace: a.Namespace, ServiceAccountName: spec.ServiceAccountName, KubeConfig: spec.KubeConfig, Kustomization: a.Name}
	a.ignore, a.force, a.prunes, a.guarded = spec.Ignore, spec.Force, spec.Prune, spec.PruneGuard != core.PruneGuardDisabled
	a.usesSecrets = a.usesSecrets || buildsWithSecrets(spec) || buildsWithSecrets(&live.Spec) || mayRunEarlierSpec(&live)
	if spec.CreateNamespace {
		a.newNamespace = spec.TargetNamespace
	}

	source := sourceID(spec.SourceRef.Kind, cmp.Or(spec.SourceRef.Namespace, a.Namespace), spec.SourceRef.Name)
	a.source, a.path = source.String(), "./"+artifact.Clean(spec.Path)
	tree, err := b.tree(ctx, a, source)
	if err != nil {
		return err
	}
	request := render.Request{Tree: tree, Spec: spec, Scope: a.Namespace}
	if spec.Decryption != nil && b.surveying && len(b.inputs.keys) == 0 {
		request.Decryptor = sealed.Blanker{}
	} else if spec.Decryption != nil {
		if request.Decryptor, err = b.inputs.decryptor(ctx, a, spec.Decryption); err != nil {
			return err
		}
	}
	rendered, err := b.renderer.Render(ctx, request)
	if errors.Is(err, render.ErrPathNotFound) {
		return fmt.Errorf("%w; run this in the checkout, or pass --checkout", err)
	}
	if err != nil {
		return err
	}
	a.secrets.Add(rendered.Secrets.Values()...)
	objects, err := b.substitute(ctx, a, spec, rendered.Objects)
	if err != nil {
		return err
	}
	if origins := b.sources.origins[source]; b.surveying && origins != nil {
		objects = slices.Clone(objects)
		for i, obj := range objects {
			objects[i].Origin = cmp.Or(origins[obj.Origin], obj.Origin)
		}
	}
	return a.sort(spec.Compatibility, objects)
}

func buildsWithSecrets(spec *kustomizev1.KustomizationSpec) bool {
	return spec.Decryption != nil || spec.PostBuild != nil &&
		slices.ContainsFunc(spec.PostBuild.SubstituteFrom, func(ref kustomizev1.SubstituteReference) bool { return ref.Kind == "Secret" })
}

func (b *builder) substitute(ctx context.Context, a *app, spec *kustomizev1.KustomizationSpec, objects []manifest.Object) ([]manifest.Object, error) {
	if spec.PostBuild == nil {
		return objects, nil
	}
	variables, err := b.variables(ctx, a, spec.PostBuild)
	if err == nil && len(a.lacking) > 0 {
		return substituteWhatIsKnown(ctx, a, objects, variables, flux.SchemasFor(spec.Compatibility, nil)), nil
	}
	if err != nil || len(variables) == 0 && spec.PostBuild.SubstituteStrategy != kustomizev1.SubstituteAlways {
		return objects, err
	}
	var schemas substitute.Schemas
	if server := b.inputs.server; server != nil {
		target, err := server.target(ctx, a)
		if err != nil {
			return nil, err
		}
		schemas = substitute.ClusterSchemas(target.Discovery.RESTClient())
	}
	return substitute.Apply(ctx, objects, variables, flux.SchemasFor(spec.Compatibility, schemas), a.secrets)
}

// substituteWhatIsKnown leaves an object as it is written if it needs a variable that is lacking.
func substituteWhatIsKnown(ctx context.Context, a *app, objects []manifest.Object, variables map[string]string, schemas substitute.Schemas) []manifest.Object {
	objects = slices.Clone(objects)
	for i := range objects {
		if one, err := substitute.Apply(ctx, objects[i:i+1], variables, schemas, a.secrets); err == nil {
			objects[i] = one[0]
		}
	}
	return objects
}

// dropSealed reports whether any entry was encrypted.
func dropSealed(entries map[string][]byte) bool {
	before := len(entries)
	maps.DeleteFunc(entries, func(_ string, value []byte) bool { return sealed.IsBlank(value) })
	return len(entries) < before
}

func (b *builder) variables(ctx context.Context, a *app, spec *kustomizev1.PostBuild) (map[string]string, error) {
	variables, fromSecret, secret := map[string]string{}, map[string]bool{}, false
	for _, ref := range spec.SubstituteFrom {
		entries, err := b.inputs.entries(ctx, a, ref.Kind, ref.Name)
		switch {
		case b.surveying && (isMissing(err) || dropSealed(entries)):
			a.lacking = append(a.lacking, ref.Kind+" "+ref.Name)
		case isMissing(err) && ref.Optional:
			if b.inputs.server == nil {
				a.note("built without the optional %s %s", ref.Kind, ref.Name)
			}
		case isMissing(err) && len(b.options.variables) > 0:
			a.note("--var stands in for %s %s", ref.Kind, ref.Name)
			secret = secret || ref.Kind == "Secret"
		case isMissing(err):
			return nil, fmt.Errorf("postBuild.substituteFrom: %w, or its variables with --var", err)
		case err != nil:
			return nil, fmt.Errorf("postBuild.substituteFrom: %w", err)
		}
		for name, value := range entries {
			if variables[name] = string(value); ref.Kind == "Secret" {
				a.secrets.Add(string(value))
				fromSecret[name] = true
			}
		}
	}
	maps.Copy(variables, spec.Substitute)
	for _, entry := range b.options.variables {
		name, value, _ := strings.Cut(entry, "=")
		if variables[name] = value; secret || fromSecret[name] {
			a.secrets.Add(value)
		}
	}
	return variables, nil
}

// sort tells hooks from the objects that are kept in place.
func (a *app) sort(compatibility core.Compatibility, objects []manifest.Object) (err error) {
	folded := make([]manifest.Object, len(objects))
	for i, obj := range objects {
		if folded[i], err = render.FoldStringData(obj); err != nil {
			return err
		}
	}
	translated := flux.TranslateFor(compatibility, folded)
	a.withheld, a.translation = translated.Withheld, translated.Notes
	schedule, err := hooks.Sort(translated.Objects)
	a.objects = append(a.objects, schedule.Objects...)
	for _, hook := range schedule.Hooks {
		a.hooks = append(a.hooks, hook.Object)
	}
	return err
}
