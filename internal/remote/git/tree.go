package git

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// No file system takes a longer link target.
const maxLinkLength = 4096

// treeFS shows git objects as an fs.FS. Unlike most, it accepts names that are
// not UTF-8, because git does.
type treeFS struct{ root *node }

func (t treeFS) find(name string) (*node, error) {
	current := t.root
	if name == "." {
		return current, nil
	}
	for part := range strings.SplitSeq(name, "/") {
		children, err := current.list()
		if err != nil {
			return nil, err
		}
		if current = children[part]; current == nil {
			return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
		}
	}
	return current, nil
}

func (t treeFS) Open(name string) (fs.File, error) {
	found, err := t.find(name)
	if err != nil {
		return nil, err
	}
	if found.IsDir() {
		return &file{node: found, content: io.NopCloser(strings.NewReader(""))}, nil
	}
	blob, err := found.repository.objects.EncodedObject(plumbing.BlobObject, found.hash)
	if err != nil {
		return nil, found.repository.unreadable(found.hash, err)
	}
	content, err := blob.Reader()
	if err != nil {
		return nil, found.repository.unreadable(found.hash, err)
	}
	return &file{node: found, content: content}, nil
}

func (t treeFS) ReadDir(name string) ([]fs.DirEntry, error) {
	found, err := t.find(name)
	if err != nil {
		return nil, err
	}
	if !found.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: fs.ErrInvalid}
	}
	children, err := found.list()
	if err != nil {
		return nil, err
	}
	entries := make([]fs.DirEntry, 0, len(children))
	for _, child := range slices.Sorted(maps.Keys(children)) {
		entries = append(entries, children[child])
	}
	return entries, nil
}

func (t treeFS) Lstat(name string) (fs.FileInfo, error) {
	found, err := t.find(name)
	if err != nil {
		return nil, err
	}
	return found.Info()
}

func (t treeFS) ReadLink(name string) (string, error) {
	info, err := t.Lstat(name)
	if err != nil {
		return "", err
	}
	if info.Mode().Type() != fs.ModeSymlink || info.Size() > maxLinkLength {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := fs.ReadFile(t, name)
	return string(target), err
}

// node is an entry of a tree, and an fs.DirEntry.
type node struct {
	repository *repository
	path       string // Inside the repository or submodule.
	mode       filemode.FileMode
	hash       plumbing.Hash
	children   map[string]*node
}

func (n *node) list() (map[string]*node, error) {
	if n.children != nil {
		return n.children, nil
	}
	var err error
	switch {
	case n.mode == filemode.Dir:
		n.children, err = n.readTree()
	case n.mode == filemode.Submodule && n.repository.checkout.submodules:
		var root *node
		if root, err = n.repository.submodule(n.path, n.hash); err != nil {
			return nil, fmt.Errorf("submodule %s: %w", n.path, err)
		}
		n.children, err = root.list()
	}
	return n.children, err
}

func (n *node) readTree() (map[string]*node, error) {
	tree, err := object.GetTree(n.repository.objects, n.hash)
	if err != nil {
		return nil, n.repository.unreadable(n.hash, err)
	}
	children := make(map[string]*node, len(tree.Entries))
	for _, entry := range tree.Entries {
		// git's own commands make no such entries, but its servers store them.
		if name := entry.Name; name == "" || name == "." || name == ".." || strings.Contains(name, "/") || children[name] != nil {
			return nil, fmt.Errorf("the folder %q holds the invalid or repeated name %q", n.path, name)
		}
		children[entry.Name] = &node{repository: n.repository, path: path.Join(n.path, entry.Name), mode: entry.Mode, hash: entry.Hash}
	}
	return children, nil
}

func (n *node) Name() string      { return path.Base(n.path) }
func (n *node) IsDir() bool       { return n.Mode().IsDir() }
func (n *node) Type() fs.FileMode { return n.Mode().Type() }

func (n *node) Mode() fs.FileMode {
	switch n.mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o755
	}
	return 0o644
}

func (n *node) Info() (fs.FileInfo, error) {
	if n.IsDir() {
		return fileInfo{node: n}, nil
	}
	size, err := n.repository.objects.EncodedObjectSize(n.hash)
	if err != nil {
		return nil, n.repository.unreadable(n.hash, err)
	}
	return fileInfo{node: n, size: size}, nil
}

type fileInfo struct {
	*node
	size int64
}

func (i fileInfo) Size() int64      { return i.size }
func (fileInfo) ModTime() time.Time { return time.Time{} }
func (fileInfo) Sys() any           { return nil }

type file struct {
	node    *node
	content io.ReadCloser
}

func (f *file) Stat() (fs.FileInfo, error) { return f.node.Info() }
func (f *file) Close() error               { return f.content.Close() }

func (f *file) Read(p []byte) (int, error) {
	n, err := f.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = f.node.repository.unreadable(f.node.hash, err)
	}
	return n, err
}
