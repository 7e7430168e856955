package automation

import (
	"context"
	"fmt"
	"strings"

	imagev1 "fairlead.dev/api/image/v1"
	"fairlead.dev/image-automation-controller/internal/message"
	"fairlead.dev/internal/remote/forge"
)

func (o *outcome) proposal() forge.Proposal {
	// A registry's outage must not turn the rest of a refused change into a new one.
	var absent []string
	for name, cause := range o.waiting {
		if cause == notReady {
			absent = append(absent, name)
		}
	}
	return forge.Proposal{
		Title: message.Subject(o.unmerged), Text: message.Table(o.unmerged), Fingerprint: message.Fingerprint(o.unmerged),
		IsPartOf: func(body string) bool { return message.IsPartOf(body, o.unmerged, absent) },
	}
}

// isDecided keeps the branch of a closed pull request from coming back.
func (r *run) isDecided(ctx context.Context, out *outcome) (bool, error) {
	if r.forge == nil || len(out.unmerged) == 0 {
		return false, nil
	}
	thread, err := r.forge.Read(ctx, out.branches)
	return err == nil && thread.Decided(out.proposal()) != nil, err
}

// keepPullRequest asks the provider only while something waits or a request is open.
func (r *run) keepPullRequest(ctx context.Context, out *outcome) error {
	status := &r.Object.Status
	if r.forge == nil {
		status.PullRequest = nil
		return nil
	}
	wasOpen := status.PullRequest != nil && status.PullRequest.State == imagev1.PullRequestOpen
	if len(out.unmerged) == 0 && !wasOpen {
		return nil
	}
	thread, err := r.forge.Read(ctx, out.branches)
	if err != nil {
		return err
	}
	request := thread.Latest()
	switch {
	case len(out.unmerged) > 0:
		request, err = thread.Propose(ctx, out.proposal())
	case !out.ahead:
		request, err = thread.Withdraw(ctx)
	}
	switch {
	case err != nil:
		return err
	case request == nil:
		status.PullRequest = nil
	case status.PullRequest == nil || *status.PullRequest != request.PullRequestStatus:
		status.PullRequest = &request.PullRequestStatus
		r.Event(pullRequestReason, fmt.Sprintf("%s is %s", request.URL, strings.ToLower(string(request.State))))
	}
	return nil
}
