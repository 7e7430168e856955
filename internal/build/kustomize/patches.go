package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"fairlead.dev/internal/text/yamlfile"
)

const inlinePatch = "an inline patch"

func (f *folder) stagePatches() error {
	// patchesStrategicMerge runs just before patches, so moving it there changes nothing.
	var moved []types.Patch
	for _, entry := range f.PatchesStrategicMerge {
		staged, err := f.stageMergePatches(string(entry))
		if err != nil {
			return f.at(string(entry), err)
		}
		for _, name := range staged {
			moved = append(moved, types.Patch{Path: name})
		}
	}
	for i := range f.Patches {
		if err := f.stagePatch(&f.Patches[i], trimmed); err != nil {
			return err
		}
	}
	for i := range f.PatchesJson6902 {
		if err := f.stagePatch(&f.PatchesJson6902[i], verbatim); err != nil {
			return err
		}
	}
	f.Patches, f.PatchesStrategicMerge = append(moved, f.Patches...), nil
	return nil
}

// kustomize trims the inline text of patches but not of patchesJson6902, which
// decides whether a last block of text ends in a newline.
func trimmed(text string) []byte  { return []byte(strings.TrimSpace(text)) }
func verbatim(text string) []byte { return []byte(text) }

// stagePatch gives every patch a file, so that blamePatch can switch it off.
func (f *folder) stagePatch(patch *types.Patch, inlineText func(string) []byte) error {
	if (patch.Path == "") == (strings.TrimSpace(patch.Patch) == "") {
		return f.at("patches", errors.New("a patch needs either path or patch"))
	}
	if patch.Path == "" {
		_, err := f.parsePatch(inlinePatch, patch.Patch, patch.Target)
		if err = cmp.Or(err, checkBrackets(inlinePatch, inlineText(patch.Patch))); err != nil {
			return f.inline(patch.Patch, err)
		}
		patch.Path, patch.Patch = f.addPatch(f.file, f.lineOf(patch.Patch), inlineText(patch.Patch)), ""
		return nil
	}
	in, documents, err := f.load(patch.Path)
	if err == nil {
		err = f.checkPatch(in.name, documents, patch.Target)
	}
	if err != nil {
		return f.at(patch.Path, err)
	}
	patch.Patch = ""
	patch.Path, err = f.stagePatchDocuments(in.name, documents...)
	return err
}

func (b *build) stagePatchDocuments(file string, documents ...*yaml.Node) (string, error) {
	text, err := yamlfile.Encode(documents...)
	if err != nil {
		return "", yamlfile.Errorf(file, 0, "%w", err)
	}
	return b.addPatch(file, 0, text), nil
}

// stageMergePatches stages each document of a file or an inline text on its own.
func (f *folder) stageMergePatches(entry string) (staged []string, err error) {
	in := input{name: inlinePatch}
	var documents []*yaml.Node
	if isInline(entry) {
		documents, err = f.parsePatch(in.name, entry, nil)
		err = f.inline(entry, err)
	} else if in, documents, err = f.load(entry); err == nil {
		err = f.checkPatch(in.name, documents, nil)
	}
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		name, err := f.stagePatchDocuments(in.name, document)
		if err != nil {
			return nil, err
		}
		staged = append(staged, name)
	}
	return staged, nil
}

// isInline is for fields whose entries are either a path or YAML.
func isInline(entry string) bool {
	return strings.Contains(strings.TrimSpace(entry), "\n") || strings.HasPrefix(strings.TrimSpace(entry), "{")
}

// inline moves an error from its line in embedded text to that in the kustomization file.
func (f *folder) inline(text string, err error) error {
	located := new(yamlfile.Error)
	if !errors.As(err, &located) {
		return err
	}
	return yamlfile.Errorf(f.file, f.lineOf(text)+located.Line, "in %s: %w", located.Path, located.Err)
}

func (b *build) parsePatch(label, text string, target *types.Selector) ([]*yaml.Node, error) {
	documents, err := b.parser.Parse(label, yamlfile.Normalize([]byte(text)))
	if err != nil {
		return nil, err
	}
	return documents, b.checkPatch(label, documents, target)
}

// checkBrackets names the cause of a refusal for which kustomize only says that it cannot parse the patch.
func checkBrackets(file string, text []byte) error {
	if bytes.HasPrefix(text, []byte("[")) && !json.Valid(text) {
		return yamlfile.Errorf(file, 1, `kustomize reads a patch that begins with "[" as JSON: quote its keys and strings, or write each operation as "- {op: …}"`)
	}
	return nil
}

// checkPatch also registers the values that a patch gives to a Secret.
func (b *build) checkPatch(file string, documents []*yaml.Node, target *types.Selector) error {
	forSecrets := target != nil && target.Kind == "Secret"
	for _, document := range documents {
		if document.Kind != yaml.SequenceNode {
			if forSecrets || yamlfile.String(document, "kind") == "Secret" {
				b.noteSecret(document)
			}
			if yamlfile.Field(document, "items") != nil {
				continue
			}
			if err := checkObject(file, document, "kind", "metadata.name"); err != nil {
				return err
			}
			continue
		}
		if len(documents) > 1 {
			return yamlfile.Errorf(file, documents[1].Line, "a JSON patch has only one document")
		}
		for _, operation := range document.Content {
			pointer := yamlfile.String(operation, "path")
			if yamlfile.String(operation, "op") == "" || yamlfile.Field(operation, "path") == nil {
				return yamlfile.Errorf(file, operation.Line, "an operation of a JSON patch needs op and path")
			}
			if inData := forSecrets && strings.HasPrefix(pointer, "/data"); inData || strings.HasPrefix(pointer, "/stringData") {
				b.noteValues(yamlfile.Field(operation, "value"), inData)
			}
		}
	}
	return nil
}
