package checkout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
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

// committable is a work tree without what git ignores, which never reaches a source.
type committable struct {
	fs.FS
	rules *gitRules
}

func (c committable) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(c.FS, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return c.hides(path.Join(name, entry.Name()), entry.IsDir()) }), err
}

func (c committable) Lstat(name string) (fs.FileInfo, error) {
	info, err := fs.Lstat(c.FS, name)
	if err == nil && c.hides(name, info.IsDir()) {
		return nil, &fs.PathError{Op: "lstat", Path: name, Err: fs.ErrNotExist}
	}
	return info, err
}

func (c committable) ReadLink(name string) (string, error) { return fs.ReadLink(c.FS, name) }

func (c committable) hides(name string, isDir bool) bool {
	if path.Base(name) == ".git" {
		return true
	}
	return c.rules != nil && !c.rules.tracked[name] && gitignore.NewMatcher(c.patternsIn(path.Dir(name))).Match(strings.Split(name, "/"), isDir)
}

// patternsIn returns those of a folder's .gitignore, after those of the folders above it.
func (c committable) patternsIn(folder string) []gitignore.Pattern {
	patterns, known := c.rules.patterns[folder]
	if known {
		return patterns
	}
	if folder != "." {
		patterns = c.patternsIn(path.Dir(folder))
	}
	if content, err := fs.ReadFile(c.FS, path.Join(folder, ".gitignore")); err == nil {
		patterns = slices.Concat(patterns, readPatterns(folder, content))
	}
	c.rules.patterns[folder] = patterns
	return patterns
}

// gitRules are nil outside a work tree.
type gitRules struct {
	// patterns holds those that apply in each folder that has been asked about.
	patterns map[string][]gitignore.Pattern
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
	rules := &gitRules{patterns: map[string][]gitignore.Pattern{}, tracked: map[string]bool{".": true}}
	for _, file := range staged.Entries {
		for name := path.Clean(file.Name); !rules.tracked[name]; name = path.Dir(name) {
			rules.tracked[name] = true
		}
	}
	return rules, nil
}
