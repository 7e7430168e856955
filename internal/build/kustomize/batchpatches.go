package kustomize

import (
	"bytes"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"fairlead.dev/internal/text/yamlfile"
)

// identityPointer matches every JSON pointer that could reach an object's name, namespace or kind.
var identityPointer = regexp.MustCompile(`(?s)^([^/].*|/metadata|/metadata/name.*|/kind.*|/apiVersion.*)?$`)

// describePatch gives a patch the name of an object that it is for, or none if it can select any. Its mentions
// are the names that it may write into an object. It reports false for a patch that may rename an object.
func (b *build) describePatch(patch types.Patch) (described stagedObject, keepsNames bool) {
	text := b.overlay.files[patch.Path]
	documents, err := new(yamlfile.Parser).Parse("", text)
	if err != nil || patch.Options != nil || bytes.Contains(text, []byte("internal.config.kubernetes.io")) {
		return described, false
	}
	if patch.Target != nil && regexp.QuoteMeta(patch.Target.Name) == patch.Target.Name {
		described.name = patch.Target.Name
	}
	for _, document := range documents {
		switch {
		case document.Kind == yaml.SequenceNode:
			for _, operation := range document.Content {
				if yamlfile.Field(operation, "from") != nil || identityPointer.MatchString(yamlfile.String(operation, "path")) {
					return described, false
				}
				if value := yamlfile.Field(operation, "value"); value != nil {
					described.mentions = mentionsIn(value, append(described.mentions, value.Value))
				}
			}
		case yamlfile.Field(document, "items") != nil:
			return described, false
		case patch.Target == nil:
			described.name, described.mentions = yamlfile.String(document, "metadata", "name"), mentionsIn(document, described.mentions)
		default:
			// With a target, the patch's own name means nothing.
			for field := range slices.Chunk(document.Content, 2) {
				if field[0].Value != "metadata" {
					described.mentions = mentionsIn(field[1], described.mentions)
				}
			}
		}
	}
	return described, true
}
