package yamlfile

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/limits"
)

const (
	// A node that an alias copies costs 1, and 1 more for each bytesPerCost of its text.
	bytesPerCost = 64

	stringTag = "!!str"
)

// expansion copies a parsed document into its plain form.
type expansion struct {
	parser *Parser
	path   string
	depth  int
	// aliasLine is the line of the outermost alias being copied, if any.
	aliasLine int
}

// enter charges for one more level. With an error, it gives the line to blame.
func (e *expansion) enter(from *yaml.Node) (line int, err error) {
	if e.depth++; int64(e.depth) > limits.YAMLDepth.Get() {
		return from.Line, fmt.Errorf("nested more than %s, or an alias contains itself", limits.YAMLDepth.Stated())
	}
	if e.aliasLine > 0 {
		if e.parser.aliasCost += 1 + len(from.Value)/bytesPerCost; int64(e.parser.aliasCost) > limits.YAMLAliasValues.Get() {
			return e.aliasLine, fmt.Errorf("aliases expand to more than %s", limits.YAMLAliasValues.Stated())
		}
	} else if from.Kind == yaml.AliasNode {
		e.aliasLine = from.Line
	}
	return 0, nil
}

func (e expansion) node(from *yaml.Node) (*yaml.Node, error) {
	if line, err := e.enter(from); err != nil {
		return nil, Errorf(e.path, line, "%w", err)
	}
	if err := e.parser.Used.Grow(Size{Values: 1}); err != nil {
		return nil, Errorf(e.path, from.Line, "%w", err)
	}
	switch from.Kind {
	case yaml.AliasNode:
		return e.node(from.Alias)
	case yaml.MappingNode:
		return e.mapping(from)
	case yaml.SequenceNode:
		to := &yaml.Node{Kind: yaml.SequenceNode, Line: from.Line}
		for _, item := range from.Content {
			copied, err := e.node(item)
			if err != nil {
				return nil, err
			}
			to.Content = append(to.Content, copied)
		}
		return to, nil
	default:
		return e.scalar(from)
	}
}

func (e expansion) scalar(from *yaml.Node) (*yaml.Node, error) {
	to := &yaml.Node{Kind: yaml.ScalarNode, Style: from.Style, Tag: from.Tag, Value: from.Value, Line: from.Line}
	if to.Style&yaml.TaggedStyle != 0 && to.Decode(new(any)) != nil {
		return nil, Errorf(e.path, from.Line, "a value does not fit its tag")
	}
	if lower := strings.ToLower(to.Value); to.Tag == "!!float" && (strings.HasSuffix(lower, "inf") || lower == ".nan") {
		return nil, Errorf(e.path, from.Line, "a number is not finite: put it in quotes if it is text")
	}
	QuoteBlocks(to)
	return to, nil
}

func (e expansion) mapping(from *yaml.Node) (*yaml.Node, error) {
	to := &yaml.Node{Kind: yaml.MappingNode, Line: from.Line}
	lines := make(map[string]int, len(from.Content)/2)
	var merged []*yaml.Node
	for i := 0; i < len(from.Content); i += 2 {
		key, err := e.key(from.Content[i])
		if err != nil {
			return nil, err
		}
		value, err := e.node(from.Content[i+1])
		switch {
		case err != nil:
			return nil, err
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case lines[key.Value] > 0:
			return nil, Errorf(e.path, key.Line, "the key %q is already set at line %d", key.Value, lines[key.Value])
		default:
			lines[key.Value] = key.Line
			to.Content = append(to.Content, key, value)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			return nil, Errorf(e.path, from.Line, "<< can only merge maps")
		}
		for i := 0; i < len(source.Content); i += 2 {
			if key := source.Content[i]; lines[key.Value] == 0 {
				lines[key.Value] = key.Line
				to.Content = append(to.Content, key, source.Content[i+1])
			}
		}
	}
	return to, nil
}

// key makes a string of a key such as 8080, since JSON has no other keys.
func (e expansion) key(from *yaml.Node) (*yaml.Node, error) {
	key, err := e.node(from)
	if err != nil {
		return nil, err
	}
	if key.Kind != yaml.ScalarNode {
		return nil, Errorf(e.path, from.Line, "a key is a map or a list: put a value that starts with {{ in quotes")
	}
	if key.Tag != stringTag && key.Tag != "!!merge" {
		key.Tag, key.Style = stringTag, yaml.DoubleQuotedStyle
	}
	return key, nil
}
