package claims

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

// The artifacts of one ArtifactGenerator change together, so a move between them
// needs nothing special. But a commit can reach the asker before it reaches
// another's generator, or change the spec of the asker's own.

// ungeneratedWishes serves a candidate whose generator is behind a source that the asker follows.
func (s *search) ungeneratedWishes(ctx context.Context, c candidate, own sources.Source) []*wishes {
	var all []*wishes
	for _, newer := range s.builder.Sources.Ahead(ctx, s.Watches, own, s.source) {
		w := &wishes{doubt: fmt.Sprintf("%s has not caught up with revision %s", own.Generated.Generator, newer.Artifact.Revision)}
		if found := s.mentionsIn(ctx, newer); found != nil {
			spec := c.Spec
			w.mentions = &mentions{files: found.files, targetNamespace: spec.TargetNamespace, affixed: found.affixed || spec.NamePrefix+spec.NameSuffix != ""}
		} else {
			w.anything, w.until = true, s.Now.Add(askAgain)
		}
		all = append(all, w)
	}
	return all
}

// mentionsIn reads a whole artifact. It returns nil if that cannot be had.
func (s *search) mentionsIn(ctx context.Context, source sources.Source) *mentions {
	digest := source.Artifact.Digest
	if _, known := s.texts[digest]; !known {
		s.texts[digest] = nil
		if tree, err := s.builder.Artifacts.Get(ctx, source.Artifact); err == nil {
			s.texts[digest] = readMentions(tree, &kustomizev1.KustomizationSpec{}, nil)
		}
	}
	return s.texts[digest]
}

// awaitingGenerator serves a candidate that declares another spec for the asker's generator
// than the one that the asker's artifact was made from. The new one could put a file anywhere.
func (s *search) awaitingGenerator(c candidate, declared []*wishes) []*wishes {
	made := s.source.Generated
	if made == nil || c.Spec.KubeConfig != nil {
		return nil
	}
	for _, w := range declared {
		if w.generators[made.Generator] != "" && w.generators[made.Generator] != made.SpecDigest {
			return []*wishes{{anything: true, anywhere: true, doubt: fmt.Sprintf("the spec that it declares for %s has not taken effect", made.Generator)}}
		}
	}
	return nil
}

func generatorsAmong(objects []manifest.Object) map[sources.Ref]string {
	digests := map[sources.Ref]string{}
	for _, obj := range objects {
		if obj.Group != sourcev1.GroupVersion.Group || obj.Kind != sourcev1.ArtifactGeneratorKind || obj.Directives.Ignore || obj.Directives.IfNotPresent {
			continue
		}
		var generator sourcev1.ArtifactGenerator
		if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Content().Object, &generator) == nil {
			digests[sources.Ref{Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name}] = generator.Spec.Digest()
		}
	}
	return digests
}
