package local

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/compose"
)

// generated makes an ExternalArtifact from local files, as its generator would.
func (b *builder) generated(ctx context.Context, a *app, id manifest.ID) (*artifact.Tree, error) {
	if b.sources.making[id] {
		return nil, fmt.Errorf("%s is made from itself", id)
	}
	b.sources.making[id] = true
	defer delete(b.sources.making, id)

	// A generator that cannot tell its artifacts matters only if no other makes this one.
	var doubt error
	for _, name := range b.generatorsFor(ctx, id) {
		output, files, err := b.outputOf(ctx, a, name, id.Name)
		if output != nil {
			var tree *artifact.Tree
			if tree, b.sources.origins[id], err = output.Trace(ctx, files, artifact.Limits{}); err == nil {
				return tree, nil
			}
			return nil, fmt.Errorf("%s: %w", name, err)
		} else if err != nil && doubt == nil {
			doubt = fmt.Errorf("%s: %w", name, err)
		}
	}
	b.sources.missed = append(b.sources.missed, len(generatorsIn(b.inputs.built)))
	if doubt != nil {
		return nil, doubt
	}
	return nil, &absentSourceError{fmt.Sprintf("no ArtifactGenerator at hand makes %s; pass its manifest with -f, or --source %s=DIR", id, id.Name)}
}

// generatorsFor lists the generators that might make an ExternalArtifact.
func (b *builder) generatorsFor(ctx context.Context, id manifest.ID) []manifest.ID {
	names := slices.DeleteFunc(slices.Concat(generatorsIn(b.inputs.given), generatorsIn(b.inputs.built)), func(name manifest.ID) bool {
		return name.Namespace != id.Namespace
	})
	// Without the live object, the message says what to pass.
	if live := (sourcev1.ExternalArtifact{}); b.decodeLive(ctx, id, &live) == nil && live.Generator() != "" {
		names = append(names, sourceID(sourcev1.ArtifactGeneratorKind, id.Namespace, live.Generator()))
	}
	return names
}

func generatorsIn(objects map[manifest.ID]manifest.Object) []manifest.ID {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(objects)), func(id manifest.ID) bool {
		return id != sourceID(sourcev1.ArtifactGeneratorKind, id.Namespace, id.Name)
	})
	slices.SortFunc(names, func(a, b manifest.ID) int { return strings.Compare(a.Name, b.Name) })
	return names
}

// outputOf returns nil if a generator does not make the artifact with a name.
func (b *builder) outputOf(ctx context.Context, a *app, id manifest.ID, name string) (*compose.Output, compose.Sources, error) {
	obj, err := b.inputs.find(ctx, a, id)
	if obj == nil {
		return nil, nil, err
	}
	var generator sourcev1.ArtifactGenerator
	if err := decode(*obj, &generator); err != nil {
		return nil, nil, err
	}
	spec := &generator.Spec
	if spec.PathPattern == "" && !slices.ContainsFunc(spec.Artifacts, func(made sourcev1.GeneratedArtifact) bool { return made.Name == name }) {
		return nil, nil, nil
	}
	main, files := b.sources.main, b.filesOf(ctx, a, id.Namespace, spec)
	outputs, err := compose.Plan(spec, files)
	if at := slices.IndexFunc(outputs, func(output compose.Output) bool { return output.Name == name }); at >= 0 {
		return &outputs[at], files, nil
	}
	b.sources.main = main
	return nil, nil, err
}

func (b *builder) filesOf(ctx context.Context, a *app, namespace string, spec *sourcev1.ArtifactGeneratorSpec) compose.Sources {
	ids, trees := map[string]manifest.ID{}, map[string]*artifact.Tree{}
	for _, source := range spec.Sources {
		id := sourceID(source.Kind, cmp.Or(source.Namespace, namespace), source.Name)
		ids[source.Alias] = id
		// Of several sources, the checkout is most likely the first GitRepository.
		if _, named := pathFor(b.options.sources, id); !named && id.Kind == sourcev1.GitRepositoryKind && a.parent == nil {
			b.sources.main = cmp.Or(b.sources.main, id)
		}
	}
	return func(alias string) (tree *artifact.Tree, err error) {
		if trees[alias] == nil {
			trees[alias], err = b.tree(ctx, a, ids[alias])
		}
		return trees[alias], err
	}
}

// settled reports whether no generator has been built since an artifact was looked for in vain, and starts a new count.
func (s *sources) settled(in *inputs) bool {
	missed := s.missed
	s.missed = nil
	return len(missed) == 0 || slices.Min(missed) == len(generatorsIn(in.built))
}

// generatedChart reads an ExternalArtifact as Helm reads a chart archive.
func (b *builder) generatedChart(ctx context.Context, a *app, id manifest.ID) (map[string][]byte, error) {
	tree, err := b.tree(ctx, a, id)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range tree.Files(".") {
		_, inChart, found := strings.Cut(name, "/")
		if !found {
			return nil, fmt.Errorf("%s has %s at its root, but a chart must be all in one folder", id, name)
		}
		if files[inChart], err = tree.ReadFile(name); err != nil {
			return nil, err
		}
	}
	return files, nil
}
