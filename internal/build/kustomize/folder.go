package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/yamlfile"
)

// folder is a kustomization that is being staged.
type folder struct {
	*build
	types.Kustomization
	dir string
	// file and root are empty if the folder has no kustomization file.
	file string
	root *yaml.Node
}

// stageFolder stages a kustomization and all that it names. Only the folder
// that the build starts from has overrides, and may lack a kustomization file.
func (b *build) stageFolder(dir string, overrides *Overrides) error {
	if staged, seen := b.folders[dir]; staged {
		return nil
	} else if seen {
		return fmt.Errorf("%s includes itself", dir)
	}
	b.folders[dir] = false
	f, err := b.openFolder(dir)
	if err != nil {
		return err
	}
	switch {
	case f.file != "":
		err = f.stageReferences()
	case overrides != nil:
		err = f.scanRoot()
	default:
		err = fmt.Errorf("%s has no kustomization.yaml", dir)
	}
	if err == nil && overrides != nil {
		err = f.override(overrides)
	}
	if err == nil {
		err = f.write()
	}
	b.folders[dir] = true
	return err
}

// openFolder reads a folder's kustomization file, if it has one.
func (b *build) openFolder(dir string) (*folder, error) {
	if b.source.kind(dir) != artifact.Dir {
		_, err := b.source.list(dir)
		return nil, err
	}
	f := &folder{build: b, dir: dir}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := path.Join(dir, name)
		if kind := b.source.kind(file); kind == artifact.Missing || kind == artifact.Dir {
			continue
		}
		if f.file != "" {
			return nil, fmt.Errorf("%s and %s are both kustomization files: keep one", f.file, file)
		}
		f.file = file
	}
	if f.file == "" {
		return f, nil
	}
	documents, err := b.documents(input{name: f.file})
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, yamlfile.Errorf(f.file, 0, "the file is empty: write resources: [] to build nothing")
	case len(documents) > 1:
		return nil, yamlfile.Errorf(f.file, documents[1].Line, "a kustomization file has only one document")
	}
	f.root = documents[0]
	return f, f.decode()
}

var unknownField = regexp.MustCompile(`unknown field "(.*)"`)

func (f *folder) decode() error {
	if f.root.Kind != yaml.MappingNode {
		return yamlfile.Errorf(f.file, f.root.Line, "a kustomization must be a map of fields")
	}
	if version := yamlfile.String(f.root, "apiVersion"); strings.Contains(version, "/") && !isKustomizeConfig(f.root) {
		return f.at(version, fmt.Errorf("kustomize reserves this file name, so an object of %s needs another", version))
	}
	text, err := yamlfile.Encode(f.root)
	if err == nil {
		err = f.Unmarshal(text)
	}
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) {
		field := mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:]
		found, _, _ := strings.Cut(mismatch.Value, " ")
		return f.at(field, fmt.Errorf("%s: expected %s, found %s", mismatch.Field, typeName(mismatch.Type.Kind().String()), typeName(found)))
	} else if err != nil {
		if match := unknownField.FindStringSubmatch(err.Error()); match != nil {
			return f.at(match[1], errors.New(match[0]))
		}
		return yamlfile.Errorf(f.file, 0, "%w", err)
	}
	f.FixKustomization()
	if problems := f.EnforceFields(); len(problems) > 0 {
		return f.at("kind", errors.New(strings.Join(problems, "; ")))
	}
	return nil
}

// typeName gives YAML's word for a type of Go or JSON.
func typeName(name string) string {
	switch name {
	case "slice", "array":
		return "a list"
	case "struct", "object":
		return "a map"
	case "int", "int64":
		return "a number"
	}
	return "a " + name
}

// at locates an error at the given text of the kustomization file, unless it
// has a location already.
func (f *folder) at(text string, err error) error {
	if located := new(yamlfile.Error); err == nil || f.file == "" || errors.As(err, &located) {
		return err
	}
	return &yamlfile.Error{Path: f.file, Line: f.lineOf(text), Err: err}
}

func (f *folder) lineOf(text string) int {
	if node := yamlfile.Find(f.root, text); node != nil {
		return node.Line
	}
	return 0
}

// stageReferences covers every field in which a kustomization can name a path.
func (f *folder) stageReferences() error {
	if len(f.HelmCharts) > 0 {
		return f.at("helmCharts", errHelmCharts)
	}
	for _, field := range []struct {
		entries []string
		stage   func(string) (string, error)
	}{
		{f.Resources, f.stageResource},
		{f.Components, f.stageComponent},
		{f.Crds, f.stageCRDs},
		{f.Configurations, f.stageConfig},
		{f.Generators, f.stagePlugins},
		{f.Transformers, f.stagePlugins},
		{f.Validators, f.stagePlugins},
	} {
		if err := f.stageEach(field.entries, field.stage); err != nil {
			return err
		}
	}
	for _, stage := range []func() error{f.stageOpenAPI, f.stageGenerators, f.stagePatches} {
		if err := stage(); err != nil {
			return err
		}
	}
	return f.stageReplacements(f.Replacements)
}

// stageEach replaces each entry with its staged form.
func (f *folder) stageEach(entries []string, stage func(string) (string, error)) error {
	for i, entry := range entries {
		staged, err := stage(entry)
		if err != nil {
			return f.at(entry, err)
		}
		entries[i] = staged
	}
	return nil
}

func (f *folder) stageResource(reference string) (string, error) {
	in, err := f.resolve(reference)
	if err != nil {
		return "", err
	}
	if in.url == "" && f.source.kind(in.name) == artifact.Dir {
		return local(reference), f.stageFolder(in.name, nil)
	}
	documents, err := f.documents(in)
	if err != nil {
		return "", err
	}
	return f.stageManifests(reference, in, documents)
}

func (f *folder) stageComponent(reference string) (string, error) {
	if isURL(reference) {
		return "", remoteBaseError(reference)
	}
	in, err := f.resolve(reference)
	if err != nil {
		return "", err
	}
	return local(reference), f.stageFolder(in.name, nil)
}

// stageConfig stages a YAML file that only kustomize interprets.
func (f *folder) stageConfig(reference string) (string, error) {
	in, documents, err := f.load(reference)
	if err != nil {
		return "", err
	}
	return f.stageDocuments(in.name, documents...)
}

func (f *folder) stageReplacements(replacements []types.ReplacementField) error {
	for i, replacement := range replacements {
		if replacement.Path == "" {
			continue
		}
		staged, err := f.stageConfig(replacement.Path)
		if err != nil {
			return f.at(replacement.Path, err)
		}
		replacements[i].Path = staged
	}
	return nil
}

// write stages the kustomization itself.
func (f *folder) write() error {
	name := konfig.DefaultKustomizationFileName()
	if f.file != "" {
		name = path.Base(f.file)
	}
	file := mounted(path.Join(f.dir, name))
	f.stagedFolders[mounted(f.dir)] = stagedFolder{f.Kustomization, file}
	return f.overlay.putKustomization(file, f.Kustomization)
}

func (o *overlay) putKustomization(name string, k types.Kustomization) (err error) {
	if k.MetaData == nil {
		// kustomize refuses a file with no field, which resources: [] would become.
		k.MetaData = &types.ObjectMeta{}
	}
	o.files[name], err = json.Marshal(k)
	return err
}
