package checkout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"fairlead.dev/internal/text"
)

func readPatterns(folder string, content []byte) []gitignore.Pattern {
	var domain []string
	if folder != "." {
		domain = strings.Split(folder, "/")
	}
	// To git, patterns are bytes: it skips the mark of UTF-8, and decodes nothing.
	return sourceignore.ReadPatterns(bytes.NewReader(bytes.TrimPrefix(content, []byte(text.ByteOrderMark))), domain)
}

// gitRules find what git ignores, and so never reaches a source. They are nil outside a work tree.
type gitRules struct {
	patterns []gitignore.Pattern
	// tracked holds the files of the index, and their folders.
	tracked map[string]bool
}

func readGitRules(dir string) (*gitRules, error) {
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Stat(gitDir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	// In a linked work tree or a submodule, .git is a file that names the folder.
	if link, err := os.ReadFile(gitDir); err == nil {
		if gitDir = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")); !filepath.IsAbs(gitDir) {
			gitDir = filepath.Join(dir, gitDir)
		}
	}
	var staged index.Index
	content, err := os.ReadFile(filepath.Join(gitDir, "index"))
	if err == nil {
		err = index.NewDecoder(bytes.NewReader(content)).Decode(&staged)
	}
	// The entries come before the extensions and the checksum, not all of which the library knows.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && len(staged.Entries) == 0 {
		return nil, fmt.Errorf("reading git's index in %s: %w", dir, err)
	}
	rules := &gitRules{tracked: map[string]bool{".": true}}
	for _, file := range staged.Entries {
		for name := path.Clean(file.Name); !rules.tracked[name]; name = path.Dir(name) {
			rules.tracked[name] = true
		}
	}
	return rules, nil
}

func (r *gitRules) addFile(folder string, content []byte) {
	if r != nil {
		r.patterns = append(r.patterns, readPatterns(folder, content)...)
	}
}

func (r *gitRules) excludes(name string, isDir bool) bool {
	return r != nil && !r.tracked[name] && gitignore.NewMatcher(r.patterns).Match(strings.Split(name, "/"), isDir)
}
