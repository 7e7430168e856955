package artifact

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	maxPathLength = 4096
	maxLinkHops   = 40

	causeOutside = "it points outside the source"
	causeLoop    = "it is part of a loop"
	causeDangles = "its target does not exist"
)

// layout gathers an archive's entries, which may come in any order, and then
// resolves its symlinks.
type layout struct {
	root       *node
	nodes      int
	maxEntries int
	bytes      int64
}

// node is a folder if it has children, a symlink if it has a target or a
// cause, and otherwise a file.
type node struct {
	parent   *node
	children map[string]*node
	content  []byte
	hash     [sha256.Size]byte
	target   string
	cause    string
}

func newLayout(maxEntries int) *layout {
	return &layout{root: newDir(), maxEntries: max(maxEntries, 1)}
}

func newDir() *node { return &node{children: map[string]*node{}} }

func newFile(content []byte) *node { return &node{content: content, hash: sha256.Sum256(content)} }

func (l *layout) add(name string, added *node) error {
	switch {
	case len(name) > maxPathLength:
		return fmt.Errorf("a path is longer than %d bytes", maxPathLength)
	case path.IsAbs(name) || escapes(name):
		return fmt.Errorf("the path %q leads outside the archive", name)
	case Clean(name) == "." && added.children != nil:
		return nil
	case Clean(name) == ".":
		return errors.New("a file has no name")
	}
	l.bytes += int64(len(added.content))
	at, parts := l.root, strings.Split(Clean(name), "/")
	for i, part := range parts {
		next := added
		if i < len(parts)-1 {
			next = newDir()
		}
		if existing := at.children[part]; existing != nil {
			if existing.children == nil || next.children == nil {
				return fmt.Errorf("the path %q collides with an earlier entry", name)
			}
			at = existing
			continue
		}
		if l.nodes++; l.nodes > l.maxEntries {
			return l.tooMany()
		}
		next.parent, at.children[part] = at, next
		at = next
	}
	return nil
}

func (l *layout) tooMany() error {
	return fmt.Errorf("it holds more than %d files and folders (--max-artifact-files)", l.maxEntries)
}

// tree lists every path, with each symlink replaced by what it leads to.
func (l *layout) tree() (*Tree, error) {
	tree := &Tree{entries: make(map[string]*entry, l.nodes+1), size: l.bytes}
	return tree, l.place(tree, ".", l.root, map[*node]bool{})
}

func (l *layout) place(tree *Tree, name string, at *node, open map[*node]bool) error {
	if len(tree.entries) > l.maxEntries {
		return l.tooMany()
	}
	if len(name) > maxPathLength {
		return fmt.Errorf("a path is longer than %d bytes", maxPathLength)
	}
	tree.size += int64(len(name)) + entryOverhead
	at, cause := follow(at, new(int))
	if open[at] {
		cause = causeLoop
	}
	switch {
	case cause != "":
		tree.entries[name] = &entry{Info: Info{Kind: BrokenLink}, link: &LinkError{Path: name, Cause: cause}}
		return nil
	case at.children == nil:
		tree.entries[name] = &entry{Info: Info{Kind: File, Hash: at.hash}, content: at.content}
		return nil
	}
	names := slices.Sorted(maps.Keys(at.children))
	tree.entries[name] = &entry{Info: Info{Kind: Dir, Hash: sha256.Sum256([]byte(strings.Join(names, "/")))}, names: names}
	open[at] = true
	defer delete(open, at)
	for _, child := range names {
		if err := l.place(tree, path.Join(name, child), at.children[child], open); err != nil {
			return err
		}
	}
	return nil
}

// follow returns the file or folder that link stands for, or why there is none.
func follow(link *node, hops *int) (at *node, cause string) {
	switch *hops++; {
	case link.cause != "":
		return nil, link.cause
	case link.target == "":
		*hops--
		return link, ""
	case path.IsAbs(link.target):
		return nil, causeOutside
	case *hops > maxLinkHops:
		return nil, causeLoop
	}
	at = link.parent
	for part := range strings.SplitSeq(link.target, "/") {
		switch {
		case part == "" || part == ".":
		case part == ".." && at.parent == nil:
			return nil, causeOutside
		case part == ".." && at.children != nil:
			at = at.parent
		case at.children[part] == nil:
			return nil, causeDangles
		default:
			if at, cause = follow(at.children[part], hops); cause != "" {
				return nil, cause
			}
		}
	}
	return at, ""
}
