// Package forge keeps one pull request between two branches on GitHub, GitLab or Gitea.
package forge

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	imagev1 "fairlead.dev/api/image/v1"
)

// The section between these comments is Fairlead's, and people may write around
// it. The fingerprint lets a closed request speak for itself, whatever happens to the cluster.
const (
	sectionStart = "<!-- fairlead:images %s -->"
	sectionEnd   = "<!-- fairlead:end -->"
	withdrawn    = "withdrawn"
)

var section = regexp.MustCompile(`(?s)<!-- fairlead:images (\w+) -->(?:.*` + sectionEnd + `)?`)

// On GitLab and Gitea this start of a title keeps a request from being merged.
var draftPrefix = regexp.MustCompile(`(?i)^(draft:|wip:|\[draft\]|\[wip\]|\(draft\)) *`)

// Branches are a request's source and target, both in the same repository.
type Branches struct{ Head, Base string }

// Proposal is what a request should say.
type Proposal struct {
	Title, Text, Fingerprint string
	// IsPartOf reports whether a request's body shows this proposal, with changes that are missing only for now.
	IsPartOf func(body string) bool
}

// Request is a pull request.
type Request struct {
	imagev1.PullRequestStatus
	number      int64
	title, body string
}

func (r Request) isOpen() bool { return r.State == imagev1.PullRequestOpen }

func (r Request) fingerprint() string {
	if match := section.FindStringSubmatch(r.body); match != nil {
		return match[1]
	}
	return ""
}

// service is one provider's API.
type service interface {
	// list returns the open and the recently closed requests.
	list(ctx context.Context, branches Branches) ([]Request, error)
	create(ctx context.Context, branches Branches, title, body string) (Request, error)
	// edit sets a request's title and body, and closes it unless its state is open. It never reopens one.
	edit(ctx context.Context, request Request) error
}

// Thread is the requests between two branches, newest first, as they were when it was read.
type Thread struct {
	forge    *Forge
	branches Branches
	requests []Request
}

// Read lists the requests between two branches.
func (f *Forge) Read(ctx context.Context, branches Branches) (*Thread, error) {
	requests, err := f.service.list(ctx, branches)
	slices.SortFunc(requests, func(a, b Request) int { return cmp.Compare(b.number, a.number) })
	return &Thread{forge: f, branches: branches, requests: requests}, f.explain("listing pull requests", err)
}

func (t *Thread) find(matches func(Request) bool) *Request {
	if i := slices.IndexFunc(t.requests, matches); i >= 0 {
		return &t.requests[i]
	}
	return nil
}

// Decided returns the request in which people have closed or merged this very proposal, unless another is open.
// Only the last merge counts: to go back to what an earlier one brought is a new change.
func (t *Thread) Decided(proposal Proposal) *Request {
	if t.find(Request.isOpen) != nil {
		return nil
	}
	lastMerged := t.find(func(request Request) bool { return request.State == imagev1.PullRequestMerged })
	return t.find(func(request Request) bool {
		superseded := request.State == imagev1.PullRequestMerged && request.number != lastMerged.number
		return !superseded && (request.fingerprint() == proposal.Fingerprint || proposal.IsPartOf(request.body))
	})
}

// Propose opens a request or brings the open one up to date, unless the proposal is decided.
func (t *Thread) Propose(ctx context.Context, proposal Proposal) (*Request, error) {
	if decided := t.Decided(proposal); decided != nil {
		return decided, nil
	}
	open := t.find(Request.isOpen)
	if open == nil {
		created, err := t.forge.service.create(ctx, t.branches, proposal.Title, withSection("", proposal))
		return &created, t.forge.explain("opening a pull request", err)
	}
	if open.fingerprint() == proposal.Fingerprint && strings.Contains(strings.ReplaceAll(open.body, "\r\n", "\n"), proposal.Text) {
		return open, nil
	}
	open.title, open.body = draftPrefix.FindString(open.title)+proposal.Title, withSection(open.body, proposal)
	return open, t.forge.explain("updating "+open.URL, t.forge.service.edit(ctx, *open))
}

// Withdraw closes Fairlead's open request, which has nothing left to merge. It returns the latest request, if any.
func (t *Thread) Withdraw(ctx context.Context) (*Request, error) {
	open := t.find(func(request Request) bool { return request.isOpen() && request.fingerprint() != "" })
	if open == nil {
		return t.Latest(), nil
	}
	open.State = imagev1.PullRequestClosed
	open.body = withSection(open.body, Proposal{Fingerprint: withdrawn, Text: "Nothing is left to merge.\n"})
	return open, t.forge.explain("closing "+open.URL, t.forge.service.edit(ctx, *open))
}

// Latest returns the newest request, or nil.
func (t *Thread) Latest() *Request { return t.find(func(Request) bool { return true }) }

func withSection(body string, proposal Proposal) string {
	text := fmt.Sprintf(sectionStart+"\n\n%s\n"+sectionEnd, proposal.Fingerprint, proposal.Text)
	if at := section.FindStringIndex(body); at != nil {
		return body[:at[0]] + text + body[at[1]:]
	}
	return strings.TrimSpace(body + "\n\n" + text)
}

func stateOf(open, merged bool) imagev1.PullRequestState {
	switch {
	case merged:
		return imagev1.PullRequestMerged
	case open:
		return imagev1.PullRequestOpen
	}
	return imagev1.PullRequestClosed
}
