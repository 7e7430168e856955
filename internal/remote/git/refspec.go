package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// Refspec says to which ref a branch is pushed. It can neither force nor delete.
type Refspec struct{ Source, Destination string }

// ParseRefspec reads <source>:<destination>.
func ParseRefspec(text string) (Refspec, error) {
	source, destination, _ := strings.Cut(text, ":")
	switch {
	case strings.HasPrefix(source, "+"):
		return Refspec{}, errors.New("a + would force the push")
	case source == "":
		return Refspec{}, errors.New("an empty source would delete the ref")
	case !strings.HasPrefix(destination, "refs/") || plumbing.ReferenceName(destination).Validate() != nil:
		return Refspec{}, fmt.Errorf("the destination %q is not a full ref name, such as refs/heads/main", destination)
	}
	return Refspec{Source: source, Destination: destination}, nil
}

// IsFrom reports whether the source stands for the branch that commits are made on.
func (s Refspec) IsFrom(branch string) bool {
	return s.Source == "HEAD" || s.Source == branch || s.Source == "refs/heads/"+branch
}

// Forward brings a ref up to the checked-out commit, and reports whether that took
// a push. It never drops a commit from the ref. It needs Request.History.
func (c *Checkout) Forward(ctx context.Context, ref string, options map[string]string) (pushed bool, err error) {
	top := c.root.repository
	// A listing serves one fetch.
	listing, err := top.remote.List(ctx)
	if err != nil {
		return false, err
	}
	defer listing.Close()
	command := &packp.Command{Name: plumbing.ReferenceName(ref), Old: listing.refs.References[ref], New: c.Commit}
	if command.Old == command.New {
		return false, nil
	}
	if !command.Old.IsZero() {
		if behind, err := c.isAheadOf(listing, command); !behind || err != nil {
			return false, err
		}
	}
	// The server has the commit already, so the pack is empty.
	if err := c.DraftOfNewBranch().send(ctx, command, options); err != nil {
		return false, top.remote.explain(ctx, "pushing to "+ref+" of", err)
	}
	return true, nil
}

// isAheadOf is false if the command's ref holds the commit already, and fails if the two have parted.
func (c *Checkout) isAheadOf(listing *Listing, command *packp.Command) (bool, error) {
	if command.Name.IsTag() {
		return false, fmt.Errorf("%s exists, and a tag is never moved", command.Name)
	}
	top := c.root.repository
	other := &Checkout{Target: Target{Ref: command.Name.String(), Commit: command.Old}, ctx: c.ctx}
	if err := other.loadFrom(c.repository(top.remote, top.clone, 0), listing); err != nil {
		return false, err
	}
	bases, err := c.commit.MergeBase(other.commit)
	switch {
	case err != nil:
		return false, top.unreadable(command.Old, err)
	case len(bases) > 0 && (bases[0].Hash == command.Old || bases[0].Hash == command.New):
		return bases[0].Hash == command.Old, nil
	}
	return false, fmt.Errorf("%s has commits that %s lacks, and no push is forced", command.Name, c.Revision())
}
