package kustomize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/artifact"
)

// Overrides edit the kustomization that a build starts from.
type Overrides struct {
	// Namespace, NamePrefix and NameSuffix replace the file's, if set.
	Namespace, NamePrefix, NameSuffix string
	// Patches, Components and BuildMetadata come after the file's.
	Patches       []core.Patch
	Components    []string
	BuildMetadata []string
	// IgnoreMissingComponents passes over Components that do not exist.
	IgnoreMissingComponents bool
	// Images are merged into the file's, field by field.
	Images []core.Image
}

func (f *folder) override(o *Overrides) error {
	f.Namespace = cmp.Or(o.Namespace, f.Namespace)
	f.NamePrefix = cmp.Or(o.NamePrefix, f.NamePrefix)
	f.NameSuffix = cmp.Or(o.NameSuffix, f.NameSuffix)
	f.BuildMetadata = slices.Concat(f.BuildMetadata, o.BuildMetadata)
	for _, image := range o.Images {
		f.mergeImage(image)
	}
	field := "spec.patches"
	if f.PostRender {
		field = "patches"
	}
	for i, patch := range o.Patches {
		label, target := fmt.Sprintf("%s[%d]", field, i), selector(patch.Target)
		if strings.TrimSpace(patch.Patch) == "" {
			return fmt.Errorf("%s: the patch is empty", label)
		}
		if _, err := f.parsePatch(label, patch.Patch, target); err != nil {
			return err
		}
		if err := checkBrackets(label, trimmed(patch.Patch)); err != nil {
			return err
		}
		f.Patches = append(f.Patches, types.Patch{Path: f.addPatch(label, 0, trimmed(patch.Patch)), Target: target})
	}
	for _, component := range o.Components {
		if o.IgnoreMissingComponents && f.isMissing(component) {
			continue
		}
		staged, err := f.stageComponent(component)
		if err != nil {
			return fmt.Errorf("spec.components: %w", err)
		}
		f.Components = append(f.Components, staged)
	}
	return nil
}

func (f *folder) isMissing(reference string) bool {
	in, err := f.resolve(reference)
	return err == nil && in.url == "" && f.source.kind(in.name) == artifact.Missing
}

func (f *folder) mergeImage(image core.Image) {
	if !slices.ContainsFunc(f.Images, func(own types.Image) bool { return own.Name == image.Name }) {
		f.Images = append(f.Images, types.Image{Name: image.Name})
	}
	for i := range f.Images {
		if own := &f.Images[i]; own.Name == image.Name {
			own.NewName = cmp.Or(image.NewName, own.NewName)
			own.NewTag = cmp.Or(image.NewTag, own.NewTag)
			own.Digest = cmp.Or(image.Digest, own.Digest)
		}
	}
}

func selector(s *core.Selector) *types.Selector {
	if s == nil {
		return nil
	}
	return &types.Selector{
		ResId:              resid.ResId{Gvk: resid.Gvk{Group: s.Group, Version: s.Version, Kind: s.Kind}, Name: s.Name, Namespace: s.Namespace},
		AnnotationSelector: s.AnnotationSelector,
		LabelSelector:      s.LabelSelector,
	}
}
