package kustomize

import (
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"fairlead.dev/internal/text/yamlfile"
)

// ConfigGroup is the API group of kustomize's own documents, which no cluster serves.
const ConfigGroup = "kustomize.config.k8s.io"

func isKustomizeConfig(document *yaml.Node) bool {
	return strings.HasPrefix(yamlfile.String(document, "apiVersion"), ConfigGroup+"/")
}

// listsResources recognises a kustomization under a wrong file name. Passing
// over it would prune all that it lists.
func listsResources(document *yaml.Node) bool {
	if yamlfile.Field(document, "apiVersion") != nil && !isKustomizeConfig(document) {
		return false
	}
	return slices.ContainsFunc([]string{"resources", "bases"}, func(field string) bool {
		list := yamlfile.Field(document, field)
		return list != nil && list.Kind == yaml.SequenceNode && len(list.Content) > 0 && yamlfile.String(list.Content[0]) != ""
	})
}

// stageManifests stages a file of objects, and returns the reference to use.
func (f *folder) stageManifests(reference string, in input, documents []*yaml.Node) (string, error) {
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(in.name)) && slices.ContainsFunc(documents, isKustomizeConfig) {
		return "", fmt.Errorf("%s is a kustomization file: name its folder instead", in.name)
	}
	if i := slices.IndexFunc(documents, listsResources); i >= 0 {
		return "", yamlfile.Errorf(in.name, documents[i].Line, "this is a kustomization, which takes effect only as a folder's kustomization.yaml")
	}
	objects, err := objectsIn(in.name, documents)
	if err != nil {
		return "", withRemoteHint(in, err)
	}
	// A file that several bases include is one declaration of its objects.
	key := "staged:" + in.name + " " + in.url
	text, known := f.plain[key]
	if !known {
		for _, object := range objects {
			if yamlfile.String(object, "kind") == "Secret" {
				f.noteSecret(object)
			}
			f.markManifest(in.name, object)
		}
		if text, err = yamlfile.Encode(objects...); err != nil {
			return "", yamlfile.Errorf(in.name, 0, "%w", err)
		}
		f.plain[key] = text
	}
	staged := f.stageInPlace(reference, in, text)
	f.describeForBatches(locate(mounted(f.dir), staged), objects)
	return staged, nil
}

// objectsIn expands lists, drops kustomize's own documents and checks the rest.
func objectsIn(file string, documents []*yaml.Node) ([]*yaml.Node, error) {
	var objects []*yaml.Node
	for _, document := range documents {
		items := yamlfile.Field(document, "items")
		switch {
		case isKustomizeConfig(document):
		case items == nil || !strings.HasSuffix(yamlfile.String(document, "kind"), "List"):
			if err := checkObject(file, document, "apiVersion", "kind", "metadata.name"); err != nil {
				return nil, err
			}
			objects = append(objects, document)
		case items.Kind != yaml.SequenceNode && !yamlfile.IsNull(items):
			return nil, yamlfile.Errorf(file, items.Line, "items must be a list")
		default:
			listed, err := objectsIn(file, items.Content)
			if err != nil {
				return nil, err
			}
			objects = append(objects, listed...)
		}
	}
	return objects, nil
}

// checkObject finds what kustomize would refuse with no line, or with a dump of the object.
func checkObject(file string, object *yaml.Node, required ...string) error {
	if object.Kind != yaml.MappingNode {
		return yamlfile.Errorf(file, object.Line, "the document is not a Kubernetes object: expected apiVersion, kind and metadata")
	}
	for _, field := range required {
		keys := strings.Split(field, ".")
		if value := yamlfile.Field(object, keys...); yamlfile.IsNull(value) || value.Kind == yaml.ScalarNode && value.Value == "" {
			return yamlfile.Errorf(file, object.Line, "the object has no %s", field)
		} else if yamlfile.String(value) == "" {
			return yamlfile.Errorf(file, value.Line, "%s is not a string: put it in quotes", field)
		}
	}
	for _, field := range []string{"labels", "annotations"} {
		set := yamlfile.Field(object, "metadata", field)
		if yamlfile.IsNull(set) {
			continue
		}
		if set.Kind != yaml.MappingNode {
			return yamlfile.Errorf(file, set.Line, "metadata.%s must be a map", field)
		}
		// kustomize would turn such a value into an empty string.
		if i := slices.IndexFunc(set.Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode }); i > 0 {
			return yamlfile.Errorf(file, set.Content[i].Line, "%s in metadata.%s is not a string: check the indentation, or put it in quotes", set.Content[i-1].Value, field)
		}
	}
	return nil
}

// noteSecret registers the values of a Secret, or of a patch for one.
func (b *build) noteSecret(object *yaml.Node) {
	b.noteValues(yamlfile.Field(object, "data"), true)
	b.noteValues(yamlfile.Field(object, "stringData"), false)
}

func (b *build) noteValues(node *yaml.Node, inBase64 bool) {
	switch {
	case yamlfile.IsNull(node):
	case node.Kind == yaml.ScalarNode:
		if decoded, err := base64.StdEncoding.DecodeString(node.Value); inBase64 && err == nil {
			b.Secrets.Add(string(decoded))
		} else {
			b.Secrets.Add(node.Value)
		}
	default:
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode || i%2 == 1 {
				b.noteValues(child, inBase64)
			}
		}
	}
}
