package kustomize

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/yamlfile"
)

var (
	manifestName = regexp.MustCompile(`(?i)\.ya?ml$`)
	// A name without such an ending could be a folder's.
	otherFileName = regexp.MustCompile(`\.[A-Za-z]{2,}$`)
	// Only these are a chart's, so a stray Chart.yaml cannot hide the manifests beside it.
	chartPart = regexp.MustCompile(`^(Chart\.yaml|templates|charts|crds|ci|tests|files|(.*[-.])?values([-.].*)?\.ya?ml)$`)
)

// scanRoot stands in for a missing kustomization file.
func (f *folder) scanRoot() error {
	if chart, err := f.isChart(f.dir); err != nil {
		return err
	} else if chart {
		return fmt.Errorf("%s is a Helm chart: install it with a HelmRelease, or list its manifests in a kustomization.yaml", f.dir)
	}
	return f.scan(".")
}

// scan takes every manifest below a folder, which is given relative to f.
func (f *folder) scan(relative string) error {
	dir := path.Join(f.dir, relative)
	names, err := f.source.list(dir)
	if err != nil {
		return err
	}
	chart, err := f.isChart(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		reference := path.Join(relative, name)
		switch kind := f.source.kind(path.Join(dir, name)); {
		case chart && chartPart.MatchString(name):
		case kind == artifact.Dir:
			err = f.scanFolder(reference)
		case manifestName.MatchString(name), kind == artifact.BrokenLink && !otherFileName.MatchString(name):
			err = f.scanFile(reference)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) scanFolder(reference string) error {
	found, err := f.openFolder(path.Join(f.dir, reference))
	switch {
	case err != nil:
		return err
	case found.file == "":
		return f.scan(reference)
	case found.Kind == types.ComponentKind:
		// A Component takes effect only where it is named.
		return nil
	}
	f.Resources = append(f.Resources, local(reference))
	return f.stageFolder(found.dir, nil)
}

func (f *folder) scanFile(reference string) error {
	in := input{name: path.Join(f.dir, reference)}
	before := f.parser.Used
	text, documents, err := f.parse(in)
	if err != nil {
		return err
	}
	// SOPS leaves keys readable, so other tools' encrypted files need no key here.
	if !slices.ContainsFunc(documents, mayBeManifest) && !slices.ContainsFunc(documents, isEncryptedWhole) {
		// Nothing of the file is kept, so it takes no room in the build.
		f.parser.Used = before
		return nil
	}
	documents, err = f.decryptDocuments(in, text, documents)
	if err != nil || !slices.ContainsFunc(documents, mayBeManifest) {
		return err
	}
	staged, err := f.stageManifests(reference, in, documents)
	if located := new(yamlfile.Error); errors.As(err, &located) {
		return yamlfile.Errorf(located.Path, located.Line, "%w (if the file is not a manifest, list it in .sourceignore)", located.Err)
	}
	f.Resources = append(f.Resources, staged)
	return err
}

// mayBeManifest is true on any doubt, because skipping a damaged manifest
// would prune its object.
func mayBeManifest(document *yaml.Node) bool {
	switch document.Kind {
	case yaml.MappingNode:
		for i := 0; i < len(document.Content); i += 2 {
			switch strings.ToLower(document.Content[i].Value) {
			case "apiversion", "kind", "metadata", "spec":
				return true
			}
		}
		return listsResources(document)
	case yaml.SequenceNode:
		return slices.ContainsFunc(document.Content, func(item *yaml.Node) bool {
			return yamlfile.Field(item, "apiVersion") != nil
		})
	default:
		return true
	}
}

// isEncryptedWhole recognises the binary format of SOPS, which hides keys too.
func isEncryptedWhole(document *yaml.Node) bool {
	return len(document.Content) == 4 && yamlfile.Field(document, "sops") != nil && yamlfile.String(document, "data") != ""
}

func (b *build) isChart(dir string) (bool, error) {
	in := input{name: path.Join(dir, "Chart.yaml")}
	if b.source.kind(in.name) != artifact.File {
		return false, nil
	}
	_, documents, err := b.parse(in)
	return len(documents) == 1 && yamlfile.String(documents[0], "name") != "" &&
		yamlfile.Field(documents[0], "kind") == nil && yamlfile.Field(documents[0], "metadata") == nil, err
}
