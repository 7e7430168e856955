package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/cli/internal/local/checkout"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
)

// bootstrapName is what flux bootstrap calls its namespace, its source and its root Kustomization.
const bootstrapName = "flux-system"

// Surveyor walks a repository that was written for Flux, with no cluster.
type Surveyor struct{ options options }

// Bind adds the flags that supply what a repository does not hold.
func (s *Surveyor) Bind(flags *pflag.FlagSet) {
	flags.StringVar(&s.options.checkout, "checkout", "", "The `DIR` that is the top of the repository (default: the git work tree around the cluster's folder)")
	s.options.bindInputs(flags)
}

// Run surveys the cluster whose folder is dir or, if dir is the top of a repository, each that was bootstrapped in it.
func (s *Surveyor) Run(ctx context.Context, dir string) (surveys []Survey, err error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the folder that Flux's root Kustomization has as its path", dir)
	}
	if s.options.checkout == "" {
		if s.options.checkout, err = checkout.Root(dir); err != nil {
			return nil, err
		}
	}
	folder, err := folderIn(s.options.checkout, dir)
	if err = errors.Join(err, s.options.complete()); err != nil {
		return nil, err
	}
	files, err := checkout.Read(ctx, s.options.checkout, checkout.Recipe{})
	if err != nil {
		return nil, err
	}
	for _, folder := range clusterFolders(files.Tree, folder) {
		survey, err := s.survey(ctx, files.Tree, folder)
		if err != nil {
			return nil, err
		}
		if len(survey.Findings) == 0 {
			return nil, fmt.Errorf("%s has no manifests; name the folder that Flux's root Kustomization has as its path", dir)
		}
		surveys = append(surveys, survey)
	}
	return surveys, nil
}

func folderIn(top, dir string) (string, error) {
	absoluteTop, topErr := filepath.Abs(top)
	absoluteDir, dirErr := filepath.Abs(dir)
	relative, err := filepath.Rel(absoluteTop, absoluteDir)
	if err = errors.Join(topErr, dirErr, err); err == nil && !filepath.IsLocal(relative) {
		err = fmt.Errorf("%s is not inside --checkout %s", dir, top)
	}
	return filepath.ToSlash(relative), err
}

func clusterFolders(tree *artifact.Tree, folder string) (found []string) {
	for _, file := range tree.Files(folder) {
		if parent := path.Dir(file); path.Base(file) == "gotk-sync.yaml" && path.Base(parent) == bootstrapName {
			found = append(found, path.Dir(parent))
		}
	}
	if len(found) == 0 || slices.Contains(found, folder) {
		return []string{folder}
	}
	return found
}

func (s *Surveyor) survey(ctx context.Context, tree *artifact.Tree, folder string) (Survey, error) {
	o := s.options
	o.recursive = true
	root, err := rootOf(ctx, o, folder)
	if err != nil {
		return Survey{}, err
	}
	for {
		b, apps, err := surveyFrom(ctx, &o, root)
		if err != nil {
			return Survey{}, err
		}
		more := b.sourcesAtHand(tree, apps)
		if len(more) == 0 {
			limits, err := limitsOf(apps)
			return b.summarize(folder, apps, limits), errors.Join(err, b.sources.checkNames(s.options.sources, apps))
		}
		o.sources = slices.Concat(o.sources, more)
	}
}

func surveyFrom(ctx context.Context, o *options, root manifest.Object) (*builder, []*app, error) {
	in := newInputs()
	if err := in.readKeys(o.keys); err != nil {
		return nil, nil, err
	}
	in.given[root.ID] = root
	b := newBuilder(o, in)
	b.surveying = true
	apps, err := b.walk(ctx, []manifest.ID{root.ID})
	return b, apps, err
}

// rootOf returns the Kustomization in folder that applies folder, or else one like that of flux bootstrap.
func rootOf(ctx context.Context, o options, folder string) (manifest.Object, error) {
	assumed, err := manifest.New(map[string]any{
		"apiVersion": kustomizev1.GroupVersion.String(), "kind": kustomizev1.KustomizationKind,
		"metadata": map[string]any{"name": bootstrapName, "namespace": bootstrapName},
		"spec": map[string]any{
			"path": folder, "compatibility": string(core.CompatibilityFlux), "decryption": map[string]any{"provider": "sops", "ignoreMAC": true},
			"sourceRef": map[string]any{"kind": sourcev1.GitRepositoryKind, "name": bootstrapName},
		},
	}, "")
	if err != nil {
		return assumed, err
	}
	o.recursive = false
	_, apps, err := surveyFrom(ctx, &o, assumed)
	if err != nil {
		return assumed, err
	}
	for _, obj := range apps[0].objects {
		if obj.GroupKind() == kustomizationKind && obj.Namespace != "" && artifact.Clean(textAt(obj, "spec", "path")) == folder &&
			(folder != "." || obj.Name == bootstrapName) {
			return obj, nil
		}
	}
	return assumed, nil
}

// sourcesAtHand returns --source entries for the GitRepositories that are this checkout under another name.
func (b *builder) sourcesAtHand(tree *artifact.Tree, apps []*app) (entries []string) {
	main, mainDeclared := b.inputs.built[b.sources.main]
	for _, a := range apps {
		obj := b.inputs.built[a.ID]
		if !a.skipped || a.GroupKind() != kustomizationKind || textAt(obj, "spec", "sourceRef", "kind") != sourcev1.GitRepositoryKind {
			continue
		}
		id := sourceID(sourcev1.GitRepositoryKind, a.Namespace, textAt(obj, "spec", "sourceRef", "name"))
		if namespace := textAt(obj, "spec", "sourceRef", "namespace"); namespace != "" {
			id.Namespace = namespace
		}
		folder := artifact.Clean(textAt(obj, "spec", "path"))
		same := folder != "." && tree.IsDir(folder)
		if source, declared := b.inputs.built[id]; declared && mainDeclared {
			same = reflect.DeepEqual(fieldAt(source, "spec", "url"), fieldAt(main, "spec", "url")) &&
				reflect.DeepEqual(fieldAt(source, "spec", "ref"), fieldAt(main, "spec", "ref"))
		}
		if _, named := pathFor(b.options.sources, id); same && !named {
			entries = append(entries, id.Namespace+"/"+id.Name+"="+b.options.checkout)
		}
	}
	return entries
}

func fieldAt(obj manifest.Object, fields ...string) any {
	if obj.Kind == "" {
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Content().Object, fields...)
	return value
}

func textAt(obj manifest.Object, fields ...string) string {
	text, _ := fieldAt(obj, fields...).(string)
	return text
}
