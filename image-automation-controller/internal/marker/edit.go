package marker

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/text"
)

// These characters need no escape in any style of scalar.
var writable = regexp.MustCompile(`^[\w.:/@+\[\]-]+$`)

// Replace returns the file with new values for some markers, given by their
// index. It fails unless the result parses to the same documents with just those values changed.
func (f *File) Replace(values map[int]string) ([]byte, error) {
	var edited strings.Builder
	wanted, done := map[*yaml.Node]string{}, 0
	for i, marker := range f.Markers {
		value, found := values[i]
		if !found || value == marker.Value {
			continue
		}
		if !writable.MatchString(value) || marker.start < done {
			return nil, fmt.Errorf("%q cannot be written to line %d", value, marker.Line)
		}
		edited.WriteString(f.text.content[done:marker.start] + marker.spell(&f.text, value))
		wanted[marker.node], done = strings.Replace(marker.node.Value, marker.Value, value, 1), marker.end
	}
	edited.WriteString(f.text.content[done:])

	if len(wanted) > 0 {
		after, err := parse((&source{content: edited.String()}).index())
		if err != nil || !sameBut(wanted, f.documents, after) {
			return nil, errors.New("the edit would change more than the marked values; put them in quotes")
		}
	}
	return text.Encode([]byte(edited.String()), f.saved), nil
}

func sameBut(wanted map[*yaml.Node]string, before, after []*yaml.Node) bool {
	return slices.EqualFunc(before, after, func(was, is *yaml.Node) bool {
		value, edited := wanted[was]
		if !edited {
			value = was.Value
		}
		return is.Kind == was.Kind && is.Anchor == was.Anchor && is.Value == value && (edited || is.Tag == was.Tag) && sameBut(wanted, was.Content, is.Content)
	})
}

// Match pairs the markers of two versions of a file: it maps indexes in f to indexes in other.
func (f *File) Match(other *File) map[int]int {
	type identity struct {
		setter string
		object Object
	}
	candidates := map[identity][]int{}
	for i, marker := range other.Markers {
		key := identity{marker.Setter, marker.Object}
		candidates[key] = append(candidates[key], i)
	}
	pairs := map[int]int{}
	for i, marker := range f.Markers {
		if key := (identity{marker.Setter, marker.Object}); len(candidates[key]) > 0 {
			pairs[i], candidates[key] = candidates[key][0], candidates[key][1:]
		}
	}
	return pairs
}

// Merge carries the changes from base to theirs over to ours. It succeeds only
// if they are all to marked values. Where ours has changed such a value too,
// ours wins and clashed is set.
func Merge(base, ours, theirs []byte) (merged []byte, clashed, ok bool) {
	was, baseErr := Scan(base)
	our, ourErr := Scan(ours)
	their, theirErr := Scan(theirs)
	if errors.Join(baseErr, ourErr, theirErr) != nil || !bytes.Equal(was.blanked(), their.blanked()) || len(was.Markers) != len(their.Markers) {
		return nil, false, false
	}
	values := map[int]string{}
	for i, j := range our.Match(was) {
		switch old, ourValue, theirValue := was.Markers[j].Value, our.Markers[i].Value, their.Markers[j].Value; {
		case theirValue == old || theirValue == ourValue:
		case ourValue == old:
			values[i] = theirValue
		default:
			clashed = true
		}
	}
	merged, err := our.Replace(values)
	return merged, clashed, err == nil
}

// blanked is the text without the marked values and the quotes and spaces around them.
func (f *File) blanked() []byte {
	var rest []byte
	done := 0
	for _, marker := range f.Markers {
		rest = append(rest, strings.TrimRight(f.text.content[done:max(done, marker.start)], `" `)...)
		done = len(f.text.content) - len(strings.TrimLeft(f.text.content[marker.end:], `" `))
	}
	return append(rest, f.text.content[done:]...)
}
