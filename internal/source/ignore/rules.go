// Package ignore decides which files of a source stay out of its artifact.
package ignore

import (
	"bytes"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"fairlead.dev/internal/text"
)

// Rules say which files are left out. Of the patterns that match, the last decides.
type Rules struct {
	vcs, defaults, fromFiles, fromSpec []gitignore.Pattern
}

// NewRules takes the patterns of spec.ignore, if there are any.
func NewRules(ignore *string) *Rules {
	r := &Rules{vcs: sourceignore.VCSPatterns(nil), defaults: sourceignore.DefaultPatterns(nil)}
	if ignore != nil {
		r.fromSpec = sourceignore.ReadPatterns(strings.NewReader(*ignore), nil)
	}
	return r
}

// AddFile takes in the .sourceignore of a folder.
func (r *Rules) AddFile(folder string, content []byte) error {
	var domain []string
	if folder != "." {
		domain = strings.Split(folder, "/")
	}
	decoded, err := text.Decode(content)
	if err != nil {
		return err
	}
	r.fromFiles = append(r.fromFiles, sourceignore.ReadPatterns(bytes.NewReader(decoded), domain)...)
	return nil
}

// UseDefaults holds until there is a pattern of the user's, wherever it stands.
func (r *Rules) UseDefaults() bool { return len(r.fromFiles)+len(r.fromSpec) == 0 }

// Exclude judges each file by its whole path. Unlike in git, a pattern can
// therefore bring back a file whose folder is excluded.
func (r *Rules) Exclude(name string) bool {
	parts := strings.Split(name, "/")
	lists := [][]gitignore.Pattern{r.fromSpec, r.fromFiles, r.vcs}
	if r.UseDefaults() {
		lists = append(lists, r.defaults)
	}
	for _, patterns := range lists {
		for _, pattern := range slices.Backward(patterns) {
			if result := pattern.Match(parts, false); result != gitignore.NoMatch {
				return result == gitignore.Exclude
			}
		}
	}
	return false
}
