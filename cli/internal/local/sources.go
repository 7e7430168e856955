package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/cli/internal/local/checkout"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
)

// sources says which folder stands for which source.
type sources struct {
	// main is the source of the first app, for which the checkout stands.
	main manifest.ID
	// packed holds the artifacts by their folder and recipe.
	packed map[string]*checkout.Artifact
	asked  []manifest.ID
	// making holds the ExternalArtifacts that are being made.
	making map[manifest.ID]bool
	// origins maps the files of each ExternalArtifact that was made to their paths in its sources.
	origins map[manifest.ID]map[string]string
	// missed holds how many generators had been built each time that none made an artifact.
	missed []int
}

func newSources() *sources {
	return &sources{packed: map[string]*checkout.Artifact{}, making: map[manifest.ID]bool{}, origins: map[manifest.ID]map[string]string{}}
}

// absentSourceError says that an app's files are not on this machine.
type absentSourceError struct{ message string }

func (e *absentSourceError) Error() string { return e.message }

func sourceID(kind, namespace, name string) manifest.ID {
	return manifest.ID{Group: sourcev1.GroupVersion.Group, Kind: kind, Namespace: namespace, Name: name}
}

// tree returns the local files that stand for a source.
func (b *builder) tree(ctx context.Context, a *app, id manifest.ID) (*artifact.Tree, error) {
	if _, named := pathFor(b.options.sources, id); !named {
		if id.Kind == sourcev1.ExternalArtifactKind {
			return b.generated(ctx, a, id)
		}
		if b.sources.main == (manifest.ID{}) && a.parent == nil {
			b.sources.main = id
		}
	}
	packed, err := b.pack(ctx, a, id, nil)
	if err != nil {
		return nil, err
	}
	return packed.Tree, nil
}

// pack makes a source's artifact from its folder. includers are the sources that wait for it.
func (b *builder) pack(ctx context.Context, a *app, id manifest.ID, includers []manifest.ID) (*checkout.Artifact, error) {
	if slices.Contains(includers, id) {
		return nil, fmt.Errorf("%s includes itself", id)
	}
	b.sources.asked = append(b.sources.asked, id)
	dir, named := pathFor(b.options.sources, id)
	if !named {
		if dir = b.options.checkout; id != b.sources.main {
			return nil, &absentSourceError{fmt.Sprintf("the checkout does not stand for %s; pass --source %s=DIR", id, id.Name)}
		}
	}
	spec, err := b.contentSpec(ctx, a, id)
	if err != nil {
		return nil, err
	}
	recipe := checkout.Recipe{Ignore: spec.Ignore, Sparse: spec.SparseCheckout}
	for _, include := range spec.Include {
		name := include.Repository.Name
		source, err := b.pack(ctx, a, sourceID(id.Kind, id.Namespace, name), append(includers, id))
		if err != nil {
			return nil, fmt.Errorf("%s includes another: %w", id, err)
		}
		recipe.Includes = append(recipe.Includes, checkout.Include{Name: name, From: include.FromPath, To: cmp.Or(include.ToPath, name), Source: source})
	}
	// Included artifacts come from this cache too, so their addresses tell them apart.
	key := fmt.Sprintf("%q %#v", dir, recipe)
	if b.sources.packed[key] == nil {
		if b.sources.packed[key], err = checkout.Read(ctx, dir, recipe); err != nil {
			return nil, err
		}
	}
	return b.sources.packed[key], nil
}

// contentSpec is the part of a source's spec that decides which files it publishes.
type contentSpec struct {
	Ignore         string                `json:"ignore"`
	SparseCheckout []string              `json:"sparseCheckout"`
	Include        []sourcev1.GitInclude `json:"include"`
}

func (b *builder) contentSpec(ctx context.Context, a *app, id manifest.ID) (contentSpec, error) {
	source, err := b.inputs.find(ctx, a, id)
	if err != nil {
		a.note("its source's ignore, sparseCheckout and include are not known: %v", err)
	}
	if source == nil {
		return contentSpec{}, nil
	}
	var parsed struct {
		Spec contentSpec `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(source.Content().Object, &parsed); err != nil {
		return contentSpec{}, fmt.Errorf("%s: %w", id, err)
	}
	return parsed.Spec, nil
}

// checkNames keeps a misspelt --source from passing for the checkout.
func (s *sources) checkNames(entries []string, apps []*app) error {
	if slices.ContainsFunc(apps, func(a *app) bool { return a.err != nil }) {
		return nil
	}
	for _, entry := range entries {
		used := slices.ContainsFunc(s.asked, func(id manifest.ID) bool {
			_, found := pathFor([]string{entry}, id)
			return found
		})
		if !used {
			return fmt.Errorf("--source %s names no source that was used", entry)
		}
	}
	return nil
}

// pathFor finds an object among a flag's [NAMESPACE/]NAME=PATH entries.
func pathFor(entries []string, id manifest.ID) (path string, found bool) {
	for _, key := range []string{id.Namespace + "/" + id.Name, id.Name} {
		for _, entry := range entries {
			if path, found := strings.CutPrefix(entry, key+"="); found {
				return path, true
			}
		}
	}
	return "", false
}
