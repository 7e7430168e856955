package git

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// lastSquashed returns the newest commit of branch whose changes checkout has taken in by a squash or a rebase, or else base.
// Git keeps no trace of those, so a merge from base would bring back what has been reverted since.
func (d *Draft) lastSquashed(base, checkout, branch *object.Commit, resolve Resolver) (*object.Commit, error) {
	theirs, err := d.firstParentsAfter(base, branch)
	if err != nil {
		return nil, err
	}
	ours, err := d.firstParentsAfter(base, checkout)
	if err != nil {
		return nil, err
	}
	merges := map[[3]object.TreeEntry]bool{}
	for _, their := range theirs {
		changes, err := d.diff(base.TreeHash, their.TreeHash)
		if err != nil {
			return nil, err
		}
		for _, our := range ours {
			if len(changes) > 0 && d.holdsAll(our, changes, resolve, merges) && descend(base, our, their) {
				return their, nil
			}
		}
	}
	return base, nil
}

// holdsAll reports whether merging the changes into a commit would leave it as it is. known keeps the answers for single files.
func (d *Draft) holdsAll(commit *object.Commit, changes map[string]change, resolve Resolver, known map[[3]object.TreeEntry]bool) bool {
	tree, err := commit.Tree()
	if err != nil {
		return false
	}
	for path, their := range changes {
		var our object.TreeEntry
		if found, err := tree.FindEntry(path); err == nil {
			our = *found
		}
		versions := [3]object.TreeEntry{their.from, our, their.to}
		holds, found := known[versions]
		if !found {
			if holds = our == their.to; !holds && our != their.from {
				merged, err := d.mergeFile(path, versions, resolve)
				holds = err == nil && merged.Hash == our.Hash
			}
			known[versions] = holds
		}
		if !holds {
			return false
		}
	}
	return true
}

func descend(base *object.Commit, commits ...*object.Commit) bool {
	return !slices.ContainsFunc(commits, func(commit *object.Commit) bool {
		isAncestor, err := base.IsAncestor(commit)
		return err != nil || !isAncestor
	})
}

// firstParentsAfter lists tip and its first parents, newest first, down to base or to its merge.
func (d *Draft) firstParentsAfter(base, tip *object.Commit) (commits []*object.Commit, err error) {
	// This many keep the cost of a merge in bounds. Every update merges, so a branch in use is not that far behind.
	const most = 1000
	for tip.Hash != base.Hash && tip.NumParents() > 0 && len(commits) < most {
		commits = append(commits, tip)
		if tip.NumParents() > 1 && tip.ParentHashes[1] == base.Hash {
			break
		}
		parent := tip.ParentHashes[0]
		if tip, err = tip.Parent(0); err != nil {
			return nil, d.repository.unreadable(parent, err)
		}
	}
	return commits, nil
}
