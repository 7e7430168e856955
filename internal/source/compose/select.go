package compose

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"fairlead.dev/internal/source/artifact"
)

// selection is the files that an operation takes from a source.
type selection struct {
	files []string
	// dropped is the folder that their paths lose on the way.
	dropped string
	// single is true if from names one file.
	single bool
}

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[]") }

// selectFiles fails if it finds none.
func selectFiles(ctx context.Context, tree *artifact.Tree, from string, exclude []string) (selection, error) {
	base := from
	for isGlob(base) {
		base = path.Dir(base)
	}
	if _, err := tree.ReadFile(base); err != nil && !tree.IsDir(base) {
		return selection{}, err
	}
	chosen, glob := selection{dropped: "."}, base != from
	switch {
	case !glob:
		chosen.dropped, chosen.single = path.Dir(from), !tree.IsDir(from)
	case from == path.Join(base, "**"):
		chosen.dropped = base
	}
	cause := errors.New("no file matches")
	for _, file := range tree.Files(base) {
		if err := ctx.Err(); err != nil {
			return selection{}, err
		}
		// A pattern that matches a folder matches all that is in it.
		names := lineage(file, base)
		switch {
		case glob && (file == base || !slices.ContainsFunc(names, func(name string) bool { return doublestar.MatchUnvalidated(from, name) })):
		case slices.ContainsFunc(names, func(name string) bool { return isExcluded(name, base, exclude) }):
			cause = errors.New("exclude leaves no file")
		default:
			chosen.files = append(chosen.files, file)
		}
	}
	if len(chosen.files) == 0 {
		return selection{}, cause
	}
	return chosen, nil
}

// lineage lists a file, and the folders between it and base.
func lineage(file, base string) []string {
	names := []string{file}
	for folder := path.Dir(file); file != base && folder != base; folder = path.Dir(folder) {
		names = append(names, folder)
	}
	return names
}

func isExcluded(name, base string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern, below(base, name)) ||
			!strings.Contains(pattern, "/") && doublestar.MatchUnvalidated(pattern, path.Base(name))
	})
}

// below gives the path of name from a folder that holds it.
func below(folder, name string) string { return strings.TrimPrefix(name, folder+"/") }
