package marker

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	k8syaml "sigs.k8s.io/yaml"
)

var errNoValue = errors.New("the marker is not a comment after a value on one line; one inside a string does not count")

var (
	anchorAndTag = regexp.MustCompile(`^(?:[&!]\S*[ \t]+)*`)
	doubleQuoted = regexp.MustCompile(`^"(?:[^"\\]|\\.)*"`)
	singleQuoted = regexp.MustCompile(`^'(?:[^']|'')*'`)
	// Go's parsers take a number that overflows for a string, but others do not.
	exponentForm = regexp.MustCompile(`^[0-9.]+[eE][-+]?[0-9]+$`)
	// An integer that reads back with the same digits, also as a float.
	exactInteger = regexp.MustCompile(`^(0|[1-9][0-9]{0,14})$`)
)

const blockStyles = yaml.LiteralStyle | yaml.FoldedStyle

// scalar is a value in a document.
type scalar struct {
	node   *yaml.Node
	key    string
	object Object
	// start and end enclose its text, without quotes.
	start, end int
}

func (s *scalar) value() string {
	if s.node.Style&blockStyles != 0 {
		return strings.TrimSpace(s.node.Value)
	}
	return s.node.Value
}

// locate sets start and end, if the scalar ends before the comment at an offset of its line.
func (s *scalar) locate(t *source, commentAt int) error {
	if s.node.Kind == yaml.AliasNode {
		return errors.New("the value is an alias; mark its anchor instead")
	}
	if s.node.Style&yaml.TaggedStyle != 0 && strings.HasPrefix(s.node.Tag, "!!") && s.node.Tag != "!!str" {
		return errors.New("the value is tagged " + s.node.Tag + ", and an image is a string")
	}
	if s.start = t.offset(t.lines[s.node.Line-1], s.node.Column); s.start > commentAt {
		return errNoValue
	}
	s.start += len(anchorAndTag.FindString(t.content[s.start:commentAt]))
	rest := t.content[s.start:commentAt]
	switch style := s.node.Style; {
	case style&blockStyles != 0:
		return s.locateBelow(t)
	case style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		quoted := doubleQuoted.FindString(rest) + singleQuoted.FindString(rest)
		if quoted == "" {
			return errNoValue
		}
		s.start, s.end = s.start+1, s.start+len(quoted)-1
	case strings.HasPrefix(rest, s.node.Value):
		s.end = s.start + len(s.node.Value)
	default:
		return errNoValue
	}
	return nil
}

// locateBelow finds the one line of a block scalar whose header has the marker.
func (s *scalar) locateBelow(t *source) error {
	for _, line := range t.lines[s.node.Line:] {
		body := t.content[line.start:line.end]
		if trimmed := strings.TrimSpace(body); trimmed != "" && trimmed == s.value() {
			s.start = line.start + strings.Index(body, trimmed)
			s.end = s.start + len(trimmed)
			return nil
		} else if trimmed != "" {
			break
		}
	}
	return errors.New("the marked block must hold exactly one line")
}

// spell returns what goes between start and end for the scalar to read as value.
func (s *scalar) spell(t *source, value string) string {
	if s.node.Style&^yaml.TaggedStyle != 0 {
		return value
	}
	if staysInteger := s.node.Tag == "!!int" && exactInteger.MatchString(value); !staysInteger && !readsAsString(value) {
		value = `"` + value + `"`
	}
	switch {
	case s.start < s.end:
		return value
	case strings.HasPrefix(t.content[s.end:], "#"):
		return value + " "
	}
	return " " + value
}

// readsAsString asks parsers of YAML 1.1 and 1.2, which disagree on words such as "on".
func readsAsString(value string) bool {
	var older, newer any
	return !exponentForm.MatchString(value) &&
		k8syaml.Unmarshal([]byte(value), &older) == nil && older == value &&
		yaml.Unmarshal([]byte(value), &newer) == nil && newer == value
}
