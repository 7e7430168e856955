// Package automation reconciles ImageUpdateAutomations: it writes the images
// that policies pick to git, and keeps a pull request for them.
package automation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	imagev1 "fairlead.dev/api/image/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/git"
	"fairlead.dev/internal/remote/githubapp"
	"fairlead.dev/internal/text/phrase"
)

// +kubebuilder:rbac:groups=image.fairlead.dev,resources=imageupdateautomations,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=image.fairlead.dev,resources=imageupdateautomations/status,verbs=patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=gitrepositories,verbs=list;watch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=list;watch

// Reasons in conditions and events.
const (
	authenticationFailedReason = "AuthenticationFailed"
	gitFailedReason            = "GitOperationFailed"
	invalidTemplateReason      = "InvalidTemplate"
	pullRequestFailedReason    = "PullRequestFailed"
	pullRequestReason          = "PullRequest"
	pushedReason               = "Pushed"
	signingFailedReason        = "SigningFailed"
	skippedReason              = "MarkersSkipped"
	updateFailedReason         = "UpdateFailed"
	verificationFailedReason   = "VerificationFailed"
)

const (
	// After this many lost races in a row, the worker is given back for a moment.
	maxAttempts    = 4
	maxSkipped     = 50
	skippedInReady = 5
)

type reconciler struct {
	clones    *git.Clones
	tenancy   cluster.Tenancy
	refs      *refs.Reader
	sources   *watch.Pool[source]
	policies  *watch.Pool[policy]
	appTokens githubapp.Tokens
}

type state struct {
	release func()
	// idle is the last outcome that called for no push. It stands until a branch or an input changes.
	idle *outcome
}

// Close frees the clone of an object that is gone.
func (s *state) Close() {
	if s.release != nil {
		s.release()
	}
}

type pass = lifecycle.Pass[*imagev1.ImageUpdateAutomation, state]

// Register has the process reconcile ImageUpdateAutomations.
func Register(process *controller.Process, clones *git.Clones, tenancy cluster.Tenancy) error {
	return lifecycle.Register(process.Host, &reconciler{
		clones: clones, tenancy: tenancy, refs: process.Refs,
		sources: newSourcePool(process.Clients), policies: newPolicyPool(process.Clients),
	})
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	user := string(p.Object.UID)
	p.State.release = func() { r.clones.Release(user) }
	for range maxAttempts {
		result, err := r.attempt(ctx, p)
		if errors.Is(err, git.ErrAuthentication) {
			return result, errclass.Retry(authenticationFailedReason, err)
		} else if !errors.Is(err, git.ErrMoved) {
			return result, errclass.Retry(gitFailedReason, err)
		}
	}
	p.WakeAt(p.Now().Add(time.Second/2 + rand.N(time.Second)))
	return lifecycle.Result{Progressing: true, Message: "Others keep pushing first; trying again"}, nil
}

func (r *reconciler) attempt(ctx context.Context, p *pass) (lifecycle.Result, error) {
	in, err := r.gather(ctx, p)
	if err != nil {
		return lifecycle.Result{}, err
	}
	defer in.close()
	ctx, cancel := context.WithTimeout(ctx, in.timeout)
	defer cancel()
	listing, err := in.remote.List(ctx)
	if err != nil {
		return lifecycle.Result{}, err
	}
	defer listing.Close()
	// Policies that were read before the listing could be older than what another automation has pushed.
	if in.policies, in.policiesVersion, err = r.policiesOf(ctx, p); err != nil {
		return lifecycle.Result{}, err
	}
	current := &run{pass: p, inputs: in, clones: r.clones}
	out, err := current.update(ctx, listing)
	if err != nil {
		return lifecycle.Result{}, err
	}
	record(p, in, out)
	// A failure of one does not hold up the other.
	refspecErr := current.pushRefspec(ctx, out)
	if err := cmp.Or(errclass.Retry(pullRequestFailedReason, current.keepPullRequest(ctx, out)), refspecErr); err != nil {
		return lifecycle.Result{}, err
	}
	return summarize(p.Object.Status, out), nil
}

// record leaves the status as it is after a run that saw nothing new.
func record(p *pass, in *inputs, out *outcome) {
	status, now := &p.Object.Status, metav1.NewTime(p.Now())
	images := map[string]imagev1.ImageRef{}
	for name, policy := range in.policies.ByName {
		if policy.Image.Tag != "" {
			images[name] = policy.Image
		}
	}
	p.Revision = out.revision
	if out.pushed != "" {
		status.LastPushCommit, status.LastPushTime = out.pushed, &now
		p.Event(pushedReason, fmt.Sprintf("Pushed %s to branch %s: %s", out.pushed, out.branches.Head, out.message))
	}
	if out.pushed != "" || status.ObservedSourceRevision != out.revision || !maps.Equal(status.ObservedPolicies, images) {
		status.ObservedSourceRevision, status.ObservedPolicies, status.LastAutomationRunTime = out.revision, images, &now
	}
	var skipped []string
	for _, cause := range out.skipped[:min(len(out.skipped), maxSkipped)] {
		skipped = append(skipped, strings.ToValidUTF8(cause[:min(len(cause), 1024)], "?"))
	}
	if len(skipped) > 0 && !slices.Equal(skipped, status.Skipped) {
		p.Warn(skippedReason, "Skipped "+strings.Join(skipped, "; "))
	}
	status.Skipped = skipped
}

func summarize(status imagev1.ImageUpdateAutomationStatus, out *outcome) lifecycle.Result {
	result := lifecycle.Result{Message: "Branch " + out.branches.Head + " is up to date"}
	switch request := status.PullRequest; {
	case len(out.unmerged) == 0 && out.branches.Base != out.branches.Head:
		result.Message = "No update waits for " + out.revision
	case len(out.unmerged) > 0 && request != nil && request.State == imagev1.PullRequestOpen:
		result.Message = "An update waits for review at " + request.URL
	case len(out.unmerged) > 0 && request != nil:
		result.Message = fmt.Sprintf("The update is not proposed again: %s was %s", request.URL, strings.ToLower(string(request.State)))
	case len(out.unmerged) > 0:
		result.Message = "An update waits on branch " + out.branches.Head
	}
	for _, name := range slices.Sorted(maps.Keys(out.waiting)) {
		result.Message += fmt.Sprintf(". ImagePolicy %s is left out: it is %s", name, out.waiting[name])
	}
	if len(out.skipped) > 0 {
		result.Reason = skippedReason
		result.Message += ". Skipped " + phrase.List(out.skipped, "; ", skippedInReady)
	}
	return result
}
