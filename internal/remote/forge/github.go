package forge

import (
	"context"
	"net/http"

	"github.com/google/go-github/v93/github"

	imagev1 "fairlead.dev/api/image/v1"
)

type gitHubService struct {
	pulls       *github.PullRequestsService
	owner, name string
}

func newGitHub(httpClient *http.Client, address, token, owner, name string) (service, error) {
	options := []github.ClientOptionsFunc{github.WithHTTPClient(httpClient), github.WithURLs(new(address+"/"), nil)}
	if token != "" {
		options = append(options, github.WithAuthToken(token))
	}
	client, err := github.NewClient(options...)
	if err != nil {
		return nil, err
	}
	return &gitHubService{pulls: client.PullRequests, owner: owner, name: name}, nil
}

func (s *gitHubService) list(ctx context.Context, branches Branches) ([]Request, error) {
	// Without the owner, GitHub ignores the filter on the head.
	pulls, _, err := s.pulls.List(ctx, s.owner, s.name, &github.PullRequestListOptions{
		State: "all", Head: s.owner + ":" + branches.Head, Base: branches.Base, Sort: "created", Direction: "desc",
		ListOptions: github.ListOptions{PerPage: 50},
	})
	var requests []Request
	for _, pull := range pulls {
		head, base := pull.GetHead(), pull.GetBase()
		if (Branches{head.GetRef(), base.GetRef()}) == branches && head.GetRepo().GetID() == base.GetRepo().GetID() {
			requests = append(requests, fromGitHub(pull))
		}
	}
	return requests, err
}

func (s *gitHubService) create(ctx context.Context, branches Branches, title, body string) (Request, error) {
	pull, _, err := s.pulls.Create(ctx, s.owner, s.name, github.CreatePullRequest{Title: &title, Body: &body, Head: branches.Head, Base: branches.Base})
	return fromGitHub(pull), err
}

func (s *gitHubService) edit(ctx context.Context, request Request) error {
	change := &github.PullRequest{Title: &request.title, Body: &request.body}
	if !request.isOpen() {
		change.State = new("closed")
	}
	_, _, err := s.pulls.Edit(ctx, s.owner, s.name, int(request.number), change)
	return err
}

func fromGitHub(pull *github.PullRequest) Request {
	// A listing has merged_at, but not merged.
	state := stateOf(pull.GetState() == "open", !pull.GetMergedAt().IsZero())
	return Request{imagev1.PullRequestStatus{URL: pull.GetHTMLURL(), State: state}, int64(pull.GetNumber()), pull.GetTitle(), pull.GetBody()}
}
