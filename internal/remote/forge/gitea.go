package forge

import (
	"context"
	"net/http"
	"strings"

	"code.gitea.io/sdk/gitea"

	imagev1 "fairlead.dev/api/image/v1"
)

// Gitea cannot filter by branch, so its listings are paged through, up to these bounds.
const (
	giteaOpenPages   = 40
	giteaClosedPages = 4
)

type giteaService struct {
	http                        *http.Client
	address, token, owner, name string
}

func (s *giteaService) client(ctx context.Context) (*gitea.Client, error) {
	// An empty version saves the request that asks for it.
	return gitea.NewClient(strings.TrimSuffix(s.address, "/api/v1"),
		gitea.SetContext(ctx), gitea.SetHTTPClient(s.http), gitea.SetToken(s.token), gitea.SetGiteaVersion(""))
}

func (s *giteaService) list(ctx context.Context, branches Branches) ([]Request, error) {
	open, err := s.search(ctx, branches, gitea.StateOpen, giteaOpenPages)
	if err != nil || len(open) > 0 {
		return open, err
	}
	return s.search(ctx, branches, gitea.StateClosed, giteaClosedPages)
}

func (s *giteaService) search(ctx context.Context, branches Branches, state gitea.StateType, pages int) ([]Request, error) {
	client, err := s.client(ctx)
	if err != nil {
		return nil, err
	}
	var requests []Request
	for page := 1; page <= pages; page++ {
		pulls, response, err := client.ListRepoPullRequests(s.owner, s.name, gitea.ListPullRequestsOptions{
			State: state, Sort: "recentupdate", ListOptions: gitea.ListOptions{Page: page, PageSize: 50},
		})
		if err != nil {
			return nil, err
		}
		for _, pull := range pulls {
			// The label keeps the branch's name after it is deleted; the ref does not.
			if head, base := pull.Head, pull.Base; head != nil && base != nil && head.RepoID == base.RepoID && (Branches{head.Name, base.Name}) == branches {
				requests = append(requests, fromGitea(pull))
			}
		}
		if response.NextPage == 0 {
			break
		}
	}
	return requests, nil
}

func (s *giteaService) create(ctx context.Context, branches Branches, title, body string) (Request, error) {
	client, err := s.client(ctx)
	if err != nil {
		return Request{}, err
	}
	pull, _, err := client.CreatePullRequest(s.owner, s.name, gitea.CreatePullRequestOption{Title: title, Body: body, Head: branches.Head, Base: branches.Base})
	if err != nil {
		return Request{}, err
	}
	return fromGitea(pull), nil
}

func (s *giteaService) edit(ctx context.Context, request Request) error {
	client, err := s.client(ctx)
	if err != nil {
		return err
	}
	change := gitea.EditPullRequestOption{Title: request.title, Body: &request.body}
	if !request.isOpen() {
		change.State = new(gitea.StateClosed)
	}
	_, _, err = client.EditPullRequest(s.owner, s.name, request.number, change)
	return err
}

func fromGitea(pull *gitea.PullRequest) Request {
	state := stateOf(pull.State == gitea.StateOpen, pull.HasMerged)
	return Request{imagev1.PullRequestStatus{URL: pull.HTMLURL, State: state}, pull.Index, pull.Title, pull.Body}
}
