package automation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/image-automation-controller/internal/marker"
	"fairlead.dev/image-automation-controller/internal/message"
	"fairlead.dev/image-automation-controller/internal/update"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/forge"
	"fairlead.dev/internal/remote/git"
)

// run is one attempt to bring git up to date.
type run struct {
	*pass
	*inputs
	clones *git.Clones

	// verifiedRef is the ref whose commits the GitRepository verifies.
	verifiedRef string
}

// outcome is what a run found and did.
type outcome struct {
	// basis changes with everything that the rest follows from.
	basis    string
	revision string
	// branches has the push branch as Head, and the checked-out one, if any, as Base.
	branches forge.Branches
	skipped  []string
	waiting  map[string]string
	// unmerged lists the images that the push branch has and the checkout lacks.
	unmerged []update.Change
	// ahead says that the push branch has anything that the checkout lacks.
	ahead bool
	// due says that there was something to push, and pushed is the commit if that happened.
	due             bool
	pushed, message string
}

// work is a draft with what it was made from.
type work struct {
	*git.Draft
	// branch is the push branch, if that exists and is not the checked-out one.
	branch *git.Checkout
	// clashed says that both branches have changed a marked value, which only a push resolves.
	clashed  bool
	conflict error
}

func (r *run) update(ctx context.Context, listing *git.Listing) (*outcome, error) {
	target, err := listing.Resolve(r.checkout)
	if err != nil {
		return nil, err
	}
	branches, err := r.branchesFor(target)
	if err != nil {
		return nil, err
	}
	tip, _ := listing.Branch(branches.Head)
	if idle := r.State.idle; idle != nil && idle.basis == r.basisOf(target, tip) && !r.Requested {
		return idle, nil
	}
	// A branch that does not exist yet may be the one that this run creates.
	verified, _ := listing.Resolve(r.sourceRef)
	r.verifiedRef = cmp.Or(verified.Ref, r.sourceRef.Name, "refs/heads/"+r.sourceRef.Branch)

	var out *outcome
	request := git.Request{User: string(r.Object.UID), Ref: r.checkout, History: branches.Head != branches.Base || r.hasRefspec()}
	err = r.clones.Read(ctx, listing, request, func(checkout *git.Checkout) (err error) {
		out, err = r.edit(ctx, checkout, branches)
		return err
	})
	if r.State.idle = nil; err == nil && !out.due {
		r.State.idle = out
	}
	return out, err
}

func (r *run) basisOf(checkout, pushBranch git.Target) string {
	return fmt.Sprint(r.Object.Generation, checkout.Revision(), pushBranch.Commit, r.policiesVersion)
}

func (r *run) branchesFor(target git.Target) (forge.Branches, error) {
	branches := forge.Branches{Head: cmp.Or(r.push.Branch, target.Branch()), Base: target.Branch()}
	switch {
	case branches.Head == "":
		return branches, errclass.Terminal(core.InvalidSpecReason, errors.New("the checkout is not a branch, so git.push.branch is needed"))
	case r.hasRefspec() && !r.refspec.IsFrom(branches.Head):
		return branches, errclass.Terminal(core.InvalidSpecReason, fmt.Errorf("the source of git.push.refspec must be HEAD or refs/heads/%s, where commits are made", branches.Head))
	case r.forge != nil && (branches.Base == "" || branches.Base == branches.Head):
		return branches, errclass.Terminal(core.InvalidSpecReason, errors.New("git.pullRequest needs a checked-out branch that is not git.push.branch"))
	}
	return branches, nil
}

func (r *run) edit(ctx context.Context, checkout *git.Checkout, branches forge.Branches) (*outcome, error) {
	if checkout.Branch() != branches.Base {
		// The default branch has changed since the listing.
		return nil, git.ErrMoved
	}
	draft, err := startWork(checkout, branches)
	if err != nil {
		return nil, err
	}
	plan, err := r.apply(draft)
	if err != nil {
		return nil, errclass.Retry(updateFailedReason, err)
	}
	out := &outcome{revision: checkout.Revision(), branches: branches, skipped: plan.Skipped, waiting: plan.Waiting}
	tip := checkout.Target
	if branches.Head != branches.Base {
		if tip = (git.Target{}); draft.branch != nil {
			tip = draft.branch.Target
		}
		if err := out.compare(checkout, draft); err != nil {
			return nil, err
		}
	}
	out.basis = r.basisOf(checkout.Target, tip)
	if out.due = len(plan.Changes) > 0 || out.ahead && (draft.clashed || r.awaitsMerge(draft, branches)); !out.due {
		return out, nil
	}
	if decided, err := r.isDecided(ctx, out); decided || err != nil {
		return out, errclass.Retry(pullRequestFailedReason, err)
	}
	if err := r.verify(branches, checkout, draft.branch); err != nil {
		return nil, errclass.Retry(verificationFailedReason, err)
	}
	return out, r.publish(ctx, draft, plan.Changes, out)
}

// startWork builds on the push branch, so that nobody's commit there is lost,
// and merges the checkout into it, so that it stays mergeable.
func startWork(checkout *git.Checkout, branches forge.Branches) (draft work, err error) {
	if branches.Head == branches.Base {
		return work{Draft: checkout.Draft()}, nil
	}
	if draft.branch, err = checkout.OtherBranch(branches.Head); err != nil || draft.branch == nil {
		return work{Draft: checkout.DraftOfNewBranch()}, err
	}
	draft.Draft, err = checkout.DraftOn(draft.branch, func(base, ours, theirs []byte) ([]byte, bool) {
		merged, clashed, ok := marker.Merge(base, ours, theirs)
		draft.clashed = draft.clashed || clashed
		return merged, ok
	})
	if errors.Is(err, git.ErrConflict) {
		return work{Draft: draft.branch.Draft(), branch: draft.branch, conflict: err}, nil
	}
	return draft, err
}

func (r *run) apply(draft work) (*update.Plan, error) {
	files := draft.Files()
	if info, err := fs.Lstat(files, r.root); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("update.path: there is no %q in the repository", r.root)
	} else if err == nil && info.Mode().Type() == fs.ModeSymlink {
		return nil, fmt.Errorf("update.path: %q is a symbolic link; name its target", r.root)
	}
	plan, err := update.Make(files, r.root, r.policies)
	if err != nil {
		return nil, err
	}
	return plan, draft.Write(plan.Files)
}

func (o *outcome) compare(checkout *git.Checkout, draft work) error {
	if draft.conflict != nil {
		o.skipped = append(o.skipped, fmt.Sprintf("the checkout's newer commits: it and branch %s %v", o.branches.Head, draft.conflict))
	}
	changed, err := draft.ChangedSince(checkout)
	if err != nil {
		return err
	}
	o.ahead = len(changed) > 0
	o.unmerged, err = update.Between(checkout.Files(), draft.Files(), changed)
	return err
}

// verify keeps the automation's signature from vouching for a commit that the GitRepository refuses.
// Both parents count, since a fast-forward brings the push branch's tip to the checked-out branch as it is.
// A refspec can take the commit to any ref, and so to the verified one.
func (r *run) verify(branches forge.Branches, checkout, pushBranch *git.Checkout) error {
	reachesVerified := r.verifiedRef == checkout.Ref || r.verifiedRef == "refs/heads/"+branches.Head || r.hasRefspec()
	if r.trusted == nil || !reachesVerified {
		return nil
	}
	for _, parent := range []*git.Checkout{checkout, pushBranch} {
		if parent == nil {
			continue
		}
		if _, err := parent.VerifyCommit(r.trusted); err != nil {
			return fmt.Errorf("nothing is signed on top of %s, which the GitRepository would refuse: %w", parent.Revision(), err)
		}
	}
	return nil
}

func (r *run) publish(ctx context.Context, draft work, changes []update.Change, out *outcome) (err error) {
	switch {
	case len(changes) == 0:
		out.message = "Merge " + out.revision
	case r.template == nil:
		out.message = message.Default(changes)
	default:
		out.message, err = r.template.Render(ctx, message.Data{
			AutomationObject: types.NamespacedName{Namespace: r.Object.Namespace, Name: r.Object.Name},
			Changed:          message.NewChanged(changes), Values: r.Object.Spec.Git.Commit.MessageTemplateValues,
		})
		if err != nil {
			return errclass.Retry(invalidTemplateReason, err)
		}
	}
	if err := draft.Commit(out.message, r.author, r.Now()); err != nil {
		return err
	}
	return r.owingRefspec(ctx, func() error {
		commit, err := draft.Push(ctx, out.branches.Head, r.push.Options)
		if err != nil {
			return err
		}
		if out.pushed = commit.String(); out.branches.Head == out.branches.Base {
			out.revision = git.Target{Label: out.branches.Head, Commit: commit}.Revision()
		}
		return nil
	})
}
