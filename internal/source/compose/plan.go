// Package compose makes an ArtifactGenerator's artifacts from the files of its
// sources. It needs no cluster and no disk, and never returns a part of an artifact.
package compose

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/validation"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/source/artifact"
)

// maxOutputs is how many entries fit in a generator's status.
const maxOutputs = 1000

const artifactRoot = "@artifact/"

// Sources returns the files of the source with an alias.
type Sources func(alias string) (*artifact.Tree, error)

// Output is one artifact to make, with any captures filled in.
type Output struct {
	sourcev1.GeneratedArtifact
	// Labels are the captures.
	Labels map[string]string
}

// Plan checks a spec, and lists its artifacts. It reads a source only for pathPattern.
func Plan(spec *sourcev1.ArtifactGeneratorSpec, sources Sources) ([]Output, error) {
	var aliases aliasSet
	for _, source := range spec.Sources {
		if slices.Contains(aliases, source.Alias) {
			return nil, fmt.Errorf("two sources have the alias %s", source.Alias)
		}
		aliases = append(aliases, source.Alias)
	}
	outputs, err := expand(spec, aliases, sources)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, output := range outputs {
		if named[output.Name] {
			return nil, fmt.Errorf("two artifacts would have the name %s", output.Name)
		}
		named[output.Name] = true
		if err := output.check(aliases); err != nil {
			return nil, fmt.Errorf("artifact %s: %w", output.Name, err)
		}
	}
	return outputs, nil
}

func expand(spec *sourcev1.ArtifactGeneratorSpec, aliases aliasSet, sources Sources) (outputs []Output, err error) {
	matches := []captures{nil}
	if spec.PathPattern != "" {
		if matches, err = matchFolders(spec.PathPattern, aliases, sources); err != nil {
			return nil, fmt.Errorf("pathPattern %s: %w", spec.PathPattern, err)
		}
	}
	if count := len(matches) * len(spec.Artifacts); count > maxOutputs {
		return nil, fmt.Errorf("it would make %d artifacts, and one generator can make %d", count, maxOutputs)
	}
	for _, match := range matches {
		for _, template := range spec.Artifacts {
			output, err := match.fill(template)
			if err != nil {
				return nil, fmt.Errorf("artifact %s: %w", template.Name, err)
			}
			outputs = append(outputs, output)
		}
	}
	return outputs, nil
}

func (o Output) check(aliases aliasSet) error {
	if len(validation.IsDNS1123Subdomain(o.Name)) > 0 {
		return errors.New("an object's name can have only lower-case letters, digits, dots and dashes, 253 at most")
	}
	fields := map[string]string{"revision": o.Revision, "originRevision": o.OriginRevision}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if _, _, err := aliases.parse(fields[field]); fields[field] != "" && err != nil {
			return fmt.Errorf("%s: %w", field, err)
		}
	}
	if len(o.Copy) == 0 {
		return errors.New("it copies nothing")
	}
	for i, operation := range o.Copy {
		if err := checkOperation(operation, aliases); err != nil {
			return fmt.Errorf("copy[%d]: %w", i, err)
		}
	}
	return nil
}

func checkOperation(operation sourcev1.CopyOperation, aliases aliasSet) error {
	_, from, err := aliases.parse(operation.From)
	switch {
	case err != nil:
		return fmt.Errorf("from: %w", err)
	case isGlob(from) && !doublestar.ValidatePattern(from):
		return fmt.Errorf("from: %s is not a valid glob", operation.From)
	case !strings.HasPrefix(operation.To, artifactRoot):
		return fmt.Errorf("to: %s does not begin with %s", operation.To, artifactRoot)
	case !slices.Contains([]sourcev1.CopyStrategy{"", sourcev1.CopyOverwrite, sourcev1.CopyMerge, sourcev1.CopyExtract}, operation.Strategy):
		return fmt.Errorf("the strategy %s is none of Overwrite, Merge and Extract", operation.Strategy)
	}
	if _, to := split(operation.To); escapes(to) {
		return fmt.Errorf("to: %s leads outside the artifact", operation.To)
	}
	for _, pattern := range operation.Exclude {
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("exclude: %s is not a valid glob", pattern)
		}
	}
	return nil
}

type aliasSet []string

// parse is split for a place that has yet to be checked.
func (a aliasSet) parse(place string) (alias, name string, err error) {
	switch alias, name = split(place); {
	case !strings.HasPrefix(place, "@") || !slices.Contains(a, alias):
		err = fmt.Errorf("%s does not begin with one of the aliases, @%s", place, strings.Join(a, ", @"))
	case escapes(name):
		err = fmt.Errorf("%s leads outside the source", place)
	}
	return alias, name, err
}

// split takes @alias/path apart. The root is ".".
func split(place string) (alias, name string) {
	alias, name, _ = strings.Cut(strings.TrimPrefix(place, "@"), "/")
	return alias, path.Clean("./" + name)
}

func escapes(name string) bool { return name == ".." || strings.HasPrefix(name, "../") }
