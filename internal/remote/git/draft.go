package git

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Draft is work on top of a Checkout, and is valid as long as that is. It needs no work tree.
type Draft struct {
	repository *repository
	tree       plumbing.Hash
	// parents are those of the next commit.
	parents []plumbing.Hash
	// onto is where the branch must stand for a push to succeed. It is an ancestor of the next commit, or zero.
	onto plumbing.Hash
	// merged is the tree of a merge that is not committed yet.
	merged  plumbing.Hash
	created map[plumbing.Hash]bool
}

// Author is who makes commits.
type Author struct {
	Name, Email string
	// Signer may be nil.
	Signer Signer
}

// Draft starts a commit for the checked-out branch.
func (c *Checkout) Draft() *Draft {
	draft := c.DraftOfNewBranch()
	draft.onto = c.Commit
	return draft
}

// DraftOfNewBranch starts a commit for a branch that does not exist yet.
func (c *Checkout) DraftOfNewBranch() *Draft {
	return &Draft{repository: c.root.repository, tree: c.commit.TreeHash, parents: []plumbing.Hash{c.Commit}, created: map[plumbing.Hash]bool{}}
}

// Files is like Checkout.Files, with what was written so far.
func (d *Draft) Files() fs.FS {
	return treeFS{root: &node{repository: d.repository, path: ".", mode: filemode.Dir, hash: d.tree}}
}

// Write replaces the content of existing files, which keep their modes.
func (d *Draft) Write(files map[string][]byte) (err error) {
	current := treeFS{root: &node{repository: d.repository, path: ".", mode: filemode.Dir, hash: d.tree}}
	entries := map[string]object.TreeEntry{}
	for name, content := range files {
		file, err := current.find(name)
		if err != nil {
			return err
		}
		if !file.Mode().IsRegular() || file.repository != d.repository {
			return fmt.Errorf("%s is not a regular file of this repository", name)
		}
		blob, err := d.storeBlob(content)
		if err != nil {
			return err
		}
		entries[name] = object.TreeEntry{Mode: file.mode, Hash: blob}
	}
	if len(entries) > 0 {
		d.tree, err = d.graft(d.tree, entries)
	}
	return err
}

// ChangedSince lists the paths at which the draft differs from a commit.
func (d *Draft) ChangedSince(checkout *Checkout) ([]string, error) {
	changes, err := d.diff(checkout.commit.TreeHash, d.tree)
	return slices.Sorted(maps.Keys(changes)), err
}

// IsMerge reports whether the next commit joins two branches.
func (d *Draft) IsMerge() bool { return len(d.parents) > 1 }

// Commit records what was written. A merge gets a commit of its own first,
// because a rebase drops merge commits with all that is in them.
func (d *Draft) Commit(message string, author Author, now time.Time) error {
	if merged := d.merged; !merged.IsZero() {
		d.merged = plumbing.ZeroHash
		if err := d.commit(merged, "Merge commit "+d.parents[1].String(), author, now); err != nil || merged == d.tree {
			return err
		}
	}
	return d.commit(d.tree, message, author, now)
}

func (d *Draft) commit(tree plumbing.Hash, message string, author Author, now time.Time) error {
	identity := object.Signature{Name: author.Name, Email: author.Email, When: now.UTC()}
	commit := &object.Commit{Author: identity, Committer: identity, Message: strings.TrimSpace(message) + "\n", TreeHash: tree, ParentHashes: d.parents}
	if author.Signer != nil {
		unsigned := &plumbing.MemoryObject{}
		if err := commit.Encode(unsigned); err != nil {
			return err
		}
		payload, err := unsigned.Reader()
		if err != nil {
			return err
		}
		if commit.PGPSignature, err = author.Signer(payload); err != nil {
			return fmt.Errorf("signing the commit: %w", err)
		}
	}
	hash, err := d.store(commit.Encode)
	d.parents = []plumbing.Hash{hash}
	return err
}

// emptyTree is the hash of a folder without entries.
var emptyTree = plumbing.ComputeHash(plumbing.TreeObject, nil)

// graft returns a tree with entries put in at their paths. A zero entry removes
// a path. It fails with ErrConflict where a file and a folder would share a name.
func (d *Draft) graft(tree plumbing.Hash, entries map[string]object.TreeEntry) (plumbing.Hash, error) {
	children := map[string]object.TreeEntry{}
	if !tree.IsZero() {
		stored, err := object.GetTree(d.repository.objects, tree)
		if err != nil {
			return tree, d.repository.unreadable(tree, err)
		}
		for _, entry := range stored.Entries {
			children[entry.Name] = entry
		}
	}
	below := map[string]map[string]object.TreeEntry{}
	for path, entry := range entries {
		if name, rest, nested := strings.Cut(path, "/"); nested {
			if below[name] == nil {
				below[name] = map[string]object.TreeEntry{}
			}
			below[name][rest] = entry
		} else if children[name].Mode == filemode.Dir {
			return tree, fmt.Errorf("%w: %s is a file and a folder", ErrConflict, name)
		} else {
			children[name] = entry
		}
	}
	for name, entries := range below {
		if child := children[name]; !child.Hash.IsZero() && child.Mode != filemode.Dir {
			return tree, fmt.Errorf("%w: %s is a file and a folder", ErrConflict, name)
		}
		folder, err := d.graft(children[name].Hash, entries)
		if err != nil {
			return tree, err
		}
		if children[name] = (object.TreeEntry{Mode: filemode.Dir, Hash: folder}); folder == emptyTree {
			delete(children, name)
		}
	}
	result := &object.Tree{}
	for name, entry := range children {
		if entry.Name = name; !entry.Hash.IsZero() {
			result.Entries = append(result.Entries, entry)
		}
	}
	sort.Sort(object.TreeEntrySorter(result.Entries))
	return d.store(result.Encode)
}

func (d *Draft) storeBlob(content []byte) (plumbing.Hash, error) {
	return d.store(func(blob plumbing.EncodedObject) error {
		blob.SetType(plumbing.BlobObject)
		writer, err := blob.Writer()
		if err != nil {
			return err
		}
		_, err = writer.Write(content)
		return errors.Join(err, writer.Close())
	})
}

// store keeps an object in the clone, so that a commit that was pushed need not be fetched.
func (d *Draft) store(encode func(plumbing.EncodedObject) error) (plumbing.Hash, error) {
	encoded := &plumbing.MemoryObject{}
	if err := encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	d.created[encoded.Hash()] = true
	if d.repository.objects.HasEncodedObject(encoded.Hash()) == nil {
		return encoded.Hash(), nil
	}
	d.repository.clone.growth += max(encoded.Size(), diskBlock)
	return d.repository.objects.SetEncodedObject(encoded)
}
