package kustomize

import (
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/text/yamlfile"
)

// Each object carries the number of its declaration through the build.
// kustomize's own origin annotation would not do: a patch that sets all
// annotations drops it, a replacement copies it, and keeping it is slow.
const (
	// originField is a top-level field of a manifest.
	originField = "fairleadOrigin"
	// originAnnotation is for generated objects, whose hash does not cover annotations.
	originAnnotation = "internal.config.kubernetes.io/" + originField
)

// declaration is where an object comes from, and what it is called there.
type declaration struct {
	kind, name string
	file       string
	line       int
}

func (d declaration) String() string {
	if d.line == 0 {
		return d.file
	}
	return fmt.Sprintf("%s (line %d)", d.file, d.line)
}

// declare returns the mark for an object.
func (b *build) declare(d declaration) string {
	b.declarations = append(b.declarations, d)
	return "d" + strconv.Itoa(len(b.declarations)-1)
}

func (b *build) markManifest(file string, object *yaml.Node) {
	yamlfile.SetString(object, originField, b.declare(declaration{
		kind: yamlfile.String(object, "kind"), name: yamlfile.String(object, "metadata", "name"),
		file: file, line: object.Line,
	}))
}

func (b *build) marked(mark any) (declaration, bool) {
	if text, _ := mark.(string); text != "" {
		if i, err := strconv.Atoi(text[1:]); err == nil && i >= 0 && i < len(b.declarations) {
			return b.declarations[i], true
		}
	}
	return declaration{}, false
}

// takeOrigin removes an object's marks and returns its file.
func (b *build) takeOrigin(content map[string]any) string {
	origin, found := b.marked(content[originField])
	delete(content, originField)
	metadata, _ := content["metadata"].(map[string]any)
	if annotations, _ := metadata["annotations"].(map[string]any); annotations[originAnnotation] != nil {
		origin, found = b.marked(annotations[originAnnotation])
		if delete(annotations, originAnnotation); len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	if !found {
		// A patch has replaced the whole object.
		kind, _ := content["kind"].(string)
		name, _ := metadata["name"].(string)
		if candidates := b.declared(kind, name, 1); len(candidates) == 1 {
			return candidates[0].file
		}
	}
	return origin.file
}
