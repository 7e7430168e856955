package automation

import (
	"context"
	"fmt"

	"fairlead.dev/internal/remote/forge"
	"fairlead.dev/internal/remote/git"
)

func (r *run) hasRefspec() bool { return r.refspec != git.Refspec{} }

func (r *run) refspecLeadsTo(branch string) bool {
	return r.refspec.Destination == "refs/heads/"+branch
}

// awaitsMerge reports whether the refspec is held up by commits of the checkout that the draft would merge.
func (r *run) awaitsMerge(draft work, branches forge.Branches) bool {
	return r.Object.Status.RefspecPending && r.refspecLeadsTo(branches.Base) && draft.IsMerge()
}

// owingRefspec records before a push that the refspec is due, so that a crash between the
// two pushes loses neither. A ref such as refs/for/main cannot be read back to tell.
func (r *run) owingRefspec(ctx context.Context, push func() error) error {
	status := &r.Object.Status
	wasPending := status.RefspecPending
	var err error
	if r.hasRefspec() {
		status.RefspecPending = true
		err = r.Save(ctx)
	}
	if err == nil {
		err = push()
	}
	// A push that was cut off may have arrived.
	if err != nil && ctx.Err() == nil {
		status.RefspecPending = wasPending
	}
	return err
}

// pushRefspec follows each push to the branch, and is retried until it succeeds.
func (r *run) pushRefspec(ctx context.Context, out *outcome) error {
	status := &r.Object.Status
	// The checkout can get the update in another way, such as a squash, and then never takes the branch.
	arrived := r.refspecLeadsTo(out.branches.Base) && !out.ahead
	if status.RefspecPending = status.RefspecPending && r.hasRefspec() && !arrived; !status.RefspecPending {
		return nil
	}
	listing, err := r.remote.List(ctx)
	if err != nil {
		return err
	}
	defer listing.Close()
	if _, exists := listing.Branch(out.branches.Head); exists {
		request := git.Request{User: string(r.Object.UID), Ref: git.Ref{Branch: out.branches.Head}, History: true}
		err = r.clones.Read(ctx, listing, request, func(branch *git.Checkout) error {
			pushed, err := branch.Forward(ctx, r.refspec.Destination, r.push.Options)
			if pushed {
				r.Event(pushedReason, fmt.Sprintf("Pushed %s to %s", branch.Commit, r.refspec.Destination))
			}
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("git.push.refspec: %w", err)
	}
	status.RefspecPending = false
	return nil
}
