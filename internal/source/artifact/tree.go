// Package artifact downloads the archives that source-controller serves,
// verifies them, and holds them in memory as read-only file trees.
package artifact

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Kind says what lies at a path.
type Kind uint8

// The kinds of entry.
const (
	Missing Kind = iota
	File
	Dir
	// BrokenLink is a symlink that cannot be followed, or any path below one.
	BrokenLink
)

// Info describes a path. Equal values mean that reading it gives the same answer.
type Info struct {
	Kind Kind
	// Hash covers a file's content, or the names in a folder.
	Hash [sha256.Size]byte
}

// LinkError reports a symlink that was not followed.
type LinkError struct {
	Path  string
	Cause string
}

func (e *LinkError) Error() string {
	return fmt.Sprintf("%s is a symlink that cannot be followed: %s", e.Path, e.Cause)
}

// Tree is an immutable set of files, safe for concurrent use. Paths use slashes
// and are relative to the root, which is "" or ".".
type Tree struct {
	entries map[string]*entry
	digest  string
	size    int64
}

type entry struct {
	Info
	content []byte
	names   []string
	link    *LinkError
}

// entryOverhead estimates the memory of an entry, without its name and content.
const entryOverhead = 160

// FromFiles makes a tree of contents by path, and keeps the slices. It panics
// on paths that no archive could hold.
func FromFiles(files map[string][]byte) *Tree {
	pieces := make(map[string]Piece, len(files))
	for name, content := range files {
		pieces[name] = Piece{Content: content}
	}
	tree, err := Assemble(pieces, Limits{MaxFiles: len(files) * maxPathLength})
	if err != nil {
		panic(err)
	}
	return tree
}

// Clean returns the form in which a tree names a path. It cannot leave the
// root: a leading slash and leading ".." are dropped.
func Clean(name string) string {
	if name = path.Clean("/" + name); name == "/" {
		return "."
	}
	return name[1:]
}

// Digest identifies the whole content, as sha256:<hex>. For a tree that was
// read from an archive, it is the archive's checksum.
func (t *Tree) Digest() string { return t.digest }

// Size estimates the tree's memory in bytes.
func (t *Tree) Size() int64 { return t.size }

// Stat describes a path.
func (t *Tree) Stat(name string) Info { return t.lookup(name).Info }

// IsDir reports whether name is a folder.
func (t *Tree) IsDir(name string) bool { return t.lookup(name).Kind == Dir }

// Exists reports whether name is in the tree. A broken link is, and so is all
// that might lie behind it, so that neither is mistaken for a removed file.
func (t *Tree) Exists(name string) bool { return t.lookup(name).Kind != Missing }

// ReadFile returns a file's content, which is shared and must not be changed.
// The error matches fs.ErrNotExist for a missing file, and is a *LinkError for
// a broken link.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	found, err := t.open(name, File)
	if err != nil {
		return nil, err
	}
	return slices.Clip(found.content), nil
}

// ReadDir returns the sorted names in a folder. It fails as ReadFile does.
func (t *Tree) ReadDir(name string) ([]string, error) {
	found, err := t.open(name, Dir)
	if err != nil {
		return nil, err
	}
	return slices.Clone(found.names), nil
}

// Files returns the sorted paths of all files at or below dir. Broken links
// are among them, so that reading each path reports them.
func (t *Tree) Files(dir string) []string {
	var files []string
	var visit func(name string)
	visit = func(name string) {
		found := t.lookup(name)
		if found.Kind == File || found.Kind == BrokenLink {
			files = append(files, name)
		}
		for _, child := range found.names {
			visit(path.Join(name, child))
		}
	}
	if !escapes(dir) {
		visit(Clean(dir))
	}
	slices.Sort(files)
	return files
}

func (t *Tree) open(name string, want Kind) (*entry, error) {
	found := t.lookup(name)
	switch found.Kind {
	case want:
		return found, nil
	case BrokenLink:
		return nil, found.link
	case Dir:
		return nil, fmt.Errorf("%s is a folder, not a file", name)
	case File:
		return nil, fmt.Errorf("%s is a file, not a folder", name)
	default:
		return nil, missingError(name)
	}
}

var missing = &entry{}

func (t *Tree) lookup(name string) *entry {
	if found := t.entries[name]; found != nil {
		return found
	}
	if escapes(name) {
		return missing
	}
	name = Clean(name)
	// The root always exists, which ends the loop.
	for at := name; ; at = path.Dir(at) {
		if found := t.entries[at]; found != nil {
			if at == name || found.Kind == BrokenLink {
				return found
			}
			return missing
		}
	}
}

func escapes(name string) bool {
	name = path.Clean(name)
	return name == ".." || strings.HasPrefix(name, "../")
}

type missingError string

func (e missingError) Error() string        { return string(e) + " does not exist in the source" }
func (e missingError) Is(target error) bool { return target == fs.ErrNotExist }
