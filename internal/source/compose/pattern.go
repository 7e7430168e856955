package compose

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/source/artifact"
)

var placeholder = regexp.MustCompile(`\{[A-Za-z_]\w*\}`)

// captures are the parts of a folder's path that a pathPattern names. They are nil without one.
type captures map[string]string

// matchFolders returns the captures of each folder that matches, in the order of their paths.
func matchFolders(pattern string, aliases aliasSet, sources Sources) ([]captures, error) {
	alias, folders, err := aliases.parse(pattern)
	if err != nil {
		return nil, err
	}
	matcher, err := compile(folders)
	if err != nil {
		return nil, err
	}
	tree, err := sources(alias)
	if err != nil {
		return nil, err
	}
	var matches []captures
	for _, folder := range foldersAt(tree, strings.Count(folders, "/")+1) {
		parts := matcher.FindStringSubmatch(folder)
		if parts == nil {
			continue
		}
		match := captures{}
		for i, name := range matcher.SubexpNames()[1:] {
			// This also keeps globs out of the paths that a capture goes into.
			if match[name] = parts[i+1]; len(validation.IsValidLabelValue(match[name])) > 0 {
				return nil, fmt.Errorf("the folder %s gives {%s} the value %q, which a label cannot have", folder, name, match[name])
			}
		}
		matches = append(matches, match)
	}
	if len(matches) == 0 {
		return nil, errors.New("no folder matches")
	}
	return matches, nil
}

func compile(pattern string) (*regexp.Regexp, error) {
	names, literals := placeholder.FindAllString(pattern, -1), placeholder.Split(pattern, -1)
	var expression strings.Builder
	for i, literal := range literals {
		if strings.ContainsAny(literal, "{}") {
			return nil, errors.New("braces must enclose a name of letters, digits and underscores")
		}
		expression.WriteString(regexp.QuoteMeta(literal))
		if i == len(names) {
			break
		}
		name := strings.Trim(names[i], "{}")
		if slices.Contains(names[:i], names[i]) {
			return nil, fmt.Errorf("%s appears twice", names[i])
		}
		if len(validation.IsQualifiedName(name)) > 0 {
			return nil, fmt.Errorf("%s cannot be the key of a label", names[i])
		}
		expression.WriteString("(?P<" + name + ">[^/]+)")
	}
	return regexp.Compile("^" + expression.String() + "$")
}

func foldersAt(tree *artifact.Tree, depth int) []string {
	level := []string{"."}
	for range depth {
		var below []string
		for _, folder := range level {
			// Only folders get here.
			names, _ := tree.ReadDir(folder)
			for _, name := range names {
				if name = path.Join(folder, name); tree.IsDir(name) {
					below = append(below, name)
				}
			}
		}
		level = below
	}
	return level
}

// fill keeps the case of a capture in paths, and lowers it in the name and the labels.
func (c captures) fill(template sourcev1.GeneratedArtifact) (Output, error) {
	output := Output{GeneratedArtifact: *template.DeepCopy()}
	if c == nil {
		return output, nil
	}
	lower := captures{}
	for name, value := range c {
		lower[name] = strings.ToLower(value)
	}
	output.Name, output.Labels = lower.replace(output.Name), lower
	filled := []string{output.Name}
	for i := range output.Copy {
		operation := &output.Copy[i]
		operation.From, operation.To = c.replace(operation.From), c.replace(operation.To)
		filled = append(filled, operation.From, operation.To)
		for j, pattern := range operation.Exclude {
			operation.Exclude[j] = c.replace(pattern)
		}
	}
	if unknown := placeholder.FindString(strings.Join(filled, " ")); unknown != "" {
		return Output{}, fmt.Errorf("pathPattern does not capture %s", unknown)
	}
	return output, nil
}

func (c captures) replace(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if value, found := c[strings.Trim(match, "{}")]; found {
			return value
		}
		return match
	})
}
