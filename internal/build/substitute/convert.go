package substitute

import (
	"encoding/base64"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Helm and many other readers hold numbers as float64, which loses digits past this.
const maxExactInteger = 1 << 53

// booleans are YAML 1.1's spellings, in lower case.
var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// isAmbiguous reports whether some schema would make text anything but a string.
func isAmbiguous(text string) bool {
	text = strings.TrimSpace(text)
	_, isBoolean := booleans[strings.ToLower(text)]
	_, isNumber := readNumber(text)
	return isBoolean || isNumber || isNull(text) || isBracketed(text)
}

func isNull(text string) bool {
	return text == "" || text == "null" || text == "~"
}

func isBracketed(text string) bool {
	return strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") ||
		strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}")
}

// convert gives text the type that field asks for. A nil value means "not set".
func convert(text string, field *Schema) (value any, ok bool) {
	wanted := field.valueType()
	switch wanted {
	case anyType:
		return guess(text, field), true
	case stringType:
		return text, true
	case bytesType:
		_, err := base64.StdEncoding.DecodeString(text)
		return text, err == nil
	}
	// A value that came from a file often ends in a newline.
	text = strings.TrimSpace(text)
	if isNull(text) {
		return nil, true
	}
	switch wanted {
	case integerType:
		return readInteger(text)
	case numberType:
		return readNumber(text)
	case booleanType:
		value, ok = booleans[strings.ToLower(text)]
		return value, ok
	case intOrStringType:
		if number, ok := exactNumber(text).(int64); ok {
			return number, true
		}
		return text, true
	case listType, mapType:
		return readCollection(text, field)
	default:
		return text, true
	}
}

// guess types a result for a field that takes anything.
func guess(text string, field *Schema) any {
	switch text {
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	}
	if number := exactNumber(text); number != nil {
		return number
	}
	if collection, ok := readCollection(strings.TrimSpace(text), field); ok {
		return collection
	}
	return text
}

// exactNumber returns nil unless the number is written back as text again.
// Version 1.20, account 0123 and commit 123e456 must not change on their way.
func exactNumber(text string) any {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil, text == "-0", math.IsNaN(number), math.Abs(number) > maxExactInteger,
		strconv.FormatFloat(number, 'f', -1, 64) != text:
		return nil
	case number == math.Trunc(number):
		return int64(number)
	}
	return number
}

// readInteger reads as YAML does, so that 0644 is a file mode.
func readInteger(text string) (any, bool) {
	number, err := strconv.ParseInt(text, 0, 64)
	return number, err == nil
}

func readNumber(text string) (any, bool) {
	if integer, ok := readInteger(text); ok {
		return integer, true
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// readCollection reads text that is one [...] or {...} value and nothing else.
func readCollection(text string, field *Schema) (any, bool) {
	if !isBracketed(text) {
		return nil, false
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document, rest yaml.Node
	if decoder.Decode(&document) != nil || !errors.Is(decoder.Decode(&rest), io.EOF) {
		return nil, false
	}
	root := document.Content[0]
	if root.Style != yaml.FlowStyle || document.FootComment != "" {
		return nil, false
	}
	return readNode(root, field)
}

func readNode(node *yaml.Node, field *Schema) (any, bool) {
	// A "comment" or an "anchor" is more likely a piece of a password that would be lost.
	if node.HeadComment+node.LineComment+node.FootComment+node.Anchor != "" || node.Style&yaml.TaggedStyle != 0 {
		return nil, false
	}
	wanted := field.valueType()
	switch {
	case node.Kind == yaml.SequenceNode && (wanted == anyType || wanted == listType):
		return readList(node, field)
	case node.Kind == yaml.MappingNode && (wanted == anyType || wanted == mapType):
		return readMap(node, field)
	case node.Kind != yaml.ScalarNode:
		return nil, false
	case node.ShortTag() == "!!null":
		return nil, true
	case wanted != anyType:
		return convert(node.Value, field)
	case node.Style != 0:
		return node.Value, true
	}
	// Inside brackets the author can quote, so an unquoted number is meant as one.
	if tag := node.ShortTag(); tag == "!!int" || tag == "!!float" {
		if number, ok := readNumber(node.Value); ok {
			return number, true
		}
	}
	return guess(node.Value, nil), true
}

func readList(node *yaml.Node, field *Schema) (any, bool) {
	list := make([]any, len(node.Content))
	for i, item := range node.Content {
		var ok bool
		if list[i], ok = readNode(item, field.item()); !ok {
			return nil, false
		}
	}
	return list, true
}

func readMap(node *yaml.Node, field *Schema) (any, bool) {
	entries := make(map[string]any, len(node.Content)/2)
	for i := 0; i < len(node.Content); i += 2 {
		name, _ := readNode(node.Content[i], stringSchema)
		key, ok := name.(string)
		if _, repeated := entries[key]; !ok || repeated {
			return nil, false
		}
		if entries[key], ok = readNode(node.Content[i+1], field.field(key)); !ok {
			return nil, false
		}
	}
	return entries, true
}
