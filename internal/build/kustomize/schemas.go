package kustomize

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	sigsyaml "sigs.k8s.io/yaml"

	"fairlead.dev/internal/text/yamlfile"
)

// kustomize follows references in schemas without looking for loops. It would
// run into the worker's limits, whose message cannot name the file or the cause.
const (
	maxReferenceHops = 32
	maxSchemaVisits  = 100_000
)

func (f *folder) stageOpenAPI() error {
	if len(f.OpenAPI) > 0 {
		f.customSchema = true
	}
	reference, found := f.OpenAPI["path"]
	if !found {
		return nil
	}
	in, documents, err := f.load(reference)
	if err != nil {
		return f.at(reference, err)
	}
	for _, root := range documents {
		for node := range yamlfile.All(root) {
			if referenceLoops(root, node) {
				return yamlfile.Errorf(in.name, node.Line, "$ref leads back to itself")
			}
		}
	}
	f.OpenAPI["path"], err = f.stageDocuments(in.name, documents...)
	return err
}

func referenceLoops(root, node *yaml.Node) bool {
	for range maxReferenceHops {
		_, pointer, found := strings.Cut(yamlfile.String(node, "$ref"), "#/")
		if !found {
			return false
		}
		if unescaped, err := url.PathUnescape(pointer); err == nil {
			pointer = unescaped
		}
		node = root
		for key := range strings.SplitSeq(pointer, "/") {
			if i, err := strconv.Atoi(key); err == nil && node != nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
				node = node.Content[i]
			} else {
				node = yamlfile.Field(node, strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~"))
			}
		}
	}
	return true
}

// crdTypes is the part of a crds file that kustomize recurses over.
type crdTypes map[string]struct {
	Schema struct {
		Properties map[string]map[string]any
	}
}

func (f *folder) stageCRDs(reference string) (string, error) {
	in, documents, err := f.load(reference)
	if err != nil {
		return "", err
	}
	text, err := yamlfile.Encode(documents...)
	if err == nil {
		text, err = sigsyaml.YAMLToJSON(text)
	}
	if err != nil {
		return "", yamlfile.Errorf(in.name, 0, "%w", err)
	}
	var definitions crdTypes
	// What does not fit is kustomize's to report, and the rest is still decoded.
	_ = json.Unmarshal(text, &definitions)
	visits := 0
	for name, definition := range definitions {
		properties := definition.Schema.Properties
		isObject := properties["apiVersion"] != nil && properties["kind"] != nil && properties["metadata"] != nil
		if isObject && definitions.endless(name, 0, &visits) {
			return "", yamlfile.Errorf(in.name, 0, "a type contains itself, which kustomize cannot handle")
		}
	}
	return f.overlay.add(in.name, text), nil
}

func (t crdTypes) endless(name string, depth int, visits *int) bool {
	if *visits++; depth > maxReferenceHops || *visits > maxSchemaVisits {
		return true
	}
	for _, property := range t[name].Schema.Properties {
		reference, _ := property["$ref"].(string)
		if parsed, err := url.Parse(reference); err == nil && reference != "" && t.endless(parsed.String(), depth+1, visits) {
			return true
		}
	}
	return false
}
