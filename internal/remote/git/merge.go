package git

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A larger file that both sides changed is a conflict.
const maxMergeBytes = 16 << 20

// ErrConflict is in the chain of errors that say that two commits cannot be merged.
var ErrConflict = errors.New("cannot be merged")

// Resolver merges a file that both sides have changed, or says that it cannot.
type Resolver func(base, checkedOut, branch []byte) (merged []byte, ok bool)

// OtherBranch returns another branch of the same repository, or nil if there is none of that name.
func (c *Checkout) OtherBranch(name string) (*Checkout, error) {
	listing, top := c.listing, c.root.repository
	target, found := listing.Branch(name)
	if found && !top.holds(target) {
		// A listing serves one fetch.
		var err error
		if listing, err = top.remote.List(c.ctx); err != nil {
			return nil, err
		}
		defer listing.Close()
		target, found = listing.Branch(name)
	}
	if !found {
		return nil, nil
	}
	// Both share the open storage, and the first answers for its faults.
	other := &Checkout{Target: target, ctx: c.ctx}
	return other, other.loadFrom(c.repository(top.remote, top.clone, 0), listing)
}

// DraftOn starts a commit for branch that holds both its work and c's, so that
// pushing it rewrites nothing. It needs Request.History.
func (c *Checkout) DraftOn(branch *Checkout, resolve Resolver) (*Draft, error) {
	draft := c.DraftOfNewBranch()
	draft.onto = branch.Commit
	bases, err := c.commit.MergeBase(branch.commit)
	switch {
	case err != nil:
		return nil, draft.repository.unreadable(branch.Commit, err)
	case len(bases) == 0:
		return nil, fmt.Errorf("%w: they have no commit in common", ErrConflict)
	case bases[0].Hash == branch.Commit:
		return draft, nil
	case bases[0].Hash == c.Commit:
		return branch.Draft(), nil
	}
	base, err := draft.lastSquashed(bases[0], c.commit, branch.commit, resolve)
	if err != nil {
		return nil, err
	}
	if err := draft.merge(base.TreeHash, branch.commit.TreeHash, resolve); err != nil {
		return nil, err
	}
	draft.parents, draft.merged = []plumbing.Hash{branch.Commit, c.Commit}, draft.tree
	return draft, nil
}

func (d *Draft) merge(base, branch plumbing.Hash, resolve Resolver) error {
	ours, err := d.diff(base, d.tree)
	if err != nil {
		return err
	}
	theirs, err := d.diff(base, branch)
	if err != nil {
		return err
	}
	entries := map[string]object.TreeEntry{}
	for _, path := range slices.Sorted(maps.Keys(theirs)) {
		their := theirs[path]
		if our, both := ours[path]; !both {
			entries[path] = their.to
		} else if our.to != their.to {
			if entries[path], err = d.mergeFile(path, [3]object.TreeEntry{our.from, our.to, their.to}, resolve); err != nil {
				return err
			}
		}
	}
	d.tree, err = d.graft(d.tree, entries)
	return err
}

func (d *Draft) mergeFile(path string, versions [3]object.TreeEntry, resolve Resolver) (object.TreeEntry, error) {
	conflict := fmt.Errorf("%w: both have changed %s", ErrConflict, path)
	var contents [3][]byte
	for i, version := range versions {
		if version.Mode != versions[0].Mode || version.Mode != filemode.Regular && version.Mode != filemode.Executable {
			return object.TreeEntry{}, conflict
		}
		file, err := treeFS{root: &node{repository: d.repository, path: path, mode: version.Mode, hash: version.Hash}}.Open(".")
		if err != nil {
			return object.TreeEntry{}, err
		}
		contents[i], err = io.ReadAll(io.LimitReader(file, maxMergeBytes+1))
		if err := errors.Join(err, file.Close()); err != nil {
			return object.TreeEntry{}, err
		}
		if len(contents[i]) > maxMergeBytes {
			return object.TreeEntry{}, conflict
		}
	}
	merged, ok := resolve(contents[0], contents[1], contents[2])
	if !ok {
		return object.TreeEntry{}, conflict
	}
	blob, err := d.storeBlob(merged)
	return object.TreeEntry{Mode: versions[0].Mode, Hash: blob}, err
}

// change has a zero entry on the side where the path is absent.
type change struct{ from, to object.TreeEntry }

func (d *Draft) diff(from, to plumbing.Hash) (map[string]change, error) {
	var trees [2]*object.Tree
	for i, hash := range []plumbing.Hash{from, to} {
		var err error
		if trees[i], err = object.GetTree(d.repository.objects, hash); err != nil {
			return nil, d.repository.unreadable(hash, err)
		}
	}
	found, err := object.DiffTree(trees[0], trees[1])
	if err != nil {
		return nil, d.repository.unreadable(to, err)
	}
	changes := make(map[string]change, len(found))
	for _, one := range found {
		changes[max(one.From.Name, one.To.Name)] = change{one.From.TreeEntry, one.To.TreeEntry}
	}
	return changes, nil
}
