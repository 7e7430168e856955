// Package marker finds the values in a YAML file that have an $imagepolicy
// comment, and replaces them without touching another byte.
package marker

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/text"
	"fairlead.dev/internal/text/sopsfile"
	"fairlead.dev/internal/text/yamlfile"
)

// Part says what a marker asks for.
type Part string

// The parts of an image.
const (
	Whole  Part = ""
	Name   Part = "name"
	Tag    Part = "tag"
	Digest Part = "digest"
)

const (
	keyword = "$imagepolicy"
	// Each marker costs a pass over its line for each value on it.
	maxValuesOnLine = 100
)

var (
	comment = regexp.MustCompile(`#[ \t]*\{[ \t]*["']?\$imagepolicy["']?[ \t]*:[ \t]*["']([^"']*)["'][ \t]*\}`)
	setter  = regexp.MustCompile(`^([a-z0-9-]+):([a-z0-9.-]+)(?::(name|tag|digest))?$`)
	// usualKeys picks a value among several on one line, best first.
	usualKeys = map[Part][]string{
		Whole: {"image", "value"}, Name: {"newName", "repository", "image", "value"},
		Tag: {"newTag", "tag", "version", "value"}, Digest: {"digest", "value"},
	}
)

// Object identifies a YAML document. Its fields are empty in one that is no Kubernetes object.
type Object struct{ APIVersion, Kind, Namespace, Name string }

// Marker is a marked value.
type Marker struct {
	Line int
	// Setter is the marker's text, which the next three fields are read from.
	Setter            string
	Namespace, Policy string
	Part              Part
	Object            Object
	Value             string

	scalar
}

// Problem is a marker that cannot be followed.
type Problem struct {
	Line  int
	Cause string
}

// File is a scanned file.
type File struct {
	Markers  []Marker
	Problems []Problem

	saved     []byte
	text      source
	documents []*yaml.Node
}

// Scan finds the markers in a file. Text without any is never an error.
func Scan(content []byte) (*File, error) {
	decoded, err := text.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("it is not searched for markers: %w", err)
	}
	file := &File{saved: content, text: source{content: string(decoded)}}
	if !strings.Contains(file.text.content, keyword) {
		return file, nil
	}
	plain := file.text.index()
	if sopsfile.IsEncrypted([]byte(plain)) {
		return nil, errors.New("it is encrypted with SOPS, and an edit would break its MAC")
	}
	if file.documents, err = parse(plain); err != nil {
		return nil, err
	}
	values := map[int][]scalar{}
	for _, document := range file.documents {
		collect(values, document, scalar{object: identify(document)})
	}
	for i, line := range file.text.lines {
		if strings.Contains(file.text.content[line.start:line.end], keyword) {
			if err := file.read(i+1, values[i+1]); err != nil {
				file.Problems = append(file.Problems, Problem{i + 1, err.Error()})
			}
		}
	}
	return file, nil
}

func parse(plain string) (documents []*yaml.Node, err error) {
	// A value takes hundreds of bytes in memory. Manifests spend more than 16 bytes of text on each.
	if most := limits.MarkedFileBytes.Get() / 16; int64(yamlfile.Separators(plain)) > most {
		return nil, fmt.Errorf("it has more than %d commas, colons and list items, a sixteenth of %s", most, limits.MarkedFileBytes.Flag())
	}
	for decoder := yaml.NewDecoder(strings.NewReader(plain)); ; {
		document := &yaml.Node{}
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("it does not parse: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		documents = append(documents, document)
	}
}

// collect files the scalars and aliases that are no keys under their lines.
func collect(values map[int][]scalar, node *yaml.Node, context scalar) {
	if node.Kind == yaml.ScalarNode || node.Kind == yaml.AliasNode {
		context.node = node
		values[node.Line] = append(values[node.Line], context)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			context.key = child.Value
		} else {
			collect(values, child, context)
		}
	}
}

func identify(document *yaml.Node) Object {
	field := func(path ...string) string {
		node := document.Content[0]
		for _, key := range path {
			children := node.Content
			node = &yaml.Node{}
			for i := 0; i+1 < len(children); i += 2 {
				if children[i].Value == key {
					node = children[i+1]
				}
			}
		}
		return node.Value
	}
	return Object{field("apiVersion"), field("kind"), field("metadata", "namespace"), field("metadata", "name")}
}

// read adds the marker of a line that holds the keyword.
func (f *File) read(number int, values []scalar) error {
	line := f.text.lines[number-1]
	whole := f.text.content[line.start:line.end]
	matches := comment.FindAllStringSubmatchIndex(whole, -1)
	if first := len(whole) - len(strings.TrimLeft(whole, " \t")); whole[first] == '#' && (len(matches) == 0 || matches[0][0] > first) {
		// A line that is commented out, or prose.
		return nil
	}
	if len(matches) != 1 {
		return errors.New(`a line takes one marker, of the form # {"$imagepolicy": "namespace:name"}`)
	}
	text := whole[matches[0][2]:matches[0][3]]
	parts := setter.FindStringSubmatch(text)
	if parts == nil {
		return fmt.Errorf("the marker %q is not namespace:name, alone or with :name, :tag or :digest", text)
	}
	value, err := f.markedValue(values, Part(parts[3]), line.start+matches[0][0])
	if err != nil {
		return err
	}
	f.Markers = append(f.Markers, Marker{
		Line: number, Setter: text, Namespace: parts[1], Policy: parts[2], Part: Part(parts[3]),
		Object: value.object, Value: value.value(), scalar: value,
	})
	return nil
}

// markedValue picks the value that the comment at an offset belongs to.
func (f *File) markedValue(values []scalar, part Part, commentAt int) (scalar, error) {
	if len(values) == 0 || len(values) > maxValuesOnLine {
		return scalar{}, errNoValue
	}
	for i := range values {
		if err := values[i].locate(&f.text, commentAt); err != nil {
			return scalar{}, err
		}
	}
	if len(values) == 1 {
		return values[0], nil
	}
	for _, key := range usualKeys[part] {
		if named := slices.DeleteFunc(slices.Clone(values), func(value scalar) bool { return value.key != key }); len(named) == 1 {
			return named[0], nil
		}
	}
	return scalar{}, errors.New("the line has several values; put the marked one on a line of its own")
}
