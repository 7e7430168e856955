package yamlfile

import (
	"bytes"
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Field returns the value below the given keys, or nil.
func Field(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		if node == nil || node.Kind != yaml.MappingNode {
			return nil
		}
		fields := node.Content
		node = nil
		for i := 0; i < len(fields) && node == nil; i += 2 {
			if fields[i].Value == key {
				node = fields[i+1]
			}
		}
	}
	return node
}

// String returns the text below the given keys, and "" for any other value.
func String(node *yaml.Node, keys ...string) string {
	if node = Field(node, keys...); node != nil && node.Tag == stringTag {
		return node.Value
	}
	return ""
}

// SetString sets a field of a map.
func SetString(node *yaml.Node, key, value string) {
	text := &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: value}
	if existing := Field(node, key); existing != nil {
		*existing = *text
		return
	}
	node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: key}, text)
}

// IsNull reports whether node is absent or null.
func IsNull(node *yaml.Node) bool {
	return node == nil || node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}

// All yields node and every node below it, keys included, in the file's order.
func All(node *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) { visit(node, yield) }
}

func visit(node *yaml.Node, yield func(*yaml.Node) bool) bool {
	if node == nil {
		return true
	}
	if !yield(node) {
		return false
	}
	for _, child := range node.Content {
		if !visit(child, yield) {
			return false
		}
	}
	return true
}

// Find returns the first key or value with the given text, or nil.
func Find(root *yaml.Node, text string) *yaml.Node {
	for node := range All(root) {
		if node.Kind == yaml.ScalarNode && node.Value == text {
			return node
		}
	}
	return nil
}

// QuoteBlocks has text of several lines written in double quotes. In the other
// styles, the encoder changes or breaks text with unusual indentation.
func QuoteBlocks(root *yaml.Node) {
	const blockStyles = yaml.LiteralStyle | yaml.FoldedStyle
	for node := range All(root) {
		if node.Kind == yaml.ScalarNode && (node.Style&blockStyles != 0 || strings.Contains(node.Value, "\n")) {
			node.Style = node.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
		}
	}
}

// Encode writes documents as one stream.
func Encode(documents ...*yaml.Node) ([]byte, error) {
	for _, document := range documents {
		size, _ := SizeOf(document)
		if err := size.CheckDocument(); err != nil {
			return nil, err
		}
	}
	out := bytes.NewBuffer([]byte{})
	for i, document := range documents {
		if i > 0 {
			out.WriteString("---\n")
		}
		// An encoder keeps all that it has written, at over a kilobyte for each value.
		encoder := yaml.NewEncoder(out)
		encoder.SetIndent(2)
		if err := encoder.Encode(document); err != nil {
			return nil, err
		} else if err := encoder.Close(); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}
