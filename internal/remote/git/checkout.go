package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const maxSubmoduleDepth = 10

// Checkout is a stored commit.
type Checkout struct {
	Target

	// ctx bounds the fetches of submodules, which start from calls to an fs.FS.
	ctx        context.Context
	submodules bool

	listing *Listing
	commit  *object.Commit
	tag     *object.Tag
	root    *node
	opened  map[*clone]*filesystem.Storage
	// suspect is set by a failure that may be the clone's fault.
	suspect bool
}

// Files is the commit's tree, read straight from git objects. It also implements
// fs.ReadDirFS and fs.ReadLinkFS, and never follows a symbolic link. A submodule
// is fetched when its folder is first read.
func (c *Checkout) Files() fs.FS { return treeFS{root: c.root} }

// repository is one commit of the repository itself or of a submodule.
type repository struct {
	checkout *Checkout
	remote   *Remote
	clone    *clone
	objects  *filesystem.Storage
	commit   *object.Commit
	depth    int
}

func (c *Checkout) repository(remote *Remote, stored *clone, depth int) *repository {
	if c.opened == nil {
		c.opened = map[*clone]*filesystem.Storage{}
	}
	if c.opened[stored] == nil {
		c.opened[stored] = stored.open()
	}
	return &repository{checkout: c, remote: remote, clone: stored, objects: c.opened[stored], depth: depth}
}

func (c *Checkout) close() {
	for _, objects := range c.opened {
		_ = objects.Close()
	}
}

func (c *Checkout) load(stored *clone, listing *Listing) error {
	c.listing = listing
	return c.loadFrom(c.repository(listing.remote, stored, 0), listing)
}

func (c *Checkout) loadFrom(top *repository, listing *Listing) error {
	if !top.holds(c.Target) {
		if err := top.fetch(listing, c.Target); err != nil {
			return err
		}
	}
	var err error
	if c.root, err = top.rootOf(c.Commit); err != nil {
		return err
	}
	c.commit = top.commit
	if !c.Tag.IsZero() {
		if c.tag, err = object.GetTag(top.objects, c.Tag); err != nil {
			return top.unreadable(c.Tag, err)
		}
	}
	return nil
}

func (r *repository) holds(target Target) bool {
	return r.objects.HasEncodedObject(target.Commit) == nil &&
		(target.Tag.IsZero() || r.objects.HasEncodedObject(target.Tag) == nil)
}

func (r *repository) fetch(listing *Listing, target Target) error {
	ctx := r.checkout.ctx
	if err := r.clone.fetch(ctx, r.objects, listing, target); err != nil {
		r.checkout.suspect = true
		return r.remote.explain(ctx, "fetching commit "+target.Commit.String()+" from", err)
	}
	if r.holds(target) {
		return nil
	}
	// A search of the whole history is not repeated for a mistyped hash, unless the clone has lost it.
	for _, tip := range r.clone.deep {
		r.checkout.suspect = r.checkout.suspect || r.objects.HasEncodedObject(tip) != nil
	}
	r.checkout.suspect = r.checkout.suspect || target.Ref != ""
	return fmt.Errorf("%s: there is no commit %s on any branch or tag", r.remote, target.Commit)
}

func (r *repository) rootOf(hash plumbing.Hash) (*node, error) {
	encoded, err := r.objects.EncodedObject(plumbing.AnyObject, hash)
	if err != nil {
		return nil, r.unreadable(hash, err)
	}
	if encoded.Type() != plumbing.CommitObject {
		return nil, fmt.Errorf("%s: %s is a %s, not a commit", r.remote, hash, encoded.Type())
	}
	if r.commit, err = object.DecodeCommit(r.objects, encoded); err != nil {
		return nil, r.unreadable(hash, err)
	}
	return &node{repository: r, path: ".", mode: filemode.Dir, hash: r.commit.TreeHash}, nil
}

// unreadable hides the cause from errors.Is: a missing pack file must not pass for a missing path.
func (r *repository) unreadable(hash plumbing.Hash, err error) error {
	r.checkout.suspect = true
	return fmt.Errorf("reading object %s of %s: %s", hash, r.remote, err.Error())
}

// submodule returns the root folder of the submodule at path, fetching it if need be.
func (r *repository) submodule(path string, commit plumbing.Hash) (*node, error) {
	if r.depth == maxSubmoduleDepth {
		return nil, fmt.Errorf("submodules are nested more than %d deep", maxSubmoduleDepth)
	}
	address, err := r.submoduleAddress(path)
	if err != nil {
		return nil, err
	}
	remote, err := r.remote.submodule(address)
	if err != nil {
		return nil, err
	}
	submodule := r.checkout.repository(remote, r.clone.submodule(remote), r.depth+1)
	if target := (Target{Commit: commit}); !submodule.holds(target) {
		listing, err := remote.List(r.checkout.ctx)
		if err != nil {
			return nil, err
		}
		defer listing.Close()
		if err := submodule.fetch(listing, target); err != nil {
			return nil, err
		}
	}
	return submodule.rootOf(commit)
}

func (r *repository) submoduleAddress(path string) (string, error) {
	root := &node{repository: r, path: ".", mode: filemode.Dir, hash: r.commit.TreeHash}
	content, err := fs.ReadFile(treeFS{root: root}, ".gitmodules")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	modules := config.NewModules()
	if modules.Unmarshal(content) != nil {
		// The parser's message can quote an address with its password.
		return "", errors.New(".gitmodules does not parse")
	}
	for _, module := range modules.Submodules {
		if module.Path == path {
			return module.URL, nil
		}
	}
	return "", errors.New(".gitmodules does not list it")
}
